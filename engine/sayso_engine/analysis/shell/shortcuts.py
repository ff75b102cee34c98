"""Work that can be left out of following a script. Without it, a generated `configure` would take minutes."""

import re
from collections.abc import Callable, Hashable
from typing import NamedTuple

from tree_sitter import Node

from sayso_engine.analysis.footprints import FileState, Footprint
from sayso_engine.analysis.secret_flows import SECRETS
from sayso_engine.analysis.shell.scope import UNSET, Scope
from sayso_engine.analysis.shell.secret_variables import variable_named
from sayso_engine.analysis.shell.values import Variable, only_gained_flags
from sayso_engine.model.acts import Command, Flow, Source

_REMEMBERED = 32
"""How many outcomes are kept for the same code."""
_SECRET_SOURCES = SECRETS | {Source.SECRET_VARIABLE}
_LEAVES = re.compile(r"\b(?:return|break|continue)\b")
_VARIABLE = re.compile(r"\$\{?(\w+)")
_ARGUMENT = re.compile(r"\$\{?[@*]")
# A built-in that only tests or prints, with no substitution in it, and no redirection but to an open descriptor.
_IDLE = re.compile(
    rb"""(test|\[|:|echo|printf|exit|return|break|continue|true|false)(?![^\s;])(?![ \t]+-v\b)
    (?:[^'"$<>\\(]|'[^']*+'|"(?:[^"$\\]|\\.|\$(?!\())*+"|\\.|\$(?![('])|>&[0-9]|>\ ?/dev/null\b)*+""",
    re.VERBOSE | re.DOTALL,
)


def is_idle(node: Node, source: bytes, scope: Scope) -> bool:
    """Whether this command does nothing that a rule is about, and nothing takes its output."""
    if scope.is_heard or not scope.is_long_under_way or scope.analysis.secrets.handed:
        return False
    command: Node | None = node
    if node.type == "redirected_statement":
        command = node.child_by_field_name("body")
    if command is None or command.type not in ("command", "test_command"):
        return False
    start, end = node.byte_range
    found = _IDLE.fullmatch(source, start, end)
    if not found or found[1].decode() in scope.functions or b"sayso" in found[0].lower():
        return False
    scope.analysis.spend(4 + (end - start) // 16)
    text = found[0].decode(errors="replace")
    words = {text}
    if scope.arguments and _ARGUMENT.search(text):
        words.update(scope.arguments)
    for name in _VARIABLE.findall(text):
        variable = variable_named(scope, name)
        if not _SECRET_SOURCES.isdisjoint(variable.sources):
            return False
        if scope.get(name):
            words.update(variable.values)
    scope.analysis.spend(len(words) // 8)
    scope.analysis.passed_over.setdefault((found[1].decode(), text), set()).update(words)
    return True


def is_repeat(command: Command, scope: Scope) -> bool:
    """Whether a long script has run these very words here before."""
    if not scope.is_long_under_way:
        return False
    key = (command.text, command.cwd, command.script, command.is_thinned, *command.words)
    is_known = key in scope.analysis.commands
    scope.analysis.commands.add(key)
    return is_known


def always_exits(body: Node, text: str, scope: Scope) -> bool:
    """Whether a function's last statement ends the shell, and nothing can leave it before that."""
    if not body.named_child_count:
        return False
    last = body.named_children[-1]
    if last.type != "command" or (last.next_sibling and last.next_sibling.type == "&"):
        return False
    name = last.child_by_field_name("name")
    program = ""
    if name and name.text:
        program = name.text.decode(errors="replace")
    if function := scope.functions.get(program):
        exits = function.exits
    else:
        exits = program == "exit"
    return exits and not _LEAVES.search(text)


class _Outcome(NamedTuple):
    """A cache entry: the results of following some code, and all that they depended on."""

    used: dict[str, Variable]
    files: list[tuple[str, FileState]]
    """Those that it read, as it found them, and those that it wrote, as it left them."""
    footprint: Footprint
    printed: Flow
    assigned: dict[str, Variable]
    arguments: list[str] | None


def once(scope: Scope, code: str, given: Hashable, follow: Callable[[], Flow]) -> Flow:
    """Call `follow`, through a cache in a long script.

    If the code has been followed before, and nothing that it used has changed, its assignments and output are replayed.
    """
    if not scope.is_long_under_way:
        return follow()
    analysis = scope.analysis
    analysis.spend(6 + len(code) // 1024 + len(scope.folders) // 64)
    arguments = None
    if scope.arguments is not None:
        arguments = tuple(scope.arguments)
    is_thinned = scope.parent is not None and scope.parent.is_thinned
    place = (scope.cwd, scope.folders, scope.script, scope.captured, scope.is_heard, is_thinned)
    given = (given, analysis.secrets.handed)
    key = (code, given, arguments, analysis.definitions, place)
    outcomes: list[_Outcome] = analysis.outcomes.setdefault(key, [])
    for outcome in reversed(outcomes):
        if _still_holds(outcome, scope):
            return _repeated(outcome, scope)
    cwd = scope.cwd
    folders = scope.folders
    outcome = _followed(scope, follow)
    if scope.cwd == cwd and scope.folders == folders:
        outcomes.append(outcome)
        del outcomes[:-_REMEMBERED]
    return outcome.printed


def _followed(scope: Scope, follow: Callable[[], Flow]) -> _Outcome:
    analysis = scope.analysis
    before = scope.saved_variables()
    outer = analysis.footprint
    footprint = Footprint(analysis.budget.spent)
    analysis.footprint = footprint
    try:
        printed = follow()
    finally:
        analysis.footprint = outer
    if outer:
        outer.take_in(footprint)
    files = list(footprint.read.items())
    files += [(path, analysis.files.state(path)) for path in footprint.written]
    analysis.spend(5 + (len(footprint.used) + len(footprint.assigned)) // 2 + _cost_of(files))
    used = {name: before.get(name, UNSET) for name in footprint.used}
    changed = (name for name in sorted(footprint.assigned) if scope.variables.get(name) is not before.get(name))
    assigned = {name: scope.variables[name] for name in changed}
    return _Outcome(used, files, footprint, printed, assigned, scope.arguments)


def _cost_of(files: list[tuple[str, FileState]]) -> int:
    return sum(1 + len(state or ()) // 32 for _, state in files)


def _still_holds(outcome: _Outcome, scope: Scope) -> bool:
    scope.analysis.spend(2 + len(outcome.used) // 4)
    for name, then in outcome.used.items():
        now = scope.variables.get(name, UNSET)
        if now is then:
            continue
        scope.analysis.spend(len(now.values) // 32)
        is_the_same = now.values == then.values and now.sources == then.sources
        if not (is_the_same or only_gained_flags(then, now, scope.analysis)):
            return False
    scope.analysis.spend(_cost_of(outcome.files))
    return all(scope.analysis.files.state(path) == state for path, state in outcome.files)


def _repeated(outcome: _Outcome, scope: Scope) -> Flow:
    analysis = scope.analysis
    analysis.carry(outcome.printed)
    analysis.spend(len(outcome.used) // 2 + 2 * len(outcome.assigned))
    for name in outcome.used:
        scope.note_use(name)
    if analysis.footprint:
        analysis.footprint.take_in(Footprint(0, read=outcome.footprint.read, written=outcome.footprint.written))
    for name, variable in outcome.assigned.items():
        if variable.since >= outcome.footprint.began:
            scope.set(name, variable.values, variable.sources)
        else:
            # Some way through the code leaves the variable as it was.
            scope.set(name, *scope.either([scope.variables.get(name, UNSET), variable]))
    scope.arguments = outcome.arguments
    return outcome.printed
