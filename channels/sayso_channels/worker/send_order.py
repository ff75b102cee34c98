"""The order in which one place's messages go out, so that no kind of message and no caller keeps the others waiting."""

import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from sayso_approvals.model.asks import Ask

_REPLIES_IN_A_ROW = 10
"""Anyone in a room can cause replies, so even they must let something else through now and then."""


class Urgency(Enum):
    """Replies go first. Prompts and edits then take turns."""

    REPLY = auto()
    PROMPT = auto()
    EDIT = auto()


class Sent(Enum):
    """What one run of a job did."""

    NOTHING = auto()
    ALL = auto()
    SOME = auto()
    """Run the job again, ahead of all but replies."""


class Source(NamedTuple):
    """Whom a message is on behalf of. A caller's Asks that name no session count as one session."""

    caller: str
    session: str

    @classmethod
    def of(cls, ask: Ask) -> "Source":
        """The caller and session that opened an Ask."""
        return cls(ask.caller_id, ask.session)


SAYSO = Source("", "")
"""For Sayso's own messages."""

Work = Callable[[], Awaitable[Sent]]


@dataclass
class Job:
    """A message that is to be sent or edited."""

    key: str
    urgency: Urgency
    source: Source
    since: float
    work: Work
    due: float = 0.0
    wanted: bool = True
    """The job was submitted again since its latest run began, so it must run once more."""
    failures: int = 0
    retry_at: float = 0.0

    @property
    def not_before(self) -> float:
        """The moment, by the monotonic clock, from which it may run."""
        return max(self.due, self.retry_at)


class _Queue:
    """Jobs of one urgency. Callers take turns, then each caller's sessions do, and a session's oldest goes first."""

    def __init__(self) -> None:
        self._jobs: dict[str, dict[Source, dict[str, Job]]] = {}
        self._served: dict[str | Source, int] = {}
        self._turns = itertools.count(1)

    def add(self, job: Job) -> None:
        self._jobs.setdefault(job.source.caller, {}).setdefault(job.source, {})[job.key] = job

    def remove(self, job: Job) -> None:
        sessions = self._jobs[job.source.caller]
        del sessions[job.source][job.key]
        if not sessions[job.source]:
            del sessions[job.source]
        if not sessions:
            del self._jobs[job.source.caller]

    def next(self, now: float) -> Job | None:
        for caller in sorted(self._jobs, key=self._last_turn):
            sessions = self._jobs[caller]
            for source in sorted(sessions, key=self._last_turn):
                if ready := [job for job in sessions[source].values() if job.not_before <= now]:
                    return min(ready, key=lambda job: job.since)
        return None

    def served(self, source: Source) -> None:
        turn = next(self._turns)
        self._served[source.caller] = turn
        self._served[source] = turn
        # A place that is never idle would otherwise remember every session that it has seen.
        if turn % 1000 == 0:
            self._served = {whose: last for whose, last in self._served.items() if last > turn - 1000}

    def _last_turn(self, whose: str | Source) -> int:
        return self._served.get(whose, 0)


class Turns:
    """One place's jobs, by key."""

    def __init__(self) -> None:
        self.jobs: dict[str, Job] = {}
        self._queues = {urgency: _Queue() for urgency in Urgency}
        self._half_sent: Job | None = None
        self._replies_in_a_row = 0
        self._edit_was_passed = False

    def add(self, job: Job) -> None:
        """Queue a job whose key has none."""
        self.jobs[job.key] = job
        self._queues[job.urgency].add(job)

    def remove(self, job: Job) -> None:
        """Take a job out of the queue."""
        del self.jobs[job.key]
        self._queues[job.urgency].remove(job)
        if job is self._half_sent:
            self._half_sent = None

    def next(self, now: float) -> Job | None:
        """The job whose turn it is, among those that may run now."""
        reply = self.next_reply(now)
        if reply and self._replies_in_a_row < _REPLIES_IN_A_ROW:
            return reply
        if self._half_sent and self._half_sent.not_before <= now:
            return self._half_sent
        prompts = self._queues[Urgency.PROMPT]
        edits = self._queues[Urgency.EDIT]
        if self._edit_was_passed:
            return edits.next(now) or prompts.next(now) or reply
        return prompts.next(now) or edits.next(now) or reply

    def next_reply(self, now: float) -> Job | None:
        """The reply whose turn it is, among those that may run now."""
        return self._queues[Urgency.REPLY].next(now)

    def tried(self, job: Job, sent: Sent, now: float) -> None:
        """Note that a job has had its turn. One that found nothing to send has not."""
        if sent is Sent.NOTHING:
            return
        self._queues[job.urgency].served(job.source)
        if job.urgency is Urgency.REPLY:
            self._replies_in_a_row += 1
            return
        self._replies_in_a_row = 0
        self._half_sent = None
        if sent is Sent.SOME:
            self._half_sent = job
        self._edit_was_passed = job.urgency is Urgency.PROMPT and self._queues[Urgency.EDIT].next(now) is not None
