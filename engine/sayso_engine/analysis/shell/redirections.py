"""A command's redirections: files, heredocs, and bash's own sockets."""

import re

from tree_sitter import Node

from sayso_engine.analysis.languages import SHELLS
from sayso_engine.analysis.network_flows import DOWNLOADED, send_stream
from sayso_engine.analysis.shell.lifted_text import MARK
from sayso_engine.analysis.shell.words import Words
from sayso_engine.model.acts import ANYTHING, NOTHING, Command, Flow, Input, Kind, Sign

_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]+)/")
_NOT_FILES = re.compile(r"/dev/(?:null|stdout|stderr|stdin|tty|zero|u?random)|-|[0-9]+-?")

Redirects = tuple[Node, ...]


def open_all(
    words: Words, redirects: Redirects, command: Command, stdin: Input, outputs: list[tuple[str, bool]]
) -> Input:
    """The new input. Files to be written are added to `outputs`, each with whether it takes standard output."""
    analysis = words.scope.analysis
    for redirect in redirects:
        analysis.spend(15)
        words.sources = frozenset()
        if redirect.type == "heredoc_redirect":
            words.scope.give_up("It has a heredoc whose end cannot be told for sure.")
            continue
        if redirect.type == "herestring_redirect":
            stdin = Flow(" ".join(words.fields(redirect.named_children[-1:])) + "\n", words.sources, True)
            continue
        targets = redirect.children_by_field_name("destination")[:1]
        operator = words.source[redirect.start_byte : (targets or [redirect])[0].start_byte].strip()
        for target in words.fields(targets):
            if target[:1] == MARK and target[1:].isdecimal():
                analysis.unmet.discard(int(target[1:]))
                body, expands = analysis.heredocs[int(target[1:])]
                analysis.spend(len(body) // 64)
                stdin = Flow(words.heredoc(body) if expands else body, words.sources, True)
            elif socket := _SOCKET.match(target):
                _connect(words, socket[1], command)
                stdin = DOWNLOADED if b"<" in operator else stdin
                outputs += [(target, True)] if b">" in operator else []
            elif b"<" in operator:
                stdin = NOTHING if _NOT_FILES.fullmatch(target) else analysis.read(target, command)
            elif target == "/dev/null" or not _NOT_FILES.fullmatch(target):
                outputs.append((target, not operator.startswith(b"2")))
                if b">>" not in operator:
                    analysis.files.empty(analysis.path(target, command))
    return stdin


def _connect(words: Words, host: str, command: Command) -> None:
    analysis = words.scope.analysis
    if command.program in SHELLS or (analysis.reach(Kind.FETCH, host, command) and command.words == ["exec"]):
        analysis.sign(Sign.REVERSE_SHELL, command)


def write_all(words: Words, outputs: list[tuple[str, bool]], command: Command, flow: Flow) -> Flow:
    analysis = words.scope.analysis
    for target, takes_output in outputs:
        if socket := _SOCKET.match(target):
            send_stream(analysis, socket[1], command, flow)
        elif target != "/dev/null":
            analysis.append(target, command, flow if takes_output else ANYTHING)
    return NOTHING if any(takes_output for _, takes_output in outputs) else flow
