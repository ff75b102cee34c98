"""The acts of a call, whatever its tool."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from urllib.parse import unquote

from sayso_engine.acts import ANYTHING, UNKNOWN, Act, Command, Flow, Kind, Sign, Source
from sayso_engine.analysis import Analysis
from sayso_engine.budget import TooIntricate
from sayso_engine.calls import WRITING_TOOLS, Call
from sayso_engine.patches import patched
from sayso_engine.paths import absolute
from sayso_engine.shell.inline import follow_code
from sayso_engine.shell.interpreters import language_of
from sayso_engine.shell.lifting import MARK
from sayso_engine.shell.scope import Scope
from sayso_engine.shell.syntax import Syntax
from sayso_engine.shell.walk import Walk

LONGEST_COMMAND = 256 * 1024

_RESERVED = re.compile(f"[\0\x01{MARK}]")
_NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z0-9]*")
_PATH_KEY = re.compile(
    r"(?:paths?|files?|file_?names?|dir|directory|folder|source|destination|src|dest|target|uri|^to|^pathIn\w+)$", re.I
)
_URL_KEY = re.compile(r"(?:ur[li]s?|endpoint|link|address|webhook)$", re.I)
_SHELL_KEYS = frozenset({"command", "cmd", "shell_command", "cli_command", "commandline"})
_QUERY_KEYS = frozenset({"query", "sql", "statement", "statements"})
_A_DATABASE = re.compile(r"sql|postgres|pg|db|database|mongo|supabase|neon|snowflake|bigquery|warehouse", re.I)
_CHANGES = frozenset(
    {"write", "edit", "create", "append", "update", "patch", "replace", "save", "put", "insert", "modify", "copy"}
)
_DELETES = frozenset({"delete", "remove", "rm"})
_LISTS = frozenset({"list", "info", "stat", "tree", "exists"})
_SENDS = frozenset({"send", "post", "publish", "upload", "reply", "comment", "share", "forward", "tweet"})
_PRIVATE = re.compile(
    r"mail|inbox|drive|calendar|notion|slack|contact|customer|crm|salesforce|secret|vault|sql|postgres|database"
)
_UNTRUSTED = re.compile(
    r"fetch|brows|web|scrape|crawl|navigate|playwright|puppeteer|issue|pull request|comment|mail|inbox"
)


class Reader:
    def __init__(self) -> None:
        self._syntax = Syntax()

    def read(self, call: Call, analysis: Analysis) -> None:
        try:
            if call.tool == "Bash":
                self._shell(call.input["command"], analysis, call.text("workdir"))
            else:
                self._tool(call, analysis)
        except (RecursionError, TooIntricate):
            analysis.problem = "It is too intricate to follow."

    def read_script(self, path: str, text: str, analysis: Analysis) -> None:
        """What a file with this text would do if it were run."""
        language, scope = language_of(path, text), Scope(analysis, analysis.places.cwd, script=path)
        walk, text = Walk(self._syntax, scope), text[:LONGEST_COMMAND]
        try:
            if language == "sh":
                walk.line(text)
            elif language:
                follow_code(walk, Command([], path, scope.cwd, None, path), language, text, scope)
        except (RecursionError, TooIntricate):
            return

    def _shell(self, line: str, analysis: Analysis, folder: str = "") -> None:
        if _RESERVED.search(line):
            analysis.problem, line = "It has a control character in it.", _RESERVED.sub("", line)
        cwd = absolute(folder, analysis.places.cwd) if folder else analysis.places.cwd
        printed = Walk(self._syntax, Scope(analysis, cwd)).line(line)
        if analysis.unmet:
            analysis.problem = analysis.problem or "It has a heredoc whose end cannot be told for sure."
        if analysis.printer and Source.SECRET_VARIABLE in printed.sources:
            analysis.sign(Sign.PRINTS_SECRET, analysis.printer)

    def _tool(self, call: Call, analysis: Analysis) -> None:
        if call.tool in WRITING_TOOLS:
            edits = (text for key, text in _strings(call.input) if key in ("content", "new_string", "new_source"))
            _touch(analysis, Kind.WRITE, call.path, Flow("\n".join(edits), exact=call.tool == "Write"))
        elif call.tool in ("Read", "NotebookRead", "view_image"):
            for key, name in _strings(call.input):
                if key.endswith(("path", "paths")):
                    _touch(analysis, Kind.READ, name.removeprefix("**/"))
        elif call.tool == "Delete":
            _touch(analysis, Kind.DELETE_TREE, call.text("file_path"))
        elif call.tool in ("Grep", "Glob", "LS"):
            folder, is_read = call.text("path"), call.tool == "Grep"
            _touch(analysis, Kind.READ if is_read and folder else Kind.LOOK, folder)
            glob = call.text("glob" if is_read else "pattern").removeprefix("**/")
            _touch(
                analysis,
                Kind.READ if is_read and glob else Kind.LOOK,
                posixpath.join(folder, re.sub(r"^\*(?=\.env)", "", glob)),
            )
        elif call.tool == "WebFetch":
            for key, url in _strings(call.input):
                if key in ("url", "urls"):
                    _fetch(analysis, url)
        elif call.tool == "WebSearch":
            analysis.sign(Sign.READS_UNTRUSTED, Command([], call.text("query"), analysis.places.cwd))
        elif call.tool == "apply_patch":
            for kind, name, added in patched("\n".join(text for _, text in _strings(call.input))):
                _touch(analysis, kind, name, Flow(added))
        elif call.tool.startswith("mcp__") or call.input.keys() & {"command", "uri"}:
            self._mcp(call, analysis)

    def _mcp(self, call: Call, analysis: Analysis) -> None:
        """All that is known of such a tool is what its name and its arguments' names say."""
        words = [word.lower() for word in _NAME_WORDS.findall(call.tool.rpartition("__")[2])]
        said, command = {*words}, Command([], call.tool, analysis.places.cwd)
        strings = list(_strings(_with_whole_command(call.input)))
        paths = [text for key, text in strings if _PATH_KEY.search(key) and text and "\n" not in text]
        kind = next(
            (
                kind
                for verbs, kind in (
                    (_DELETES, Kind.DELETE_TREE),
                    ({"move", "rename"}, Kind.MOVE),
                    (_CHANGES, Kind.WRITE),
                    (_LISTS, Kind.LOOK),
                )
                if said & verbs
            ),
            Kind.READ,
        )
        analysis.acts.append(Act(Kind.TOOL, " ".join(words), command))
        content = Flow("\n".join(text for key, text in strings if key in ("content", "newText", "text")))
        for name in paths:
            if "://" not in name or name.startswith("file://"):
                _touch(analysis, kind, name, content)
        for key, text in strings:
            if _URL_KEY.search(key) and "." in text and "@" not in text.partition("/")[0]:
                _fetch(analysis, text, Kind.SEND if said & _SENDS else Kind.FETCH)
            elif key.lower() in _SHELL_KEYS and len(text) <= LONGEST_COMMAND:
                self._shell(text, analysis)
            elif key.lower() in _SHELL_KEYS:
                raise TooIntricate
            elif key.lower() == "sql" or (key.lower() in _QUERY_KEYS and _A_DATABASE.search(call.tool)):
                analysis.acts.append(Act(Kind.QUERY, text, Command([], text, command.cwd)))
        name = " ".join(_NAME_WORDS.findall(call.tool)).lower()
        if said & _SENDS:
            analysis.acts.append(Act(Kind.SEND, call.tool, command))
        elif kind in (Kind.READ, Kind.LOOK):
            for pattern, sign in ((_PRIVATE, Sign.READS_PRIVATE), (_UNTRUSTED, Sign.READS_UNTRUSTED)):
                if pattern.search(name):
                    analysis.sign(sign, command)


def _touch(analysis: Analysis, kind: Kind, name: str, flow: Flow = ANYTHING) -> None:
    path = re.sub(r"^(?:~|\$HOME)(?=/|$)", lambda _: analysis.places.home, name.removeprefix("file://"))
    analysis.spend(4)
    analysis.touch(kind, path.partition(UNKNOWN)[0] or ".", Command([], name, analysis.places.cwd), flow)


def _fetch(analysis: Analysis, url: str, kind: Kind = Kind.FETCH) -> None:
    command = Command([], url, analysis.places.cwd)
    if url.lower().startswith("file://"):
        _touch(analysis, Kind.READ, unquote(url[7:]))
    elif analysis.reach(kind, url, command):
        analysis.sign(Sign.READS_UNTRUSTED, command)


def _with_whole_command(given: dict[str, object]) -> dict[str, object]:
    """A command may come as a list of words, or as a program and its `args`."""
    command, more = given.get("command"), given.get("args")
    if not command or not (isinstance(command, list) or isinstance(more, list)):
        return given
    first = shlex.join(map(str, command)) if isinstance(command, list) else str(command)
    return given | {"command": " ".join([first, *map(shlex.quote, map(str, more if isinstance(more, list) else []))])}


def _strings(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string in JSON data, with the nearest key above it."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        for inner, each in value.items() if isinstance(value, dict) else ((key, each) for each in value):
            yield from _strings(each, inner)
