"""The shell's own commands, and small programs whose output can be told beforehand."""

import math
import posixpath
import re

from sayso_base.text.masking import is_secret_name
from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.env_files import is_env_file
from sayso_engine.analysis.paths import ELSEWHERE, absolute
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.secret_flows import inherited_among
from sayso_engine.analysis.shell.env_texts import EXPORTS_IN_A_LOOP, take_as_loading
from sayso_engine.analysis.shell.escapes import unescape
from sayso_engine.analysis.shell.secret_variables import (
    all_secrets,
    set_tracing,
    traced_after,
    tracing,
    variable_named,
)
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Command, Flow, Input, Kind, Sign, Source

_FORMAT = re.compile(r"%[-+ #0-9.]*[a-zA-Z]")
_ECHO_OPTION = re.compile("-[neE]+")
"""`echo` prints any other word, even one that starts with a dash."""


def _change_folder(walk: Walk, command: Command, _: Input) -> Flow:
    scope = walk.scope
    targets = command.arguments.operands or [scope.analysis.places.home]
    if command.program == "popd" or targets == ["-"]:
        if scope.folders:
            scope.cwd = scope.folders[-1]
            scope.folders = scope.folders[:-1]
        else:
            scope.cwd = ELSEWHERE
        return NOTHING
    paths = [scope.analysis.touch(Kind.LOOK, target or ".", command) for target in targets]
    scope.analysis.spend(len(scope.folders) // 128)
    scope.folders = (*scope.folders, scope.cwd)
    scope.cwd = scope.riskiest(paths)
    return NOTHING


def _echo(walk: Walk, command: Command, _: Input) -> Flow:
    words = command.words[1:]
    escapes = False
    while words and _ECHO_OPTION.fullmatch(words[0]):
        option = words.pop(0)
        escapes |= "e" in option
    return _printed(walk, command, " ".join(words) + "\n", escapes)


def _printf(walk: Walk, command: Command, _: Input) -> Flow:
    template, *values = [word for word in command.words[1:] if word != "--"] or [""]
    if template == "-v" and values:
        walk.scope.set(values[0], (UNKNOWN,), walk.sources)
        return NOTHING
    start, *after_each_value = _FORMAT.split(template)
    remaining = iter(values)
    # The template is used again for as long as there are values left.
    rounds = 1
    if after_each_value and values:
        rounds = math.ceil(len(values) / len(after_each_value))
    text = []
    for _round in range(rounds):
        walk.scope.analysis.spend(1 + len(after_each_value) + len(template) // 32)
        text.append(start)
        text += [next(remaining, "") + piece for piece in after_each_value]
    return _printed(walk, command, "".join(text), escapes=True)


def _printed(walk: Walk, command: Command, text: str, escapes: bool) -> Flow:
    analysis = walk.scope.analysis
    if escapes:
        analysis.spend(text.count("\\"))
        if "\\" in text:
            text = unescape(text)
    if Source.SECRET_VARIABLE in walk.sources:
        analysis.printer = command
    return Flow(text, walk.sources, exact=True)


def _printenv(walk: Walk, command: Command, _: Input) -> Flow:
    names = command.arguments.operands
    if not names:
        return dump_environment(walk, command)
    scope = walk.scope
    walk.sources = frozenset()
    for name in names:
        sources = variable_named(scope, name).sources
        if UNKNOWN in name:
            sources = all_secrets(scope)
        walk.sources |= scope.analysis.secrets.among(sources) | inherited_among(sources)
    if any(map(is_secret_name, names)):
        walk.sources |= {Source.SECRET_VARIABLE}
    return _printed(walk, command, UNKNOWN, escapes=False)


def dump_environment(walk: Walk, command: Command) -> Flow:
    """Note that a command prints every variable, and return that output."""
    walk.scope.analysis.sign(Sign.DUMPS_ENVIRONMENT, command)
    return Flow(UNKNOWN, all_secrets(walk.scope) | {Source.PRIVATE})


def _declare(walk: Walk, command: Command, _: Input) -> Flow:
    scope = walk.scope
    words = command.words[1:]
    if command.program == "set" and words:
        set_tracing(scope, command, traced_after(words, tracing(scope)))
        if "--" in words:
            scope.arguments = command.arguments.operands
    elif command.program == "unset":
        for name in command.arguments.operands:
            scope.set(name, ("",))
    elif command.program != "local" and set(words) <= {"-p", "-x", "-px", "-xp"}:
        return dump_environment(walk, command)
    elif command.arguments.has("-p") and command.arguments.operands:
        return _printenv(walk, command, None)
    return NOTHING


def _read(walk: Walk, command: Command, stdin: Input) -> Flow:
    names = command.arguments.operands
    given = stdin or NOTHING
    if given.sources:
        _load_in_loop(walk, given)
    lines: tuple[str, ...] = ()
    if len(names) == 1:
        lines = tuple(given.text.splitlines())
    for name in names or ["REPLY"]:
        walk.scope.set(name, lines or (UNKNOWN,), given.sources)
    return NOTHING


def _load_in_loop(walk: Walk, given: Flow) -> None:
    """`while read …; do export …; done < .env` loads the file. What else the loop does with its lines is watched."""
    analysis = walk.scope.analysis
    # The loop's redirection was opened just before this command, whose own act is the last.
    for act in analysis.acts[-3:-1]:
        is_opened = act.kind is Kind.READ and act.value in given.sources and not act.command.words
        if is_opened and is_env_file(act.value) and EXPORTS_IN_A_LOOP.match(act.command.text):
            take_as_loading(analysis, [act])


def _shift(walk: Walk, *_: object) -> Flow:
    scope = walk.scope
    scope.analysis.spend(len(scope.arguments or ()) // 128)
    if scope.arguments and scope.held is None:
        scope.arguments = scope.arguments[1:]
    else:
        scope.arguments = None
    return NOTHING


def _keep_for_later(walk: Walk, command: Command, _: Input) -> Flow:
    """The text of a trap or an alias will be run."""
    operands = command.arguments.operands
    scope = walk.scope
    if command.program == "trap":
        lines = operands[:1]
        if "DEBUG" in operands[1:] and "BASH_COMMAND" in command.text:
            set_tracing(scope, command, "x")
    else:
        lines = [each.partition("=")[2] for each in operands]
    for line in lines:
        if line == "-":
            line = ""
        printed = walk.line(line, None, scope.subshell())
        if command.program == "trap":
            scope.analysis.secrets.shown_at_exit |= inherited_among(printed.sources)
    return NOTHING


def _set_options(walk: Walk, command: Command, _: Input) -> Flow:
    """`setopt xtrace` in zsh, and `shopt -so xtrace` in bash, are `set -x`."""
    if command.program == "setopt" or command.arguments.has("-s"):
        words = [word.lower().replace("_", "") for word in command.arguments.operands]
        set_tracing(walk.scope, command, traced_after(words, tracing(walk.scope)))
    return NOTHING


def _print_path(walk: Walk, command: Command, _: Input) -> Flow:
    return Flow(_path_printed_by(command, walk.scope.analysis) + "\n", walk.sources, exact=True)


def _path_printed_by(command: Command, analysis: Analysis) -> str:
    arguments = command.arguments
    first = next(iter(arguments.operands), "")
    match command.program:
        case "pwd":
            return command.cwd
        case "mktemp":
            if first and not arguments.has("-t", "-p", "--tmpdir"):
                return first
            return f"/tmp/tmp.{len(analysis.acts)}"
        case "dirname":
            if folder := posixpath.dirname(first):
                return folder
            if UNKNOWN in first:
                return UNKNOWN
            return "."
        case "basename":
            return posixpath.basename(first.rstrip("/")).replace(UNKNOWN, f"name{UNKNOWN}")
        case "realpath" | "readlink":
            return absolute(first, command.cwd)
        case "whoami":
            return analysis.places.home.rpartition("/")[2]
    return f"/usr/bin/{first}"


HANDLERS: Handlers = {
    "cd pushd popd": _change_folder,
    "echo": _echo,
    "printf": _printf,
    "printenv": _printenv,
    "set unset export declare typeset readonly local": _declare,
    "read mapfile readarray": _read,
    "setopt shopt": _set_options,
    "shift": _shift,
    "trap alias": _keep_for_later,
    "pwd mktemp dirname basename realpath readlink whoami which": _print_path,
    "date seq nproc uuidgen": lambda *_: Flow(f"0{UNKNOWN}\n"),
    ": true false exit return break continue sleep wait": lambda *_: NOTHING,
    "man help type whatis apropos tldr yes expr let history": lambda *_: ANYTHING,
}
