"""Programs that run text as code: where that text comes from, and what is plain in it."""

import re
from typing import TYPE_CHECKING

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.paths import ELSEWHERE
from sayso_engine.analysis.programs.inline_code import follow_code
from sayso_engine.analysis.programs.wrappers import line_within, run_within, split_options
from sayso_engine.analysis.shell.scope import gist_of
from sayso_engine.analysis.shell.shortcuts import once
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Act, Command, Flow, Input, Kind, Sign, Source
from sayso_engine.model.facts import as_text

if TYPE_CHECKING:
    from sayso_engine.analysis.programs.table import Handlers
    from sayso_engine.analysis.shell.walk import Walk

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "mksh"})

# For each: the options that give code, and the others that take a value.
_LANGUAGES = {
    "python": ("-c", "-m -W -X"),
    "node": ("-e -p --eval --print", "-r --require --import --loader --env-file"),
    "ruby": ("-e", "-r -I"),
    "perl": ("-e -E", "-I -M -m"),
    "php": ("-r", "-d -S -t -c"),
    "lua": ("-e", "-l"),
    "pwsh": ("-c -Command", ""),
    "osascript": ("-e", "-l"),
}
_ALIASES = {"pypy": "python", "ipython": "python", "nodejs": "node", "irb": "ruby", "powershell": "pwsh", "tsx": "node"}
_ONLY_INFORMS = frozenset({"--version", "-V", "-VV", "-v", "--help", "-h", "-m", "--test", "-S", "-l", "--ini"})
_STARTS_A_STATEMENT = re.compile(r"(?:^|[;&|\n]|(?<![\w])\(|\b(?:exec|eval)[ \t]*+\W{1,4})[ \t]*\0")
_SHEBANG = re.compile(r"#!\s*(?:\S*/)?(?:env\s+(?:-S\s+)?)?([a-z]+)")
_FIRST_LINE = 256
"""As much of a `#!` line as a kernel reads."""
_INSTALLED = re.compile(r"/(?:usr/|s?bin/|opt/homebrew/)|.*/(?:\.?venv|node_modules)/")
# These print settings for the shell, and `eval "$(…)"` is how their manuals say to use them.
_SETS_UP_A_SHELL = re.compile(
    r"\W*(?:eval|source|\.)\s+\W+(?:\S*/)?(?:ssh-agent|dircolors|(?:pyenv|rbenv|nodenv|goenv|jenv|zoxide|starship) "
    r"(?:virtualenv-)?init|(?:conda|mamba|micromamba|pixi|devbox) '?shell|direnv (?:hook|export)|brew shellenv|opam env"
    r"|(?:fnm|mise|rtx|poetry|docker-machine) (?:env|activate)|minikube[\w -]* docker-env|\w+ completions?)"
    r"[^;&|$`()]*(?:2>\s*/dev/null)?\)\W*"
)


def note_origin(analysis: Analysis, command: Command, sources: frozenset[str]) -> None:
    """Text from these sources is about to be run."""
    if Source.DOWNLOAD in sources:
        analysis.sign(Sign.RUNS_DOWNLOAD, command)
    elif Source.DECODED in sources:
        analysis.sign(Sign.RUNS_DECODED, command)
    for source in sorted(sources):
        if source[0] == "/":
            analysis.add(Act(Kind.EXECUTE, source, command))


def language_of(path: str, text: str) -> str:
    """The language of a file's text: "sh", another that we know, or ""."""
    if shebang := _SHEBANG.match(text):
        return "sh" if shebang[1] in SHELLS else shebang[1] if shebang[1] in _LANGUAGES else ""
    suffix = path.rpartition("/")[2].partition(".")[2].rpartition(".")[2]
    known = {
        "": "sh",
        "sh": "sh",
        "bash": "sh",
        "zsh": "sh",
        "py": "python",
        "js": "node",
        "mjs": "node",
        "rb": "ruby",
        "cjs": "node",
        "ts": "node",
        "pl": "perl",
    }
    return known.get(suffix, "")


def executable(walk: "Walk", command: Command, stdin: Input) -> None:
    """A program that is named by its path may be a script."""
    analysis = walk.scope.analysis
    path = analysis.path(command.words[0], command)
    if path in analysis.files or not _INSTALLED.match(path):
        _script(walk, command, "", command.words, stdin)
    else:
        analysis.touch(Kind.EXECUTE, path, command)


def _script(walk: "Walk", command: Command, language: str, words: list[str], stdin: Input) -> Flow:
    """Run the file that `words` start with."""
    analysis = walk.scope.analysis
    if words[0] in ("/dev/stdin", "/dev/fd/0"):
        return _piped(walk, command, language, stdin, words[1:])
    path = analysis.touch(Kind.EXECUTE, words[0], command)
    written = analysis.written(path)
    if written and path.startswith("/dev/fd/"):
        return _piped(walk, command, language, written, words[1:])
    # What is on disk is read too, as the call may only have added to it. Other languages' files are left unread.
    is_readable = language in ("", "sh") and not command.cwd.startswith(ELSEWHERE) and not (written and written.exact)
    on_disk = _shell_script(analysis, path, language) if is_readable else ""
    text = "\n".join(filter(None, [on_disk, written.text if written else ""]))
    # What the call adds to a script in another language is in that language.
    language = language or language_of(path, on_disk or (_first_line(analysis, path) if is_readable else "") or text)
    if not text or not (language == "sh" or (language and written)):
        return ANYTHING
    # A script that runs itself is followed again for as long as it is given new words.
    run = (path, text, gist_of(words[1:]))
    if run in analysis.running:
        return ANYTHING
    analysis.running.add(run)
    analysis.followed[path] = text
    scope = walk.scope if command.program in ("source", ".") else walk.scope.subshell()
    outer = scope.script, scope.parent, scope.arguments
    scope.script, scope.arguments = path, words[1:]
    flow = ANYTHING
    if language == "sh":
        flow = once(scope, text, (stdin, command.is_thinned), lambda: line_within(walk, command, text, stdin, scope))
    else:
        follow_code(walk, Command([], command.text, command.cwd, command, path), language, text, scope)
    scope.script, scope.parent, scope.arguments = outer
    analysis.running.remove(run)
    # The script is a command in its own right, which an allow rule must cover.
    command.wraps = False
    return flow


def _first_line(analysis: Analysis, path: str) -> str:
    analysis.spend(15)
    return as_text(analysis.facts.start(path, _FIRST_LINE)).partition("\n")[0]


def _shell_script(analysis: Analysis, path: str, language: str) -> str:
    """A file's text, if a shell would run it. Its first line tells, so a compiled program of any size is not read."""
    first = _first_line(analysis, path)
    if "\0" in first or (language or language_of(path, first)) != "sh":
        return ""
    return analysis.on_disk(path)


def _piped(walk: "Walk", command: Command, language: str, code: Input, arguments: list[str]) -> Flow:
    """Run what comes down a pipe, or wait for someone to type it."""
    scope, analysis = walk.scope, walk.scope.analysis
    if code is None:
        if not command.script:
            analysis.sign(Sign.INTERACTIVE, command)
        return Flow(UNKNOWN, frozenset([Source.SHELL]))
    analysis.spend(len(code.text) // 16)
    # In a heredoc, a fetched value may be only data.
    if not code.exact or UNKNOWN not in code.text or _STARTS_A_STATEMENT.search(code.text):
        note_origin(analysis, command, code.sources)
    paths = [source for source in code.sources if source[0] == "/"]
    if code.exact:
        return _inline(walk, command, language, code.text, arguments, None)
    texts = [_shell_script(analysis, path, language) for path in sorted(paths)] if language == "sh" else []
    printed = [line_within(walk, command, text, None) for text in texts if text]
    # Several files may have been put together in any order, so each is followed and the whole is still not known.
    if printed and len(paths) == 1:
        return printed[0]
    if language == "sh" and not _SETS_UP_A_SHELL.fullmatch(command.text):
        scope.give_up("It has a shell read its commands from other text.")
    return Flow(UNKNOWN, frozenset([Source.SHELL]))


def _inline(walk: "Walk", command: Command, language: str, text: str, arguments: list[str], stdin: Input) -> Flow:
    scope = walk.scope.subshell()
    if language != "sh":
        follow_code(walk, command, language, text, scope, stdin)
        return Flow(UNKNOWN, stdin.sources if stdin else frozenset())
    scope.arguments = arguments
    return line_within(walk, command, text, stdin or Flow("", exact=True), scope)


def _note_arguments(walk: "Walk", command: Command, code: str) -> None:
    """A download in the code itself counts. One that is only a value in it, or in another argument, does not."""
    if _STARTS_A_STATEMENT.search(code):
        note_origin(walk.scope.analysis, command, walk.sources)


def _shell(walk: "Walk", command: Command, stdin: Input) -> Flow:
    words = [word if word[:1] != "+" else f"-{word[1:]}" for word in command.words[1:]]
    flags, at = "", 0
    while at < len(words) and words[at][:1] == "-" and words[at] not in ("-", "--"):
        word = words[at]
        if word in ("--version", "--help"):
            return ANYTHING
        flags += word[1:] if word[1] != "-" else "c" * (word == "--command")
        at += 1 + (word[-1] in "oO" or word in ("--rcfile", "--init-file"))
    from_pipe = "s" in flags or words[at : at + 1] == ["-"]
    operands = command.words[1 + at + (words[at : at + 1] in (["-"], ["--"])) :]
    if "n" in flags and "i" not in flags:
        return ANYTHING
    if "c" in flags and operands:
        _note_arguments(walk, command, operands[0])
        return _inline(walk, command, "sh", operands[0], operands[2:], stdin)
    if operands and not from_pipe:
        return _script(walk, command, "sh", operands, stdin)
    return _piped(walk, command, "sh", stdin, operands)


def _source(walk: "Walk", command: Command, stdin: Input) -> Flow:
    if len(command.words) < 2:
        return ANYTHING
    # A project's script that loads its .env is the application reading its own settings.
    if not command.script:
        walk.scope.analysis.touch(Kind.OPEN, command.words[1] or ".", command)
    return _script(walk, command, "sh", command.words[1:], stdin)


def _eval(walk: "Walk", command: Command, stdin: Input) -> Flow:
    if _SETS_UP_A_SHELL.fullmatch(command.text):
        return ANYTHING
    line, scope = " ".join(command.words[1:]), walk.scope
    _note_arguments(walk, command, line)
    if UNKNOWN in line:
        scope.give_up("It runs text that is put together only when it runs.")
    parent = scope.parent
    flow = once(scope, line, (stdin, command.is_thinned), lambda: line_within(walk, command, line, stdin, scope))
    command.wraps = True
    scope.parent = parent
    return flow


def _runs_a_module(words: list[str], valued: list[str]) -> bool:
    """Whether `-m` is among Python's own options, rather than those of its script or its code."""
    if "-m" not in words:
        return False
    options, operands = split_options(words[: words.index("-m")], {"-c", *valued})
    return not operands and not options.keys() & {"-c", "-"}


def _other(walk: "Walk", command: Command, stdin: Input) -> Flow | None:
    language = _ALIASES.get(command.program, command.program)
    gives_code, valued = (each.split() for each in _LANGUAGES[language])
    words = command.words[1:]
    # What follows `-m module` is the module's.
    cut = words.index("-m") + 2 if language == "python" and _runs_a_module(words, valued) else len(words)
    options, operands = split_options(words[:cut], {*gives_code, *valued})
    if language == "python" and "-m" in options:
        return run_within(walk, command, [options["-m"] or "python", *operands, *words[cut:]], stdin)
    analysis = walk.scope.analysis
    if code := "\n".join(options[each] for each in gives_code if each in options):
        _note_arguments(walk, command, code)
        edits = language in ("perl", "ruby") and any(re.match(r"-[a-z0-9]*i", word) for word in words)
        for name in operands:
            analysis.touch(Kind.WRITE if edits else Kind.OPEN, name or ".", command)
        return _inline(walk, command, language, code, operands, stdin)
    if operands and language != "python" and options.keys() & {"--check", "-c", "-l"}:
        return None
    if operands and "-" not in options and not (language == "php" and operands[0][:1] == "-"):
        _script(walk, command, language, operands, stdin)
        return None
    if options.keys() & {"--version", "--help"} or (stdin is None and options.keys() & _ONLY_INFORMS):
        return ANYTHING
    return _piped(walk, command, language, stdin, operands)


def _runtime(walk: "Walk", command: Command, stdin: Input) -> Flow | None:
    """bun and deno are interpreters with subcommands, and java runs an archive."""
    words = [word for word in command.words[1:] if word[:2] != "--" and word not in ("run", "-A")]
    match words:
        case ["x", *inner] if command.program == "bun":
            return run_within(walk, command, inner, stdin)
        case ["-e" | "-p" | "eval", code, *_]:
            return _inline(walk, command, "node", code, [], stdin)
        case ["-", *_]:
            return _piped(walk, command, "node", stdin, [])
        case ["-jar", file, *_] | [file, *_] if file.endswith((".jar", ".js", ".ts", ".mjs")) and "://" not in file:
            _script(walk, command, "node", [file], stdin)
    return None


HANDLERS: "Handlers" = {
    " ".join(SHELLS): _shell,
    "source .": _source,
    "eval": _eval,
    "bun deno java": _runtime,
    " ".join([*_LANGUAGES, *_ALIASES]): _other,
}
