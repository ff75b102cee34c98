"""Expands words as the shell would, as far as that can be known beforehand."""

import re
from abc import ABC, abstractmethod

from tree_sitter import Node

from sayso_engine.analysis.secret_flows import inherited_among
from sayso_engine.analysis.shell.braces import expand_braces, has_braces
from sayso_engine.analysis.shell.env_texts import note_substitution, reads_an_env_file
from sayso_engine.analysis.shell.escapes import unescape
from sayso_engine.analysis.shell.lifted_text import Piece, expansions
from sayso_engine.analysis.shell.readings import Choice
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.secret_variables import all_secrets, show, tracing, variable_named
from sayso_engine.analysis.shell.values import (
    FEW_COMBINATIONS,
    NO_SOURCES,
    THINNED,
    combinations,
    count_combinations,
)
from sayso_engine.model.acts import UNKNOWN, Command, Flow

_SPLIT = "\x01"
"""Where an unquoted expansion had a blank."""
_BLANK = re.compile(r"[\s\x01]")
_PLAIN = frozenset({"word", "number"})
_SPECIAL = re.compile(r"[\\~{$]")
_NO_ESCAPES = re.compile(r'"(?:[^$\\"]|\\[^$`"\\])*+"')
_PARAMETER = re.compile(r"\$\{(\w+|[@*])(?:\[[@*0]\])?(?:(:?[-=?+]|%%?|##?)(.*))?\}", re.DOTALL)
_CHANGED_PARAMETER = re.compile(r"\$\{(!?)(\w+)")
_EXPANSIONS = frozenset({"simple_expansion", "expansion", "command_substitution"})


class Words(ABC):
    """Expands words. A word has several values when a variable in it may, and all of them are given."""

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
        """A node as it is written."""
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")

    def fields(self, nodes: list[Node], choices: list[Choice] | None = None) -> list[str]:
        """A word's values come in a row. Where only one of them will be there, that is noted in `choices`."""
        words: list[str] = []
        source = self.source
        count = len(nodes)
        self.scope.analysis.spend(2 * count)
        at = 0
        while at < count:
            node = nodes[at]
            start, end = node.byte_range
            group = [node]
            at += 1
            # tree-sitter sometimes gives the pieces of one word as several.
            while at < count and nodes[at].start_byte == end:
                group.append(nodes[at])
                end = nodes[at].end_byte
                at += 1
            text = source[start:end].decode(errors="replace")
            kind = node.type
            if len(group) == 1 and kind in _PLAIN and not _SPECIAL.search(text):
                words.append(text)
            elif len(group) == 1 and (kind == "raw_string" or (kind == "string" and _NO_ESCAPES.fullmatch(text))):
                words.append(text[1:-1])
            else:
                self._add_fields(self.values(group), text, words, choices)
        return words

    def _add_fields(self, values: list[str], text: str, words: list[str], choices: list[Choice] | None) -> None:
        """Split the values of one word, which is written as `text`, and add the fields to `words`."""
        analysis = self.scope.analysis
        analysis.spend(6 + len(values) + sum(map(len, values)) // 32)
        is_choice = len(values) > 1 and "[@]" not in text and "[*]" not in text
        if "{" in text and has_braces(text):
            values = [self._tilde(each) for value in values for each in expand_braces(value, analysis.budget)]
        is_quoted = '"' in text or "'" in text
        first = len(words)
        options = []
        for value in values:
            if _SPLIT not in value and (value or is_quoted):
                option = [value]
            else:
                option = [field for field in value.split(_SPLIT) if field]
            options.append(option)
            words += option
        if choices is not None and is_choice:
            choices.append(Choice(first, len(words), options))

    def values(self, nodes: list[Node]) -> list[str]:
        """The values of the one word that these nodes make, before it is split into fields."""
        values = self.combined([self._piece(node, quoted=False) for node in nodes])
        if self.source[nodes[0].start_byte] == ord("~"):
            return [self._tilde(value) for value in values]
        return values

    def unsplit(self, node: Node) -> tuple[str, ...]:
        """The values of a word that is not split into fields, as in an assignment."""
        return tuple(value.replace(_SPLIT, " ") for value in self.values([node]))

    def expanded(self, text: str) -> list[str]:
        """Text in which only `$` and backticks are special."""
        return self.combined(self._pieces_of(text))

    def heredoc(self, body: str) -> str:
        """A heredoc's text, once for each way to expand it. In a long script only the lines that vary are repeated."""
        pieces = self._pieces_of(body)
        if not self.scope.is_long_under_way or count_combinations(pieces) == 1:
            return "\n".join(self.combined(pieces))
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
        return "\n".join(each for line in lines for each in self.combined(line))

    def _pieces_of(self, text: str) -> list[list[str]]:
        if "$" not in text and "`" not in text:
            return [[text]]
        self.scope.analysis.spend(len(text) // 16 + 2 * (text.count("$") + text.count("\\")))
        pieces = []
        for kind, piece in expansions(text):
            if kind is Piece.TEXT:
                pieces.append([piece])
            elif kind is Piece.VARIABLE:
                pieces.append(self._variable(piece))
            else:
                pieces.append(self._output(piece))
        return pieces

    def _piece(self, node: Node, *, quoted: bool) -> list[str]:
        kind = node.type
        text = self.text(node)
        self.scope.analysis.spend(4 + len(text) // 32)
        if kind in _EXPANSIONS:
            if kind == "command_substitution":
                values = self._output(node)
            elif kind == "expansion":
                values = self._parameter(text)
            else:
                values = self._variable(text.strip()[1:])
            if not quoted:
                return [re.sub(r"\s+", _SPLIT, value) for value in values]
            # Within quotes, tree-sitter counts the blanks before an expansion as part of it.
            blanks = text[: len(text) - len(text.lstrip())]
            return [blanks + value for value in values]
        match kind:
            case "raw_string":
                return [text[1:-1]]
            case "ansi_c_string":
                return [unescape(text[2:-1]).replace(_SPLIT, "")]
            case "string":
                return self._string(node)
            case "concatenation" | "command_name":
                return self.combined([self._piece(child, quoted=False) for child in node.children])
            case "translated_string":
                return self.combined([self._piece(child, quoted=False) for child in node.named_children])
            case "array":
                return self.fields([child for child in node.named_children if child.type != "comment"]) or [""]
            case "process_substitution":
                return [self._output_as_file(node)]
        if "$(" in text:
            self.expanded(text)
            if kind == "arithmetic_expansion":
                return ["0"]
            return [UNKNOWN]
        if "\\" in text:
            text = re.sub(r"\\(.)", r"\1", text)
        return [text]

    def _string(self, node: Node) -> list[str]:
        pieces = []
        done = node.start_byte + 1
        for child in node.named_children:
            if child.type != "string_content":
                pieces += [self._literal(done, child.start_byte), self._piece(child, quoted=True)]
                done = child.end_byte
        return self.combined([*pieces, self._literal(done, node.end_byte - 1)])

    def _literal(self, start: int, end: int) -> list[str]:
        text = self.source[start:end].decode(errors="replace")
        if "$(" in text:
            return self.expanded(text.replace('\\"', '"'))
        if "\\" in text:
            text = re.sub(r'\\([$`"\\])', r"\1", text)
        return [text]

    def _output(self, code: Node | str) -> list[str]:
        analysis = self.scope.analysis
        first_act = len(analysis.acts)
        flow = self.substitute(code)
        if flow.sources:
            flow = self._substituted(code, first_act, flow)
        self.draw_on(flow.sources, len(flow.text))
        return [flow.text.rstrip("\n")]

    def _output_as_file(self, node: Node) -> str:
        analysis = self.scope.analysis
        first_act = len(analysis.acts)
        path = self.as_file(node)
        if flow := analysis.files.get(path):
            analysis.files.put(path, self._substituted(node, first_act, flow))
        return path

    def _substituted(self, code: Node | str, first_act: int, flow: Flow) -> Flow:
        """What a substitution gives, once it is known whether it loads an env file or shows a secret on the way."""
        analysis = self.scope.analysis
        if not (analysis.secrets.in_play or reads_an_env_file(flow)):
            return flow
        loop = ""
        if isinstance(code, str):
            written = code.strip()
        else:
            written = self.text(code).strip()
            loop = self._loop_fed_by(code)
        analysis.spend((len(written) + len(loop)) // 32)
        if ">&2" in written and analysis.secrets.among(flow.sources):
            show(analysis, flow.sources, Command([], written, self.scope.cwd, None, self.scope.script))
        return note_substitution(analysis, written, first_act, flow, loop)

    def _loop_fed_by(self, substitution: Node) -> str:
        """The text of the statement that takes a substitution as its list or as its input, or ""."""
        outer = substitution.parent
        if outer and outer.type == "file_redirect":
            outer = outer.parent
        if outer and outer.type in ("for_statement", "redirected_statement"):
            return self.text(outer)
        return ""

    def _variable(self, name: str) -> list[str]:
        if name in ("@", "*") and self.scope.arguments is not None:
            arguments = self.scope.arguments
            sources = NO_SOURCES
            handed = self.scope.analysis.secrets.handed
            if handed and UNKNOWN in "".join(arguments):
                sources = handed
            self.draw_on(sources, sum(map(len, arguments)))
            return [_SPLIT.join(arguments) + _SPLIT]
        variable = variable_named(self.scope, name)
        self.draw_on(variable.sources, 16 * len(variable.values) + sum(map(len, variable.values)))
        return list(variable.values)

    def draw_on(self, sources: frozenset[str], length: int) -> None:
        """Text of this length, from these sources, becomes part of a word."""
        self.scope.analysis.spend(2 + length // 16 + (len(sources) + len(self.sources)) // 16)
        self.sources |= sources
        if sources and (tracer := self.scope.analysis.secrets.tracer) and "x" in tracing(self.scope):
            show(self.scope.analysis, sources, tracer)

    def combined(self, pieces: list[list[str]]) -> list[str]:
        """The values of a word that is made of these pieces."""
        if len(pieces) == 1:
            return pieces[0]
        count = count_combinations(pieces)
        if count == 1:
            return ["".join([piece[0] for piece in pieces if piece])]
        lists, order = _distinct(pieces, count)
        count = count_combinations(lists)
        every = True
        if count > max(self.scope.most_combinations, *map(len, lists)):
            groups = _apart(pieces)
            every = len(groups) <= 1
        if every:
            length = sum(sum(map(len, piece)) // len(piece) for piece in pieces if piece)
        else:
            # Each word is still made in every way. It is only the words that are not all tried together.
            pieces = lists = [self.combined(group) for group in groups]
            order = list(range(len(lists)))
            count = max(map(len, lists))
            self.sources |= THINNED
            length = sum(min(map(len, piece)) + sum(map(len, piece)) // count for piece in pieces)
        self.scope.analysis.spend(count * (1 + len(pieces) // 8 + length // 64))
        return ["".join([picks[place] for place in order]) for picks in combinations(lists, every=every)]

    def _parameter(self, text: str) -> list[str]:
        found = _PARAMETER.fullmatch(text.strip())
        if not found:
            self.expanded(text.strip()[2:-1])
            self._draw_on_changed(text.strip())
            return [UNKNOWN]
        name, operator, word = found.groups("")
        word = word.strip("\"'")
        if word in ("$@", "$*"):
            others = self._variable("@")
        else:
            others = self.expanded(word)
        if operator.endswith("+"):
            return others
        values = self._variable(name)
        if operator.endswith(("-", "=")):
            known = [value for value in values if value not in ("", UNKNOWN)]
            return known or [self._tilde(value) for value in others]
        # What is left after trimming a suffix is in the same place. After trimming a prefix it could be anywhere.
        if operator.startswith("#") or (operator.startswith("%") and "/" in word[:-1]):
            return [UNKNOWN]
        return values

    def _draw_on_changed(self, text: str) -> None:
        """A part of a secret, or one with some letters replaced, is a secret still. Its length is not."""
        found = _CHANGED_PARAMETER.match(text)
        if not found:
            return
        is_indirect, name = found.groups()
        sources = variable_named(self.scope, name).sources
        if is_indirect:
            sources |= all_secrets(self.scope)
        self.draw_on(self.scope.analysis.secrets.among(sources) | inherited_among(sources), 0)

    def _tilde(self, value: str) -> str:
        if not value.startswith("~"):
            return value
        user, slash, rest = value.partition("/")
        known = {"~": self.scope.analysis.places.home, "~+": self.scope.cwd, "~-": UNKNOWN, "~root": "/root"}
        return known.get(user, f"/home/{user[1:]}") + slash + rest


def _distinct(pieces: list[list[str]], count: int) -> tuple[list[list[str]], list[int]]:
    """The pieces that vary on their own, and for each piece its place among those. `count` is their combinations.

    Pieces with the same values are taken for one variable that is named again. It has one value at a time.
    """
    places: dict[object, int] = {}
    lists: list[list[str]] = []
    order = []
    for at, piece in enumerate(pieces):
        key: object = at
        if count > FEW_COMBINATIONS and len(piece) > 1:
            key = tuple(piece)
        place = places.setdefault(key, len(lists))
        if place == len(lists):
            lists.append(piece)
        order.append(place)
    return lists, order


def _apart(pieces: list[list[str]]) -> list[list[list[str]]]:
    """The pieces in groups, with a blank between any two, so that no word is made from pieces of both."""
    groups: list[list[list[str]]] = [[]]
    for piece in pieces:
        groups[-1].append(piece)
        if len(piece) == 1 and _BLANK.search(piece[0]):
            groups.append([])
    return [group for group in groups if group]
