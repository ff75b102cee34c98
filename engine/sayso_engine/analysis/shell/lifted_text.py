"""Takes out of a line the three things that tree-sitter loses commands in, or is slow on.

Heredocs become `< MARK`, with their bodies kept aside. Backticks become `$( )`. Line continuations are joined.
This is only a scanner, so its work is checked: each mark must turn up in the tree as a redirection.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

MARK = "\ufdd0"
_MOST_OPEN = 64
"""Heredocs that wait for their bodies at once. bash itself refuses more than 16."""

_OPENERS = r"""\\.|`|"|\$\(\(|\$\(|\$\{"""
_QUOTES = r"""\$'(?:[^'\\]|\\.)*+'|'[^']*+'"""
_CODE = re.compile(rf"{_OPENERS}|{_QUOTES}|\(\(|[()\n]|<<<|<<-?|(?<![^ \t\n;&|(])#[^\n]*+", re.DOTALL)
_TOKENS = {
    "(": _CODE,
    '"': re.compile(_OPENERS, re.DOTALL),
    "((": re.compile(rf"{_OPENERS}|[()]", re.DOTALL),
    "${": re.compile(rf"{_OPENERS}|{_QUOTES}|\}}", re.DOTALL),
}
_BACKTICKED = re.compile(r"((?:[^`\\]|\\.)*+)`", re.DOTALL)
_DELIMITER = re.compile(r"""[ \t]*((?:[^\s;&|<>()'"\\`]|\\.|'[^'\n]*'|"[^"\n]*")++)""")
_EXPANSION = re.compile(r"\\[$`\\\n]|`|\$\((?!\()|\$\{\w+\}|\$\w+")


class Unliftable(Exception):
    """A backtick, a substitution or the start of a heredoc is not complete, or too many heredocs are open."""


class Piece(Enum):
    """The kinds of piece in text that is expanded."""

    TEXT = auto()
    VARIABLE = auto()
    COMMAND = auto()


class _OpenHeredoc(NamedTuple):
    """A heredoc whose body has not begun yet."""

    number: int
    depth: int
    """How many brackets and quotes were open at its `<<`."""
    delimiter: str
    is_indented: bool
    expands: bool


def lift(text: str, heredocs: list[tuple[str, bool]]) -> str:
    """The text for tree-sitter. Each heredoc's body is added to `heredocs`, with whether it is expanded."""
    if "<<" in text or "`" in text or "\\\n" in text:
        return _scan(text, 0, heredocs, to_closer=False)[0]
    return text


def expansions(text: str) -> Iterator[tuple[Piece, str]]:
    """Splits text that is expanded as a heredoc is into plain text, variables' names and commands."""
    done = 0
    while found := _EXPANSION.search(text, done):
        yield Piece.TEXT, text[done : found.start()]
        token = found[0]
        done = found.end()
        if token == "`":
            inner, done = _backticked(text, done, quoted=False)
            yield Piece.COMMAND, inner
        elif token == "$(":
            end = _scan(text, done, [], to_closer=True)[1]
            yield Piece.COMMAND, text[done : end - 1]
            done = end
        elif token[0] == "\\":
            yield Piece.TEXT, token[1].strip()
        else:
            yield Piece.VARIABLE, token.strip("${}")
    yield Piece.TEXT, text[done:]


def _scan(text: str, at: int, heredocs: list[tuple[str, bool]], *, to_closer: bool) -> tuple[str, int]:
    """The lifted text from `at`, and where it ends. With `to_closer`, that is at the `)` of a substitution."""
    out: list[str] = []
    stack = ["("]
    pending: list[_OpenHeredoc] = []
    while found := _TOKENS[stack[-1]].search(text, at):
        token = found[0]
        inside = stack[-1]
        out.append(text[at : found.start()])
        at = found.end()
        if token == "\\\n":
            continue
        if token == "`":
            inner, at = _backticked(text, at, quoted=inside == '"')
            token = ""
            if inner.strip():
                token = f"$( {lift(inner, heredocs)}\n)"
        elif token in ("<<", "<<-"):
            word = _DELIMITER.match(text, at)
            if not word or len(pending) == _MOST_OPEN:
                raise Unliftable
            delimiter = re.sub(r"""['"]|\\(.)""", r"\1", word[1])
            expands = not re.search(r"""['"\\]""", word[1])
            pending.append(_OpenHeredoc(len(heredocs), len(stack), delimiter, token == "<<-", expands))
            token = f"< {MARK}{len(heredocs)} "
            at = word.end()
            heredocs.append(("", expands))
        elif token == "\n":
            due = [each for each in pending if each.depth >= len(stack)]
            if due:
                pending = [each for each in pending if each.depth < len(stack)]
            for heredoc in due:
                body, at = _body(text, at, heredoc, nested=len(stack) > 1 or to_closer)
                heredocs[heredoc.number] = (body, heredoc.expands)
        elif token in (")", "}") or token == inside == '"':
            if len(stack) > 1:
                stack.pop()
            elif to_closer:
                return "".join(out), at
        elif token in ("$((", "(("):
            stack += ["((", "(("]
        elif token == "(" and inside == "((":
            stack.append("((")
        elif token in ("$(", "("):
            stack.append("(")
        elif token in ('"', "${"):
            stack.append(token)
        out.append(token)
    if to_closer:
        raise Unliftable
    return "".join(out) + text[at:], len(text)


def _backticked(text: str, at: int, *, quoted: bool) -> tuple[str, int]:
    """The command up to the closing backtick, and where the text goes on."""
    found = _BACKTICKED.match(text, at)
    if not found:
        raise Unliftable
    escaped = r"\\([$`\\])"
    if quoted:
        escaped = r'\\([$`\\"])'
    return re.sub(escaped, r"\1", found[1]), found.end()


def _body(text: str, start: int, heredoc: _OpenHeredoc, *, nested: bool) -> tuple[str, int]:
    """A heredoc's body, and where the text goes on. With no closing line, bash takes all the rest."""
    delimiter = heredoc.delimiter
    at = start
    while at < len(text):
        # Unless lines can be joined, only one that holds the delimiter can end the body.
        if not heredoc.expands:
            found = text.find(delimiter, at)
            if found < 0:
                break
            at = max(at, text.rfind("\n", at, found) + 1)
        end = _line_end(text, at)
        while heredoc.expands and text[end - 1 : end] == "\\" and end < len(text) and _is_continued(text, at, end):
            end = _line_end(text, end + 1)
        line = text[at:end].replace("\\\n", "")
        if heredoc.is_indented:
            line = line.lstrip("\t")
        if line == delimiter:
            return text[start:at], min(end + 1, len(text))
        if nested and line.startswith(delimiter) and line[len(delimiter) :].lstrip().startswith(")"):
            return text[start:at], end - len(line) + len(delimiter)
        at = end + 1
    return text[start:], len(text)


def _line_end(text: str, at: int) -> int:
    end = text.find("\n", at)
    if end < 0:
        return len(text)
    return end


def _is_continued(text: str, start: int, end: int) -> bool:
    last = end
    while last > start and text[last - 1] == "\\":
        last -= 1
    return (end - last) % 2 == 1
