"""A Makefile's variables, and text with them filled in.

What cannot be known is never empty: it is the unknown marker, or a variable that is left for the shell to look up.
A variable that is set under a condition that cannot be decided has several values. Text is then read several times,
first with the first value of each such variable, then with the second, and so on.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sayso_base.text.masking import is_secret_name
from sayso_engine.analysis.paths import absolute
from sayso_engine.analysis.programs.task_runners.make_functions import KEEP_THE_UNKNOWN, TEXT_FUNCTIONS, patsubst
from sayso_engine.analysis.programs.task_runners.task_files import paths_matching
from sayso_engine.analysis.programs.task_runners.tasks import Runner
from sayso_engine.model.acts import UNKNOWN
from sayso_engine.model.tasks import task_name

_MOST_VALUES = 8
"""A variable with more possible values than this is not plain."""
_END = "\x02"
_LEFT_TO_THE_SHELL = re.compile(rf"{UNKNOWN}(\w++){_END}")
_SHELL_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_BRACKETS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]")}
_COMMAS = re.compile(r"[(){},]")
_CALL = re.compile(r"([a-z-]++)[ \t]++(.*)", re.DOTALL)
_LISTS_NAMES = re.compile(
    r"(?:(?:test -[ef] [\w./-]++|\[ -[ef] [\w./-]++ \]) && )?"
    r"""(?:sed (?:-e )?(["'])s/=\.\*//\1|cut -d ?(["']?)=\2 -f ?1) [\w./-]++(?: 2>/dev/null)?"""
)
"""The usual way to export all that an included `.env` sets. It gives the names alone."""
_ALWAYS_SET = frozenset({"HOME", "PWD", "USER"})
_ONLY_SAY = frozenset({"info", "warning", "error"})


class Definition(NamedTuple):
    """What a variable has been set to."""

    values: tuple[str, ...]
    is_expanded: bool = True
    """Otherwise its values are expanded each time that it is used."""
    is_fixed: bool = False
    """It is from the command line or an `override`, so plain assignments leave it as it is."""


class Variables:
    """The variables of one run of make."""

    def __init__(self, runner: Runner, folder: str, evaluate: Callable[[str], None]) -> None:
        """`evaluate` reads more text as part of the Makefile."""
        self.defined: dict[str, Definition] = {}
        self.file = ""
        """The file that is being read."""
        self._runner = runner
        self._spend = runner.analysis.spend
        self._folder = folder
        self._evaluate = evaluate
        self._expanding: list[str] = []
        self._assigning = ""
        self._outputs: dict[str, str] = {}
        self._reading = 0
        self._readings = 1

    def assign(self, name: str, operator: str, text: str, *, is_sure: bool = True, is_fixed: bool = False) -> None:
        """Follow an assignment. One that is not sure to be made adds to the values that the variable may have."""
        earlier = self.defined.get(name)
        if earlier and earlier.is_fixed and not is_fixed:
            return
        if operator == "?=" and (earlier or self._is_in_the_environment(name)):
            return
        self._assigning = name
        if operator == "+=" and earlier:
            new = self._appended(earlier, text)
        elif operator == "!=":
            new = Definition((self._output(self.expand(text)),))
        elif operator.startswith(":"):
            new = Definition(tuple(self.readings(text)))
        else:
            new = Definition((text,), is_expanded=False)
        self._assigning = ""
        if not is_sure:
            new = _either(earlier, new, grows=operator == "+=" or f"({name})" in text)
        values = tuple(dict.fromkeys(new.values))
        if len(values) > _MOST_VALUES:
            values = (UNKNOWN,)
        self._spend(3 + sum(map(len, values)) // 256)
        self.defined[name] = Definition(values, new.is_expanded, is_fixed)

    def _appended(self, earlier: Definition, text: str) -> Definition:
        added = [text]
        if earlier.is_expanded:
            added = self.readings(text)
        count = max(len(earlier.values), len(added))
        values = (f"{_pick(earlier.values, at)} {_pick(added, at)}".lstrip() for at in range(count))
        return Definition(tuple(values), earlier.is_expanded)

    @contextmanager
    def keeping(self, names: Sequence[str]) -> Iterator[None]:
        """Whatever these variables are set to meanwhile is undone at the end."""
        before = {name: self.defined.get(name) for name in names}
        try:
            yield
        finally:
            for name, definition in before.items():
                self.defined.pop(name, None)
                if definition:
                    self.defined[name] = definition

    @contextmanager
    def given(self, values: dict[str, str]) -> Iterator[None]:
        """These variables have these values meanwhile."""
        self._spend(2 + len(values))
        with self.keeping(list(values)):
            self.defined.update((name, Definition((value,))) for name, value in values.items())
            yield

    def readings(self, text: str) -> list[str]:
        """Each thing that a text may come to."""
        if "$" not in text:
            return [text]
        outer_reading = self._reading
        outer_readings = self._readings
        self._readings = 1
        self._reading = 0
        found = []
        while self._reading < self._readings:
            found.append(self.expand(text))
            self._reading += 1
        self._reading = outer_reading
        self._readings = outer_readings
        return list(dict.fromkeys(found))

    def exported_by(self, text: str) -> list[str]:
        """The names in an `export` line. What it takes from an env file is only loaded."""
        if (
            text.startswith("$(shell ")
            and end_of_reference(text, 0, self._spend) == len(text)
            and "env" in text.lower()
        ):
            line = for_the_shell(self.expand(text[len("$(shell ") : -1])).strip()
            if not _LISTS_NAMES.fullmatch(line):
                self._runner.run(task_name(self.file, "variable", "$(shell)"), f"export $({line})", self._folder)
            return []
        return self.words(text)

    def words(self, text: str) -> list[str]:
        """The known words in any reading of a text."""
        found = dict.fromkeys(word for reading in self.readings(text) for word in reading.split())
        self._spend(len(found) // 2)
        return [word for word in found if UNKNOWN not in word]

    def expand(self, text: str) -> str:
        """A text in the present reading."""
        pieces = []
        done = 0
        while (start := text.find("$", done)) >= 0:
            pieces.append(text[done:start])
            done = end_of_reference(text, start, self._spend)
            opener = text[start + 1 : start + 2]
            if opener in _BRACKETS:
                pieces.append(self._reference(text[start + 2 : done - 1]))
            elif opener == "$":
                pieces.append("$")
            elif opener.strip():
                pieces.append(self._value(opener))
            self._spend(4 + len(pieces[-1]) // 16)
        pieces.append(text[done:])
        return "".join(pieces)

    def _one_of(self, values: Sequence[str]) -> str:
        self._readings = max(self._readings, len(values))
        return _pick(values, self._reading)

    def _reference(self, inside: str) -> str:
        if call := _CALL.match(inside):
            return self._function(call[1], call[2])
        name, colon, change = self.expand(inside).partition(":")
        value = self._value(name)
        if not colon or "=" not in change:
            return value
        if UNKNOWN in change or UNKNOWN in value:
            return UNKNOWN
        old, _, new = change.partition("=")
        self._spend(len(value) // 4 + len(value) * len(new) // 256)
        if "%" in old:
            return patsubst(old, new, value)
        return patsubst(f"%{old}", f"%{new}", value)

    def _value(self, name: str) -> str:
        definition = self.defined.get(name)
        if definition is None:
            return self._inherited(name)
        if name in self._expanding:
            return UNKNOWN
        value = self._one_of(definition.values)
        if not definition.is_expanded and "$" in value:
            self._expanding.append(name)
            value = self.expand(value)
            self._expanding.pop()
        # In the line, a secret would have lost the name by which it is masked.
        if value and len(name) > 2 and is_secret_name(name) and _SHELL_NAME.fullmatch(name) and " " not in value:
            return f"{UNKNOWN}{name}{_END}"
        return value

    def _is_in_the_environment(self, name: str) -> bool:
        self._runner.environment.note_use(name)
        return name in _ALWAYS_SET or name in self._runner.environment.variables

    def _inherited(self, name: str) -> str:
        if len(name) == 2 and name[0] in "@<*" and name[1] in "DF":
            folder, file = posixpath.split(self._value(name[0]))
            return {"D": folder or ".", "F": file}[name[1]]
        if not _SHELL_NAME.fullmatch(name):
            return UNKNOWN
        variable = self._runner.environment.get(name)
        is_plain = variable and not variable.sources and not is_secret_name(name)
        if variable and is_plain and variable.values and self._is_in_the_environment(name):
            return self._one_of(variable.values)
        return f"{UNKNOWN}{name}{_END}"

    def _function(self, name: str, text: str) -> str:
        self._spend(5 + len(text) // 8)
        if name in TEXT_FUNCTIONS:
            return self._text_function(name, text)
        match name:
            case "shell":
                return self._output(self.expand(text))
            case "if":
                return self._if(*_arguments(text, 3))
            case "or" | "and":
                return self._first_that_decides(_arguments(text), wants_text=name == "or")
            case "foreach":
                return self._foreach(*_arguments(text, 3))
            case "call":
                return self._call(*map(self.expand, _arguments(text)))
            case "eval":
                self._evaluate(self.expand(text))
                return ""
            case "wildcard" | "abspath" | "realpath":
                return " ".join(self._paths(name, word) for word in self.expand(text).split()).strip()
        # The arguments may run commands, whatever comes of them.
        self.expand(text)
        if name in _ONLY_SAY:
            return ""
        return UNKNOWN

    def _text_function(self, name: str, text: str) -> str:
        count, function = TEXT_FUNCTIONS[name]
        *others, last = map(self.expand, _arguments(text, count))
        is_unknown = UNKNOWN in last or any(UNKNOWN in each for each in others)
        if is_unknown and name not in KEEP_THE_UNKNOWN:
            return UNKNOWN
        weight = sum(map(len, others))
        if name.startswith("filter"):
            weight = 16 * others[0].count("%")
        self._spend(len(last) // 4 + len(last) * weight // 256)
        return function(*others, last)

    def _if(self, condition: str, then: str, otherwise: str) -> str:
        value = self.expand(condition).strip()
        if not value:
            return self.expand(otherwise)
        if _has_known_text(value):
            return self.expand(then)
        return self.expand(self._one_of((otherwise, then)))

    def _first_that_decides(self, arguments: list[str], *, wants_text: bool) -> str:
        value = ""
        for at, argument in enumerate(arguments, 1):
            value = self.expand(argument).strip()
            is_undecided = bool(value) and not _has_known_text(value)
            if is_undecided and at < len(arguments):
                value = self._one_of(("", value))
            if bool(value) == wants_text:
                break
        return value

    def _foreach(self, name: str, words: str, body: str) -> str:
        name = self.expand(name).strip()
        results = []
        for word in self.expand(words).split():
            self._spend(len(body) // 16)
            with self.given({name: word}):
                results.append(self.expand(body))
        return " ".join(results)

    def _call(self, name: str, *arguments: str) -> str:
        numbered = dict.fromkeys("123456789", "")
        numbered.update((str(at), each) for at, each in enumerate((name, *arguments)))
        with self.given(numbered):
            return self._value(name.strip())

    def _paths(self, function: str, word: str) -> str:
        if UNKNOWN in word or word.startswith("~"):
            return word
        if function != "wildcard":
            return absolute(word, self._folder)
        paths = paths_matching(self._runner.analysis, word.replace("**", "*"), self._folder)
        if word.startswith("/"):
            return " ".join(paths)
        self._spend(10 * len(paths))
        return " ".join(posixpath.relpath(path, self._folder) for path in paths)

    def _output(self, line: str) -> str:
        """What a `$(shell …)` prints. It is followed as a command, since it runs even in a dry run."""
        if line not in self._outputs:
            self._outputs[line] = self._run(for_the_shell(line))
        return self._outputs[line]

    def _run(self, line: str) -> str:
        name = self._assigning or "".join(self._expanding[-1:]) or "$(shell)"
        printed = self._runner.output_of(task_name(self.file, "variable", for_the_shell(name)), line, self._folder)
        if self._runner.is_guarded(printed):
            # A shell's variable carries where its text came from.
            holder = f"_output{len(self._outputs)}"
            self._runner.environment.set(holder, (UNKNOWN,), printed.sources)
            return f"{UNKNOWN}{holder}{_END}"
        if printed.exact:
            return " ".join(printed.text.split()) or UNKNOWN
        return UNKNOWN


def for_the_shell(text: str) -> str:
    """Expanded text as the shell gets it, with the variables that it is to look up itself."""
    return _LEFT_TO_THE_SHELL.sub(r"${\1}", text).replace(_END, "")


def without_the_environment(text: str) -> str:
    """Expanded text as it would be if none of the variables that are left to the shell were set."""
    return _LEFT_TO_THE_SHELL.sub("", text)


def end_of_reference(text: str, start: int, spend: Callable[[int], None]) -> int:
    """Where the reference ends that starts with the `$` at `start`. One that is never closed takes all the rest."""
    opener = text[start + 1 : start + 2]
    if opener not in _BRACKETS:
        return start + 2
    depth = 0
    for bracket in _BRACKETS[opener].finditer(text, start + 1):
        spend(1)
        if bracket[0] == opener:
            depth += 1
        else:
            depth -= 1
        if not depth:
            return bracket.end()
    return len(text) + 1


def split_at_commas(text: str, most: int = 0) -> list[str]:
    """A text's parts between the commas that are not in brackets. The last of `most` parts takes all the rest."""
    parts: list[str] = []
    depth = 0
    start = 0
    for found in _COMMAS.finditer(text):
        if found[0] in "({":
            depth += 1
        elif found[0] in ")}":
            depth -= 1
        elif not depth and len(parts) + 1 != most:
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]]


def _arguments(text: str, count: int = 0) -> list[str]:
    parts = split_at_commas(text, count)
    missing = count - len(parts)
    return parts + [""] * missing


def _has_known_text(value: str) -> bool:
    return bool(without_the_environment(value).replace(UNKNOWN, "").strip())


def _pick(values: Sequence[str], at: int) -> str:
    return values[min(at, len(values) - 1)]


def _either(earlier: Definition | None, new: Definition, *, grows: bool) -> Definition:
    """The values before an assignment and after it. Of a list that grows, the shortest and the longer ones are kept."""
    if earlier is None:
        return new
    if earlier.is_expanded != new.is_expanded:
        earlier = _unexpanded(earlier)
        new = _unexpanded(new)
    if grows and len(new.values) > 1:
        return Definition((earlier.values[0], *new.values[1:]), new.is_expanded)
    return Definition(earlier.values + new.values, new.is_expanded)


def _unexpanded(definition: Definition) -> Definition:
    if not definition.is_expanded:
        return definition
    return Definition(tuple(value.replace("$", "$$") for value in definition.values), is_expanded=False)
