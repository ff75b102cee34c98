"""Which audit records somebody wants."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from fnmatch import fnmatchcase

from sayso.client import Json
from sayso_approvals.model.asks import Kind
from sayso_approvals.model.holds import HoldKind
from sayso_approvals.model.sessions import session_name
from sayso_approvals.model.topic_globs import folded, overlap
from sayso_base.errors import BadInput
from sayso_base.times import SECOND, from_iso, parse_duration

_LATEST = 253_402_128_000_000  # the end of the year 9999, in any zone


@dataclass(frozen=True, kw_only=True)
class Filter:
    """A record must meet every condition, and any one of a condition's values. `until` is exclusive."""

    since: int | None = None
    until: int | None = None
    verdicts: Sequence[str] = ()
    people: Sequence[str] = ()
    rules: Sequence[str] = ()
    agents: Sequence[str] = ()
    sessions: Sequence[str] = ()
    asks: Sequence[str] = ()
    """Ids, codes or subjects."""
    topics: Sequence[str] = ()
    callers: Sequence[str] = ()
    events: Sequence[str] = ()

    @property
    def picks_asks(self) -> bool:
        """Whether there is a condition that all records of an Ask meet, if its opening does."""
        return bool(self.asks or self.topics or self.callers)

    @property
    def is_timed(self) -> bool:
        """Whether there is a bound on time."""
        return self.since is not None or self.until is not None

    def covers(self, moment: int) -> bool:
        """Whether the moment lies between `since` and `until`."""
        return (self.since or 0) <= moment and (self.until is None or moment < self.until)

    def is_in_time(self, record: Json) -> bool:
        """Whether the record meets the conditions of time."""
        return not self.is_timed or self.covers(moment_of(record))

    def matches(self, record: Json) -> bool:
        """Whether the record meets every condition."""
        return self.is_in_time(record) and self.selects(record)

    def selects(self, record: Json, *, is_picked: bool = False) -> bool:
        """Whether the record meets the conditions other than those of time. `is_picked` says that its Ask is picked."""
        if self.events and record["event"] not in self.events:
            return False
        if self.verdicts and not _any_of(self.verdicts, _verdicts(record)):
            return False
        if self.people and not _any_of(self.people, _people(record)):
            return False
        if self.rules and not any(fnmatchcase(rule, each) for rule in rules_of(record) for each in self.rules):
            return False
        if self.agents and not _any_of(self.agents, [record.get("agent")]):
            return False
        if self.sessions and not _is_among(record.get("session"), self.sessions):
            return False
        return is_picked or self.picks(record)

    def picks(self, record: Json) -> bool:
        """Whether the record, by what it says itself, meets the conditions on the Ask, the topic and the caller."""
        if self.topics and not _bears_on_topic(record, self.topics):
            return False
        if self.callers and not _bears_on_caller(record, self.callers):
            return False
        return not self.asks or _any_of(self.asks, _names_of_ask(record))


def moment_of(record: Json) -> int:
    """When the record was made. Its id is no date: after the clock was ahead, ids stay ahead."""
    return from_iso(record["at"])


def verdict_of(record: Json) -> str:
    """What the caller was told. An Ask that closed in any way but being allowed is a deny.

    Empty where Sayso decided nothing: at a turn's end, for an answer at the desk, and for a call that a resume freed.
    """
    event = record["event"]
    if is_turn_notice(record) or record.get("answered_at_desk") or record.get("resumed"):
        return ""
    if event == "ask.opened":
        return "ask"
    if event == "ask.closed" and record.get("allowed"):
        return "allow"
    if event in ("ask.closed", "ask.refused"):
        return "deny"
    return str(record.get("verdict", ""))


def is_turn_notice(record: Json) -> bool:
    """Whether the record is of the Ask that tells a person that a turn has ended. It asks for no approval."""
    return record.get("kind") == Kind.TURN


def is_freeze(record: Json) -> bool:
    """Whether the record sets or lifts a freeze."""
    return record.get("kind") == HoldKind.FREEZE and isinstance(record.get("topics"), str)


def rules_of(record: Json) -> list[str]:
    """The ids of the rules that decided the record's verdict, and of those that only warned."""
    warned = (each.get("rule", "") for each in record.get("warnings") or () if isinstance(each, dict))
    return [*(record.get("rules") or ()), *warned]


def parse_moment(option: str, text: str, *, end_of_day: bool = False) -> int | None:
    """A time ago, a day or a timestamp. Without a zone, it is in this host's."""
    text = text.strip()
    if not text:
        return None
    with suppress(ValueError, OverflowError, OSError):
        day = _parse_day(text)
        if end_of_day:
            day += timedelta(days=1)
        return _bounded(datetime.combine(day, datetime.min.time()).timestamp())
    with suppress(ValueError, OverflowError, OSError):
        return _bounded(datetime.fromisoformat(text.upper()).timestamp())
    # A bare number could be a year, a count of days or a Unix time.
    if not text.isdecimal():
        with suppress(BadInput):
            return _bounded(time.time() - parse_duration(text.lower().removesuffix("ago")) / SECOND)
    raise BadInput(f"{option}: {text!r:.60} is not a time. Write it like 24h, today, 2026-12-25 or 2026-12-25T10:00Z.")


def _parse_day(text: str) -> date:
    if text.lower() == "today":
        return date.today()
    if text.lower() == "yesterday":
        return date.today() - timedelta(days=1)
    return date.fromisoformat(text)


def _bounded(seconds: float) -> int:
    return min(max(0, round(seconds * SECOND)), _LATEST)


def _verdicts(record: Json) -> list[object]:
    if record["event"] == "ask.closed" and not is_turn_notice(record):
        return [verdict_of(record), "ask"]
    return [verdict_of(record)]


def _bears_on_topic(record: Json, globs: Sequence[str]) -> bool:
    if is_freeze(record):
        return any(overlap(record["topics"], glob) for glob in globs)
    return _fits(record.get("topic"), globs)


def _bears_on_caller(record: Json, globs: Sequence[str]) -> bool:
    event = record.get("event", "")
    if event.startswith("token."):
        return _fits(record.get("name"), globs)
    if event.startswith("hold.") and record.get("scope") == "all":
        return True
    return _fits(record.get("caller"), globs)


def _fits(name: object, globs: Sequence[str]) -> bool:
    """Whether a name that is not empty is one of the globs, or matches one. As in a route, case does not count."""
    if not isinstance(name, str) or not name:
        return False
    name = folded(name)
    return any(name == glob or fnmatchcase(name, glob) for glob in map(folded, globs))


def _names_of_ask(record: Json) -> list[object]:
    """A file's hash is found as `sha256sum` prints it, too."""
    subject = str(record.get("subject") or "")
    return [record.get("ask"), record.get("code"), subject, subject.removeprefix("sha256:")]


def _is_among(session: object, wanted: Sequence[str]) -> bool:
    """By its id, or by the short name that cards show."""
    if not isinstance(session, str):
        return False
    return session in wanted or session_name(session) in wanted


def _people(record: Json) -> list[object]:
    voters = (vote.get("person") for vote in record.get("votes") or () if isinstance(vote, dict))
    # A call that a quorum's answer decided names them all. A job's requester is among the barred.
    named = str(record.get("person") or "").split(", ")
    return [*named, record.get("by"), record.get("requester"), *(record.get("barred") or ()), *voters]


def _any_of(wanted: Sequence[str], found: Sequence[object]) -> bool:
    names = {each.casefold() for each in found if each and isinstance(each, str)}
    return any(each.strip().casefold() in names for each in wanted)
