"""The paths that a run of `find` would act on. A test that is not known here is taken to go either way."""

import math
import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase, translate
from itertools import takewhile

from sayso_engine.model.arguments import option_set
from sayso_engine.model.stakes.threats import FileSearch

_RUNS = option_set("-exec -execdir -ok -okdir")
_PRINTS = option_set("-print -print0 -ls")
_ALWAYS = option_set("-true -follow -depth -xdev -mount -daystart -noleaf -ignore_readdir_race")
_TAKE_NOTHING = option_set("-empty -false -prune -delete -readable -writable -executable -nouser -nogroup -quit")
_BRANCH = option_set("-o -or , ! -not")
_TYPES = {"f": stat.S_ISREG, "d": stat.S_ISDIR, "l": stat.S_ISLNK, "p": stat.S_ISFIFO, "s": stat.S_ISSOCK}
_AMOUNT = re.compile(r"([+-]?)(\d{1,12})([ckMG]?)")
_BYTES = {"c": 1, "": 512, "k": 1024, "M": 1024**2, "G": 1024**3}
_SECONDS = {"-mtime": 86400, "-mmin": 60}
_TRUE = frozenset([True])
_FALSE = frozenset([False])
_EITHER = _TRUE | _FALSE


@dataclass
class _Entry:
    path: str
    spelt: str
    status: os.stat_result
    is_sure: bool = True
    """Whether every test so far was known."""
    actions: set[str] = field(default_factory=set)


_Test = Callable[[_Entry], frozenset[bool]]
"""Gives the outcomes that are possible."""


def found_by(search: FileSearch, start: str, is_passed_over: Callable[[str], bool]) -> Iterator[str]:
    """The paths under one real start. Folders for which `is_passed_over` holds are not entered."""
    expression = _Expression(search.expression)
    pending = [(start, search.spelt, 0)]
    while pending:
        path, spelt, depth = pending.pop()
        entry = _Entry(path, spelt, os.lstat(path))
        if depth >= expression.least_depth and expression.takes(entry):
            yield path
        may_enter = depth < expression.most_depth and "-prune" not in entry.actions
        if may_enter and stat.S_ISDIR(entry.status.st_mode) and not is_passed_over(path):
            with os.scandir(path) as entries:
                names = [each.name for each in entries if expression.may_take(each.name) or each.is_dir()]
            pending += [(f"{path}/{name}", os.path.join(spelt, name), depth + 1) for name in names]


class _Expression:
    """find's expression, parsed by descent: `-o` binds less tightly than `-a`, and that less than `!`."""

    def __init__(self, words: tuple[str, ...]) -> None:
        self.least_depth = 0
        self.most_depth = math.inf
        self._acts = not (_RUNS | {"-delete"}).isdisjoint(words)
        self._prints = not _PRINTS.isdisjoint(words)
        self.may_take = _name_test(words)
        self._words = list(reversed(words))
        self._test = self._any()

    def takes(self, entry: _Entry) -> bool:
        outcomes = self._test(entry)
        if self._acts:
            return "act" in entry.actions
        if self._prints:
            return "print" in entry.actions
        return True in outcomes

    def _next(self) -> str:
        if not self._words:
            return ""
        return self._words.pop()

    def _is_next(self, *words: str) -> bool:
        return bool(self._words) and self._words[-1] in words

    def _any(self) -> _Test:
        tests = [self._all()]
        while self._is_next("-o", "-or", ","):
            self._next()
            tests.append(self._all())
        return lambda entry: _until(True, tests, entry)

    def _all(self) -> _Test:
        tests = []
        while self._words and not self._is_next("-o", "-or", ",", ")"):
            tests.append(self._one(self._next()))
        return lambda entry: _until(False, tests, entry)

    def _one(self, word: str) -> _Test:
        if word in ("!", "-not"):
            negated = self._one(self._next())
            return lambda entry: frozenset(not outcome for outcome in negated(entry))
        if word == "(":
            inner = self._any()
            self._next()
            return inner
        if word in _RUNS:
            while self._next() not in (";", "+", ""):
                pass
        value = ""
        if word not in _RUNS | _PRINTS | _ALWAYS | _TAKE_NOTHING | {"-a", "-and"}:
            value = self._next()
        if word == "-maxdepth" and value.isdecimal():
            self.most_depth = int(value)
        if word == "-mindepth" and value.isdecimal():
            self.least_depth = int(value)
        return lambda entry: _outcomes(word, value, entry)


def _name_test(words: tuple[str, ...]) -> Callable[[str], object]:
    """Most searches take only files of one name, and the others need not be tried."""
    tests = list(takewhile(lambda word: word not in _RUNS | _PRINTS | {"-delete"}, words))
    if "-name" not in tests[:-1] or not _BRANCH.isdisjoint(words):
        return bool
    return re.compile(translate(tests[tests.index("-name") + 1])).match


def _until(decisive: bool, tests: list[_Test], entry: _Entry) -> frozenset[bool]:
    """Tests in a row, of which the first with the decisive outcome ends it."""
    possible: set[bool] = set()
    for test in tests:
        outcomes = test(entry)
        if outcomes == {decisive}:
            return outcomes
        possible |= outcomes
    return frozenset(possible | {not decisive})


def _outcomes(word: str, value: str, entry: _Entry) -> frozenset[bool]:
    if word in _RUNS or word == "-delete":
        entry.actions.add("act")
    elif word in _PRINTS:
        entry.actions.add("print")
    elif word == "-prune" and entry.is_sure:
        entry.actions.add(word)
    holds = _holds(word, value, entry)
    if holds is None:
        entry.is_sure = False
        return _EITHER
    return frozenset([holds])


def _holds(word: str, value: str, entry: _Entry) -> bool | None:
    status = entry.status
    name = os.path.basename(entry.spelt.rstrip("/"))
    match word:
        case "-name":
            return fnmatchcase(name, value)
        case "-iname":
            return fnmatchcase(name.lower(), value.lower())
        case "-path" | "-wholename":
            return fnmatchcase(entry.spelt, value)
        case "-type" if value in _TYPES:
            return _TYPES[value](status.st_mode)
        case "-xtype" if value == "l":
            return stat.S_ISLNK(status.st_mode)
        case "-empty":
            return _is_empty(entry)
        case "-size" | "-mtime" | "-mmin":
            return _compared(word, value, status)
        case "-delete" | "-prune" | "-a" | "-and" | "-maxdepth" | "-mindepth":
            return True
    if word in _ALWAYS or word in _PRINTS:
        return True
    return None


def _is_empty(entry: _Entry) -> bool:
    if stat.S_ISDIR(entry.status.st_mode):
        return not os.listdir(entry.path)
    return not entry.status.st_size


def _compared(word: str, value: str, status: os.stat_result) -> bool | None:
    amount = _AMOUNT.fullmatch(value)
    if not amount:
        return None
    sign, number, unit = amount.groups()
    if word == "-size":
        actual = math.ceil(status.st_size / _BYTES[unit])
    else:
        actual = int((time.time() - status.st_mtime) // _SECONDS[word])
    if sign == "+":
        return actual > int(number)
    if sign == "-":
        return actual < int(number)
    return actual == int(number)
