"""What a run leaves for the checker. Times are seconds by this machine's clock, which is Redis's too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from chaos.script import Job

Record = Mapping[str, Any]


@dataclass
class Result:
    """What one caller got."""

    job: Job
    began: float
    ended: float | None = None
    state: str = ""
    """Empty if it got no outcome, but an error that it takes as a deny."""
    error: str = ""


@dataclass
class Act:
    """A tap or a typed answer, as the platform saw it."""

    job: int
    person: str
    channel: str
    account: str
    choice: str
    at: float
    acknowledged: float | None = None


@dataclass
class Card:
    """One message that shows an Ask."""

    job: int
    channel: str
    place: str
    ref: str
    states: list[str] = field(default_factory=list)
    """What it has shown, oldest first."""
    buttons: bool = False
    known: bool = False
    """Sayso has it on record, or has acknowledged a tap on it."""


@dataclass(frozen=True)
class Evidence:
    results: Sequence[Result]
    acts: Sequence[Act]
    cards: Sequence[Card]
    archive: Sequence[Record]
    archive_fault: str = ""
    """What `sayso audit verify` found wrong."""
