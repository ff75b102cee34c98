"""What the doctor says of one thing."""

import re
from dataclasses import dataclass
from enum import StrEnum

# The end of a sentence that is not inside brackets.
_BREAK = re.compile(r"(?<=\.) (?=[A-Z`])(?![^(]*\))")


class State(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    WARNING = "warning"
    FAILURE = "failure"


@dataclass(frozen=True)
class Check:
    subject: str
    state: State
    text: str
    cure: str = ""


def ok(subject: str, text: str) -> Check:
    return Check(subject, State.OK, text)


def skipped(subject: str, why: str) -> Check:
    return Check(subject, State.SKIPPED, why)


def warning(subject: str, text: str, cure: str) -> Check:
    return Check(subject, State.WARNING, text, cure)


def failure(subject: str, text: str, cure: str) -> Check:
    return Check(subject, State.FAILURE, text, cure)


def failure_from(subject: str, problem: object, otherwise: str) -> Check:
    """Sayso's own messages say what happened, and then what to do. `otherwise` is for one that stops short."""
    text, *cure = _BREAK.split(str(problem), maxsplit=1)
    return failure(subject, text, cure[0] if cure else otherwise)
