"""`find` and `fd`: the paths that they would find, and what they run on those."""

import re
from collections.abc import Container
from itertools import takewhile

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.paths import as_given
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.nested_commands import filled_in, run_within
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import UNKNOWN, Command, Flow, Input, Kind, joined
from sayso_engine.model.stakes.threats import FileSearch

_FIND_FILTERS = re.compile(
    r"-(?:i?name|i?path|i?regex|i?wholename|[acm](?:time|min)|newer\w*|size|empty|user|perm|xtype|lname|inum)"
)
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FD_RUNS = ("-x", "-X", "--exec", "--exec-batch")


def _find(walk: Walk, command: Command, _: Input) -> Flow:
    analysis = walk.scope.analysis
    words = [word for word in command.words[1:] if word not in ("-L", "-H", "-P", "-E")]
    starts = list(takewhile(lambda word: word[:1] not in "-(!", words))
    tests = words[len(starts) :]
    starts = starts or ["."]
    wanted = _wanted_names(tests)
    length = len(starts) * sum(map(len, wanted)) + len(wanted) * sum(map(len, starts))
    analysis.spend(len(starts) * len(wanted) + length // 64)
    found = [f"{start}/{name}" for start in starts for name in wanted]

    printed = [Flow("".join(f"{path}\n" for path in found))]
    for start in starts:
        analysis.touch(Kind.LOOK, start, command)
        _note_search(analysis, command, start, wanted, tests)
    if "-delete" in tests:
        for path in found:
            analysis.touch_only(Kind.DELETE_TREE, path, command)
            analysis.threaten_removal(path, command, is_recursive=False)
    for at, test in enumerate(tests):
        if test not in _FIND_RUNS:
            continue
        template = tests[at + 1 : _position(tests, (";", "+"), at)]
        for path in found:
            inner = filled_in(analysis, template, "{}", path)
            printed.append(run_within(walk, command, inner, None, bulk=True))
    return joined(printed)


def _note_search(analysis: Analysis, command: Command, start: str, wanted: list[str], tests: list[str]) -> None:
    if not analysis.facts.sees_files:
        return
    if "-L" in command.words:
        tests = ["-follow", *tests]
    search = FileSearch(as_given(start, command.cwd), start, tuple(tests))
    for name in wanted:
        analysis.searches[analysis.path(f"{start}/{name}", command)] = search


def _wanted_names(tests: list[str]) -> list[str]:
    """Names that stand for the files which pass find's tests."""
    # What follows `-name x -prune -o` is everything else.
    first = 0
    if "-prune" in tests:
        first = tests.index("-prune") + 1
    names = []
    for at in range(first, len(tests) - 1):
        is_negated = at > 0 and tests[at - 1] in ("!", "-not")
        if tests[at] in ("-name", "-iname") and not is_negated:
            names.append(tests[at + 1])
    if names:
        return names + [name.lstrip("*") for name in names if name.startswith("*.env")]
    if any(map(_FIND_FILTERS.fullmatch, tests)):
        return [f"file{UNKNOWN}"]
    return ["*"]


def _fd(walk: Walk, command: Command, _: Input) -> Flow:
    words = command.words[1:]
    at = _position(words, _FD_RUNS)
    start = "."
    for word in words[:at]:
        if word.startswith(("/", "..")):
            start = word
    path = f"{start}/file{UNKNOWN}"
    inner = words[at + 1 :]
    if not inner:
        return Flow(f"{path}\n")
    if "{}" in inner:
        inner = filled_in(walk.scope.analysis, inner, "{}", path)
    else:
        inner.append(path)
    return run_within(walk, command, inner, None, bulk=True)


def _position(words: list[str], wanted: Container[str], start: int = 0) -> int:
    """Where the next of the wanted words is, or the end if there is none."""
    for at in range(start, len(words)):
        if words[at] in wanted:
            return at
    return len(words)


HANDLERS: Handlers = {
    "find": _find,
    "fd fdfind": _fd,
}
