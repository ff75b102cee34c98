"""Code that may run, or run many times: `&&` and `||`, `if`, `case` and the loops."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import NamedTuple

from tree_sitter import Node

from sayso_engine.analysis.paths import is_glob
from sayso_engine.analysis.shell.absent_files import knowing_absent, note_absent
from sayso_engine.analysis.shell.redirections import Redirects
from sayso_engine.analysis.shell.scope import UNSET, Held, Scope
from sayso_engine.analysis.shell.values import Variable
from sayso_engine.analysis.shell.visitor import Visitor
from sayso_engine.model.acts import UNKNOWN, Flow, Input, joined

_CLAUSES = ("elif_clause", "else_clause")
_LEAVES = re.compile(r"\b(?:exit|return)\b")
_READS_A_LINE = re.compile(r"\bread(?: -\w+)* (\w+)\s*(?:\|\||\Z)")
_RULES_OUT = re.compile(r"""(?:test|\[) "(x?)\$\{?(\w+)\}?" != "?\1([\w./-]+)"?(?: \])?""")


class _Arm(NamedTuple):
    printed: Flow
    assigned: dict[str, Variable]


def follow_list(walk: Visitor, node: Node, stdin: Input, redirects: Redirects) -> Flow:
    """Commands joined by `&&` and `||`. The redirections are the last one's."""
    steps: list[tuple[Node, bool]] = []
    is_followed = b"||" in walk.source or bool(walk.source[node.end_byte : node.end_byte + 100].strip())
    while node.type == "list":
        children = node.children
        steps.append((children[-1], children[1].type == "||"))
        node = children[0]
    flows = [walk.visit(node, stdin)]
    scope = walk.scope
    last = steps[0][0]
    known = len(scope.analysis.absent)
    before = node
    has_fallen_back = False
    for step, is_fallback in reversed(steps):
        cwd = scope.cwd
        outer = scope.enter_branch()
        if has_fallen_back or is_fallback:
            del scope.analysis.absent[known:]
        if before is node or not (has_fallen_back or is_fallback):
            note_absent(walk, before, holds=not is_fallback)
        has_fallen_back |= is_fallback
        if step is last:
            flows.append(walk.visit(step, stdin, redirects))
        else:
            flows.append(walk.visit(step, stdin))
        scope.leave_branch(outer)
        before = step
        # What comes after the list runs whether or not this step did.
        if scope.cwd != cwd and is_followed:
            scope.analysis.has_unsure_folder = True
        if is_fallback and scope.cwd != cwd:
            if _LEAVES.search(walk.text(step)):
                scope.cwd = cwd
            else:
                scope.cwd = scope.riskiest([scope.cwd, cwd])
    del scope.analysis.absent[known:]
    return joined(flows)


def _arm(walk: Visitor, nodes: list[Node], stdin: Input, known: dict[str, Variable] | None = None) -> _Arm:
    """Follow code that may not run. `known` is what its condition shows of some variables."""
    scope = walk.scope
    cwd = scope.cwd
    outer = scope.enter_branch()
    for name, variable in (known or {}).items():
        scope.set(name, *variable)
    printed = joined([walk.visit(node, stdin) for node in nodes])
    assigned = scope.leave_branch(outer)
    if scope.cwd != cwd:
        scope.cwd = scope.riskiest([scope.cwd, cwd])
    return _Arm(printed, assigned)


def _one_has_run(scope: Scope, arms: list[_Arm]) -> None:
    """A variable that every arm assigns no longer holds what it held before."""
    for name in arms[0].assigned:
        if all(name in arm.assigned for arm in arms):
            scope.set(name, *scope.either([arm.assigned[name] for arm in arms]))


def _maybe(walk: Visitor, node: Node, stdin: Input) -> Flow:
    return _arm(walk, node.named_children, stdin).printed


def _if(walk: Visitor, node: Node, stdin: Input) -> Flow:
    first = [child for child in node.named_children if child.type not in _CLAUSES]
    clauses = [child for child in node.named_children if child.type in _CLAUSES]
    conditions = [each for each in node.children_by_field_name("condition") if each.is_named]
    with knowing_absent(walk, conditions, holds=True):
        arms = [_arm(walk, first, stdin, _shown_by_condition(walk, conditions))]
    with knowing_absent(walk, conditions, holds=False):
        arms += [_arm(walk, clause.named_children, stdin) for clause in clauses]
    if clauses and clauses[-1].type == "else_clause":
        _one_has_run(walk.scope, arms)
    return joined([arm.printed for arm in arms])


def _shown_by_condition(walk: Visitor, conditions: list[Node]) -> dict[str, Variable]:
    """After `if [ "$file" != /dev/null ]`, the variable has only its other values."""
    if len(conditions) != 1:
        return {}
    test = _RULES_OUT.fullmatch(walk.text(conditions[0]))
    if not test:
        return {}
    _, name, ruled_out = test.groups()
    walk.scope.note_use(name)
    variable = walk.scope.variables.get(name)
    if not variable or ruled_out not in variable.values:
        return {}
    values = tuple(value for value in variable.values if value != ruled_out)
    return {name: Variable(values or (UNKNOWN,), variable.sources, variable.since)}


def _case(walk: Visitor, node: Node, stdin: Input) -> Flow:
    subject = walk.fields(node.children_by_field_name("value")) or [""]
    # A script's other subcommands are not being run.
    is_known = walk.scope.script and UNKNOWN not in "".join(subject)
    arms = []
    has_default = False
    for item in node.named_children:
        if item.type != "case_item":
            continue
        written = [walk.text(each) for each in item.children_by_field_name("value")]
        if not is_known or _may_match(walk.scope, [each.strip("\"'") for each in written], subject):
            arms.append(_arm(walk, item.named_children, stdin))
            has_default |= "*" in written
    if has_default:
        _one_has_run(walk.scope, arms)
    return joined([arm.printed for arm in arms])


def _may_match(scope: Scope, patterns: list[str], subject: list[str]) -> bool:
    if "$" in "".join(patterns):
        return True
    globs = [each for each in patterns if is_glob(each)]
    each_try = len(subject) + sum(map(len, subject)) // 32
    scope.analysis.spend(3 * len(patterns) + len(subject) + len(globs) * each_try)
    for glob in globs:
        scope.analysis.compile_glob(glob)
    if not set(patterns).isdisjoint(subject):
        return True
    return any(fnmatchcase(value, glob) for value in subject for glob in globs)


def _for(walk: Visitor, node: Node, stdin: Input) -> Flow:
    walk.sources = frozenset()
    values = walk.fields(node.children_by_field_name("value")) or walk.scope.arguments or [UNKNOWN]
    name = ""
    if variable := node.child_by_field_name("variable"):
        name = walk.text(variable)
    items = Variable(tuple(dict.fromkeys(values)), walk.sources)
    return _turns(walk, name, items, node, stdin)


def _while(walk: Visitor, node: Node, stdin: Input) -> Flow:
    scope = walk.scope
    conditions = [child for child in node.named_children if child.type != "do_group"]
    if len(conditions) != 1:
        return _maybe(walk, node, stdin)
    reads = _READS_A_LINE.search(walk.text(conditions[0]))
    if not reads:
        return _maybe(walk, node, stdin)
    outer = scope.enter_branch()
    first = walk.visit(conditions[0], stdin)
    rest = _turns(walk, reads[1], scope.get(reads[1]) or Variable((UNKNOWN,)), node, stdin)
    scope.leave_branch(outer)
    return joined([first, rest])


def _turns(walk: Visitor, name: str, items: Variable, loop: Node, stdin: Input) -> Flow:
    """Follow a loop's body once for each item. Each turn starts afresh, so the cost is linear in their number."""
    scope = walk.scope
    variables = scope.variables
    cwd = scope.cwd
    flows = []
    folders = []
    after: Held = {}
    bodies = loop.children_by_field_name("body")
    for item in items.values:
        scope.analysis.spend(8)
        scope.variables = scope.saved_variables()
        outer = scope.enter_branch()
        scope.set(name, (item,), items.sources)
        flows += [walk.visit(body, stdin) for body in bodies]
        for assigned, held in (scope.held or {}).items():
            if assigned in scope.variables:
                # What it held before the loop is noted once, below.
                within = [each for each in held if each is not variables.get(assigned)]
                after.setdefault(assigned, []).extend([*within, scope.variables[assigned]])
        folders.append(scope.cwd)
        scope.held = outer
        scope.variables = variables
        scope.cwd = cwd
    for assigned, held in after.items():
        before = UNSET
        if assigned != name:
            before = variables.get(assigned, UNSET)
        scope.set(assigned, *scope.either([before, *held]))
    scope.cwd = scope.riskiest([*folders, cwd])
    return joined(flows)


STATEMENTS: dict[str, Callable[[Visitor, Node, Input], Flow]] = {
    "if_statement": _if,
    "case_statement": _case,
    "for_statement": _for,
    "while_statement": _while,
    **dict.fromkeys(("c_style_for_statement", *_CLAUSES), _maybe),
}
"""By the kind of node. Each follows the statement, and gives what it prints."""
