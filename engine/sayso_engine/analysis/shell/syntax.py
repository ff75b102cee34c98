"""Parses lifted text with tree-sitter, and makes sure that the tree accounts for it.

tree-sitter can run two lines together and report no error, which for a gate is a silent allow. It also reports errors
on a few things that bash takes. Both are repaired in the text, which is then parsed again.
"""

import re
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from sayso_engine.model.budget import UNITS_A_SECOND, Budget

_ROUNDS = 8
_CHUNK = 256
_SHORT = 16 * 1024
_LONGEST_PIPELINE = 256
_BREAKS_A_PIPELINE = re.compile(rb"&&|\|\||;|[^|\s][ \t]*\n")
_REPAIRS = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (rb"=~ (?:(?!\$\(| \]\]| && | \|\| )[^\n]){1,500}(?= \]\]| && | \|\| )", b"=~ x"),
        (rb"\$\(\((?:[^()$\n;&|]|\$(?!\()|\([^()$\n]*\)){1,500}\)\)", b"$((0))"),
        (rb"\b[0-9]{1,2}#(?=\$)", b""),
        (rb"(?<![<>])<>", b">>"),
        (rb"(?<![^\s;&|(])\{(?=[^\s{},]*,[^\s{}]*\})", b"''{"),
        (rb"\$\{(\w+)(?!:[-=][\w./~-]*+\})[#%/:^,@\[][^{}('\"\n]{0,200}\}", rb"${\1#x}"),
        (rb"(?<![^\s;&|(])\[ (?=[^\]\n]{0,500}\\[()<>])", b"test "),
        (rb"\$\(\s*\)", b""),
        (rb"(?<=\))\s+(?=then\b|do\b)", b"; "),
        (rb"(?<![\\$])\$(?=[\s\"|/)\\.,;=%\]]|\Z)", rb"\\$"),
        (rb"(?<!\\)\\\Z", b""),
        (rb"(?<=\s)==?(?=\s*(?:[|;&]|\n|\Z))", b"'='"),
        (rb"\btime\s+(?=[({]|for |while )", b""),
    )
)


class Parsed(NamedTuple):
    """A syntax tree, and how far it can be trusted."""

    root: Node
    source: bytes
    """The text that the tree is of, with any repairs."""
    is_sound: bool
    """Whether the tree can be relied on."""
    is_whole: bool = True
    """False if a bound ended the parse, or the repairs."""


class Syntax:
    """The parser for bash."""

    def __init__(self) -> None:
        self._language = Language(tree_sitter_bash.language())
        self._parser = Parser(self._language)

    @cached_property
    def _suspects(self) -> Query:
        kinds = "(command) (declaration_command) (unset_command) (file_redirect) (redirected_statement) (comment)"
        return Query(self._language, f"[{kinds}] @node")

    def parse(self, source: bytes, budget: Budget) -> Parsed:
        """Parse and repair lifted text, and pay for each round."""
        # Most lines are one short line, with nothing to repair.
        if len(source) <= _CHUNK and b"\n" not in source and b"#" not in source:
            budget.spend(10 + len(source) // 4)
            root = self._parser.parse(source).root_node
            if not root.has_error:
                return Parsed(root, source, is_sound=True)
        if _has_too_long_a_pipeline(source):
            return Parsed(self._parser.parse(b"").root_node, b"", is_sound=False, is_whole=False)
        for _ in range(_ROUNDS + len(_REPAIRS)):
            root, is_whole = self._paid_parse(source, budget)
            parsed = Parsed(root, source, is_sound=False, is_whole=False)
            if not is_whole:
                break
            try:
                if b"\n" in source or b"#" in source:
                    source = self._separated(root, source, budget)
            except ValueError:
                break
            if source == parsed.source and root.has_error:
                source = _repaired(root, source, budget)
            if source == parsed.source:
                return Parsed(root, source, not root.has_error)
        return parsed

    def parse_as_written(self, source: bytes) -> Node:
        """Parse text with no repairs, so that each node's range is its place in that text."""
        return self._parse(source, _patience(source))[0]

    def _paid_parse(self, source: bytes, budget: Budget) -> tuple[Node, bool]:
        """Error recovery has no price that can be told beforehand. It is stopped in time, and paid for afterwards."""
        price = 10 + len(source) // 4
        budget.spend(price)
        began = time.thread_time()
        affordable = (price + budget.left + 1) / UNITS_A_SECOND
        root, is_whole = self._parse(source, min(_patience(source), affordable))
        if root.has_error or not is_whole or len(source) > _SHORT:
            cost = round((time.thread_time() - began) * UNITS_A_SECOND)
            budget.spend(max(0, cost - price))
        return root, is_whole

    def _parse(self, source: bytes, seconds: float) -> tuple[Node, bool]:
        if len(source) <= _CHUNK:
            return self._parser.parse(source).root_node, True
        deadline = time.thread_time() + seconds

        def read(offset: int, _: object) -> bytes:
            if time.thread_time() >= deadline:
                return b""
            return source[offset : offset + _CHUNK]

        root = self._parser.parse(read).root_node
        return root, time.thread_time() < deadline

    def _separated(self, root: Node, source: bytes, budget: Budget) -> bytes:
        """The text with a `;` wherever a command runs on over the end of its line, and a false `#` escaped."""
        budget.spend(10 + root.descendant_count // 2)
        found = QueryCursor(self._suspects).captures(root).get("node", [])
        insertions = {each for node in found for each in _insertions(node, source)}
        pieces = []
        done = 0
        for at, insert in sorted(insertions):
            # Where one `;` did not help, the fault is in the syntax, and more will not help either.
            if root.has_error and source[at - 1 : at] == insert == b";":
                continue
            pieces += [source[done:at], insert]
            done = at
        return b"".join(pieces) + source[done:]


def _has_too_long_a_pipeline(source: bytes) -> bool:
    if source.count(b"|") <= _LONGEST_PIPELINE:
        return False
    unquoted = re.sub(rb"'[^']*'|\"[^\"]*\"", b"", source)
    return any(part.count(b"|") > _LONGEST_PIPELINE for part in _BREAKS_A_PIPELINE.split(unquoted))


def _patience(source: bytes) -> float:
    """Error recovery can take time that grows with the square of the input, so a parse gets only linear CPU time."""
    return 0.1 + len(source) / 250_000


def _repaired(root: Node, source: bytes, budget: Budget) -> bytes:
    """The text after the first repair that changes it.

    A repair loses detail, so it is made only on the lines of the statements that have errors, if that changes any.
    """
    attempts = [_lines_with_errors(root, source)]
    if len(source) <= _SHORT:
        attempts.append([(0, len(source))])
    for spans in attempts:
        for pattern, replacement in _REPAIRS:
            budget.spend(sum(1 + (end - start) // 32 for start, end in spans))
            pieces = []
            done = 0
            for start, end in spans:
                pieces += [source[done:start], pattern.sub(replacement, source[start:end])]
                done = end
            repaired = b"".join(pieces) + source[done:]
            if repaired != source:
                return repaired
    return source


def _lines_with_errors(root: Node, source: bytes) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    statements = root.children
    if root.is_error:
        statements = [root]
    done = 0
    for statement in statements:
        if statement.has_error and statement.end_byte > done:
            start = max(done, source.rfind(b"\n", done, statement.start_byte) + 1)
            done = source.find(b"\n", statement.end_byte) + 1 or len(source)
            spans.append((start, done))
    return spans


def _insertions(node: Node, source: bytes) -> Iterator[tuple[int, bytes]]:
    """What to put into the text, and where, for tree-sitter to read this node as bash does."""
    start, end = node.byte_range
    if node.type == "comment":
        before = source[max(0, start - 2) : start]
        if before and (before[-1:] not in b" \t\n;&|(" or before in (b"\\ ", b"\\\t")):
            yield start, b"\\"
    elif source.find(b"\n", start, end) >= 0:
        children = [child for child in node.children if child.type != "comment"]
        for left, right in pairwise(children):
            # A line that starts with a backslash has the line break inside its first word.
            if source.find(b"\n", left.end_byte, right.start_byte + 1) >= 0:
                yield left.end_byte, b";"
