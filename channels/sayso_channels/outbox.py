"""Paces and retries sends. Each place has its own lane, so a rate-limited chat holds up no other."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NoReturn

from sayso_approvals.backoff import backoff
from sayso_approvals.errors import StoreDown
from sayso_channels.adapter import Traits
from sayso_channels.failures import ChannelError, Permanent, RetryAfter

_log = logging.getLogger(__name__)
_LONGEST_BACKOFF = 30.0
_TRIES = 8


class Urgency(IntEnum):
    PROMPT = 0
    REPLY = 1
    EDIT = 2
    NOTICE = 3


class Sent(Enum):
    NOTHING = auto()
    ALL = auto()
    SOME = auto()
    """Run the job again, ahead of younger ones."""


Work = Callable[[], Awaitable[Sent]]


@dataclass
class _Job:
    rank: tuple[Urgency, float]
    work: Work
    wanted: bool = True
    failures: int = 0
    not_before: float = 0.0


@dataclass
class _Lane:
    jobs: dict[str, _Job] = field(default_factory=dict)
    stirred: asyncio.Event = field(default_factory=asyncio.Event)
    paused_until: float = 0.0
    rested_at: float = 0.0
    """When the sends so far will have been paid for at the steady pace."""


class Outbox:
    def __init__(self, traits: Traits) -> None:
        self._traits = traits
        self._lanes: dict[str, _Lane] = {}
        self._new: asyncio.Queue[str] = asyncio.Queue()
        self.sending = 0
        """How many sends are under way."""
        self.draining = False
        """Only replies are still sent. Every other job is another worker's to take up."""

    @property
    def waiting(self) -> int:
        return sum(len(lane.jobs) for lane in self._lanes.values())

    async def run(self) -> NoReturn:
        self._new = asyncio.Queue()
        for place in self._lanes:
            self._new.put_nowait(place)
        async with asyncio.TaskGroup() as tasks:
            while True:
                tasks.create_task(self._drive(await self._new.get()))

    def submit(self, place: str, key: str, urgency: Urgency, work: Work, *, since: float) -> None:
        """Have `work` run at least once after now, and again for as long as it fails. A key has one job at a time."""
        if place not in self._lanes:
            self._lanes[place] = _Lane()
            self._new.put_nowait(place)
        lane = self._lanes[place]
        job = lane.jobs.setdefault(key, _Job((urgency, since), work))
        job.rank, job.work, job.wanted = (urgency, since), work, True
        lane.stirred.set()

    def send_once(self, place: str, key: str, urgency: Urgency, send: Callable[[], Awaitable[object]]) -> asyncio.Event:
        """For a message that is worth a few tries and no more. The event is set when they are over."""
        over = asyncio.Event()
        tries = 0

        async def work() -> Sent:
            nonlocal tries
            try:
                await send()
            except ChannelError as error:
                tries += not isinstance(error, RetryAfter)
                if tries < _TRIES and not isinstance(error, Permanent):
                    raise
                _log.warning("A message was given up on. %s", error)
            over.set()
            return Sent.ALL

        self.submit(place, key, urgency, work, since=time.monotonic())
        return over

    async def _drive(self, place: str) -> None:
        lane = self._lanes[place]
        while lane.jobs or time.monotonic() < max(lane.rested_at, lane.paused_until):
            now = time.monotonic()
            opens = max(lane.paused_until, lane.rested_at - (self._traits.burst - 1) * self._traits.pace)
            if now >= opens and (ready := [key for key, job in lane.jobs.items() if job.not_before <= now]):
                await self._attempt(lane, min(ready, key=lambda key: lane.jobs[key].rank))
                continue
            next_job = min((job.not_before for job in lane.jobs.values()), default=lane.rested_at)
            lane.stirred.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(max(opens, next_job) - now):
                    await lane.stirred.wait()
        del self._lanes[place]

    async def _attempt(self, lane: _Lane, key: str) -> None:
        job = lane.jobs[key]
        job.wanted = False
        if self.draining and job.rank[0] is not Urgency.REPLY:
            del lane.jobs[key]
            return
        self.sending += 1
        try:
            sent = await job.work()
        except RetryAfter as error:
            lane.paused_until = time.monotonic() + max(error.seconds, 0.1)
            return
        except (ChannelError, StoreDown):
            job.failures += 1
            job.not_before = time.monotonic() + backoff(job.failures, longest=_LONGEST_BACKOFF)
            return
        finally:
            self.sending -= 1
        job.failures = 0
        if sent is not Sent.NOTHING:
            lane.rested_at = max(lane.rested_at, time.monotonic()) + self._traits.pace
        if sent is not Sent.SOME and not job.wanted:
            del lane.jobs[key]
