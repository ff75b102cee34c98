"""Turns silence into a deny. Any number may run: closing an Ask twice is a conflict that changes nothing."""

import asyncio
import logging
from typing import NoReturn

from sayso_approvals.redis.store import Store, moment
from sayso_approvals.stores.ledger import Ledger
from sayso_base.backoff import through_outages
from sayso_base.errors import NotFound, Unreadable
from sayso_base.times import MINUTE, SECOND

_log = logging.getLogger(__name__)
_BATCH = 100
# A timer does not count the time that a laptop sleeps, so never trust one for long.
_LONGEST_NAP = 0.5


class Sweeper:
    """Reads each Ask that is due, which makes the ledger expire it, remind people of it or escalate it.

    After a change to enrolment it reads every pending Ask, which cancels those whose token or requester is gone.
    """

    def __init__(self, store: Store, ledger: Ledger) -> None:
        self._store = store
        self._ledger = ledger
        self._due = store.keys.due()
        self._reviewed_at: str | None = None
        """The stamp of the enrolment under which every pending Ask was last read."""

    async def run(self) -> NoReturn:
        """Sweep whenever something is due, through outages."""

        async def keep_sweeping() -> None:
            while True:
                await asyncio.sleep(await self.sweep())

        await through_outages("The sweeper", keep_sweeping)

    async def sweep(self) -> float:
        """Deal with a batch of what is due. Returns the seconds until it is worth looking again."""
        read_first = ("ZRANGE", self._due, 0, 0, "WITHSCORES")
        time, first, stamp = await self._store.batch(("TIME",), read_first, ("GET", self._store.keys.enrolment()))
        if stamp != self._reviewed_at:
            await self._ledger.pending()
            self._reviewed_at = stamp
        now = moment(time)
        if not first:
            return _LONGEST_NAP
        first_due = float(first[1])
        if first_due > now:
            return min(_LONGEST_NAP, (first_due - now) / SECOND)
        due = await self._store.call("ZRANGE", self._due, "-inf", now, "BYSCORE", "LIMIT", 0, _BATCH)
        await asyncio.gather(*(self._look(ask_id, now) for ask_id in due))
        return 0

    async def _look(self, ask_id: str, now: int) -> None:
        try:
            await self._ledger.read(ask_id)
        except NotFound:
            await self._store.call("ZREM", self._due, ask_id)
        except Unreadable as error:
            _log.error("The sweeper must leave Ask %s to another. %s", ask_id, error)
            await self._store.call("ZADD", self._due, "XX", now + MINUTE, ask_id)
