"""Following code that a program runs, from a file, a pipe or an argument, and noting where that code came from."""

import re

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.env_files import is_env_file
from sayso_engine.analysis.languages import SHELLS, language_of
from sayso_engine.analysis.paths import ELSEWHERE
from sayso_engine.analysis.programs.env_loading import names_an_env_file, run_env_file
from sayso_engine.analysis.programs.inline_code.follower import follow_code
from sayso_engine.analysis.programs.inline_code.printed_variables import printed_by_code
from sayso_engine.analysis.programs.nested_commands import line_within
from sayso_engine.analysis.shell.scope import Scope, gist_of
from sayso_engine.analysis.shell.secret_variables import all_secrets, set_tracing, show, shown, traced_after, tracing
from sayso_engine.analysis.shell.shortcuts import once
from sayso_engine.analysis.shell.values import NO_SOURCES
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Act, Command, Flow, Input, Kind, Sign, Source
from sayso_engine.model.facts import as_text

_STARTS_A_STATEMENT = re.compile(r"(?:^|[;&|\n]|(?<![\w])\(|\b(?:exec|eval)[ \t]*+\W{1,4})[ \t]*\0")
_FIRST_LINE = 256
"""As much of a `#!` line as a kernel reads."""
_INSTALLED = re.compile(r"/(?:usr/|s?bin/|opt/homebrew/)|.*/(?:\.?venv|node_modules)/")
# These print settings for the shell, and `eval "$(…)"` is how their manuals say to use them.
SETS_UP_A_SHELL = re.compile(
    r"\W*(?:eval|source|\.)\s+\W+(?:\S*/)?(?:ssh-agent|dircolors|(?:pyenv|rbenv|nodenv|goenv|jenv|zoxide|starship) "
    r"(?:virtualenv-)?init|(?:conda|mamba|micromamba|pixi|devbox) '?shell|direnv (?:hook|export)|brew shellenv|opam env"
    r"|(?:fnm|mise|rtx|poetry|docker-machine) (?:env|activate)|minikube[\w -]* docker-env|\w+ completions?)"
    r"[^;&|$`()]*(?:2>\s*/dev/null)?\)\W*"
)
_FROM_A_SHELL = Flow(UNKNOWN, frozenset([Source.SHELL]))


def note_origin(analysis: Analysis, command: Command, sources: frozenset[str]) -> None:
    """Text from these sources is about to be run."""
    if Source.DOWNLOAD in sources:
        analysis.sign(Sign.RUNS_DOWNLOAD, command)
    elif Source.DECODED in sources:
        analysis.sign(Sign.RUNS_DECODED, command)
    for source in sorted(sources):
        if source[0] == "/":
            analysis.add(Act(Kind.EXECUTE, source, command))


def note_origin_of_argument(walk: Walk, command: Command, code: str) -> None:
    """A download in the code itself counts. One that is only a value in it, or in another argument, does not."""
    if _STARTS_A_STATEMENT.search(code):
        note_origin(walk.scope.analysis, command, walk.sources)


def run_executable(walk: Walk, command: Command, stdin: Input) -> None:
    """A program that is named by its path may be a script."""
    analysis = walk.scope.analysis
    path = analysis.path(command.words[0], command)
    if path in analysis.files or not _INSTALLED.match(path):
        printed = run_file(walk, command, "", command.words, stdin)
        # Its output is not followed any further.
        if not walk.scope.captured:
            shown(analysis, printed, command)
    else:
        analysis.touch(Kind.EXECUTE, path, command)


def run_file(walk: Walk, command: Command, language: str, words: list[str], stdin: Input) -> Flow:
    """Run the file that `words` start with. With no `language`, the file itself must tell."""
    analysis = walk.scope.analysis
    name, *arguments = words
    if name in ("/dev/stdin", "/dev/fd/0"):
        return run_piped(walk, command, language, stdin, arguments)
    path = analysis.touch(Kind.EXECUTE, name, command)
    written = analysis.written(path)
    if written and path.startswith("/dev/fd/"):
        return run_piped(walk, command, language, written, arguments)
    if language in ("", "sh") and names_an_env_file(analysis, path):
        run_env_file(walk, command, path, _new_shell(walk, command, len(words)))
        return ANYTHING
    language, text = _language_and_text(analysis, command, path, language, written)
    if not text or not (language == "sh" or (language and written)):
        if language == "sh" and analysis.secrets.in_play and "x" in tracing(_new_shell(walk, command, len(words))):
            # A script that cannot be read may use any of them.
            show(analysis, all_secrets(walk.scope), command)
        return ANYTHING
    # A script that runs itself is followed again for as long as it is given new words.
    run = (path, text, gist_of(arguments))
    if run in analysis.running:
        return ANYTHING
    analysis.running.add(run)
    analysis.followed[path] = text

    scope = walk.scope
    if command.program not in ("source", "."):
        scope = _new_shell(walk, command, len(words))
        if text.startswith("#!") and (letters := traced_after(text[:_FIRST_LINE].partition("\n")[0].split())):
            set_tracing(scope, command, letters)
    outer_script = scope.script
    outer_parent = scope.parent
    outer_arguments = scope.arguments
    scope.script = path
    scope.arguments = arguments
    flow = ANYTHING
    if language == "sh":
        flow = once(scope, text, (stdin, command.is_thinned), lambda: line_within(walk, command, text, stdin, scope))
    else:
        follow_code(walk, Command([], command.text, command.cwd, command, path), language, text, scope)
        show(analysis, printed_by_code(scope, command, text), command)
    scope.script = outer_script
    scope.parent = outer_parent
    scope.arguments = outer_arguments
    analysis.running.remove(run)
    # The script is a command in its own right, which an allow rule must cover.
    command.wraps = False
    return flow


def _new_shell(walk: Walk, command: Command, operands: int) -> Scope:
    """The shell that a command starts. It traces if the options say so, which come before that many last words."""
    scope = walk.scope.subshell()
    letters = ""
    if command.program in SHELLS:
        letters = traced_after([*_inherited_options(scope), *command.words[1 : len(command.words) - operands]])
    set_tracing(scope, command, letters)
    return scope


def _inherited_options(scope: Scope) -> list[str]:
    """The options that `SHELLOPTS` gives a new shell."""
    variable = scope.get("SHELLOPTS")
    if variable is None:
        return []
    return ":".join(variable.values).split(":")


def _language_and_text(
    analysis: Analysis, command: Command, path: str, language: str, written: Flow | None
) -> tuple[str, str]:
    # What is on disk is read too, as the call may only have added to it. Other languages' files are left unread.
    is_readable = language in ("", "sh") and not command.cwd.startswith(ELSEWHERE) and not (written and written.exact)
    on_disk = ""
    if is_readable:
        on_disk = _shell_script(analysis, path, language)
    parts = [on_disk]
    if written:
        parts.append(written.text)
    text = "\n".join(filter(None, parts))
    if language:
        return language, text
    # What the call adds to a script in another language is in that language.
    start = on_disk
    if is_readable and not start:
        start = _first_line(analysis, path)
    return language_of(path, start or text), text


def _first_line(analysis: Analysis, path: str) -> str:
    analysis.spend(15)
    return as_text(analysis.facts.start(path, _FIRST_LINE)).partition("\n")[0]


def _shell_script(analysis: Analysis, path: str, language: str) -> str:
    """A file's text, if a shell would run it. Its first line tells, so a compiled program of any size is not read."""
    first = _first_line(analysis, path)
    if "\0" in first or (language or language_of(path, first)) != "sh":
        return ""
    return analysis.on_disk(path)


def run_piped(walk: Walk, command: Command, language: str, code: Input, arguments: list[str]) -> Flow:
    """Run what comes down a pipe, or wait for someone to type it."""
    scope = walk.scope
    analysis = scope.analysis
    if code is None:
        if not command.script:
            analysis.sign(Sign.INTERACTIVE, command)
        return _FROM_A_SHELL
    analysis.spend(len(code.text) // 16)
    # In a heredoc, a fetched value may be only data.
    if not code.exact or UNKNOWN not in code.text or _STARTS_A_STATEMENT.search(code.text):
        note_origin(analysis, command, code.sources)
    if code.exact:
        handed = analysis.secrets.handed
        analysis.secrets.handed |= analysis.secrets.among(code.sources)
        flow = run_text(walk, command, language, code.text, arguments, None)
        analysis.secrets.handed = handed
        return flow
    if language != "sh":
        return _FROM_A_SHELL
    paths = sorted(source for source in code.sources if source[0] == "/")
    texts = [_shell_script(analysis, path, language) for path in paths if not is_env_file(path)]
    printed = [line_within(walk, command, text, None) for text in texts if text]
    # Several files may have been put together in any order, so each is followed and the whole is still not known.
    if printed and len(paths) == 1:
        return printed[0]
    if not SETS_UP_A_SHELL.fullmatch(command.text):
        scope.give_up("It has a shell read its commands from other text.")
    return _FROM_A_SHELL


def run_text(walk: Walk, command: Command, language: str, text: str, arguments: list[str], stdin: Input) -> Flow:
    """Run code that is spelt out, as after `sh -c`."""
    scope = _new_shell(walk, command, len(arguments))
    stdin = stdin or NOTHING
    if language != "sh":
        first_act = len(scope.analysis.acts)
        follow_code(walk, command, language, text, scope, stdin)
        sources = stdin.sources | _secrets_read(scope.analysis, first_act)
        printed = Flow(UNKNOWN, sources | printed_by_code(scope, command, text))
        if scope.is_heard:
            return printed
        return shown(scope.analysis, printed, command)
    scope.arguments = arguments
    return line_within(walk, command, text, stdin, scope)


def _secrets_read(analysis: Analysis, first_act: int) -> frozenset[str]:
    """The secrets that the call wrote to files which the acts from here on read."""
    sources = NO_SOURCES
    if not analysis.secrets.in_play:
        return sources
    for act in analysis.acts[first_act:]:
        if act.kind is Kind.READ and (written := analysis.written(act.value)):
            sources |= analysis.secrets.among(written.sources)
    return sources
