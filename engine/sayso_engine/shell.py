"""Reads a shell line into the simple commands that it would run.

tree-sitter can lose a command and report no error, which for a gate is a silent allow. So the text that the tree
leaves unexplained is checked too, and a line that cannot be fully accounted for comes back with a `problem`.
"""

import itertools
import posixpath
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from sayso_engine.paths import Places, absolute

LONGEST_COMMAND = 256 * 1024
UNKNOWN = "\0"
"""Stands in a word for whatever an expansion would put there."""

_PATIENCE = 0.5
_MOST_PIPES = 2000
_DEEPEST = 5
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh"})
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D --user --group",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "timeout": "-s -k --signal --kill-after",
    "nice": "-n",
    "xargs": "-I -n -P -L -d -a -s -E",
    "nohup": "",
    "time": "",
    "exec": "-a",
    "command": "",
    "builtin": "",
}
_WORDS = frozenset(
    {"word", "string", "raw_string", "ansi_c_string", "concatenation", "number", "heredoc_body", "comment"}
)
_UNREAD_SUBSTITUTION = re.compile(rb"(?<!\\)(?:\\\\)*(?:`|\$\()")
_SPLIT_WORD = re.compile(rb"[^\s\\]\\\n\S")
_LOST_BREAK = re.compile(rb"(?<!\\)\n")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    """Unquoted, from the program's name on. Empty for a bare redirection."""
    text: str
    cwd: str
    redirects: tuple[str, ...] = ()
    fed_by: frozenset[str] = frozenset()
    """The programs before it in its pipeline."""

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0]) if self.words else ""


@dataclass
class Script:
    commands: list[Command] = field(default_factory=list)
    words: list[tuple[int, int]] = field(default_factory=list)
    """The byte range of each argument, assignment and heredoc of the outermost line."""
    assignments: list[tuple[int, int]] = field(default_factory=list)
    problem: str = ""


class ShellReader:
    def __init__(self) -> None:
        self._parser = Parser(Language(tree_sitter_bash.language()))

    def read(self, line: str, places: Places) -> Script:
        script = Script()
        try:
            _Walk(self._parser, script, places, places.workspace, 0).line(line)
        except RecursionError:
            script.problem = "It is nested too deeply."
        return script


@dataclass
class _Walk:
    parser: Parser
    script: Script
    places: Places
    cwd: str
    depth: int
    source: bytes = b""

    def line(self, line: str) -> None:
        self.source = source = line.encode()
        if self.depth > _DEEPEST or source.count(b"|") > _MOST_PIPES or b"\0" in source:
            self.script.problem = "It is too intricate to follow."
            return
        deadline = time.monotonic() + _PATIENCE

        def chunk(offset: int, _: object) -> bytes:
            return source[offset : offset + 1024] if time.monotonic() < deadline else b""

        root = self.parser.parse(chunk if len(source) > 2048 else source).root_node
        if root.has_error or time.monotonic() >= deadline:
            self.script.problem = "It does not parse as a shell command."
        self._visit(root, frozenset(), ())

    def _text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")

    def _visit(self, node: Node, fed_by: frozenset[str], redirects: tuple[Node, ...]) -> None:
        kind = node.type
        if kind == "pipeline":
            for stage in node.named_children:
                before = len(self.script.commands)
                self._visit(stage, fed_by, redirects)
                fed_by |= {command.program for command in self.script.commands[before:]}
            return
        if kind == "redirected_statement":
            redirects = (*redirects, *node.children_by_field_name("redirect"))
            if (body := node.child_by_field_name("body")) is None or body.type != "command":
                self._add((), node, fed_by, redirects)
        elif kind == "command":
            self._command(node, fed_by, (*redirects, *node.children_by_field_name("redirect")))
            redirects = ()
        elif kind == "heredoc_body" or (kind in ("word", "regex") and not node.children):
            self._check_for_lost_substitutions(node)
        if self.depth == 0 and (kind in _WORDS or kind == "variable_assignment"):
            parent = node.parent
            if parent is not None and parent.type != "command_name":
                self.script.words.append(node.byte_range)
            if kind == "variable_assignment":
                self.script.assignments.append(node.byte_range)
        for child in node.named_children:
            self._visit(child, fed_by, () if child in redirects else redirects)

    def _check_for_lost_substitutions(self, node: Node) -> None:
        if node.type == "heredoc_body" and node.parent:
            start = next(self._text(child) for child in node.parent.children if child.type == "heredoc_start")
            if re.search(r"""['"\\]""", start):
                return
        read = [child.byte_range for child in node.children if child.type != "heredoc_content"]
        starts, ends = [node.start_byte, *(end for _, end in read)], [*(start for start, _ in read), node.end_byte]
        if any(_UNREAD_SUBSTITUTION.search(self.source, start, end) for start, end in zip(starts, ends, strict=True)):
            self.script.problem = "It has a substitution that the parser cannot see into."

    def _command(self, node: Node, fed_by: frozenset[str], redirects: tuple[Node, ...]) -> None:
        children = node.children
        for left, right in itertools.pairwise(children):
            if _LOST_BREAK.search(self.source, left.end_byte, right.start_byte + 1) or _SPLIT_WORD.fullmatch(
                self.source, left.end_byte - 1, right.start_byte + 1
            ):
                self.script.problem = "The parser ran two of its lines together."
        nodes = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        # In `rm >log -r x`, the words after the file are the command's.
        nodes += [word for each in redirects for word in each.children_by_field_name("destination")[1:]]
        nodes += [word for each in redirects for word in each.children_by_field_name("argument")]
        words = tuple(self._value(word) for word in nodes)
        while words:
            command = self._add(words, node, fed_by, redirects)
            words = _wrapped(command)
        if nodes:
            self._follow(command, redirects)

    def _add(self, words: tuple[str, ...], node: Node, fed_by: frozenset[str], redirects: tuple[Node, ...]) -> Command:
        files = tuple(
            self._value(file) for each in redirects for file in each.children_by_field_name("destination")[:1]
        )
        command = Command(words, self._text(node), self.cwd, files, fed_by)
        self.script.commands.append(command)
        return command

    def _follow(self, command: Command, redirects: tuple[Node, ...]) -> None:
        arguments = command.words[1:]
        if UNKNOWN in command.program or re.search(r"[*?{]|\[.", command.program):
            self.script.problem = "Which program it runs is decided only when it runs."
        elif command.program in ("cd", "pushd"):
            target = next((word for word in arguments if word == "-" or not word.startswith("-")), self.places.home)
            self.cwd = f"/{UNKNOWN}" if target == "-" or UNKNOWN in target else absolute(target, self.cwd)
        elif command.program == "eval":
            self._inner(" ".join(arguments))
        elif command.program in _SHELLS:
            if any(re.fullmatch("-[a-z]*c[a-z]*", word) for word in arguments):
                for word in arguments:
                    if not word.startswith("-"):
                        self._inner(word)
            elif all(word.startswith("-") for word in arguments) and (command.fed_by or redirects):
                self.script.problem = "It has a shell read its commands from other text."

    def _inner(self, line: str) -> None:
        if UNKNOWN in line:
            self.script.problem = "It runs text that is put together only when it runs."
        _Walk(self.parser, self.script, self.places, self.cwd, self.depth + 1).line(line.replace(UNKNOWN, "$_"))

    def _value(self, node: Node) -> str:
        value = "".join(self._pieces(node))
        if self._text(node).startswith("~"):
            user, slash, rest = value.partition("/")
            return (self.places.home if user == "~" else f"/home/{user[1:]}") + slash + rest
        return value

    def _pieces(self, node: Node) -> Iterator[str]:
        text = self._text(node)
        match node.type:
            case "word" | "number":
                yield re.sub(r"\\(.)", r"\1", text)
            case "raw_string":
                yield text[1:-1]
            case "ansi_c_string" if "\\" not in text:
                yield text[2:-1]
            case "string":
                done = node.start_byte + 1
                for child in node.named_children:
                    if child.type != "string_content":
                        yield self._quoted(done, child.start_byte)
                        yield from self._pieces(child)
                        done = child.end_byte
                yield self._quoted(done, node.end_byte - 1)
            case "command_name" | "concatenation":
                for child in node.children:
                    yield from self._pieces(child)
            case _ if text in ("$HOME", "${HOME}"):
                yield self.places.home
            case _:
                yield UNKNOWN if node.is_named else text

    def _quoted(self, start: int, end: int) -> str:
        return re.sub(r'\\([$`"\\])|\\\n', r"\1", self.source[start:end].decode(errors="replace"))


def _wrapped(command: Command) -> tuple[str, ...]:
    """The command that `sudo`, `env` and their kind go on to run."""
    if command.program not in _WRAPPERS:
        return ()
    takes_value, rest = _WRAPPERS[command.program].split(), list(command.words[1:])
    if command.program == "command" and {"-v", "-V"} & set(rest[:1]):
        return ()
    while rest and (rest[0].startswith("-") or re.match(r"\w+=|[0-9.]+[smhd]?$", rest[0])):
        del rest[: 2 if rest[0] in takes_value else 1]
    return (*rest, UNKNOWN) if rest and command.program == "xargs" else tuple(rest)
