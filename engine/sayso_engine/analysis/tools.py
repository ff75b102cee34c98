"""The acts of a call, whatever its tool."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.languages import language_of
from sayso_engine.analysis.patches import patched
from sayso_engine.analysis.paths import absolute
from sayso_engine.analysis.programs.inline_code.follower import follow_code
from sayso_engine.analysis.programs.table import ProgramTable
from sayso_engine.analysis.shell.lifted_text import MARK
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.syntax import Syntax
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.analysis.tool_commands import ToolCommand, commands_in, names_a_folder
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Act, Command, Flow, Kind, Sign, Source
from sayso_engine.model.budget import Budget, TooIntricate
from sayso_engine.model.calls import WRITING_TOOLS, Call

LONGEST_COMMAND = 256 * 1024
_LONGEST_WRITTEN_SCRIPT = 1024 * 1024
"""Reading a longer one would use up the budget of the call that only writes it."""

_RESERVED = re.compile(f"[\0\x01{MARK}]")
_NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z0-9]*")
_PATH_KEY = re.compile(
    r"(?:paths?|files?|file_?names?|dir|directory|folder|source|destination|src|dest|target|uri|^to|^pathIn\w+)$", re.I
)
_URL_KEY = re.compile(r"(?:ur[li]s?|endpoint|link|address|webhook)$", re.I)
_SHELL_NAMES = frozenset({"shell", "bash", "sh", "zsh", "terminal"})
_USUAL_BASH_KEYS = frozenset({"command", "description", "timeout", "run_in_background"})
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
        self._tables: dict[tuple[str, ...], ProgramTable] = {}
        """By the programs of the guarded agents, which are in the table too."""

    def read(self, call: Call, analysis: Analysis) -> None:
        """Add the call's acts to the analysis. Those that were seen before a bound was met stay."""
        try:
            if call.tool != "Bash":
                self._tool(call, analysis)
            elif call.input.keys() <= _USUAL_BASH_KEYS:
                self._shell(ToolCommand(call.input["command"]), analysis)
            else:
                for command in commands_in(call.input, analysis.budget, is_shell=True):
                    self._shell(command, analysis)
        except (RecursionError, TooIntricate):
            analysis.cut_short()

    def read_script(self, path: str, text: str, analysis: Analysis) -> None:
        """What a file with this text would do if it were run."""
        language, scope = language_of(path, text), Scope(analysis, analysis.places.cwd, script=path)
        walk = self._walk(scope)
        try:
            if language and len(text) > _LONGEST_WRITTEN_SCRIPT:
                analysis.cut_short()
            elif language == "sh":
                walk.line(text)
            elif language:
                follow_code(walk, Command([], path, scope.cwd, None, path), language, text, scope)
        except (RecursionError, TooIntricate):
            analysis.cut_short()

    def _walk(self, scope: Scope) -> Walk:
        agent_programs = scope.analysis.places.agents.programs
        if agent_programs not in self._tables:
            self._tables[agent_programs] = ProgramTable(agent_programs)
        return Walk(self._syntax, self._tables[agent_programs], scope)

    def _shell(self, command: ToolCommand, analysis: Analysis) -> None:
        line = command.line
        if len(line) > LONGEST_COMMAND:
            analysis.cut_short()
        analysis.spend(len(line) // 16)
        if _RESERVED.search(line):
            analysis.give_up("It has a control character in it.")
            line = _RESERVED.sub("", line)
        cwd = analysis.places.cwd
        if command.folder:
            cwd = absolute(_with_home(command.folder, analysis), cwd)
        stdin = None if command.stdin is None else Flow(_RESERVED.sub("", command.stdin), exact=True)
        printed = self._walk(Scope(analysis, cwd)).line(line, stdin)
        if analysis.unmet:
            analysis.give_up("It has a heredoc whose end cannot be told for sure.")
        if analysis.printer and Source.SECRET_VARIABLE in printed.sources:
            analysis.sign(Sign.PRINTS_SECRET, analysis.printer)

    def _tool(self, call: Call, analysis: Analysis) -> None:
        strings = _strings(call.input, analysis.budget)
        if call.tool in WRITING_TOOLS:
            edits = (text for key, text in strings if key in ("content", "new_string", "new_source"))
            _touch(analysis, Kind.WRITE, call.path, Flow("\n".join(edits), exact=call.tool == "Write"))
        elif call.tool in ("Read", "NotebookRead", "view_image"):
            for key, name in strings:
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
            for key, url in strings:
                if key in ("url", "urls"):
                    _fetch(analysis, url)
        elif call.tool == "WebSearch":
            analysis.sign(Sign.READS_UNTRUSTED, Command([], call.text("query"), analysis.places.cwd))
        elif call.tool == "apply_patch":
            patch = "\n".join(text for _, text in strings)
            analysis.spend(len(patch) // 16)
            for kind, name, added in patched(patch):
                _touch(analysis, kind, name, Flow(added))
        else:
            is_shell = not _SHELL_NAMES.isdisjoint(_words_of(call.tool))
            has_command = False
            for command in commands_in(call.input, analysis.budget, is_shell=is_shell):
                has_command = True
                self._shell(command, analysis)
            if has_command or call.tool.startswith("mcp__") or call.input.keys() & {"command", "uri"}:
                self._mcp(call, analysis, has_command)

    def _mcp(self, call: Call, analysis: Analysis, has_command: bool) -> None:
        """All that is known of such a tool is what its name and its arguments' names say."""
        words = _words_of(call.tool)
        said, command = {*words}, Command([], call.tool, analysis.places.cwd)
        analysis.acts.append(Act(Kind.TOOL, " ".join(words), command))
        strings = list(_strings(call.input, analysis.budget))
        analysis.spend(sum(4 + len(key) // 2 for key, _ in strings))
        paths = [(key, text) for key, text in strings if _PATH_KEY.search(key) and text and "\n" not in text]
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
        content = Flow("\n".join(text for key, text in strings if key in ("content", "newText", "text")))
        for key, name in paths:
            if has_command and kind is Kind.READ and names_a_folder(key):
                _touch(analysis, Kind.LOOK, name)
            elif "://" not in name or name.startswith("file://"):
                _touch(analysis, kind, name, content)
        for key, text in strings:
            if _URL_KEY.search(key) and "." in text and "@" not in text.partition("/")[0]:
                _fetch(analysis, text, Kind.SEND if said & _SENDS else Kind.FETCH)
            elif key.lower() == "sql" or (key.lower() in _QUERY_KEYS and _A_DATABASE.search(call.tool)):
                analysis.query(text, Command([], text, command.cwd))
        name = " ".join(_NAME_WORDS.findall(call.tool)).lower()
        if said & _SENDS:
            analysis.acts.append(Act(Kind.SEND, call.tool, command))
        elif kind in (Kind.READ, Kind.LOOK):
            for pattern, sign in ((_PRIVATE, Sign.READS_PRIVATE), (_UNTRUSTED, Sign.READS_UNTRUSTED)):
                if pattern.search(name):
                    analysis.sign(sign, command)


def _words_of(tool: str) -> list[str]:
    return [word.lower() for word in _NAME_WORDS.findall(tool.rpartition("__")[2])]


def _with_home(path: str, analysis: Analysis) -> str:
    return re.sub(r"^(?:~|\$HOME)(?=/|$)", lambda _: analysis.places.home, path)


def _touch(analysis: Analysis, kind: Kind, name: str, flow: Flow = ANYTHING) -> None:
    analysis.spend(10 + len(name) // 16)
    path = _with_home(name.removeprefix("file://"), analysis)
    analysis.touch(kind, path.partition(UNKNOWN)[0] or ".", Command([], name, analysis.places.cwd), flow)


def _fetch(analysis: Analysis, url: str, kind: Kind = Kind.FETCH) -> None:
    analysis.spend(len(url) // 4)
    command = Command([], url, analysis.places.cwd)
    if url.lower().startswith("file://"):
        _touch(analysis, Kind.READ, unquote(url[7:]))
    elif analysis.reach(kind, url, command):
        analysis.sign(Sign.READS_UNTRUSTED, command)


def _strings(value: object, budget: Budget, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string in JSON data, with the nearest key above it."""
    if isinstance(value, str):
        budget.spend(len(value) // 256)
        yield key, value
    elif isinstance(value, dict | list):
        budget.spend(1 + len(value))
        for inner, each in value.items() if isinstance(value, dict) else ((key, each) for each in value):
            yield from _strings(each, budget, inner)
