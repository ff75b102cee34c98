"""How one command runs another, as `sudo`, `xargs` and `sh -c` do."""

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import NOTHING, UNKNOWN, Command, Flow, Input, Kind


def run_within(
    walk: Walk, outer: Command, words: list[str], stdin: Input, *, scope: Scope | None = None, bulk: bool = False
) -> Flow:
    """Run words as a command of `outer`'s. With `bulk` it runs on many files, so even a plain `rm` clears a tree."""
    if not words:
        return NOTHING
    outer.wraps = True
    before = walk.scope
    acts = before.analysis.acts
    first = len(acts)
    walk.scope = scope or before
    try:
        inner = Command(words, outer.text, walk.scope.cwd, outer, outer.script)
        flow = walk.programs.run(walk, inner, stdin)
    finally:
        walk.scope = before
    if bulk:
        for act in acts[first:]:
            if act.kind is Kind.DELETE and act.value[1:2] != UNKNOWN:
                act.kind = Kind.DELETE_TREE
    return flow


def line_within(walk: Walk, outer: Command, line: str, stdin: Input, scope: Scope | None = None) -> Flow:
    """Run text as a shell line of `outer`'s, in a shell of its own."""
    scope = scope or walk.scope.subshell()
    outer.wraps = True
    scope.parent = outer
    return walk.line(line, stdin, scope)


def filled_in(analysis: Analysis, words: list[str], marker: str, item: str) -> list[str]:
    """A command's words with the item in place of each marker, as `xargs -I` and `find -exec` make them."""
    analysis.spend(sum(1 + word.count(marker) * len(item) // 64 for word in words))
    return [word.replace(marker, item) for word in words]
