"""Which of one chat's Asks get a message of their own, and which are held back. No I/O.

A session has a few prompts open in a chat at a time. A caller names its own sessions, so it has a limit too, of which
the upper half is kept for sessions that have no prompt open. Callers take nothing from each other.
"""

from collections import Counter
from dataclasses import dataclass

from sayso_approvals.model.asks import Ask
from sayso_base.times import SECOND
from sayso_channels.cards.content import origin
from sayso_channels.worker.send_order import Source

_TIME_TO_READ = 30 * SECOND


@dataclass(frozen=True)
class Limits:
    """How many prompts may be open in one chat."""

    session: int = 8
    caller: int = 12
    """Past this, only a session with no prompt open gets one."""
    most: int = 24
    """For one caller, however many sessions it has."""


@dataclass(frozen=True, slots=True)
class Held:
    """What a summary, and the choice of the next prompt, need to know of an Ask."""

    id: str
    created: int
    deadline: int
    caller: str
    origin: str

    def has_time(self, now: int) -> bool:
        """Whether a prompt for the Ask would stay open for long enough to be read."""
        return self.deadline - now >= min(_TIME_TO_READ, (self.deadline - self.created) // 2)


class Quota:
    """The Asks that count against the limits."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.sources: dict[str, Source] = {}
        """Whose each counted Ask is, by its id."""
        self._counts: Counter[str | Source] = Counter()

    def used_by(self, source: Source) -> int:
        """How many of the counted Asks are this session's."""
        return self._counts[source]

    def has_room(self, source: Source) -> bool:
        """Whether this session may have one more."""
        of_caller = self._counts[source.caller]
        if not self._counts[source]:
            return of_caller < self._limits.most
        return self._counts[source] < self._limits.session and of_caller < self._limits.caller

    def admit(self, ask_id: str, source: Source) -> bool:
        """Count an Ask if there is room. True if it is counted now, or was already."""
        if self.has_room(source):
            self.add(ask_id, source)
        return ask_id in self.sources

    def add(self, ask_id: str, source: Source) -> None:
        """Count an Ask, with room or without."""
        if ask_id not in self.sources:
            self.sources[ask_id] = source
            self._counts.update([source, source.caller])

    def discard(self, ask_id: str) -> Source | None:
        """Stop counting an Ask. Returns whose it was, if it was counted."""
        source = self.sources.pop(ask_id, None)
        if source is None:
            return None
        for whose in (source, source.caller):
            self._counts[whose] -= 1
            if not self._counts[whose]:
                del self._counts[whose]
        return source


class ChatBacklog:
    """One chat's open prompts, and the Asks that wait behind them."""

    def __init__(self, limits: Limits) -> None:
        self.prompts = Quota(limits)
        """The Asks whose prompts are shown, or are about to be."""
        self.outcomes = Quota(limits)
        """Asks that closed before any prompt, whose outcome is about to be posted."""
        self.held: dict[Source, dict[str, Held]] = {}
        self.sources: dict[str, Source] = {}
        """Whose each held Ask is, by its id."""

    def hold(self, ask: Ask) -> None:
        """Put an Ask among those that wait for room."""
        source = Source.of(ask)
        held = Held(ask.id, ask.created, ask.deadline, ask.caller, origin(ask.subject, ask.caller))
        self.held.setdefault(source, {})[ask.id] = held
        self.sources[ask.id] = source

    def release(self, ask_id: str) -> None:
        """Take an Ask from among those that wait, if it is there."""
        if source := self.sources.pop(ask_id, None):
            del self.held[source][ask_id]
            if not self.held[source]:
                del self.held[source]

    def vacate(self, ask_id: str, now: int) -> list[str]:
        """Give up an Ask's room. Returns the held Asks that take it, from the sessions with the fewest prompts."""
        freed = self.prompts.discard(ask_id)
        if freed is None:
            return []
        promoted = []
        while source := self._next_session(freed.caller):
            chosen = self._next_ask(source, now)
            self.release(chosen.id)
            self.prompts.add(chosen.id, source)
            promoted.append(chosen.id)
        return promoted

    def _next_session(self, caller: str) -> Source | None:
        def rank(source: Source) -> tuple[int, int]:
            first = next(iter(self.held[source].values()))
            return self.prompts.used_by(source), first.created

        fitting = [source for source in self.held if source.caller == caller and self.prompts.has_room(source)]
        return min(fitting, key=rank, default=None)

    def _next_ask(self, source: Source, now: int) -> Held:
        """The session's oldest held Ask, passing over those that would expire before anyone had read them."""
        waiting = self.held[source].values()
        if in_time := [held for held in waiting if held.has_time(now)]:
            return min(in_time, key=lambda held: held.created)
        return max(waiting, key=lambda held: held.deadline)
