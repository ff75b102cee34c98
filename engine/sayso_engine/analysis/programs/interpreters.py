"""Programs that run text as code: which of their words is that code, or names its file."""

import re
from typing import NamedTuple

from sayso_engine.analysis.languages import SHELLS
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.nested_commands import line_within, run_within
from sayso_engine.analysis.programs.remote_writes.migrations import weigh_migration
from sayso_engine.analysis.programs.scripts import (
    SETS_UP_A_SHELL,
    note_origin_of_argument,
    run_file,
    run_piped,
    run_text,
)
from sayso_engine.analysis.shell.shortcuts import once
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Command, Flow, Input, Kind
from sayso_engine.model.arguments import Grammar, OptionPattern, option_set, options_first

_ONLY_INFORMS = option_set("--version -V -VV -v --help -h -? -m --test -S -l --ini")


class _Interpreter(NamedTuple):
    grammar: Grammar
    code_options: list[str]
    informing: frozenset[str]


def _interpreter(code: str, valued: str = "", *, informing: str = "") -> _Interpreter:
    """The `code` options give code to run, the `valued` ones take some other value, and `informing` ones only print."""
    return _Interpreter(options_first(f"{code} {valued}"), code.split(), _ONLY_INFORMS | option_set(informing))


_INTERPRETERS = {
    "python": _interpreter("-c", "-m -W -X", informing="--help-env --help-xoptions --help-all"),
    "node": _interpreter(
        "-e -p --eval --print", "-r --require --import --loader --env-file", informing="--v8-options --completion-bash"
    ),
    "ruby": _interpreter("-e", "-r -I", informing="--copyright"),
    "perl": _interpreter("-e -E", "-I -M -m"),
    "php": _interpreter("-r", "-d -S -t -c", informing="-i --info --modules"),
    "lua": _interpreter("-e", "-l"),
    "pwsh": _interpreter("-c -Command", informing="-Version -version -Help -help"),
    "osascript": _interpreter("-e", "-l"),
}
_ALIASES = {"pypy": "python", "ipython": "python", "nodejs": "node", "irb": "ruby", "powershell": "pwsh", "tsx": "node"}
_SHELL = Grammar(OptionPattern(".*[oO]|--rcfile|--init-file"), own_operands=0, has_clusters=False)
"""A shell's `-c` takes no value: the code is its first operand. So a cluster is kept whole."""
_SHELL_INFORMS = frozenset({("bash", "-version"), ("bash", "-help"), ("fish", "-v"), ("fish", "-h")})


def _shell(walk: Walk, command: Command, stdin: Input) -> Flow:
    arguments = _SHELL.parse([_plus_as_dash(word) for word in command.words[1:]])
    if "--version" in arguments.flags or "--help" in arguments.flags:
        return ANYTHING
    if len(command.words) == 2 and (command.program, command.words[1]) in _SHELL_INFORMS:
        return ANYTHING
    letters = "".join(flag for flag in arguments.flags if not flag.startswith("--"))
    # The parser saw `+` as `-`, so the operands are taken from the words as they were written.
    operands = command.words[len(command.words) - len(arguments.rest) :]
    from_pipe = "s" in letters
    # Parsing stops at the first operand, so there are parsed operands only after a `--`.
    is_after_double_dash = bool(arguments.operands)
    if arguments.rest[:1] == ["-"] and not is_after_double_dash:
        from_pipe = True
        operands = operands[1:]
    if "n" in letters and "i" not in letters:
        return ANYTHING
    if operands and ("c" in letters or "--command" in arguments.flags):
        note_origin_of_argument(walk, command, operands[0])
        return run_text(walk, command, "sh", operands[0], operands[2:], stdin)
    if operands and not from_pipe:
        return run_file(walk, command, "sh", operands, stdin)
    return run_piped(walk, command, "sh", stdin, operands)


def _plus_as_dash(word: str) -> str:
    """A shell also takes options that start with `+`."""
    if word.startswith("+"):
        return f"-{word[1:]}"
    return word


def _source(walk: Walk, command: Command, stdin: Input) -> Flow:
    if len(command.words) < 2:
        return ANYTHING
    # A project's script that loads its .env is the application reading its own settings.
    if not command.script:
        walk.scope.analysis.touch(Kind.OPEN, command.words[1] or ".", command)
    return run_file(walk, command, "sh", command.words[1:], stdin)


def _eval(walk: Walk, command: Command, stdin: Input) -> Flow:
    if SETS_UP_A_SHELL.fullmatch(command.text):
        return ANYTHING
    scope = walk.scope
    line = " ".join(command.words[1:])
    note_origin_of_argument(walk, command, line)
    if UNKNOWN in line:
        scope.give_up("It runs text that is put together only when it runs.")
    parent = scope.parent
    flow = once(scope, line, (stdin, command.is_thinned), lambda: line_within(walk, command, line, stdin, scope))
    command.wraps = True
    scope.parent = parent
    return flow


def _runs_a_module(words: list[str]) -> bool:
    """Whether `-m` is among Python's own options, rather than those of its script or its code."""
    if "-m" not in words:
        return False
    before = _INTERPRETERS["python"].grammar.parse(words[: words.index("-m")])
    return not before.rest and not before.options.keys() & {"-c", "-"}


def _other_language(walk: Walk, command: Command, stdin: Input) -> Flow | None:
    language = _ALIASES.get(command.program, command.program)
    interpreter = _INTERPRETERS[language]
    words = command.words[1:]
    # What follows `-m module` is the module's.
    cut = len(words)
    if language == "python" and _runs_a_module(words):
        cut = words.index("-m") + 2
    arguments = interpreter.grammar.parse(words[:cut])
    options = arguments.options
    operands = arguments.rest
    if language == "python" and "-m" in options:
        return run_within(walk, command, [options["-m"] or "python", *operands, *words[cut:]], stdin)

    code = "\n".join(options[each] for each in interpreter.code_options if each in options)
    if code:
        note_origin_of_argument(walk, command, code)
        kind = Kind.OPEN
        if language in ("perl", "ruby") and any(re.match(r"-[a-z0-9]*i", word) for word in words):
            kind = Kind.WRITE
        for name in operands:
            walk.scope.analysis.touch(kind, name or ".", command)
        return run_text(walk, command, language, code, operands, stdin)
    if operands and language != "python" and options.keys() & {"--check", "-c", "-l"}:
        return None
    if operands and "-" not in options and not (language == "php" and operands[0][:1] == "-"):
        weigh_migration(walk.scope, command, operands[0].rpartition("/")[2], operands[1:])
        run_file(walk, command, language, operands, stdin)
        return None
    if options.keys() & {"--version", "--help"} or (stdin is None and options.keys() & interpreter.informing):
        return ANYTHING
    return run_piped(walk, command, language, stdin, operands)


def _runtime(walk: Walk, command: Command, stdin: Input) -> Flow | None:
    """bun and deno are interpreters with subcommands, and java runs an archive."""
    words = [word for word in command.words[1:] if word[:2] != "--" and word not in ("run", "-A")]
    match words:
        case ["x", *inner] if command.program == "bun":
            return run_within(walk, command, inner, stdin)
        case ["-e" | "-p" | "eval", code, *_]:
            return run_text(walk, command, "node", code, [], stdin)
        case ["-", *_]:
            return run_piped(walk, command, "node", stdin, [])
        case ["-jar", file, *_] | [file, *_] if file.endswith((".jar", ".js", ".ts", ".mjs")) and "://" not in file:
            run_file(walk, command, "node", [file], stdin)
    return None


HANDLERS: Handlers = {
    " ".join(SHELLS): _shell,
    "source .": _source,
    "eval": _eval,
    "bun deno java": _runtime,
    " ".join([*_INTERPRETERS, *_ALIASES]): _other_language,
}
