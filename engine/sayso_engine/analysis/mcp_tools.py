"""The acts of a tool of which nothing is known but what its name, its arguments and its server's hint say."""

import re

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.mcp_files import touch_paths
from sayso_engine.analysis.remote_effects.tool_calls import A_DATABASE, ToolCall
from sayso_engine.analysis.remote_effects.verbs import words_of
from sayso_engine.analysis.remote_effects.web_requests import weigh_request
from sayso_engine.analysis.tool_inputs import reach_url, strings_in
from sayso_engine.model.acts import Act, Command, Kind, Sign
from sayso_engine.model.calls import Call

_URL_KEY = re.compile(r"(?:ur[li]s?|endpoint|link|address|webhook)$", re.I)
_QUERY_KEYS = frozenset({"query", "statement", "statements"})
_SQL_KEYS = frozenset({"sql", "sqlstatements", "sql_statements", "sql_query"})
_SENDS = frozenset({"send", "post", "publish", "upload", "reply", "comment", "share", "forward", "tweet"})
_PRIVATE = re.compile(
    r"mail|inbox|drive|calendar|notion|slack|contact|customer|crm|salesforce|secret|vault|sql|postgres|database"
)
_UNTRUSTED = re.compile(
    r"fetch|brows|web|scrape|crawl|navigate|playwright|puppeteer|issue|pull request|comment|mail|inbox"
)


def words_in_name(tool: str) -> list[str]:
    """The words of a tool's own name, without its server's, in lower case."""
    return words_of(tool.rpartition("__")[2])


def guess_acts(call: Call, analysis: Analysis, has_command: bool) -> None:
    """Add the acts that a tool's names suggest. `has_command` says that a shell line was found in its input."""
    command = Command([], call.tool, analysis.places.cwd)
    tool = ToolCall(call, analysis)
    request = tool.request()
    risky = tool.risky_name(makes_a_request=request is not None)
    if risky:
        analysis.acts.append(Act(Kind.TOOL, " ".join(risky), command))
    elif request:
        weigh_request(analysis, request, command)
    strings = list(strings_in(call.input, analysis.budget))
    analysis.spend(sum(4 + len(key) // 2 for key, _ in strings))
    paths = touch_paths(call, analysis, strings, has_command=has_command)
    # A tool whose name asks is left to that rule, which a policy may have set.
    if call.destructive is True and not risky and not paths.is_all_it_does:
        analysis.sign(Sign.DESTRUCTIVE_TOOL, command)

    sends = not _SENDS.isdisjoint(tool.words)
    kind_on_urls = Kind.FETCH
    if sends:
        kind_on_urls = Kind.SEND
    statements = []
    for key, text in strings:
        if _URL_KEY.search(key) and "." in text and "@" not in text.partition("/")[0]:
            reach_url(analysis, text, kind_on_urls)
        elif key.lower() in _SQL_KEYS or (key.lower() in _QUERY_KEYS and A_DATABASE.search(call.tool)):
            analysis.query(text, Command([], text, command.cwd))
            statements.append(text)
    tool.weigh_database(statements, command)

    if sends:
        analysis.acts.append(Act(Kind.SEND, call.tool, command))
    elif paths.kind in (Kind.READ, Kind.LOOK):
        whole_name = " ".join(words_of(call.tool))
        if _PRIVATE.search(whole_name):
            analysis.sign(Sign.READS_PRIVATE, command)
        if _UNTRUSTED.search(whole_name):
            analysis.sign(Sign.READS_UNTRUSTED, command)
