"""What the doctor says of one thing."""

import re
from dataclasses import dataclass
from enum import StrEnum

# The end of a sentence that is not inside brackets.
_BREAK = re.compile(r"(?<=\.) (?=[A-Z`])(?![^(]*\))")


class State(StrEnum):
    """How a check came out. Only a failure makes the doctor exit with 1."""

    OK = "ok"
    SKIPPED = "skipped"
    WARNING = "warning"
    FAILURE = "failure"


@dataclass(frozen=True)
class Check:
    """One line of the doctor's report. A warning or a failure has a `cure`: what to do about it."""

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
    """A failure from an error's message, whose first sentence says what happened and whose rest is the cure.

    `otherwise` is the cure for a message of only one sentence.
    """
    text, *cure = _BREAK.split(str(problem), maxsplit=1)
    if cure:
        return failure(subject, text, cure[0])
    return failure(subject, text, otherwise)
