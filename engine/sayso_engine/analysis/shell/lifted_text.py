"""Takes out of a line the three things that tree-sitter loses commands in, or is slow on.

Heredocs become `< MARK`, with their bodies kept aside. Backticks become `$( )`. Line continuations are joined.
This is only a scanner, so its work is checked: each mark must turn up in the tree as a redirection.
"""

import re
from collections.abc import Iterator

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
    pass


def lift(text: str, heredocs: list[tuple[str, bool]]) -> str:
    if "<<" in text or "`" in text or "\\\n" in text:
        return _scan(text, 0, heredocs, to_closer=False)[0]
    return text


def expansions(text: str) -> Iterator[tuple[str, str]]:
    """Splits text that is expanded as a heredoc is, into ("text" | "variable" | "command", piece)."""
    done = 0
    while found := _EXPANSION.search(text, done):
        yield "text", text[done : found.start()]
        token, done = found[0], found.end()
        if token == "`":
            inner, done = _backticked(text, done, quoted=False)
            yield "command", inner
        elif token == "$(":
            end = _scan(text, done, [], to_closer=True)[1]
            yield "command", text[done : end - 1]
            done = end
        else:
            yield ("text", token[1].strip()) if token[0] == "\\" else ("variable", token.strip("${}"))
    yield "text", text[done:]


def _scan(text: str, at: int, heredocs: list[tuple[str, bool]], *, to_closer: bool) -> tuple[str, int]:
    out: list[str] = []
    stack = ["("]
    pending: list[tuple[int, int, str, bool]] = []
    while found := _TOKENS[stack[-1]].search(text, at):
        token, inside = found[0], stack[-1]
        out.append(text[at : found.start()])
        at = found.end()
        if token == "\\\n":
            continue
        if token == "`":
            inner, at = _backticked(text, at, quoted=inside == '"')
            token = f"$( {lift(inner, heredocs)}\n)" if inner.strip() else ""
        elif token in ("<<", "<<-"):
            if len(pending) == _MOST_OPEN or not (word := _DELIMITER.match(text, at)):
                raise Unliftable
            pending.append((len(heredocs), len(stack), re.sub(r"""['"]|\\(.)""", r"\1", word[1]), token == "<<-"))
            token, at = f"< {MARK}{len(heredocs)} ", word.end()
            heredocs.append(("", not re.search(r"""['"\\]""", word[1])))
        elif token == "\n":
            due = [each for each in pending if each[1] >= len(stack)]
            pending = pending if not due else [each for each in pending if each[1] < len(stack)]
            for number, _, delimiter, indented in due:
                expands = heredocs[number][1]
                body, at = _body(text, at, delimiter, indented, expands, nested=len(stack) > 1 or to_closer)
                heredocs[number] = body, expands
        elif token in (")", "}") or token == inside == '"':
            if len(stack) > 1:
                stack.pop()
            elif to_closer:
                return "".join(out), at
        elif token in ("$((", "(("):
            stack += ["((", "(("]
        elif token in ('"', "${", "$(", "("):
            stack.append("((" if (token, inside) == ("(", "((") else "(" if token == "$(" else token)
        out.append(token)
    if to_closer:
        raise Unliftable
    return "".join(out) + text[at:], len(text)


def _backticked(text: str, at: int, *, quoted: bool) -> tuple[str, int]:
    found = _BACKTICKED.match(text, at)
    if not found:
        raise Unliftable
    return re.sub(r'\\([$`\\"])' if quoted else r"\\([$`\\])", r"\1", found[1]), found.end()


def _body(text: str, start: int, delimiter: str, indented: bool, expands: bool, *, nested: bool) -> tuple[str, int]:
    """A heredoc's body, and where the text goes on. With no closing line, bash takes all the rest."""
    at = start
    while at < len(text):
        end = _line_end(text, at)
        while expands and text[end - 1 : end] == "\\" and end < len(text) and _is_continued(text, at, end):
            end = _line_end(text, end + 1)
        line = text[at:end].replace("\\\n", "")
        line = line.lstrip("\t") if indented else line
        if line == delimiter:
            return text[start:at], min(end + 1, len(text))
        if nested and line.startswith(delimiter) and line[len(delimiter) :].lstrip().startswith(")"):
            return text[start:at], end - len(line) + len(delimiter)
        at = end + 1
    return text[start:], len(text)


def _line_end(text: str, at: int) -> int:
    end = text.find("\n", at)
    return len(text) if end < 0 else end


def _is_continued(text: str, start: int, end: int) -> bool:
    last = end
    while last > start and text[last - 1] == "\\":
        last -= 1
    return (end - last) % 2 == 1
