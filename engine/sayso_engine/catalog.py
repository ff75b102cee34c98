"""The built-in rules. They are data, in `rules/`; this file loads them and says what their conditions mean."""

import re
import tomllib
from collections.abc import Iterator
from enum import StrEnum
from importlib.resources import files

from msgspec import Struct

from sayso_approvals.asks import Explanation
from sayso_approvals.settings import shape
from sayso_engine.paths import Places, absolute, within
from sayso_engine.shell import UNKNOWN, Command
from sayso_engine.verdicts import Level

# Options that come before the subcommand and take a value.
_GLOBAL_OPTIONS = {"git": ("-C", "-c", "--git-dir", "--work-tree", "--namespace")}


class Target(StrEnum):
    ROOT_OR_HOME = "root_or_home"
    OUTSIDE_WORKSPACE = "outside_workspace"
    SAYSO_HOME = "sayso_home"


class Condition(Struct, frozen=True, kw_only=True):
    """Holds when every key that it gives holds. Within a list, any one entry will do."""

    programs: tuple[str, ...] = ()
    """With none, it applies to every program and to the file tools."""
    except_programs: tuple[str, ...] = ()
    subcommands: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    except_flags: tuple[str, ...] = ()
    operand: str = ""
    """A regular expression that a whole operand must match."""
    no_operands: bool = False
    target: Target | None = None
    fed_by: tuple[str, ...] = ()

    def holds(self, command: Command, places: Places) -> bool:
        if command.program in self.except_programs or (self.fed_by and command.fed_by.isdisjoint(self.fed_by)):
            return False
        flags, operands = _split(command)
        if self.subcommands and (not operands or operands.pop(0) not in self.subcommands):
            return False
        if (self.flags and flags.isdisjoint(self.flags)) or not flags.isdisjoint(self.except_flags):
            return False
        if self.no_operands and operands:
            return False
        if not self.programs:
            operands += command.redirects
        if self.operand and not any(re.fullmatch(self.operand, operand) for operand in operands):
            return False
        return not self.target or any(_is(self.target, operand, command.cwd, places) for operand in operands)


class Rule(Struct, frozen=True, kw_only=True):
    id: str
    verdict: Level
    core: bool = False
    """No policy can change a core rule."""
    explanation: Explanation
    when: tuple[Condition, ...]
    matches: tuple[str, ...]
    passes: tuple[str, ...]


class Catalog:
    def __init__(self) -> None:
        self.rules: dict[str, Rule] = {}
        self._by_program: dict[str, list[tuple[Rule, Condition]]] = {"": []}
        for file in sorted(files(__package__).joinpath("rules").iterdir(), key=lambda file: file.name):
            tables = tomllib.loads(file.read_text("utf-8"))["rule"]
            for rule in shape(tables, tuple[Rule, ...], source=file.name):
                self.rules[rule.id] = rule
                for condition in rule.when:
                    for program in condition.programs or ("",):
                        self._by_program.setdefault(program, []).append((rule, condition))

    def matching(self, command: Command, places: Places) -> Iterator[Rule]:
        specific = self._by_program.get(command.program, []) if command.program else []
        for rule, condition in (*specific, *self._by_program[""]):
            if condition.holds(command, places):
                yield rule


def _split(command: Command) -> tuple[set[str], list[str]]:
    flags: set[str] = set()
    operands: list[str] = []
    words = iter(command.words[1:])
    for word in words:
        if word == "--":
            operands += words
        elif not operands and word in _GLOBAL_OPTIONS.get(command.program, ()):
            next(words, None)
        elif word.startswith("--"):
            flags.add(word.partition("=")[0])
        elif word.startswith("-"):
            flags.update(f"-{letter}" for letter in word[1:])
        else:
            operands.append(word)
    return flags, operands


def _is(target: Target, operand: str, cwd: str, places: Places) -> bool:
    path = absolute(operand, cwd)
    match target:
        case Target.ROOT_OR_HOME:
            return within(places.home, path.removesuffix("*").rstrip("/") or "/")
        case Target.OUTSIDE_WORKSPACE:
            return operand.startswith(UNKNOWN) or not places.is_scratch(path)
        case Target.SAYSO_HOME:
            return any(within(path, home) for home in places.sayso_homes)
