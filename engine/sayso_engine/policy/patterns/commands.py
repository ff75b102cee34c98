"""Compares a command with a pattern as the catalog would: past its options, and its program's path and version.

This finds more than the pattern spells, so it is only for rules that tighten.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from sayso_engine.model.acts import Command
from sayso_engine.policy.fragment_index import Spend
from sayso_engine.policy.patterns.options import Role, single_options, with_roles
from sayso_engine.policy.patterns.wildcards import STAR, fits

_NUMBERED = re.compile(r"(python|pypy|pip|ruby|perl|php|node|lua)([0-9]{1,2})(\.[0-9]{1,3})?[0-9.]*+")
_PACKAGE_VERSION = re.compile(r"[v^~]?[0-9][\w.-]*+|latest|next|canary|beta")


class _Option(NamedTuple):
    name: str
    value: str
    is_global: bool
    """A short option before the first operand. The `-c` of `git -c` is not that of `git switch -c`."""


class CommandWords:
    """A command that has been read once, to be compared with many patterns."""

    def __init__(self, command: Command, spend: Spend) -> None:
        spend(10 + 6 * len(command.words) + sum(map(len, command.words)) // 8)
        self._spend = spend
        self._program = command.program
        self._wraps = command.wraps
        self._names = program_names(command)
        self._words: list[str] = []
        self._roles: list[Role] = []
        for word, role in with_roles(command):
            self._add(word, role)

    def _add(self, word: str, role: Role) -> None:
        for piece in _pieces(word):
            self._words.append(piece)
            self._roles.append(role)
            # The rest of a word is no place for a subcommand.
            if role is not Role.OPERAND:
                role = Role.VALUE

    def meet(self, pattern: list[str]) -> bool:
        """Whether the command is the one that a pattern's words describe."""
        program = pattern[0]
        wanted = [piece for word in pattern[1:] for piece in _pieces(word)]
        self._spend(10 + (1 + len(wanted)) * len(self._words) // 2)
        if "*" in program:
            whole = " ".join([program, *wanted])
            return any(self._fits([name, *self._words], whole) for name in self._names)
        if program not in self._names:
            return False
        return self._has_in_order(wanted) or self._has_options_elsewhere(pattern)

    def _has_in_order(self, wanted: list[str]) -> bool:
        """Whether the words come in this order, with nothing but options and their values between them."""
        reached = {0}
        for at, word in enumerate(wanted):
            if "*" in word:
                return self._goes_on_as(" ".join(wanted[at:]), reached)
            reached = {place + 1 for place in self._places(reached) if self._is(self._words[place], word)}
        return len(self._words) in reached

    def _has_options_elsewhere(self, pattern: list[str]) -> bool:
        """Whether a pattern such as `git push --force *` is met with its options in another place or order."""
        if self._wraps or pattern[-1] != "*" or not any(word.startswith("-") for word in pattern):
            return False
        wanted = CommandWords(Command([self._program, *pattern[1:-1]], "", ""), self._spend)
        operands = []
        for word, role in zip(wanted._words, wanted._roles, strict=True):
            if "*" in word:
                return False
            if role in (Role.OPERAND, Role.UNSURE):
                operands.append(word)
        return wanted._options <= self._options and self._has_in_order([*operands, "*"])

    @cached_property
    def _options(self) -> set[_Option]:
        """Each option, both with its value and without."""
        self._spend(4 * len(self._words))
        found = set()
        is_leading = True
        for place, (word, role) in enumerate(zip(self._words, self._roles, strict=True)):
            is_leading = is_leading and role is not Role.OPERAND
            if role is not Role.OPTION:
                continue
            value = ""
            if self._roles[place + 1 : place + 2] == [Role.VALUE]:
                value = self._words[place + 1]
            for option in single_options(word, self._program):
                is_global = is_leading and not option.startswith("--")
                found.add(_Option(option, value, is_global))
                found.add(_Option(option, "", is_global))
        return found

    def _places(self, reached: set[int]) -> Iterator[int]:
        """Where the next word of a pattern may be, if those before it end at any of `reached`."""
        is_open = False
        for place, role in enumerate(self._roles):
            if place in reached or (is_open and role is not Role.VALUE):
                is_open = role is not Role.OPERAND
                yield place

    def _goes_on_as(self, rest: str, reached: set[int]) -> bool:
        if rest == "*" or not reached:
            return bool(reached)
        start = rest.partition("*")[0]
        if not start:
            return any(self._fits(self._words[place:], rest) for place in reached)
        places = (place for place in self._places(reached) if self._words[place].startswith(start))
        return any(self._fits(self._words[place:], rest) for place in places)

    def _fits(self, words: list[str], pattern: str) -> bool:
        text = " ".join(words)
        self._spend(5 + len(text) // 16)
        return fits(text, pattern)

    def _is(self, word: str, wanted: str) -> bool:
        if wanted.replace(STAR, "*") in (word, _without_version(word)):
            return True
        return self._wraps and word.endswith(f"/bin/{wanted}")


def program_names(command: Command) -> set[str]:
    """What a rule may call the command's program. `python3.12` is `python3` and `python`, but not `python2`."""
    if not command.words:
        return set()
    written = command.words[0]
    name = written.rpartition("/")[2]
    names = {written, written.removeprefix("./"), _without_version(written), name, command.program}
    if numbered := _NUMBERED.fullmatch(name):
        program, major, minor = numbered.groups("")
        names |= {program, program + major, program + major + minor}
    return names


def _without_version(word: str) -> str:
    package, _, version = word.rpartition("@")
    if package and _PACKAGE_VERSION.fullmatch(version):
        return package
    return word


def _pieces(word: str) -> list[str]:
    """A word cut at its blanks, since a pattern need not quote them. `--a=b` is cut too, to be the same as `--a b`."""
    if word.startswith("-"):
        word = word.replace("=", " ", 1)
    return word.split() or [""]
