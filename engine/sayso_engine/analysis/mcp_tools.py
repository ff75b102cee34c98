"""The acts of a tool of which nothing is known but what its name and its arguments' names say."""

import re

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.tool_commands import names_a_folder
from sayso_engine.analysis.tool_inputs import reach_url, strings_in, touch_file
from sayso_engine.model.acts import Act, Command, Flow, Kind, Sign
from sayso_engine.model.calls import Call

_NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z0-9]*")
_PATH_KEY = re.compile(
    r"(?:paths?|files?|file_?names?|dir|directory|folder|source|destination|src|dest|target|uri|^to|^pathIn\w+)$", re.I
)
_URL_KEY = re.compile(r"(?:ur[li]s?|endpoint|link|address|webhook)$", re.I)
_QUERY_KEYS = frozenset({"query", "sql", "statement", "statements"})
_A_DATABASE = re.compile(r"sql|postgres|pg|db|database|mongo|supabase|neon|snowflake|bigquery|warehouse", re.I)
_VERBS = {
    Kind.DELETE_TREE: {"delete", "remove", "rm"},
    Kind.MOVE: {"move", "rename"},
    Kind.WRITE: {
        "write",
        "edit",
        "create",
        "append",
        "update",
        "patch",
        "replace",
        "save",
        "put",
        "insert",
        "modify",
        "copy",
    },
    Kind.LOOK: {"list", "info", "stat", "tree", "exists"},
}
"""What a tool does to its paths, by a word in its name. The first kind that fits is taken."""
_SENDS = frozenset({"send", "post", "publish", "upload", "reply", "comment", "share", "forward", "tweet"})
_PRIVATE = re.compile(
    r"mail|inbox|drive|calendar|notion|slack|contact|customer|crm|salesforce|secret|vault|sql|postgres|database"
)
_UNTRUSTED = re.compile(
    r"fetch|brows|web|scrape|crawl|navigate|playwright|puppeteer|issue|pull request|comment|mail|inbox"
)


def words_in_name(tool: str) -> list[str]:
    """The words of a tool's own name, without its server's, in lower case."""
    return [word.lower() for word in _NAME_WORDS.findall(tool.rpartition("__")[2])]


def guess_acts(call: Call, analysis: Analysis, has_command: bool) -> None:
    """Add the acts that a tool's names suggest. `has_command` says that a shell line was found in its input."""
    words = words_in_name(call.tool)
    command = Command([], call.tool, analysis.places.cwd)
    analysis.acts.append(Act(Kind.TOOL, " ".join(words), command))
    strings = list(strings_in(call.input, analysis.budget))
    analysis.spend(sum(4 + len(key) // 2 for key, _ in strings))
    kind = _kind_on_paths(words)
    _touch_paths(analysis, strings, kind, has_command)

    sends = not _SENDS.isdisjoint(words)
    kind_on_urls = Kind.FETCH
    if sends:
        kind_on_urls = Kind.SEND
    for key, text in strings:
        if _URL_KEY.search(key) and "." in text and "@" not in text.partition("/")[0]:
            reach_url(analysis, text, kind_on_urls)
        elif key.lower() == "sql" or (key.lower() in _QUERY_KEYS and _A_DATABASE.search(call.tool)):
            analysis.query(text, Command([], text, command.cwd))

    if sends:
        analysis.acts.append(Act(Kind.SEND, call.tool, command))
    elif kind in (Kind.READ, Kind.LOOK):
        whole_name = " ".join(_NAME_WORDS.findall(call.tool)).lower()
        if _PRIVATE.search(whole_name):
            analysis.sign(Sign.READS_PRIVATE, command)
        if _UNTRUSTED.search(whole_name):
            analysis.sign(Sign.READS_UNTRUSTED, command)


def _kind_on_paths(words: list[str]) -> Kind:
    for kind, verbs in _VERBS.items():
        if not verbs.isdisjoint(words):
            return kind
    return Kind.READ


def _touch_paths(analysis: Analysis, strings: list[tuple[str, str]], kind: Kind, has_command: bool) -> None:
    content = Flow("\n".join(text for key, text in strings if key in ("content", "newText", "text")))
    for key, name in strings:
        if not _PATH_KEY.search(key) or not name or "\n" in name:
            continue
        if has_command and kind is Kind.READ and names_a_folder(key):
            touch_file(analysis, Kind.LOOK, name)
        elif "://" not in name or name.startswith("file://"):
            touch_file(analysis, kind, name, content)
