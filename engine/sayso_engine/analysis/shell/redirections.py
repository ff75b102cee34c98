"""A command's redirections: files, heredocs, and bash's own sockets."""

import re
from typing import NamedTuple

from tree_sitter import Node

from sayso_engine.analysis.languages import SHELLS
from sayso_engine.analysis.network_flows import RECEIVED, send_stream
from sayso_engine.analysis.shell.lifted_text import MARK
from sayso_engine.analysis.shell.words import Words
from sayso_engine.model.acts import ANYTHING, NOTHING, Command, Flow, Input, Kind, Sign

_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]+)/")
_NOT_FILES = re.compile(r"/dev/(?:null|stdout|stderr|stdin|tty|zero|u?random)|-|[0-9]+-?")

Redirects = tuple[Node, ...]


class Output(NamedTuple):
    """A file or a socket that a command is redirected to."""

    target: str
    takes_stdout: bool
    truncates: bool = False


def open_all(words: Words, redirects: Redirects, command: Command, stdin: Input, outputs: list[Output]) -> Input:
    """Open a command's redirections, and return its new input. What it will write to is added to `outputs`."""
    analysis = words.scope.analysis
    for redirect in redirects:
        analysis.spend(15)
        words.sources = frozenset()
        if redirect.type == "heredoc_redirect":
            words.scope.give_up("It has a heredoc whose end cannot be told for sure.")
            continue
        if redirect.type == "herestring_redirect":
            text = " ".join(words.fields(redirect.named_children[-1:]))
            stdin = Flow(text + "\n", words.sources, exact=True)
            continue
        targets = redirect.children_by_field_name("destination")[:1]
        if not targets:
            continue
        operator = words.source[redirect.start_byte : targets[0].start_byte].strip()
        for target in words.fields(targets):
            if target[:1] == MARK and target[1:].isdecimal():
                stdin = _heredoc(words, int(target[1:]))
            elif socket := _SOCKET.match(target):
                _connect(words, socket[1], command)
                if b"<" in operator:
                    stdin = RECEIVED
                if b">" in operator:
                    outputs.append(Output(target, takes_stdout=True))
            elif b"<" in operator and _NOT_FILES.fullmatch(target):
                stdin = NOTHING
            elif b"<" in operator:
                stdin = analysis.read(target, command)
            elif target == "/dev/null" or not _NOT_FILES.fullmatch(target):
                outputs.append(Output(target, not operator.startswith(b"2"), truncates=b">>" not in operator))
                if b">>" not in operator:
                    analysis.files.empty(analysis.path(target, command))
    return stdin


def _heredoc(words: Words, number: int) -> Flow:
    analysis = words.scope.analysis
    analysis.unmet.discard(number)
    body, expands = analysis.heredocs[number]
    analysis.spend(len(body) // 64)
    if expands:
        body = words.heredoc(body)
    return Flow(body, words.sources, exact=True)


def _connect(words: Words, host: str, command: Command) -> None:
    analysis = words.scope.analysis
    if command.program in SHELLS or (analysis.reach(Kind.FETCH, host, command) and command.words == ["exec"]):
        analysis.sign(Sign.REVERSE_SHELL, command)


def write_all(words: Words, outputs: list[Output], command: Command, flow: Flow) -> Flow:
    """Write what a command printed to its redirections, and return what is left for its caller."""
    analysis = words.scope.analysis
    printed = flow
    for target, takes_stdout, truncates in outputs:
        written = ANYTHING
        if takes_stdout:
            written = flow
            printed = NOTHING
        if socket := _SOCKET.match(target):
            send_stream(analysis, socket[1], command, flow)
        elif target != "/dev/null":
            analysis.append(target, command, written)
            if truncates:
                analysis.threaten_overwrite(target, command, written)
    return printed
