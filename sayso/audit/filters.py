"""Which audit records somebody wants."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from fnmatch import fnmatchcase

from sayso.client import Json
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

    @property
    def is_timed(self) -> bool:
        return self.since is not None or self.until is not None

    def covers(self, moment: int) -> bool:
        return (self.since or 0) <= moment and (self.until is None or moment < self.until)

    def matches(self, record: Json) -> bool:
        if self.is_timed and not self.covers(moment_of(record)):
            return False
        return self.selects(record)

    def selects(self, record: Json) -> bool:
        """Whether it meets the conditions other than those of time."""
        if self.verdicts and not _any_of(self.verdicts, _verdicts(record)):
            return False
        if self.people and not _any_of(self.people, _people(record)):
            return False
        if self.rules and not any(fnmatchcase(rule, each) for rule in rules_of(record) for each in self.rules):
            return False
        if self.agents and not _any_of(self.agents, [record.get("agent")]):
            return False
        if self.sessions and record.get("session") not in self.sessions:
            return False
        return not self.asks or _any_of(self.asks, [record.get("ask"), record.get("code")])


def moment_of(record: Json) -> int:
    """When the record was made. Its id is no date: after the clock was ahead, ids stay ahead."""
    return from_iso(record["at"])


def verdict_of(record: Json) -> str:
    """What the caller was told in the end. Every way that an Ask can close but one is a deny."""
    if record["event"] == "ask.closed":
        return "allow" if record.get("allowed") else "deny"
    return {"ask.opened": "ask", "ask.refused": "deny"}.get(record["event"]) or str(record.get("verdict", ""))


def rules_of(record: Json) -> list[str]:
    """Those that decided it, and those that only warned."""
    warned = (each.get("rule", "") for each in record.get("warnings") or () if isinstance(each, dict))
    return [*(record.get("rules") or ()), *warned]


def parse_moment(option: str, text: str, *, end_of_day: bool = False) -> int | None:
    """A time ago, a day or a timestamp. Without a zone, it is in this host's."""
    text = text.strip()
    if not text:
        return None
    with suppress(ValueError, OverflowError, OSError):
        back = {"today": 0, "yesterday": 1}.get(text.lower())
        day = date.fromisoformat(text) if back is None else date.today() - timedelta(back)
        return _bounded(datetime.combine(day + timedelta(end_of_day), datetime.min.time()).timestamp())
    with suppress(ValueError, OverflowError, OSError):
        return _bounded(datetime.fromisoformat(text.upper()).timestamp())
    # A bare number could be a year, a count of days or a Unix time.
    if not text.isdecimal():
        with suppress(BadInput):
            return _bounded(time.time() - parse_duration(text.lower().removesuffix("ago")) / SECOND)
    raise BadInput(f"{option}: {text!r:.60} is not a time. Write it like 24h, today, 2026-12-25 or 2026-12-25T10:00Z.")


def _bounded(seconds: float) -> int:
    return min(max(0, round(seconds * SECOND)), _LATEST)


def _verdicts(record: Json) -> list[object]:
    return [verdict_of(record), *(["ask"] if record["event"] == "ask.closed" else [])]


def _people(record: Json) -> list[object]:
    voters = (vote.get("person") for vote in record.get("votes") or () if isinstance(vote, dict))
    # A call that a quorum's answer decided names them all. A job's requester is among the barred.
    named = str(record.get("person") or "").split(", ")
    return [*named, record.get("by"), record.get("requester"), *(record.get("barred") or ()), *voters]


def _any_of(wanted: Sequence[str], found: Sequence[object]) -> bool:
    names = {each.casefold() for each in found if each and isinstance(each, str)}
    return any(each.strip().casefold() in names for each in wanted)
