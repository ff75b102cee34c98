"""What an MCP tool does beyond this machine, going by its name, its server's, and the arguments that hold a verb."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.remote_effects.production import may_name_production, note_production_write, production_in
from sayso_engine.analysis.remote_effects.statements import writes
from sayso_engine.analysis.remote_effects.verbs import cannot_be_undone, only_reads, products_in, words_of
from sayso_engine.analysis.remote_effects.web_requests import METHODS, Request, fields_in
from sayso_engine.model.acts import UNKNOWN, Command
from sayso_engine.model.arguments import option_set
from sayso_engine.model.calls import Call

A_DATABASE = re.compile(
    r"sql|postgres|pg|db|database|mongo|supabase|neon|snowflake|bigquery|warehouse|redis|clickhouse|planetscale|turso",
    re.IGNORECASE,
)

# Keys are compared in lower case, without `_` and `-`.
_VERB_KEYS = re.compile(r"(?:run|tool|api)?(?:action|method|operation|op|verb)(?:name|type|id)?|mode|(?:sub)?command")
_TOOL_KEYS = option_set("tool toolname toolslug")
_WRAPPER_KEYS = option_set("params parameters args arguments input request options operations actions selectschema")
_METHOD_KEYS = ("method", "httpmethod", "requestmethod", "verb")
_URL_KEYS = ("url", "uri", "endpoint", "requesturl", "path")
_BODY_KEYS = ("body", "data", "json", "payload", "requestbody")
_NAMES_A_DATABASE = re.compile(
    r"(?:database|db|project|branch|cluster|instance|connection|server|schema|dataset|app|service|target)"
    r"(?:name|id|ref|url|uri|string)?|env|environment|stage|profile|host|hostname|dsn|ur[li]"
)
_A_VERB = re.compile(r"[\w.:/-]{1,80}")
_STORE_THEIR_ARGUMENTS = option_set("create add define configure register generate log record")
_WRITING_VERBS = option_set(
    "insert update upsert replace create alter rename set hset lpush rpush sadd zadd xadd expire put write migrate "
    "import restore hdel srem zrem xdel lpop rpop"
)
_OF_A_REQUEST = option_set("http https api rest web make send request call json")
_DEEPEST_WRAPPER = 2


class ToolCall:
    """A call to an MCP tool, read for its verbs."""

    def __init__(self, call: Call, analysis: Analysis) -> None:
        self._analysis = analysis
        prefix, _, name = call.tool.rpartition("__")
        self.server = prefix.removeprefix("mcp__")
        self.words = words_of(name)
        self._tool = call.tool
        self._arguments = list(self._plain_arguments(call.input, 0))
        self._given = dict(reversed(self._arguments))

    def request(self) -> Request | None:
        """The web request that the tool is given, if it is one that makes them."""
        if not _STORE_THEIR_ARGUMENTS.isdisjoint(self.words[:1]) or "route" in self.words or "mock" in self.words:
            return None
        url = self._text(*_URL_KEYS)
        method = self._text(*_METHOD_KEYS).strip().upper()
        if not method and "://" in url and self.is_named_for_requests:
            method = next((word.upper() for word in self.words if word.upper() in METHODS), "GET")
        if not method and "mutation" in self._text("query", "mutation") and not only_reads(self.words):
            method = "POST"
        if method not in METHODS:
            return None
        if "://" not in url and (not url or url.startswith("/") or "url" not in self._given):
            url = f"{UNKNOWN}/{url.lstrip('/')}"
        fields = [(key, self._text(key)) for key in ("query", "mutation")]
        bodies = []
        for body in (self._given.get(key) for key in _BODY_KEYS):
            if isinstance(body, dict):
                fields += fields_in(body)
            elif isinstance(body, str):
                bodies.append(body)
        return Request(method, url, self._headers(), tuple(bodies), tuple(fields), self.server)

    @property
    def is_named_for_requests(self) -> bool:
        """Whether the name says only that it makes a request, as `http_delete` and `send_request` do."""
        others = {word for word in self.words if word.upper() not in METHODS}
        is_about_the_web = not {"http", "https", "request", "rest"}.isdisjoint([*others, *words_of(self.server)])
        return others <= _OF_A_REQUEST and is_about_the_web

    def risky_name(self, *, makes_a_request: bool) -> list[str]:
        """The words, of the tool's name or of a verb that it is given, which say that it cannot be undone."""
        products = products_in(self.server)
        # A request is weighed by where it goes.
        is_weighed = makes_a_request and self.is_named_for_requests and "send" not in self.words
        if not is_weighed and cannot_be_undone(self.words, products):
            return self.words
        if only_reads(self.words) or not _STORE_THEIR_ARGUMENTS.isdisjoint(self.words[:1]):
            return []
        for verb in self._verbs_given():
            if makes_a_request and verb.upper() in METHODS:
                continue
            words = words_of(verb)
            about = [*self.words, *products]
            # The verb may be the name's own, as in `git_reset` with the mode `hard`.
            if cannot_be_undone(words, about) or cannot_be_undone([*self.words[-1:], *words], about):
                return words
        if self._given.get("force") is True and "push" in self.words:
            return ["force", "push"]
        return []

    def weigh_database(self, statements: list[str], command: Command) -> None:
        """Add the act of a write to a database that the server's name or an argument marks as production."""
        names = [self.server]
        names += [
            value for key, value in self._arguments if isinstance(value, str) and _NAMES_A_DATABASE.fullmatch(key)
        ]
        if not any(map(may_name_production, names)):
            return
        self._analysis.spend(2 * sum(map(len, statements + names)))
        if statements:
            does_write = any(map(writes, statements))
        else:
            verbs = [*self.words, *words_of(" ".join(self._verbs_given()))]
            has_verb = not _WRITING_VERBS.isdisjoint(verbs) and not only_reads(self.words)
            does_write = has_verb and A_DATABASE.search(self._tool) is not None and "branch" not in self.words
        if does_write:
            note_production_write(self._analysis, production_in(names), command)

    def _verbs_given(self) -> Iterator[str]:
        for key, value in self._arguments:
            if isinstance(value, str) and _A_VERB.fullmatch(value) and (_VERB_KEYS.fullmatch(key) or key in _TOOL_KEYS):
                self._analysis.spend(30)
                yield value

    def _plain_arguments(self, given: Mapping[str, Any], depth: int) -> Iterator[tuple[str, Any]]:
        """The arguments, and those that a wrapper such as `params` holds. What lies deeper is the tool's data."""
        self._analysis.spend(4 * len(given))
        for name, value in given.items():
            key = name[:100].lower().replace("_", "").replace("-", "")
            yield key, value
            if key not in _WRAPPER_KEYS or depth == _DEEPEST_WRAPPER:
                continue
            members = value if isinstance(value, list) else [value]
            self._analysis.spend(len(members))
            for member in members:
                if isinstance(member, dict):
                    yield from self._plain_arguments(member, depth + 1)

    def _text(self, *keys: str) -> str:
        return next((self._given[key] for key in keys if isinstance(self._given.get(key), str)), "")

    def _headers(self) -> tuple[str, ...]:
        headers = self._given.get("headers")
        if isinstance(headers, dict):
            return tuple(f"{name}: {value}" for name, value in headers.items())
        if isinstance(headers, list):
            return tuple(map(str, headers))
        return ()
