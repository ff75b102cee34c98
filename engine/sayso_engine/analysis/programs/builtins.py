"""The shell's own commands, and small programs whose output can be told beforehand."""

import posixpath
import re
from typing import TYPE_CHECKING

from sayso_base.text.masking import is_secret_name
from sayso_engine.analysis.paths import ELSEWHERE, absolute
from sayso_engine.analysis.shell.words import unescape
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Command, Flow, Input, Kind, Sign, Source

if TYPE_CHECKING:
    from sayso_engine.analysis.programs.table import Handlers
    from sayso_engine.analysis.shell.walk import Walk

_FORMAT = re.compile(r"%[-+ #0-9.]*[a-zA-Z]")
_AGENT_HOMES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "HOME")
_OWN_PROCESSES = re.compile(r"sayso|^\W*redis(?:-server)?\W*$", re.IGNORECASE)


def _change_folder(walk: "Walk", command: Command, _: Input) -> Flow:
    scope = walk.scope
    targets = command.arguments.operands or [scope.analysis.places.home]
    if command.program == "popd" or targets == ["-"]:
        scope.cwd, scope.folders = scope.folders[-1] if scope.folders else ELSEWHERE, scope.folders[:-1]
        return NOTHING
    paths = [scope.analysis.touch(Kind.LOOK, target or ".", command) for target in targets]
    scope.analysis.spend(len(scope.folders) // 128)
    scope.folders = (*scope.folders, scope.cwd)
    scope.cwd = paths[0] if len(paths) == 1 else scope.riskiest(paths)
    return NOTHING


def _echo(walk: "Walk", command: Command, _: Input) -> Flow:
    words, escapes = command.words[1:], False
    while words and re.fullmatch("-[neE]+", words[0]):
        escapes |= "e" in words.pop(0)
    return _printed(walk, command, " ".join(words) + "\n", escapes)


def _printf(walk: "Walk", command: Command, _: Input) -> Flow:
    words = [word for word in command.words[1:] if word != "--"] or [""]
    if words[0] == "-v" and len(words) > 1:
        walk.scope.set(words[1], (UNKNOWN,), walk.sources)
        return NOTHING
    pieces, values, text = _FORMAT.split(words[0]), words[1:], []
    for at in range(0, max(len(values), 1), max(len(pieces) - 1, 1) if len(pieces) > 1 else len(values) + 1):
        walk.scope.analysis.spend(len(pieces) + len(words[0]) // 32)
        filled = [*values[at : at + len(pieces) - 1], *[""] * len(pieces)]
        text += [pieces[0], *(value + piece for value, piece in zip(filled, pieces[1:], strict=False))]
    return _printed(walk, command, "".join(text), escapes=True)


def _printed(walk: "Walk", command: Command, text: str, escapes: bool) -> Flow:
    if escapes:
        walk.scope.analysis.spend(text.count("\\"))
    if Source.SECRET_VARIABLE in walk.sources:
        walk.scope.analysis.printer = command
    return Flow(unescape(text) if escapes and "\\" in text else text, walk.sources, True)


def _printenv(walk: "Walk", command: Command, _: Input) -> Flow:
    names = command.arguments.operands
    if not names:
        return dump_environment(walk, command)
    walk.sources = frozenset([Source.SECRET_VARIABLE] if any(map(is_secret_name, names)) else [])
    return _printed(walk, command, UNKNOWN, escapes=False)


def dump_environment(walk: "Walk", command: Command) -> Flow:
    walk.scope.analysis.sign(Sign.DUMPS_ENVIRONMENT, command)
    return Flow(UNKNOWN, frozenset([Source.PRIVATE]))


def _declare(walk: "Walk", command: Command, _: Input) -> Flow:
    words, scope = command.words[1:], walk.scope
    if command.program == "set" and words:
        scope.arguments = command.arguments.operands if "--" in words else scope.arguments
    elif command.program == "unset":
        for name in command.arguments.operands:
            scope.set(name, ("",))
    elif command.program != "local" and set(words) <= {"-p", "-x", "-px", "-xp"}:
        return dump_environment(walk, command)
    elif "-p" in words and any(map(is_secret_name, words)):
        return _printenv(walk, command, None)
    return NOTHING


def _read(walk: "Walk", command: Command, stdin: Input) -> Flow:
    lines = tuple(stdin.text.splitlines()) if stdin and len(command.arguments.operands) == 1 else ()
    for name in command.arguments.operands or ["REPLY"]:
        walk.scope.set(name, lines or (UNKNOWN,), stdin.sources if stdin else frozenset())
    return NOTHING


def _shift(walk: "Walk", *_: object) -> Flow:
    scope = walk.scope
    scope.analysis.spend(len(scope.arguments or ()) // 128)
    scope.arguments = scope.arguments[1:] if scope.arguments and scope.held is None else None
    return NOTHING


def _keep_for_later(walk: "Walk", command: Command, _: Input) -> Flow:
    """The text of a trap or an alias will be run."""
    operands = command.arguments.operands
    for code in operands[:1] if command.program == "trap" else [each.partition("=")[2] for each in operands]:
        walk.line(code if code != "-" else "", None, walk.scope.subshell())
    return NOTHING


def _answer(walk: "Walk", command: Command, _: Input) -> Flow:
    """Programs that print a path."""
    arguments = command.arguments
    first = arguments.operands[0] if arguments.operands else ""
    match command.program:
        case "pwd":
            text = command.cwd
        case "mktemp":
            is_here = first and not arguments.has("-t", "-p", "--tmpdir")
            text = first if is_here else f"/tmp/tmp.{len(walk.scope.analysis.acts)}"
        case "dirname":
            text = posixpath.dirname(first) or (UNKNOWN if UNKNOWN in first else ".")
        case "basename":
            text = posixpath.basename(first.rstrip("/")).replace(UNKNOWN, f"name{UNKNOWN}")
        case "realpath" | "readlink":
            text = absolute(first, command.cwd)
        case "whoami":
            text = walk.scope.analysis.places.home.rpartition("/")[2]
        case "date" | "seq" | "nproc" | "uuidgen":
            return Flow(f"0{UNKNOWN}\n")
        case _:
            text = f"/usr/bin/{first}"
    return Flow(text + "\n", walk.sources, True)


def _find_processes(walk: "Walk", command: Command, _: Input) -> Flow:
    is_ours = any(_OWN_PROCESSES.search(word) for word in command.arguments.operands)
    if is_ours and command.program in ("pkill", "killall"):
        walk.scope.analysis.sign(Sign.TOUCHES_SAYSO, command)
    return Flow(UNKNOWN, frozenset([Source.SAYSO] if is_ours else []))


def _kill(walk: "Walk", command: Command, _: Input) -> Flow:
    analysis, words = walk.scope.analysis, command.words[1:]
    is_ours = Source.SAYSO in walk.sources or any(word.lstrip("-") in analysis.places.own.pids for word in words)
    if is_ours and "-0" not in words:
        analysis.sign(Sign.TOUCHES_SAYSO, command)
    return NOTHING


def _agent(walk: "Walk", command: Command, _: Input) -> None:
    for name in _AGENT_HOMES:
        walk.scope.note_use(name)
    if not walk.scope.variables.keys().isdisjoint(_AGENT_HOMES):
        walk.scope.analysis.sign(Sign.OTHER_AGENT_CONFIG, command)


HANDLERS: "Handlers" = {
    "claude codex gemini opencode": _agent,
    "cd pushd popd": _change_folder,
    "echo": _echo,
    "printf": _printf,
    "printenv": _printenv,
    "set unset export declare typeset readonly local": _declare,
    "read mapfile readarray": _read,
    "shift": _shift,
    "trap alias": _keep_for_later,
    "pwd mktemp dirname basename realpath readlink whoami which date seq nproc uuidgen": _answer,
    "pgrep pidof pkill killall": _find_processes,
    "kill": _kill,
    ": true false exit return break continue sleep wait shopt": lambda *_: NOTHING,
    "man help type whatis apropos tldr yes expr let history": lambda *_: ANYTHING,
}
