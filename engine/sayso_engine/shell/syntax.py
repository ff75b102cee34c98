"""Parses lifted text with tree-sitter, and makes sure that the tree accounts for it.

tree-sitter can run two lines together and report no error, which for a gate is a silent allow. It also reports errors
on a few things that bash takes. Both are repaired in the text, which is then parsed again.
"""

import math
import re
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Query, QueryCursor

_ROUNDS = 8
_CHUNK = 256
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
        (rb"\$\{(\w+)[#%/:^,@\[][^{}('\"\n]{0,200}\}", rb"${\1#x}"),
        (rb"(?<![^\s;&|(])\[ (?=[^\]\n]{0,500}\\[()<>])", b"test "),
        (rb"\$\(\s*\)", b""),
        (rb"(?<=\))\s+(?=then\b|do\b)", b"; "),
        (rb"(?<![\\$])\$(?=[\s\"|/)\\.,;=%\]]|\Z)", rb"\\$"),
        (rb"(?<!\\)\\\Z", b""),
        (rb"(?<=\s)==?(?=\s*(?:[|;&]|\n|\Z))", b"'='"),
        (rb"\btime\s+(?=[({]|for |while )", b""),
    )
)


class Syntax:
    def __init__(self) -> None:
        self._language = Language(tree_sitter_bash.language())
        self._parser = Parser(self._language)

    @cached_property
    def _suspects(self) -> Query:
        kinds = "(command) (declaration_command) (unset_command) (file_redirect) (redirected_statement) (comment)"
        return Query(self._language, f"[{kinds}] @node")

    def parse(self, source: bytes) -> tuple[Node, bytes, bool]:
        """The tree, the text that it is of, and whether it can be relied on."""
        # Most lines are one short line, with nothing to repair.
        if len(source) <= _CHUNK and b"\n" not in source and b"#" not in source:
            root = self._parser.parse(source).root_node
            if not root.has_error:
                return root, source, True
        if source.count(b"|") > _LONGEST_PIPELINE and any(
            part.count(b"|") > _LONGEST_PIPELINE
            for part in _BREAKS_A_PIPELINE.split(re.sub(rb"'[^']*'|\"[^\"]*\"", b"", source))
        ):
            return self._parser.parse(b"").root_node, b"", False
        deadline = _deadline(source)
        repairs = iter(_REPAIRS)
        for _ in range(_ROUNDS + len(_REPAIRS)):
            root, is_whole = self._parse(source, deadline)
            if not is_whole:
                break
            try:
                repaired = self._separated(root, source) if b"\n" in source or b"#" in source else source
            except ValueError:
                break
            if repaired == source and root.has_error:
                repaired = next((new for old, fix in repairs if (new := old.sub(fix, source)) != source), source)
            if repaired == source:
                return root, source, not root.has_error
            source = repaired
        return self._parse(source, deadline)[0] if is_whole else root, source, False

    def parse_as_written(self, source: bytes) -> Node:
        return self._parse(source, _deadline(source))[0]

    def _parse(self, source: bytes, deadline: float) -> tuple[Node, bool]:
        if len(source) <= 4 * _CHUNK:
            return self._parser.parse(source).root_node, True

        def read(offset: int, _: object) -> bytes:
            return source[offset : offset + _CHUNK] if time.thread_time() < deadline else b""

        root = self._parser.parse(read).root_node
        return root, time.thread_time() < deadline

    def _separated(self, root: Node, source: bytes) -> bytes:
        """The text with a `;` wherever a command runs on over the end of its line, and a false `#` escaped."""
        found = QueryCursor(self._suspects).captures(root).get("node", [])
        pieces, done = [], 0
        for at, insert in sorted({each for node in found for each in _slips(node, source)}):
            pieces += [source[done:at], insert]
            done = at
        return b"".join(pieces) + source[done:]


def _deadline(source: bytes) -> float:
    """Error recovery can take time that grows with the square of the input, so a parse gets only linear CPU time."""
    return time.thread_time() + 0.1 + len(source) / 250_000 if len(source) > 4 * _CHUNK else math.inf


def _slips(node: Node, source: bytes) -> Iterator[tuple[int, bytes]]:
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
