"""Reads a Makefile, and those that it includes, into rules and variables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sayso_engine.analysis.paths import absolute, is_glob, within
from sayso_engine.analysis.programs.env_loading import names_an_env_file
from sayso_engine.analysis.programs.task_runners.make_variables import (
    Definition,
    Variables,
    end_of_reference,
    split_at_commas,
    without_the_environment,
)
from sayso_engine.analysis.programs.task_runners.task_files import is_there, paths_matching, text_of
from sayso_engine.analysis.programs.task_runners.tasks import Runner
from sayso_engine.model.acts import UNKNOWN

_COMMENT = re.compile(r"\\#|[$#]")
_OPERATOR = re.compile(r"\$|:{1,3}=|[+?!]?=|::?")
_SEMICOLON = re.compile(r"[$;]")
_MODIFIERS = re.compile(r"(?:(?:export|override|private)[ \t]++(?![:+?!]*+=))*+")
_DIRECTIVE = re.compile(
    r"(ifn?eq|ifn?def|else|endif|define|undefine|[-s]?include|unexport|vpath)(?![^\s(])\s*+(?![:+?!]*+=|:)(.*)",
    re.DOTALL,
)
_DEFINED = re.compile(r"([^\s:+?!=]*+)\s*+([:+?!]*+=)?")
_QUOTED_PAIR = re.compile(r"""(["'])([^"']*+)\1\s*+(["'])([^"']*+)\3""")
_HOLDS_SECRETS = re.compile(r"(?:^|[._-])env(?:rc)?(?:$|[._-])|secret|credential", re.IGNORECASE)
_NAMED_AS_A_MAKEFILE = re.compile(r"\.(?:mk|make?)$|makefile", re.IGNORECASE)
_COMPILERS_LISTS = (".d", ".Po", ".Plo")
"""A compiler writes these, with the headers of each object. They hold no recipes."""
_BUILT_IN = {"MAKE": "make", "RM": "rm -f", "SHELL": "/bin/sh", "MAKEFLAGS": "", "MFLAGS": "", "MAKEFILE_LIST": ""}


class Assignment(NamedTuple):
    """An assignment that holds for one target, and for what is made for it."""

    name: str
    operator: str
    text: str
    is_sure: bool


@dataclass
class Rule:
    """One rule, which may be for several targets."""

    file: str
    prerequisites: list[str]
    order_only: list[str]
    is_sure: bool
    adds: bool
    """Whether it has a double colon, so that its recipe runs besides those of the target's other rules."""
    pattern: str = ""
    """The pattern that gives the stem, in a rule such as `a.o b.o: %.o: %.c`."""
    is_opt_in: bool = False
    """Whether it holds only if the caller's environment has a setting that the line does not give."""
    recipe: list[str] = field(default_factory=list)


@dataclass
class _Conditional:
    holds: bool | None
    """Whether the present branch is taken. None if that cannot be told."""
    was_taken: bool | None
    """The same for this branch or any before it."""
    is_opt_in: bool = False


class Makefile:
    """All that one run of make reads."""

    def __init__(self, runner: Runner, folder: str) -> None:
        self.variables = Variables(runner, folder, self._evaluate)
        self.variables.defined.update((name, Definition((value,))) for name, value in _BUILT_IN.items())
        self.variables.defined["CURDIR"] = Definition((folder,))
        self.rules: dict[str, list[Rule]] = {}
        self.pattern_rules: list[tuple[str, Rule]] = []
        self.assignments: dict[str, list[Assignment]] = {}
        """By the target, or the pattern, that they are for."""
        self.exported: dict[str, None] = {}
        self.exports_all = False
        self.include_folders = [folder]
        self.included: list[str] = []
        """The names in its `include` lines, whether or not there are such files."""
        self._runner = runner
        self._spend = runner.analysis.spend
        self._folder = folder
        self._open: list[str] = []
        self._conditionals: list[_Conditional] = []
        self._rule: Rule | None = None

    def read_file(self, name: str) -> None:
        """Read the file that a word names."""
        path = absolute(name, self._folder)
        if path not in self._open:
            self.variables.assign("MAKEFILE_LIST", "+=", name.replace("$", "$$"))
            self.read(path, text_of(self._runner.analysis, path, self._runner.command))

    def read(self, path: str, text: str) -> None:
        """Read a Makefile's text."""
        self._open.append(path)
        self.variables.file = path
        self._evaluate(text)
        self._open.pop()
        self.variables.file = "".join(self._open[-1:]) or path

    def _evaluate(self, text: str) -> None:
        outer = len(self._conditionals)
        self._spend(text.count("\n") + len(text) // 64)
        lines = _logical_lines(text)
        for line in lines:
            self._spend(2 + len(self._conditionals))
            if self._rule and line.startswith(self._recipe_prefix):
                if not self._is_skipped:
                    self._rule.recipe.append(line[1:].replace(f"\\\n{self._recipe_prefix}", "\\\n"))
            elif statement := self._without_comment(_on_one_line(line)).lstrip():
                self._spend(10 + len(statement) // 16)
                self._statement(statement, line, lines)
        del self._conditionals[outer:]
        self._rule = None

    @property
    def _recipe_prefix(self) -> str:
        if prefix := self.variables.defined.get(".RECIPEPREFIX"):
            return prefix.values[-1][:1] or "\t"
        return "\t"

    @property
    def _is_skipped(self) -> bool:
        return any(each.holds is False for each in self._conditionals)

    @property
    def _is_sure(self) -> bool:
        return all(each.holds for each in self._conditionals)

    def _statement(self, statement: str, line: str, lines: Iterator[str]) -> None:
        modifiers, statement = _modifiers_and_rest(statement)
        directive = _DIRECTIVE.match(statement)
        if directive and directive[1].startswith(("if", "else", "endif")):
            self._conditional(directive[1], directive[2].strip())
        elif directive and directive[1] == "define":
            self._define(directive[2], modifiers, lines)
        elif self._is_skipped:
            return
        elif directive:
            self._rule = None
            if directive[1].endswith("include"):
                self._include(directive[2])
        else:
            self._rule = None
            self._assignment_or_rule(statement, modifiers, line)

    def _assignment_or_rule(self, statement: str, modifiers: list[str], line: str) -> None:
        operator = self._outside_references(_OPERATOR, statement)
        if operator and operator[0].endswith("="):
            self._assign(statement[: operator.start()], operator[0], statement[operator.end() :].lstrip(), modifiers)
        elif operator:
            self._add_rule(statement[: operator.start()], operator[0], statement[operator.end() :], line)
        elif statement.strip() == "export":
            self.exports_all = True
        elif "export" in modifiers:
            self.exported.update(dict.fromkeys(self.variables.exported_by(statement.strip())))
        else:
            # A line that is only a function call has no effect but the call's.
            self.variables.expand(statement)

    def _assign(self, name: str, operator: str, text: str, modifiers: list[str]) -> None:
        name = self.variables.expand(name).strip()
        self.variables.assign(name, operator, text, is_sure=self._is_sure, is_fixed="override" in modifiers)
        if "export" in modifiers:
            self.exported[name] = None

    def _define(self, head: str, modifiers: list[str], lines: Iterator[str]) -> None:
        body = []
        depth = 1
        for line in lines:
            first = line.split(None, 1)[:1]
            if first == ["define"]:
                depth += 1
            elif first == ["endef"]:
                depth -= 1
            if not depth:
                break
            body.append(line)
        if not self._is_skipped and (defined := _DEFINED.match(head)):
            self._assign(defined[1], defined[2] or "=", "\n".join(body), modifiers)

    def _add_rule(self, before: str, colons: str, after: str, line: str) -> None:
        targets = [plain_name(each) for each in self.variables.words(before.removesuffix("&"))]
        semicolon = self._outside_references(_SEMICOLON, after)
        head = after
        if semicolon:
            head = after[: semicolon.start()]
        operator = self._outside_references(_OPERATOR, head)
        if operator and operator[0].endswith("="):
            self._add_assignment(targets, after[: operator.start()], operator[0], after[operator.end() :].lstrip())
            return
        pattern = ""
        if operator:
            pattern = self.variables.expand(head[: operator.start()]).strip()
            head = head[operator.end() :]
        normal, _, order_only = head.partition("|")
        rule = Rule(self.variables.file, self._names(normal), self._names(order_only), self._is_sure, colons == "::")
        rule.pattern = pattern
        rule.is_opt_in = any(each.is_opt_in for each in self._conditionals)
        # A `#` after the semicolon is the shell's.
        if semicolon and (in_line := self._outside_references(_SEMICOLON, line)):
            rule.recipe.append(line[in_line.end() :])
        self._rule = rule
        for target in targets:
            self._add_target(target, rule)

    def _add_target(self, target: str, rule: Rule) -> None:
        self._spend(2)
        if "%" in target:
            self.pattern_rules.append((target, rule))
            return
        self.rules.setdefault(target, []).append(rule)
        goal = self.variables.defined.get(".DEFAULT_GOAL")
        is_special = target.startswith(".") and "/" not in target
        if not is_special and (goal is None or goal.values == ("",)):
            self.variables.defined[".DEFAULT_GOAL"] = Definition((target,))

    def _add_assignment(self, targets: list[str], before: str, operator: str, text: str) -> None:
        modifiers, name = _modifiers_and_rest(before.strip())
        if "export" in modifiers:
            self.exported[name] = None
        for target in targets:
            self._spend(2)
            self.assignments.setdefault(target, []).append(Assignment(name, operator, text, self._is_sure))

    def _names(self, text: str) -> list[str]:
        return [plain_name(each) for each in self.variables.words(text)]

    def _include(self, text: str) -> None:
        analysis = self._runner.analysis
        for name in self.variables.words(text):
            if name.endswith(_COMPILERS_LISTS):
                continue
            self.included.append(name)
            if is_glob(name):
                paths = paths_matching(analysis, name, self._folder)
            else:
                places = (absolute(name, folder) for folder in self.include_folders)
                paths = [path for path in places if is_there(analysis, path)][:1]
            for path in paths:
                if names_an_env_file(analysis, path):
                    self._runner.load_settings(path)
                elif self._may_be_shown(path):
                    self.read_file(path.removeprefix(f"{self._folder}/"))

    def _may_be_shown(self, path: str) -> bool:
        """A file that may hold secrets is left unread. Its values would show in the lines that use them."""
        analysis = self._runner.analysis
        real = analysis.facts.real(path)
        name = real.rpartition("/")[2]
        if _NAMED_AS_A_MAKEFILE.search(name):
            return not name.startswith((".env", "secret"))
        folders = (analysis.facts.real(each) for each in (analysis.places.workspace, self._folder))
        is_in_project = any(within(real, each) and not within(analysis.places.home, each) for each in folders)
        return is_in_project and not _HOLDS_SECRETS.search(name)

    def _conditional(self, word: str, text: str) -> None:
        if word.startswith("if"):
            holds: bool | None = False
            if not self._is_skipped:
                holds = self._holds(word, text)
            is_opt_in = holds is None and self._holds(word, text, with_nothing_set=True) is False
            self._conditionals.append(_Conditional(holds, holds, is_opt_in))
        elif self._conditionals and word == "endif":
            self._conditionals.pop()
        elif self._conditionals:
            self._conditionals.append(self._else(self._conditionals.pop(), text))

    def _else(self, before: _Conditional, text: str) -> _Conditional:
        if before.was_taken or self._is_skipped:
            return _Conditional(holds=False, was_taken=True)
        holds: bool | None = True
        if directive := _DIRECTIVE.match(text):
            holds = self._holds(directive[1], directive[2].strip())
        if before.was_taken is False:
            return _Conditional(holds, holds)
        if holds is False:
            return _Conditional(holds=False, was_taken=None)
        return _Conditional(holds=None, was_taken=holds)

    def _holds(self, word: str, text: str, *, with_nothing_set: bool = False) -> bool | None:
        """Whether a condition holds. None if it depends on what is not known, such as the caller's environment."""
        if word.endswith("def"):
            sides = [f"$({text})", ""]
            wants_equal = word == "ifndef"
        else:
            sides = _compared(text)
            wants_equal = word == "ifeq"
        if len(sides) != 2:
            return None
        left, right = (self.variables.readings(side.strip()) for side in sides)
        if with_nothing_set:
            left = [without_the_environment(each) for each in left]
            right = [without_the_environment(each) for each in right]
        if word.endswith("def") and all(each and UNKNOWN not in each[:1] for each in left):
            return not wants_equal
        if any(UNKNOWN in each for each in left + right):
            return None
        outcomes = {one.strip() == other.strip() for one in left for other in right}
        if len(outcomes) > 1:
            return None
        return outcomes.pop() == wants_equal

    def _without_comment(self, line: str) -> str:
        if "#" not in line:
            return line
        start = 0
        while found := self._outside_references(_COMMENT, line, start):
            if found[0] == "#":
                line = line[: found.start()]
                break
            start = found.end()
        return line.replace("\\#", "#")

    def _outside_references(self, pattern: re.Pattern[str], text: str, start: int = 0) -> re.Match[str] | None:
        """The first match that is not within a `$(…)`. The pattern must also match `$`."""
        while found := pattern.search(text, start):
            self._spend(1)
            if found[0] != "$":
                return found
            start = end_of_reference(text, found.start(), self._spend)
        return None


def plain_name(target: str) -> str:
    """To make, `./a` and `a` are one target."""
    return target.removeprefix("./") or target


def _logical_lines(text: str) -> Iterator[str]:
    """The lines of a text, where one that ends in a backslash takes the next with it."""
    held = []
    for line in text.split("\n"):
        held.append(line)
        backslashes = len(line) - len(line.rstrip("\\"))
        if backslashes % 2 == 0:
            yield "\n".join(held)
            held = []
    if held:
        yield "\n".join(held)


def _on_one_line(line: str) -> str:
    if "\n" not in line:
        return line
    return " ".join(part.removesuffix("\\").strip() for part in line.split("\n"))


def _modifiers_and_rest(statement: str) -> tuple[list[str], str]:
    found = _MODIFIERS.match(statement)
    if not found:
        return [], statement
    return found[0].split(), statement[found.end() :]


def _compared(text: str) -> list[str]:
    """The two sides of an `ifeq`."""
    if quoted := _QUOTED_PAIR.match(text):
        return [quoted[2], quoted[4]]
    return split_at_commas(text[1:-1], 2)
