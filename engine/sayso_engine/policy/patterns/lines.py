"""Patterns that have shell syntax in them, such as `cd api && make seed` or `CI=1 npm publish`.

A wildcard stays within its step, so it never stands for another command.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from sayso_engine.model.acts import Command
from sayso_engine.policy.fragment_index import Spend
from sayso_engine.policy.patterns.commands import CommandWords
from sayso_engine.policy.patterns.steps import ASSIGNMENT, KEYWORDS, Step, steps_in, unquoted
from sayso_engine.policy.patterns.wildcards import STAR, fits, with_open_end

_SYNTAX = re.compile(r"""[&|;<>(){}$`'"\\~#\n\t]|  | :\*$""")
_ESCAPED = re.compile(r"\\([()\\])")
_NESTS = re.compile(r"`|\$[({\['\"]|[<>]\(|<<")
"""What can hold a command, or a quote, that the lexer would not see."""


def has_syntax(pattern: str) -> bool:
    """Whether a pattern is more than the plain words of one command."""
    first = pattern.removesuffix(":*").partition(" ")[0]
    return bool(_SYNTAX.search(pattern) or ASSIGNMENT.match(pattern)) or first in KEYWORDS


@lru_cache(maxsize=4096)
def readings_of(pattern: str) -> Mapping[str, list[Step]]:
    """The texts that a pattern may stand for, with their steps. Claude Code escapes brackets and plain stars."""
    if pattern == ":*":
        return {}
    text = with_open_end(pattern).replace("\\*", STAR)
    if _ends_in_a_quote(text) and text.endswith(" *"):
        text = text.removesuffix(" *") + "*"
    texts = [text]
    if "\\(" in text or "\\)" in text:
        texts.append(_ESCAPED.sub(r"\1", text))
    return {each: steps_in(each) for each in texts}


@lru_cache(maxsize=4096)
def commands_of(pattern: str) -> list[list[str]]:
    """The words of a pattern without their quotes, in each reading in which it is one command and nothing more."""
    commands = []
    for steps in readings_of(pattern).values():
        if len(steps) != 1:
            continue
        step = steps[0]
        if step.words and not (step.assignments or step.redirections or step.operator):
            commands.append(_wanted_words(step))
    return commands


def _wanted_words(step: Step) -> list[str]:
    """A program with a wildcard keeps its quotes, since without them `*"*` would match every command."""
    if "*" in step.words[0]:
        return [step.words[0], *unquoted(step.words[1:])]
    return unquoted(step.words)


def _ends_in_a_quote(text: str) -> bool:
    steps = steps_in(f"{text} end")
    return bool(steps) and steps[-1].words[-1:] != ["end"]


def is_spelt_by(pattern: str, line: str, commands: int) -> bool:
    """For `allow`: whether the pattern spells the whole line, in which the analysis found so many commands."""
    readings = readings_of(pattern)
    line = line.strip()
    if line == pattern or line in readings:
        return True
    if _NESTS.search(line):
        return False
    steps = steps_in(line)
    # Git, for one, runs commands that it finds in its options.
    if commands > len(steps):
        return False
    return any(are_the_same(wanted, steps) for wanted in readings.values())


def are_the_same(pattern: Sequence[Step], steps: Sequence[Step]) -> bool:
    """Whether the steps have all that the pattern has, with the same quotes, and nothing else."""
    return len(pattern) == len(steps) and all(map(_is_the_same, pattern, steps))


def _is_the_same(wanted: Step, step: Step) -> bool:
    if wanted.operator != step.operator or not _words_fit(step.words, wanted.words):
        return False
    return _each_fits(step.assignments, wanted.assignments) and _each_fits(step.redirections, wanted.redirections)


def _words_fit(words: list[str], pattern: list[str]) -> bool:
    """A wildcard in quotes stays in its word, or `-c "select *"` would also cover a second `-c`."""
    if not any(map(has_quoted_wildcard, pattern)):
        return fits(" ".join(words), " ".join(pattern))
    if pattern[-1] == "*":
        return _each_fits(words[: len(pattern) - 1], pattern[:-1])
    return _each_fits(words, pattern)


def has_quoted_wildcard(word: str) -> bool:
    """Whether a word of a pattern has a wildcard before its closing quote."""
    return "*" in word and word.endswith(("'", '"'))


def _each_fits(parts: list[str], patterns: list[str]) -> bool:
    return len(parts) == len(patterns) and all(map(fits, parts, patterns))


class Line:
    """Shell text that is searched for the patterns of rules that tighten."""

    def __init__(self, steps: list[Step], commands: Mapping[str, list[Command]], spend: Spend) -> None:
        """`commands` has what the analysis made of a step, by its text: with variables filled in, and past wrappers."""
        self._steps = steps
        self._commands = commands
        self._spend = spend
        self._read: dict[int, list[CommandWords]] = {}

    def matches(self, pattern: Sequence[Step]) -> Iterator[Step]:
        """The steps of each stretch of the line that has the pattern's commands, joined by its operators."""
        for start in range(len(self._steps) - len(pattern) + 1):
            self._spend(2 + len(pattern) // 4)
            stretch = self._steps[start : start + len(pattern)]
            is_joined_alike = all(
                wanted.operator in ("", step.operator) for wanted, step in zip(pattern, stretch, strict=True)
            )
            if is_joined_alike and all(self._meets(start + at, wanted) for at, wanted in enumerate(pattern)):
                yield from stretch

    def _meets(self, place: int, wanted: Step) -> bool:
        step = self._steps[place]
        self._spend(5 + len(step.text) // 8 + len(step.redirections))
        if not _has_each(step.redirections, wanted.redirections):
            return False
        settings = step.assignments
        if step.words[:1] in (["env"], ["sudo"], ["export"], ["cross-env"]):
            settings = settings + step.words
        if not _has_each(settings, wanted.assignments):
            return False
        if not wanted.words:
            return True
        words = _wanted_words(wanted)
        return any(each.meet(words) for each in self._commands_at(place))

    def _commands_at(self, place: int) -> list[CommandWords]:
        if place not in self._read:
            step = self._steps[place]
            as_written = Command(unquoted(step.words) or [""], step.text, "")
            commands = [as_written, *self._commands.get(step.text, ())]
            self._read[place] = [CommandWords(each, self._spend) for each in commands]
        return self._read[place]


def _has_each(parts: list[str], patterns: list[str]) -> bool:
    return all(any(fits(part, pattern) for part in unquoted(parts)) for pattern in unquoted(patterns))
