"""Finds a command among the words of a program that may be a wrapper, and runs it as that program's.

A command is *announced* by `--`, by a verb such as `run`, or by an option such as `--cmd`. There any known program
counts. Elsewhere a word must be unmistakably a program, and have arguments. A verb such as `search` or `install` ends
the search, as what follows it is text.

The outer program still needs an allow rule of its own, since nobody knows what else it does.
"""

import re
from enum import Enum, auto
from typing import NamedTuple

from sayso_engine.analysis.programs.nested_commands import line_within, run_within
from sayso_engine.analysis.programs.unknown.knowledge import Knowledge
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import NOTHING, Command, Input

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*+=")
_PROGRAM = re.compile(r"[\w./~][\w./@+-]*+")
_STATEMENT_START = re.compile(r"(?:^|[;&|(\n`])[ \t]*+(?:(?:[A-Za-z_]\w*+=[^\s;&|(`]*+|do|then)[ \t]++)*+([\w./@+-]++)")
_FAMILY = re.compile(r"(python|pip|mkfs|newfs)(?:[0-9.]++|[._]\w++)")
_INSTALLED = re.compile(r"(?:^|/)\.?s?bin/[^/]++\Z")


class Guessed(NamedTuple):
    """What came of the search."""

    own_words: list[str]
    """The outer program's words, without those of a command that answers for itself."""
    sources: frozenset[str] = frozenset()
    """Where the data that the inner commands print came from."""


class _Place(Enum):
    """How likely it is that a command starts at a word."""

    NOWHERE = auto()
    POSSIBLE = auto()
    ANNOUNCED = auto()


def run_guessed(walk: Walk, command: Command, stdin: Input, knowledge: Knowledge) -> Guessed:
    """Run each command that the words of this one seem to hold."""
    words = command.words
    if not _may_run_others(command, knowledge):
        return Guessed(words)
    walk.scope.analysis.spend(2 * len(words))
    wraps = command.wraps
    try:
        return _Search(walk, command, stdin, knowledge).run()
    finally:
        command.wraps = wraps


def _may_run_others(command: Command, knowledge: Knowledge) -> bool:
    program = command.program
    vocabulary = knowledge.words
    if len(command.words) < 2 or program in knowledge.run_nothing:
        return False
    # A lone argument holds a command only as a line, or as an option's value.
    if len(command.words) == 2 and " " not in command.words[1] and "=" not in command.words[1]:
        return False
    if program in knowledge.everyday_tools:
        return not vocabulary.running.isdisjoint(command.words)
    if vocabulary.text_name.search(program) or vocabulary.prose_name.search(program):
        return vocabulary.runner_name.search(program) is not None
    return True


class _Search:
    """One pass over a command's words, from left to right."""

    def __init__(self, walk: Walk, command: Command, stdin: Input, knowledge: Knowledge) -> None:
        self._walk = walk
        self._command = command
        self._stdin = stdin
        self._knowledge = knowledge
        self._vocabulary = knowledge.words
        self._given = walk.sources
        self._printed: set[str] = set()
        self._own_words = command.words
        self._is_everyday = command.program in knowledge.everyday_tools
        self._has_dashes = "--" in command.words
        self._is_runner = False
        self._has_only_names_left = False
        self._place = _Place.POSSIBLE
        if self._is_everyday:
            self._place = _Place.NOWHERE
        elif self._vocabulary.runner_name.search(command.program):
            self._is_runner = True

    def run(self) -> Guessed:
        words = self._command.words
        option = ""
        for at, word in enumerate(words[1:], 1):
            if word == "--":
                self._after_double_dash(at + 1)
                break
            if word[:1] == "-":
                option = self._option(word)
                continue
            if option:
                is_over = self._after_option(option, at)
            else:
                is_over = self._operand(at)
            if is_over:
                break
            option = ""
        return Guessed(self._own_words, frozenset(self._printed))

    def _option(self, word: str) -> str:
        """Returns the option if the next word may be its value."""
        option, equals, value = word.partition("=")
        if equals and self._takes_a_command(option):
            self._value(option, value)
        if equals or self._vocabulary.switch.fullmatch(option):
            return ""
        return option

    def _takes_a_command(self, option: str) -> bool:
        if self._is_everyday and not self._is_runner:
            return False
        if self._is_runner and option in self._vocabulary.runners_command_options:
            return True
        return self._vocabulary.command_option.fullmatch(option) is not None

    def _after_option(self, option: str, at: int) -> bool:
        """A word that is the option's value, unless the option takes none. Returns whether the search is over."""
        word = self._command.words[at]
        takes_a_command = self._takes_a_command(option)
        if not takes_a_command and self._vocabulary.text_option.fullmatch(option):
            return False
        if word in self._vocabulary.running:
            return self._operand(at)
        if self._is_unmistakable(at):
            self._run_possible(at)
        elif takes_a_command:
            self._value(option, word)
        elif " " in word and self._is_runner and at == len(self._command.words) - 1:
            self._line(word)
        return False

    def _value(self, option: str, value: str) -> None:
        """The value of an option that takes a command. A short option may mean something else, so it needs a line."""
        is_long = len(option) > 2
        if " " in value:
            self._line(value, is_sure=is_long and self._is_runner)
        elif is_long and self._is_program(value):
            self._follow(value, NOTHING)

    def _operand(self, at: int) -> bool:
        """Returns whether the search is over."""
        words = self._command.words
        word = words[at]
        vocabulary = self._vocabulary
        if _ASSIGNMENT.match(word):
            return False
        if " " in word:
            if self._is_runner:
                self._line(word)
            return False
        if word in vocabulary.running and not self._has_only_names_left:
            self._announce(word)
            return False
        # Before a `--`, a word is more likely to name a service or a machine.
        if self._place is _Place.ANNOUNCED and self._is_program(word) and not self._is_last_before_dashes(at):
            self._run_announced(at)
            return not self._has_dashes
        if self._is_unmistakable(at):
            self._run_possible(at)
            return self._own_words is not words and not self._has_dashes
        # In `tool exec test -- …`, `test` is an environment.
        if word in vocabulary.taking_text and not (self._is_runner and self._has_dashes):
            return True
        if word in vocabulary.before_no_command and not self._is_runner:
            self._place = _Place.NOWHERE
            self._has_only_names_left = True
        elif self._place is _Place.ANNOUNCED:
            self._place = _Place.POSSIBLE
        return False

    def _announce(self, verb: str) -> None:
        # What `npm run` or `cargo run` is given is the project's own, and may be named anything.
        if self._is_everyday and verb == "run":
            self._place = _Place.POSSIBLE
        else:
            self._place = _Place.ANNOUNCED
            self._is_runner = True

    def _is_last_before_dashes(self, at: int) -> bool:
        return self._command.words[at + 1 : at + 2] == ["--"]

    def _after_double_dash(self, at: int) -> None:
        words = self._command.words
        while at < len(words) and _ASSIGNMENT.match(words[at]):
            at += 1
        if at == len(words):
            return
        word = words[at]
        if self._is_everyday and not self._is_runner:
            if self._is_unmistakable(at):
                self._run_possible(at)
        elif " " in word:
            self._line(word)
        elif self._is_program(word) or (self._is_runner and _PROGRAM.fullmatch(word)):
            self._run_announced(at)

    def _is_program(self, word: str) -> bool:
        return _name_of(word) in self._knowledge.programs or word.endswith(".sh") or word.startswith("./")

    def _is_unmistakable(self, at: int) -> bool:
        """Whether a command starts here, though nothing announces one."""
        words = self._command.words
        if self._place is _Place.NOWHERE or at + 1 == len(words) or self._is_last_before_dashes(at):
            return False
        word = words[at]
        name = _name_of(word)
        if name not in self._knowledge.programs:
            return False
        if "/" in word:
            # Several paths in a row are more likely to be files that are looked at.
            return _INSTALLED.search(word) is not None and not _INSTALLED.search(words[at + 1])
        if name not in self._knowledge.also_subcommands or self._is_runner:
            return True
        telling = self._knowledge.told_by_next_word.get(name)
        return telling is not None and telling.fullmatch(words[at + 1]) is not None

    def _run_announced(self, at: int) -> None:
        self._own_words = self._own_words[:at]
        self._run(at, self._stdin)

    def _run_possible(self, at: int) -> None:
        """It gets no input: in `curl … | tool --language python -v`, nothing runs the download."""
        name = _name_of(self._command.words[at])
        is_described = name in self._knowledge.described and name not in self._knowledge.also_subcommands
        if is_described or self._is_runner:
            self._own_words = self._own_words[:at]
        self._run(at, NOTHING)

    def _run(self, at: int, stdin: Input) -> None:
        walk = self._walk
        walk.sources = self._given
        flow = run_within(walk, self._command, self._command.words[at:], stdin, scope=walk.scope.subshell())
        self._printed |= flow.sources

    def _line(self, text: str, *, is_sure: bool = False) -> None:
        """Follow text as a shell line, if it has a known program where a command would start."""
        self._walk.scope.analysis.spend(len(text) // 4)
        if is_sure or any(map(self._is_program, _STATEMENT_START.findall(text))):
            self._follow(text, self._stdin or NOTHING)

    def _follow(self, text: str, stdin: Input) -> None:
        walk = self._walk
        scope = walk.scope.subshell()
        # It may be in another language after all. So, as in a script, only what is plain in it counts.
        scope.script = scope.script or self._command.program
        self._printed |= line_within(walk, self._command, text, stdin, scope).sources


def _name_of(word: str) -> str:
    """The program that a word would start, without its folder or its version."""
    name = word.rpartition("/")[2].partition("@")[0]
    if family := _FAMILY.fullmatch(name):
        return family[1]
    return name
