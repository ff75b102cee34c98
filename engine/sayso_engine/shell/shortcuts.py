"""Work that can be left out of following a script. Without it, a generated `configure` would take minutes."""

import re
from collections.abc import Callable, Hashable

from tree_sitter import Node

from sayso_approvals.masking import is_secret_name
from sayso_engine.acts import Command, Flow, Source
from sayso_engine.shell.scope import Scope

_NAME = re.compile(r"[A-Za-z_]\w*")
_SETS_OR_USES = re.compile(
    r"(?:^[ \t]*+|[{)] )(?P<set>\w++)=(?=[^\n]{0,200}+$)(?!.*\$\{?(?P=set)\b)|\$\{?(?P<used>\w++)", re.M
)
_LEAVES = re.compile(r"\b(?:return|break|continue)\b")
_VARIABLE = re.compile(rb"\$\{?(\w+|[@*])")
# A built-in that only tests or prints, with no substitution in it, and no redirection but to an open descriptor.
_IDLE = re.compile(
    rb"""(test|\[|:|echo|printf|exit|return|break|continue|true|false)(?![^\s;])(?![ \t]+-v\b)
    (?:[^'"$<>\\(]|'[^']*+'|"(?:[^"$\\]|\\.|\$(?!\())*+"|\\.|\$(?![('])|>&[0-9]|>\ ?/dev/null\b)*+""",
    re.VERBOSE | re.DOTALL,
)


def is_idle(node: Node, source: bytes, scope: Scope) -> bool:
    """Whether this command does nothing that a rule is about, and nothing takes its output."""
    if scope.is_heard or not scope.is_long_under_way:
        return False
    command = node.child_by_field_name("body") if node.type == "redirected_statement" else node
    if command is None or command.type not in ("command", "test_command"):
        return False
    start, end = node.byte_range
    found = _IDLE.fullmatch(source, start, end)
    if not found or found[1].decode() in scope.functions or b"sayso" in found[0].lower():
        return False
    scope.analysis.spend(4 + (end - start) // 16)
    for name in _VARIABLE.findall(source, start, end):
        variable = scope.variables.get(name.decode())
        if Source.SECRET_VARIABLE in variable.sources if variable else is_secret_name(name.decode()):
            return False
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
    last = body.named_children[-1] if body.named_child_count else None
    if last is None or last.type != "command" or (last.next_sibling and last.next_sibling.type == "&"):
        return False
    name = last.child_by_field_name("name")
    program = (name.text or b"").decode(errors="replace") if name else ""
    function = scope.functions.get(program)
    return (function.exits if function else program == "exit") and not _LEAVES.search(text)


def once(scope: Scope, code: str, given: Hashable, follow: Callable[[], Flow]) -> Flow:
    """Follow code, unless it has been followed with the same input, folder and variables. It then sets the same."""
    if not scope.is_long_under_way:
        return follow()
    analysis = scope.analysis
    inputs, names = _names_in(code, scope)
    analysis.spend(5 + len(names) // 4)
    before = [scope.variables.get(name) for name in names]
    taken_in = [scope.variables.get(name) for name in inputs]
    analysis.spend(sum(len(variable.values) for variable in taken_in if variable) // 16)
    cwd = scope.cwd
    key = (code, given, cwd, scope.captured, scope.is_heard, *taken_in)
    if key in analysis.outcomes:
        flow, assigned = analysis.outcomes[key]
        analysis.carry(flow)
        for name, values, sources in assigned:
            scope.set(name, values, sources)
        return flow
    flow = follow()
    if scope.cwd == cwd:
        after = zip(names, before, map(scope.variables.get, names), strict=True)
        analysis.outcomes[key] = flow, [(name, *new) for name, old, new in after if new and new is not old]
    return flow


def _names_in(code: str, scope: Scope) -> tuple[list[str], list[str]]:
    """The variables whose earlier values the code may use, and all its names. Functions that it calls count too."""
    known = scope.analysis.names
    key = code, len(scope.functions)
    if key not in known:
        inputs: set[str] = set()
        names: set[str] = set()
        texts = [code]
        while texts:
            text = texts.pop()
            scope.analysis.spend(4 + len(text) // 8)
            inputs |= _taken_in(text)
            new = set(_NAME.findall(text)) - names
            names |= new
            texts += [scope.functions[name].text for name in new & scope.functions.keys()]
        known[key] = sorted(inputs), sorted(names)
    return known[key]


def _taken_in(code: str) -> set[str]:
    """The variables that are expanded before a line or an arm of a `case` has set them outright."""
    assigned = set()
    used = set()
    for found in _SETS_OR_USES.finditer(code):
        if found["set"]:
            assigned.add(found["set"])
        elif found["used"] not in assigned:
            used.add(found["used"])
    return used
