"""Expands words as the shell would, as far as that can be known beforehand."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from sayso_base.text.masking import is_secret_name
from sayso_engine.analysis.shell.lifted_text import expansions
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.values import (
    FEW_COMBINATIONS,
    MOST_COMBINATIONS,
    THINNED,
    Variable,
    combinations,
    count_combinations,
)
from sayso_engine.model.acts import UNKNOWN, Flow, Source
from sayso_engine.model.budget import Budget

_SPLIT = "\x01"
"""Where an unquoted expansion had a blank."""
_BLANK = re.compile(r"[\s\x01]")
_PLAIN = frozenset({"word", "number"})
_SPECIAL = re.compile(r"[\\~{$]")
_NO_ESCAPES = re.compile(r'"(?:[^$\\"]|\\[^$`"\\])*+"')
_BRACES = re.compile(r"(?<!\$)\{([^{},]*+,[^{}]*+)\}")
_PARAMETER = re.compile(r"\$\{(\w+|[@*])(?:\[[@*0]\])?(?:(:?[-=?+]|%%?|##?)(.*))?\}", re.DOTALL)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|0?[0-7]{1,3}|.)", re.DOTALL)
_NAMED_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "e": "\x1b", "\\": "\\", "'": "'", '"': '"'}


def unescape(text: str) -> str:
    """As `$'…'`, `printf` and `echo -e` read backslashes."""

    def character(found: re.Match[str]) -> str:
        code = found[1]
        if code[0] in "xu" and len(code) > 1:
            return chr(int(code[1:], 16)).encode(errors="replace").decode()
        return chr(int(code, 8) & 255) if code[0] in "01234567" else _NAMED_ESCAPES.get(code, found[0])

    return _ESCAPE.sub(character, text)


class Choice(NamedTuple):
    """A stretch of a command's words that stands for any one of several."""

    start: int
    end: int
    options: list[list[str]]


def readings(words: list[str], choices: list[Choice], *, every: bool) -> Iterator[list[str]]:
    """The command with one option taken at each choice: in every way, or else each option at least once."""
    for picks in combinations([choice.options for choice in choices], every=every):
        reading: list[str] = []
        done = 0
        for choice, pick in zip(choices, picks, strict=True):
            reading += words[done : choice.start] + pick
            done = choice.end
        if reading := reading + words[done:]:
            yield reading


class Words(ABC):
    """A word may have several values, when a variable in it may. All of them are given."""

    scope: Scope
    source: bytes
    sources: frozenset[str]
    """Where the text of the words expanded so far came from."""

    @abstractmethod
    def substitute(self, code: Node | str) -> Flow:
        """Follow a command substitution, and give what it prints."""

    @abstractmethod
    def as_file(self, node: Node) -> str:
        """Follow a process substitution, and give the path that stands for it."""

    def text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")

    def fields(self, nodes: list[Node], choices: list[Choice] | None = None) -> list[str]:
        """A word's values come in a row. Where only one of them will be there, that is noted in `choices`."""
        words: list[str] = []
        source, count, at = self.source, len(nodes), 0
        self.scope.analysis.spend(2 * count)
        while at < count:
            node = nodes[at]
            start, end = node.byte_range
            group, at = [node], at + 1
            # tree-sitter sometimes gives the pieces of one word as several.
            while at < count and nodes[at].start_byte == end:
                group.append(nodes[at])
                end, at = nodes[at].end_byte, at + 1
            text, kind = source[start:end].decode(errors="replace"), node.type
            if len(group) == 1 and kind in _PLAIN and not _SPECIAL.search(text):
                words.append(text)
            elif len(group) == 1 and (kind == "raw_string" or (kind == "string" and _NO_ESCAPES.fullmatch(text))):
                words.append(text[1:-1])
            else:
                values = self.values(group)
                self.scope.analysis.spend(6 + len(values) + sum(map(len, values)) // 32)
                is_choice = len(values) > 1 and "[@]" not in text and "[*]" not in text
                if "{" in text and _BRACES.search(re.sub(r"""'[^']*'|"[^"]*\"""", "", text)):
                    budget = self.scope.analysis.budget
                    values = [self._tilde(each) for value in values for each in _braces(value, budget)]
                is_quoted = '"' in text or "'" in text
                options = [
                    [value] if _SPLIT not in value and (value or is_quoted) else [*filter(None, value.split(_SPLIT))]
                    for value in values
                ]
                first = len(words)
                words += (word for option in options for word in option)
                if choices is not None and is_choice:
                    choices.append(Choice(first, len(words), options))
        return words

    def values(self, nodes: list[Node]) -> list[str]:
        values = self._joined([self._piece(node, quoted=False) for node in nodes])
        return [self._tilde(value) for value in values] if self.source[nodes[0].start_byte] == ord("~") else values

    def unsplit(self, node: Node) -> tuple[str, ...]:
        """The values of a word that is not split into fields, as in an assignment."""
        return tuple(value.replace(_SPLIT, " ") for value in self.values([node]))

    def expanded(self, text: str) -> list[str]:
        """Text in which only `$` and backticks are special."""
        return self._joined(self._pieces_of(text))

    def heredoc(self, body: str) -> str:
        """A heredoc's text, once for each way to expand it. In a long script only the lines that vary are repeated."""
        pieces = self._pieces_of(body)
        if not self.scope.is_long_under_way or count_combinations(pieces) == 1:
            return "\n".join(self._joined(pieces))
        self.sources |= THINNED
        lines: list[list[list[str]]] = [[]]
        for piece in pieces:
            if len(piece) == 1 and "\n" in piece[0]:
                end, _, rest = piece[0].partition("\n")
                between, newline, start = rest.rpartition("\n")
                lines[-1].append([end])
                if newline:
                    lines.append([[between]])
                lines.append([[start]])
            else:
                lines[-1].append(piece)
        return "\n".join(each for line in lines for each in self._joined(line))

    def _pieces_of(self, text: str) -> list[list[str]]:
        if "$" not in text and "`" not in text:
            return [[text]]
        self.scope.analysis.spend(len(text) // 16 + 2 * (text.count("$") + text.count("\\")))
        return [
            [piece] if kind == "text" else self._variable(piece) if kind == "variable" else self._output(piece)
            for kind, piece in expansions(text)
        ]

    def _piece(self, node: Node, *, quoted: bool) -> list[str]:
        kind, text = node.type, self.text(node)
        self.scope.analysis.spend(4 + len(text) // 32)
        if kind in ("simple_expansion", "expansion", "command_substitution"):
            if kind == "command_substitution":
                values = self._output(node)
            else:
                values = self._parameter(text) if kind == "expansion" else self._variable(text.strip()[1:])
            values = [text[: len(text) - len(text.lstrip())] + value for value in values] if quoted else values
            return values if quoted else [re.sub(r"\s+", _SPLIT, value) for value in values]
        match kind:
            case "raw_string":
                return [text[1:-1]]
            case "ansi_c_string":
                return [unescape(text[2:-1]).replace(_SPLIT, "")]
            case "string":
                return self._string(node)
            case "concatenation" | "command_name" | "translated_string":
                children = node.named_children if kind == "translated_string" else node.children
                return self._joined([self._piece(child, quoted=False) for child in children])
            case "array":
                return self.fields([child for child in node.named_children if child.type != "comment"]) or [""]
            case "process_substitution":
                return [self.as_file(node)]
        if "$(" in text:
            self.expanded(text)
            return ["0" if kind == "arithmetic_expansion" else UNKNOWN]
        return [re.sub(r"\\(.)", r"\1", text) if "\\" in text else text]

    def _string(self, node: Node) -> list[str]:
        pieces, done = [], node.start_byte + 1
        for child in node.named_children:
            if child.type != "string_content":
                pieces += [self._literal(done, child.start_byte), self._piece(child, quoted=True)]
                done = child.end_byte
        return self._joined([*pieces, self._literal(done, node.end_byte - 1)])

    def _literal(self, start: int, end: int) -> list[str]:
        text = self.source[start:end].decode(errors="replace")
        if "$(" in text:
            return self.expanded(text.replace('\\"', '"'))
        return [re.sub(r'\\([$`"\\])', r"\1", text) if "\\" in text else text]

    def _output(self, code: Node | str) -> list[str]:
        flow = self.substitute(code)
        self._draw_on(flow.sources, len(flow.text))
        return [flow.text.rstrip("\n")]

    def _variable(self, name: str) -> list[str]:
        if name in ("@", "*") and (arguments := self.scope.arguments) is not None:
            self._draw_on(frozenset(), sum(map(len, arguments)))
            return [_SPLIT.join(arguments) + _SPLIT]
        variable = self.scope.get(name)
        if variable is None:
            variable = Variable((UNKNOWN,), frozenset([Source.SECRET_VARIABLE] if is_secret_name(name) else []))
        self._draw_on(variable.sources, 16 * len(variable.values) + sum(map(len, variable.values)))
        return list(variable.values)

    def _draw_on(self, sources: frozenset[str], length: int) -> None:
        """Text of this length, from these sources, becomes part of a word."""
        self.scope.analysis.spend(2 + length // 16 + (len(sources) + len(self.sources)) // 16)
        self.sources |= sources

    def _joined(self, pieces: list[list[str]]) -> list[str]:
        """The values of a word that is made of these pieces."""
        if len(pieces) == 1:
            return pieces[0]
        count = count_combinations(pieces)
        if count == 1:
            return ["".join([piece[0] for piece in pieces if piece])]
        # Pieces with the same values are one variable, named again. It has one value at a time.
        places: dict[object, int] = {}
        lists: list[list[str]] = []
        order = []
        for at, piece in enumerate(pieces):
            order.append(places.setdefault(tuple(piece) if count > FEW_COMBINATIONS and piece[1:] else at, len(lists)))
            if order[-1] == len(lists):
                lists.append(piece)
        count = count_combinations(lists)
        every = count <= max(self.scope.most_combinations, *map(len, lists))
        if not every and len(groups := _apart(pieces)) > 1:
            # Each word is still made in every way. It is only the words that are not all tried together.
            pieces = lists = [self._joined(group) for group in groups]
            order = list(range(len(lists)))
            count = max(map(len, lists))
            self.sources |= THINNED
        else:
            every = True
        if every:
            length = sum(sum(map(len, piece)) // len(piece) for piece in pieces if piece)
        else:
            length = sum(min(map(len, piece)) + sum(map(len, piece)) // count for piece in pieces)
        self.scope.analysis.spend(count * (1 + len(pieces) // 8 + length // 64))
        return ["".join([picks[place] for place in order]) for picks in combinations(lists, every=every)]

    def _parameter(self, text: str) -> list[str]:
        found = _PARAMETER.fullmatch(text.strip())
        if not found:
            self.expanded(text.strip()[2:-1])
            return [UNKNOWN]
        name, operator, word = found.groups("")
        word = word.strip("\"'")
        others = self._variable("@") if word in ("$@", "$*") else self.expanded(word)
        if operator.endswith("+"):
            return others
        values = self._variable(name)
        if operator.endswith(("-", "=")):
            return [value for value in values if value not in ("", UNKNOWN)] or [*map(self._tilde, others)]
        # What is left after trimming a suffix is in the same place. After trimming a prefix it could be anywhere.
        return [UNKNOWN] if operator.startswith("#") or (operator.startswith("%") and "/" in word[:-1]) else values

    def _tilde(self, value: str) -> str:
        if not value.startswith("~"):
            return value
        user, slash, rest = value.partition("/")
        known = {"~": self.scope.analysis.places.home, "~+": self.scope.cwd, "~-": UNKNOWN, "~root": "/root"}
        return known.get(user, f"/home/{user[1:]}") + slash + rest


def _apart(pieces: list[list[str]]) -> list[list[list[str]]]:
    """The pieces in groups, with a blank between any two, so that no word is made from pieces of both."""
    groups: list[list[list[str]]] = [[]]
    for piece in pieces:
        groups[-1].append(piece)
        if len(piece) == 1 and _BLANK.search(piece[0]):
            groups.append([])
    return [group for group in groups if group]


def _braces(value: str, budget: Budget) -> list[str]:
    values = [value]
    done: list[str] = []
    while values:
        value = values.pop()
        if found := _BRACES.search(value):
            start = value[: found.start()]
            end = value[found.end() :]
            items = found[1].split(",")
            budget.spend(len(items) * (2 + (len(start) + len(end)) // 32))
            values += [start + each + end for each in reversed(items)]
        else:
            done.append(value)
    return list(dict.fromkeys(done)) if len(done) > MOST_COMBINATIONS else done
