"""What a test for a file shows, as in `[ -f .env ] || cp .env.example .env`, which overwrites nothing."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tree_sitter import Node

from sayso_engine.analysis.paths import absolute
from sayso_engine.analysis.shell.visitor import Visitor

_FILE_TEST = re.compile(rb"""(! )?(?:\[\[?|test) (! )?-[efsr] ("?)([\w./${}@+-]{1,500})\3(?: \]\]?)?""")


def note_absent(walk: Visitor, test: Node, *, holds: bool) -> None:
    """Add to `analysis.absent` the file that is not there if a command is such a test, and has this outcome."""
    found = _FILE_TEST.fullmatch(walk.source, test.start_byte, test.end_byte)
    if not found or holds != (bool(found[1]) != bool(found[2])):
        return
    names = walk.expanded(found[4].decode())
    if len(names) == 1:
        walk.scope.analysis.absent.append(absolute(names[0], walk.scope.cwd))


@contextmanager
def knowing_absent(walk: Visitor, conditions: list[Node], *, holds: bool) -> Iterator[None]:
    """Follow an arm of an `if` that has these conditions."""
    absent = walk.scope.analysis.absent
    known = len(absent)
    if len(conditions) == 1:
        note_absent(walk, conditions[0], holds=holds)
    try:
        yield
    finally:
        del absent[known:]
