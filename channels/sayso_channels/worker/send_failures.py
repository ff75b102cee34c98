"""Why sends are failing. A failure stands until a send succeeds, or its chat no longer matters. Time ends none.

Failures are kept in Redis, so that a restart or a takeover forgets none. A send that changes nothing here costs no
round trip.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NoReturn

from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.channel_state import ChannelState, Failure
from sayso_base.backoff import through_outages
from sayso_base.errors import StoreDown
from sayso_channels.api.options import ChannelSettings
from sayso_channels.worker.places import all_places

EVERYWHERE = "*"
"""In place of a chat: the platform or the credentials failed. A success in any chat ends that."""

_GLANCE = 2.0
_LATE_REPORT = 30.0
"""Where a platform has taken a message and then lost it, the next counts as sent if it is not lost within this long."""


class SendFailures:
    """One worker's copy of its channel's failures."""

    def __init__(self, approvals: Approvals, state: ChannelState, name: str, settings: ChannelSettings) -> None:
        self._approvals = approvals
        self._state = state
        self._name = name
        self._settings = settings
        self._failures: dict[str, Failure] = {}
        self._unsaved: dict[str, Failure | None] = {}
        self._taken: dict[str, tuple[Failure, float]] = {}
        """For a place that lost a message: that loss, and when the platform took another."""
        self._stirred = asyncio.Event()
        self.places: Mapping[str, str] = {}
        """The chats that matter, and what to call each. It is kept up to date only while something fails."""
        self.is_loaded = False

    @property
    def problem(self) -> str:
        """The latest failure that stands, or ""."""
        if not self._failures:
            return ""
        place = max(self._failures, key=lambda place: (self._failures[place].at, place == EVERYWHERE))
        problem = self._failures[place].problem
        if who := self.places.get(place):
            return f"To {who}: {problem}"
        return problem

    @property
    def spares_some(self) -> bool:
        """Whether there are chats in which nothing is known to fail."""
        return EVERYWHERE not in self._failures and bool(self.places.keys() - self._failures.keys())

    def in_doubt(self) -> list[str]:
        """The chats in which a success would end a failure."""
        failing = [place for place in self.places if place in self._failures]
        if not failing and EVERYWHERE in self._failures:
            return list(self.places)[:1]
        return failing

    def problem_in(self, place: str) -> str:
        """Why the latest send to this chat failed, or ""."""
        if place not in self._failures:
            return ""
        return self._failures[place].problem

    def awaits_report(self, place: str) -> bool:
        """Whether the platform has taken a message for a chat that lost one, and may yet lose this too."""
        return place in self._taken

    def failed(self, place: str, problem: str, *, is_post: bool, everywhere: bool = False, lost: str = "") -> None:
        """Note a failure. `lost` is the ref of a message that the platform had taken."""
        now = round(time.time() * 1000)
        if before := self._failures.get(place):
            is_post = is_post or before.is_post
            lost = lost or before.lost
        self._set(place, Failure(problem=problem, at=now, is_post=is_post, lost=lost))
        if everywhere:
            self._set(EVERYWHERE, Failure(problem=problem, at=now))

    def succeeded(self, place: str, *, is_post: bool) -> None:
        """Note a success. An edit, or a reply that only one person sees, does not show that a prompt would arrive."""
        if EVERYWHERE in self._failures:
            self._set(EVERYWHERE, None)
        failure = self._failures.get(place)
        if failure is None or (failure.is_post and not is_post):
            return
        if failure.lost:
            self._taken.setdefault(place, (failure, time.monotonic()))
        else:
            self._set(place, None)

    async def run(self) -> NoReturn:
        """Keep in step with Redis, and so with the channel's other workers."""

        async def keep_in_step() -> None:
            while True:
                self._stirred.clear()
                await self._save()
                await self._load()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_GLANCE):
                        await self._stirred.wait()

        try:
            await through_outages(f"The health of channel {self._name}", keep_in_step)
        finally:
            with suppress(StoreDown, TimeoutError):
                async with asyncio.timeout(1):
                    await self._save()

    def reload(self) -> None:
        """Read the failures again before they are relied on, as the last sender may just have added one."""
        self.is_loaded = False
        self._stirred.set()

    async def _save(self) -> None:
        if saving := dict(self._unsaved):
            await self._state.change_failures(saving)
        for place, failure in saving.items():
            if self._unsaved[place] is failure:
                del self._unsaved[place]

    async def _load(self) -> None:
        stored = await self._state.failures()
        if stored or self._unsaved:
            self.places = all_places(await self._approvals.people.roster(), self._name, self._settings)
        self._failures = {place: failure for place, failure in (stored | self._unsaved).items() if failure}
        for place in stored.keys() - self.places.keys() - {EVERYWHERE}:
            self._set(place, None)
        for place, (loss, taken_at) in list(self._taken.items()):
            if self._failures.get(place) != loss:
                del self._taken[place]
            elif time.monotonic() - taken_at >= _LATE_REPORT:
                self._set(place, None)
        self.is_loaded = True

    def _set(self, place: str, failure: Failure | None) -> None:
        if failure:
            self._failures[place] = failure
        else:
            self._failures.pop(place, None)
        self._taken.pop(place, None)
        self._unsaved[place] = failure
        self._stirred.set()
