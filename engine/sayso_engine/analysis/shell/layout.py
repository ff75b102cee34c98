"""Where the words of a line lie in its text, as it was written. Masking must stay within one."""

from dataclasses import dataclass

from sayso_engine.analysis.shell.syntax import Syntax

_WORDS = frozenset(
    {"word", "string", "raw_string", "ansi_c_string", "concatenation", "number", "heredoc_body", "comment"}
    | {"variable_assignment"}
)


@dataclass(frozen=True)
class Layout:
    """The places of a line's words."""

    words: list[tuple[int, int]]
    """The byte range of each argument, assignment, heredoc and comment."""
    assignments: list[tuple[int, int]]
    is_doubtful: bool
    """Whether the line had a syntax error, so that the ranges may be wrong."""


def layout_of(line: str) -> Layout:
    """Parse a line without repairing it, and find its words."""
    root = Syntax().parse_as_written(line.encode())
    words = []
    assignments = []
    nodes = [root]
    while nodes:
        node = nodes.pop()
        if node.type in _WORDS:
            words.append(node.byte_range)
        if node.type == "variable_assignment":
            assignments.append(node.byte_range)
        if node.type != "command_name":
            nodes += node.named_children
    return Layout(words, assignments, root.has_error)
