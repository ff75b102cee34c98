"""Tells people on the other channels when one turns unhealthy, and when it is well again. It runs with the sweeper."""

import asyncio
import time
from collections.abc import Sequence
from typing import NoReturn

from sayso_approvals.model.asks import Route
from sayso_approvals.model.records import Record
from sayso_approvals.redis.refusals import Refusal
from sayso_approvals.redis.store import Plan
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.notices import Notice
from sayso_approvals.stores.presence import can_tell, channel_problem
from sayso_base.backoff import through_outages
from sayso_base.times import DAY, MINUTE

_GLANCE = 2.5
_GRACE = 10.0
"""A reconnection, or a standby taking over, is over sooner than this."""
_REST = 10 * MINUTE
"""Once announced as well again, a channel that keeps coming and going is not announced for this long."""
_ILL = "ill"
_WELL = "well"


class HealthAlerts:
    """Watches the workers' heartbeats. Any number may run, and each change is announced once."""

    def __init__(self, approvals: Approvals, configured: Sequence[str], grace: float = _GRACE) -> None:
        self._approvals = approvals
        self._configured = configured
        self._grace = grace
        self._failing_since: dict[str, float] = {}

    async def run(self) -> NoReturn:
        """Look every few seconds, through outages."""

        async def keep_looking() -> None:
            # While Redis was away, no worker could say how it was.
            self._failing_since.clear()
            while True:
                await asyncio.sleep(_GLANCE)
                await self.look()

        await through_outages("The watch on channels", keep_looking)

    async def look(self) -> None:
        """Announce each channel whose health differs from what people were last told."""
        store = self._approvals.store
        beats = await self._approvals.presence.running()
        running = [beat.health.channel for beat in beats if beat.health.channel]
        names = list(dict.fromkeys([*self._configured, *running]))
        if len(names) < 2:
            return
        problems = {name: channel_problem(name, beats) for name in names}
        now = time.monotonic()
        self._failing_since = {name: self._failing_since.get(name, now) for name in names if problems[name]}
        audience = tuple(name for name in names if can_tell(name, beats))
        last_told = await store.call("MGET", *map(store.keys.ailing, names))
        for name, told in zip(names, last_told, strict=True):
            if problems[name]:
                is_news = not told and now - self._failing_since[name] >= self._grace
            else:
                is_news = told == _ILL
            others = tuple(each for each in audience if each != name)
            if is_news and others:
                await self._announce(name, problems[name], told, others)

    async def _announce(self, name: str, problem: str, told: str | None, others: tuple[str, ...]) -> None:
        key = self._approvals.store.keys.ailing(name)
        notice = _notice(name, problem, others)
        plan = Plan()
        plan.expect(Refusal.AILING, ("GET", key), told)
        plan.record(Record(notice.event, notice.data))
        if problem:
            plan.write("SET", key, _ILL, "PX", DAY)
        else:
            plan.write("SET", key, _WELL, "PX", _REST)
        self._approvals.notices.post(plan, notice)
        await self._approvals.store.commit(plan)


def _notice(name: str, problem: str, channels: tuple[str, ...]) -> Notice:
    if problem:
        event = "channel.unhealthy"
        title = f"Channel {name} is not working"
        text = f"{problem} Asks may not reach people there, and their answers may not arrive."
    else:
        event = "channel.healthy"
        title = f"Channel {name} is working again"
        text = ""
    data = {"channel": name, "problem": problem}
    return Notice(event=event, title=title, text=text, route=Route(channels=channels), data=data)
