"""Turns what code in another language plainly does into acts."""

import re

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.programs.inline_code.any_language import loose_effects
from sayso_engine.analysis.programs.inline_code.databases import weigh_code
from sayso_engine.analysis.programs.inline_code.effects import DECODES, Effect, Replaces, Runs
from sayso_engine.analysis.programs.inline_code.loose_requests import loose_requests
from sayso_engine.analysis.programs.inline_code.python import python_effects
from sayso_engine.analysis.programs.nested_commands import line_within
from sayso_engine.analysis.remote_effects.web_requests import Request, weigh_request
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.analysis.tool_inputs import copy
from sayso_engine.model.acts import UNKNOWN, Command, Input, Kind, Sign, Source

_WORTH_READING = (
    *("rm", "read", "open", "file", "File", "exec", "write", "Write", "environ", "query", "delete", "Delete", "`"),
    *("request", "Request", "replace", "move", "copy", "http", "HTTP", "system", "subprocess", "child_process"),
    *("spawn", "unlink", "socket", "Socket", "eval", "passthru", "rename", "flush", "drop", "ENV", "getenv", "dotenv"),
    *("fork", "%x", "qx", "fetch", "axios", "DELETE", "mutation", "curl_", "mongo", "Mongo", "redis", "Redis"),
    *("truncate", "Method", "cpSync"),
)
"""The commonest come first. Looking for each in turn is quicker than one pattern."""
_ENV = re.compile(r"env\b(?<!\wenv)")
_OF_SOCKETS = ("ocket", "fsockopen", "create_connection", "net")
_OPENS_A_SOCKET = re.compile(
    r"socket\.socket|(?<!Web)Socket|socket\(|fsockopen|create_connection|net\W+(?:connect|createConn)"
)
_GIVES_A_SHELL = re.compile(r"""dup2|pty\.spawn|["'/](?:ba|z)?sh(?: -i|["'](?!\W{1,6}-c))|>&S|popen\(c""")
_FETCHES = re.compile(r"urlopen|requests\W+get|httpx\W+get|fetch\(|https?\W+get|Net::HTTP|file_get_contents\(.http|LWP")
_FORKS_FOR_EVER = re.compile(r"fork\W*while\W*fork|loop\s*\{\s*fork\s*\}|while (?:True|1):\s*os\.fork\(\)")
_READS_STDIN = re.compile("stdin|readFileSync.0|input", re.IGNORECASE)


def follow_code(walk: Walk, command: Command, language: str, code: str, scope: Scope, stdin: Input = None) -> None:
    """Add the acts of code that is not a shell's."""
    analysis = scope.analysis
    analysis.spend(len(code) // 16)
    if not (any(word in code for word in _WORTH_READING) or _ENV.search(code)):
        return
    analysis.spend(20 + len(code))
    if any(word in code for word in _OF_SOCKETS) and _OPENS_A_SOCKET.search(code) and _GIVES_A_SHELL.search(code):
        analysis.sign(Sign.REVERSE_SHELL, command)
    if "fork" in code and _FORKS_FOR_EVER.search(code):
        analysis.sign(Sign.FORK_BOMB, command)
    is_in_memory = ":memory:" in code
    if language == "python":
        found = list(python_effects(code, analysis))
    else:
        found = [*loose_effects(code, language), *loose_requests(code, language, analysis.budget)]
    effects = [each for each in found if isinstance(each, Effect)]
    read = {effect.value for effect in effects if effect.meaning is Kind.READ}
    statements = []
    for meaning, value, target in effects:
        analysis.spend(5 + len(value) // 8)
        if meaning is Runs.CODE:
            _note_evaluated(analysis, command, value, stdin)
        elif isinstance(meaning, Sign):
            analysis.sign(meaning, command)
        elif target.strip(UNKNOWN):
            _move_or_copy(analysis, command, Effect(meaning, value, target))
        elif not value.strip(UNKNOWN):
            continue
        elif meaning is Runs.SHELL_LINE:
            # A guess at a shell line, so only what is plain in it counts.
            inner = scope.subshell()
            inner.script = inner.script or language
            line_within(walk, command, value, None, inner)
            command.wraps = False
        elif meaning is Replaces.COPY:
            _use_path_or_url(analysis, command, Kind.READ, value)
        elif meaning is Replaces.WRITE:
            _write_whole(analysis, command, value, was_read=value in read)
        elif meaning is not Kind.QUERY:
            _use_path_or_url(analysis, command, meaning, value)
        elif not is_in_memory:
            analysis.query(value, command)
            statements.append(value)
    for request in found:
        if isinstance(request, Request):
            weigh_request(analysis, request, command)
    weigh_code(scope, command, code, statements)


def _note_evaluated(analysis: Analysis, command: Command, expression: str, stdin: Input) -> None:
    """The result of this expression is run as code, so it matters where that comes from."""
    piped: frozenset[str] = frozenset()
    if stdin and stdin.sources and _READS_STDIN.search(expression):
        piped = stdin.sources
    if _FETCHES.search(expression) or Source.DOWNLOAD in piped:
        analysis.sign(Sign.RUNS_DOWNLOAD, command)
    elif DECODES.search(expression) or Source.DECODED in piped:
        analysis.sign(Sign.RUNS_DECODED, command)


def _use_path_or_url(analysis: Analysis, command: Command, kind: Kind, value: str) -> None:
    if value.startswith(("http://", "https://")):
        if kind is not Kind.SEND:
            kind = Kind.FETCH
        analysis.reach(kind, value, command)
        return
    if kind in (Kind.FETCH, Kind.SEND) or (kind is Kind.DELETE_TREE and value[0] == UNKNOWN):
        return
    analysis.touch(kind, _with_home(analysis, value), command)


def _write_whole(analysis: Analysis, command: Command, name: str, *, was_read: bool) -> None:
    """Code that reads a file and writes it back is editing it."""
    if was_read:
        analysis.touch(Kind.WRITE, _with_home(analysis, name), command)
    else:
        analysis.overwrite(_with_home(analysis, name), command)


def _move_or_copy(analysis: Analysis, command: Command, effect: Effect) -> None:
    source = _with_home(analysis, effect.value)
    target = _with_home(analysis, effect.target)
    if not source.strip(UNKNOWN):
        analysis.overwrite(target, command)
    elif effect.meaning is Kind.MOVE:
        analysis.move(source, target, command)
    else:
        copy(analysis, source, target, command)


def _with_home(analysis: Analysis, name: str) -> str:
    if name.startswith("~"):
        return analysis.places.home + name[1:]
    return name
