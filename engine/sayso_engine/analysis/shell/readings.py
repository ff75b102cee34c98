"""The commands that one written command may be, when some of its words have several values."""

from collections.abc import Iterator
from typing import NamedTuple

from sayso_engine.analysis.shell.values import combinations


class Choice(NamedTuple):
    """A stretch of a command's words that stands for any one of several."""

    start: int
    end: int
    options: list[list[str]]


def readings(words: list[str], choices: list[Choice], *, every: bool) -> Iterator[list[str]]:
    """The command with one option taken at each choice: in every way, or else each option at least once."""
    for picks in combinations([choice.options for choice in choices], every=every):
        reading: list[str] = []
        done = 0
        for choice, pick in zip(choices, picks, strict=True):
            reading += words[done : choice.start] + pick
            done = choice.end
        reading += words[done:]
        if reading:
            yield reading
