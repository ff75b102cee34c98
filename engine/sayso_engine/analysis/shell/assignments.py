"""Assignments to variables: `a=x`, `a+=x` and `a[1]=x`."""

from tree_sitter import Node

from sayso_engine.analysis.shell.values import NO_SOURCES
from sayso_engine.analysis.shell.visitor import Visitor
from sayso_engine.model.acts import UNKNOWN


def assign(walk: Visitor, node: Node) -> None:
    """Follow one assignment."""
    target = node.child_by_field_name("name")
    value = node.child_by_field_name("value")
    walk.sources = NO_SOURCES
    values: tuple[str, ...] = ("",)
    if value:
        values = walk.unsplit(value)
    if target and target.type != "variable_name":
        # One item of an array is set, and its other items are not known.
        walk.visit(target, None)
        target = target.child_by_field_name("name")
        values = (*values, UNKNOWN)
    if target is None:
        return
    name = walk.text(target)
    if node.children[1].type == "+=" and (before := walk.scope.get(name)):
        walk.draw_on(before.sources, len(before.values))
        if value and value.type == "array":
            values = before.values + values
        else:
            values = tuple(walk.combined([list(before.values), list(values)]))
    walk.scope.set(name, values, walk.sources)
