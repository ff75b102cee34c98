"""Removes the marks of sessions that have been quiet for a day.

An expiry in Redis would drop them all the moment that its clock jumped ahead, and calls that only a session's history
makes an Ask would then be allowed. So a session goes only if it is overdue at two looks an hour of running time apart.
"""

import asyncio
from typing import NoReturn

from sayso_approvals.redis.refusals import Refusal
from sayso_approvals.redis.store import Plan, Store, moment
from sayso_base.backoff import through_outages
from sayso_base.times import DAY

_REMEMBERED = DAY
_BETWEEN_LOOKS = 3600.0
_BATCH = 100


class SessionSweeper:
    """Any number may run. A session that makes a call while it is being removed is kept."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._index = store.keys.sessions()
        self._last_look = 0
        """When the last sweep was, by Redis's clock."""

    async def run(self) -> NoReturn:
        """Sweep once an hour, through outages."""

        async def keep_sweeping() -> None:
            # After a failure the last look may be only a moment old, so it must not count as the first of two.
            self._last_look = 0
            while True:
                await self.sweep()
                await asyncio.sleep(_BETWEEN_LOOKS)

        await through_outages("The sweeper of sessions", keep_sweeping)

    async def sweep(self) -> None:
        """Remove the sessions that were overdue at the last sweep, and still are."""
        now = moment(await self._store.call("TIME"))
        quiet_since = min(now, self._last_look) - _REMEMBERED
        self._last_look = now
        read = ("ZRANGE", self._index, "-inf", quiet_since, "BYSCORE", "LIMIT", 0, _BATCH, "WITHSCORES")
        while flat := await self._store.call(*read):
            await asyncio.gather(*map(self._remove, flat[::2], flat[1::2]))

    async def _remove(self, key: str, last_call: str) -> None:
        plan = Plan()
        plan.expect(Refusal.CALLED_AGAIN, ("ZSCORE", self._index, key), last_call)
        plan.write("UNLINK", key)
        plan.write("ZREM", self._index, key)
        await self._store.commit(plan)
