"""Paces and retries sends. Each place has its own lane, so a rate-limited chat holds up no other."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NoReturn

from sayso_base.backoff import backoff
from sayso_base.errors import StoreDown
from sayso_channels.api.adapter import Traits
from sayso_channels.api.failures import ChannelError, Permanent, RetryAfter
from sayso_channels.worker.send_order import SAYSO, Job, Sent, Source, Turns, Urgency, Work

_log = logging.getLogger(__name__)
_LONGEST_BACKOFF = 30.0
_TRIES = 8
_HEAD_START = 0.25
"""A rate limit may be the whole platform's. When it lifts, replies in any chat go this long before the rest."""


@dataclass
class _Lane:
    """One place's queue of jobs, and its rate limits."""

    turns: Turns = field(default_factory=Turns)
    stirred: asyncio.Event = field(default_factory=asyncio.Event)
    paused_until: float = 0.0
    """When the wait that the platform asked for ends."""
    rested_at: float = 0.0
    """When the sends so far will have been paid for at the steady pace."""


class Outbox:
    """One channel's outgoing messages, as jobs that run at the platform's pace until they succeed."""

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
        """How many jobs are queued, in all places."""
        return sum(len(lane.turns.jobs) for lane in self._lanes.values())

    @property
    def pace(self) -> float:
        """Seconds between sends to one place, once a burst is spent."""
        return self._traits.pace

    async def run(self) -> NoReturn:
        """Work through the jobs until cancelled, with one task for each place that has any."""
        self._new = asyncio.Queue()
        for place in self._lanes:
            self._new.put_nowait(place)
        async with asyncio.TaskGroup() as tasks:
            while True:
                tasks.create_task(self._drive(await self._new.get()))

    def submit(
        self,
        place: str,
        key: str,
        urgency: Urgency,
        work: Work,
        *,
        since: float,
        source: Source = SAYSO,
        due: float = 0,
    ) -> None:
        """Have `work` run at least once after now, and again for as long as it fails. A key has one job at a time.

        `since` orders one source's jobs. `due` is the moment, by the monotonic clock, before which it does not run.
        """
        if place not in self._lanes:
            self._lanes[place] = _Lane()
            self._new.put_nowait(place)
        lane = self._lanes[place]
        job = lane.turns.jobs.get(key)
        if job is None:
            job = Job(key, urgency, source, since, work)
            lane.turns.add(job)
        elif job.urgency is not urgency:
            lane.turns.remove(job)
            job.urgency = urgency
            lane.turns.add(job)
        job.work = work
        job.due = due
        job.wanted = True
        lane.stirred.set()

    def send_once(self, place: str, key: str, urgency: Urgency, send: Callable[[], Awaitable[object]]) -> asyncio.Event:
        """Queue a message that is worth a few tries and no more. Returns an event that is set when they are over."""
        over = asyncio.Event()
        tries = 0

        async def work() -> Sent:
            nonlocal tries
            try:
                await send()
            except ChannelError as error:
                if not isinstance(error, RetryAfter):
                    tries += 1
                if tries < _TRIES and not isinstance(error, Permanent):
                    raise
                _log.warning("A message was given up on. %s", error)
            over.set()
            return Sent.ALL

        self.submit(place, key, urgency, work, since=time.monotonic())
        return over

    async def _drive(self, place: str) -> None:
        """Run one place's jobs, until it has none left and its rate limits have lapsed."""
        lane = self._lanes[place]
        while lane.turns.jobs or time.monotonic() < max(lane.rested_at, lane.paused_until):
            now = time.monotonic()
            opens = max(lane.paused_until, lane.rested_at - (self._traits.burst - 1) * self._traits.pace)
            if not lane.turns.next_reply(now):
                opens = max(opens, lane.paused_until + _HEAD_START)
            if now >= opens:
                if job := lane.turns.next(now):
                    await self._attempt(lane, job)
                    continue
                idle = max(lane.rested_at, lane.paused_until)
                opens = min((job.not_before for job in lane.turns.jobs.values()), default=idle)
            lane.stirred.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(opens - now):
                    await lane.stirred.wait()
        del self._lanes[place]

    async def _attempt(self, lane: _Lane, job: Job) -> None:
        job.wanted = False
        if self.draining and job.urgency is not Urgency.REPLY:
            lane.turns.remove(job)
            return
        self.sending += 1
        try:
            sent = await job.work()
        except RetryAfter as error:
            lane.paused_until = time.monotonic() + max(error.seconds, 0.1)
            return
        except (ChannelError, StoreDown):
            job.failures += 1
            job.retry_at = time.monotonic() + backoff(job.failures, longest=_LONGEST_BACKOFF)
            # A failure uses up a turn too, or jobs that each time out would keep all others waiting.
            lane.turns.tried(job, Sent.ALL, time.monotonic())
            return
        finally:
            self.sending -= 1
        job.failures = 0
        lane.turns.tried(job, sent, time.monotonic())
        if sent is not Sent.NOTHING:
            lane.rested_at = max(lane.rested_at, time.monotonic()) + self._traits.pace
        if sent is not Sent.SOME and not job.wanted:
            lane.turns.remove(job)
