"""Tells people on the other channels when one turns unhealthy, and when it is well again. It rides the sweeper."""

import asyncio
import time
from collections.abc import Sequence
from typing import NoReturn

from sayso_approvals.model.asks import Route
from sayso_approvals.model.records import Record
from sayso_approvals.redis.refusals import Refusal
from sayso_approvals.redis.store import Plan
from sayso_approvals.stores.approvals import Approvals
from sayso_approvals.stores.notices import Notice
from sayso_approvals.stores.presence import can_tell, channel_problem
from sayso_base.backoff import through_outages
from sayso_base.times import DAY, MINUTE

_GLANCE = 2.5
_GRACE = 10.0
"""A reconnection, or a standby taking over, is over sooner than this."""
_REST = 10 * MINUTE
"""After it is well again, a channel that keeps coming and going is not announced for this long."""
_ILL, _WELL = "ill", "well"


class Watchman:
    def __init__(self, approvals: Approvals, configured: Sequence[str], grace: float = _GRACE) -> None:
        self._approvals = approvals
        self._configured = configured
        self._grace = grace
        self._failing_since: dict[str, float] = {}

    async def run(self) -> NoReturn:
        async def keep_looking() -> None:
            # While Redis was away, no worker could say how it was.
            self._failing_since.clear()
            while True:
                await asyncio.sleep(_GLANCE)
                await self.look()

        await through_outages("The watch on channels", keep_looking)

    async def look(self) -> None:
        beats, store = await self._approvals.presence.running(), self._approvals.store
        names = list(dict.fromkeys([*self._configured, *(b.health.channel for b in beats if b.health.channel)]))
        if len(names) < 2:
            return
        problems = {name: channel_problem(name, beats) for name in names}
        now = time.monotonic()
        self._failing_since = {name: self._failing_since.get(name, now) for name in names if problems[name]}
        audience = tuple(name for name in names if can_tell(name, beats))
        for name, told in zip(names, await store.call("MGET", *map(store.keys.ailing, names)), strict=True):
            is_news = now - self._failing_since[name] >= self._grace and not told if problems[name] else told == _ILL
            if is_news and (others := tuple(each for each in audience if each != name)):
                await self._announce(name, problems[name], told, others)

    async def _announce(self, name: str, problem: str, told: str | None, others: tuple[str, ...]) -> None:
        event, key, plan = (
            f"channel.{'unhealthy' if problem else 'healthy'}",
            self._approvals.store.keys.ailing(name),
            Plan(),
        )
        notice = Notice(
            event=event,
            title=f"Channel {name} is {'not working' if problem else 'working again'}",
            text=f"{problem} Asks may not reach people there, and their answers may not arrive." if problem else "",
            route=Route(channels=others),
            data={"channel": name, "problem": problem},
        )
        plan.expect(Refusal.AILING, ("GET", key), told)
        plan.record(Record(event, notice.data))
        plan.write("SET", key, _ILL if problem else _WELL, "PX", DAY if problem else _REST)
        self._approvals.notices.post(plan, notice)
        await self._approvals.store.commit(plan)
