"""Finds web requests by pattern, in code that we have no parser for."""

import re
from collections.abc import Iterator

from sayso_engine.analysis.programs.inline_code.any_language import STRING
from sayso_engine.analysis.remote_effects.graphql import quoted_mutations
from sayso_engine.analysis.remote_effects.web_requests import METHODS, Request
from sayso_engine.model.acts import UNKNOWN
from sayso_engine.model.arguments import option_set
from sayso_engine.model.budget import Budget

_CLIENTS = "axios got ky superagent needle undici ofetch HTTParty RestClient Faraday Excon HTTP Http"
_CLIENT_NAMES = option_set(_CLIENTS)
_USES_THE_WEB = re.compile(
    rf"fetch|XMLHttp|{'|'.join(_CLIENTS.split())}|http|LWP|Mojo|Guzzle|curl_|graphql|(?i:invoke-(?:rest|web)|\bi[rw][mr]\b)"
)
_CALL = re.compile(
    rf"(?:(?P<owner>\$?\w++|require\((?:{STRING})\))\s*+(?:\.|->|::)\s*+|(?P<chained>\.|->))?"
    rf"(?P<name>fetch|ofetch|axios|got|ky|request|open|delete|del|post|put|patch)\b\s*+(?=[(\"'])|{STRING}|\w++|\\."
)
_ASSIGNMENT = re.compile(rf"(?P<name>\w++)\s*+=(?![=>~])\s*+|{STRING}|\w++|\\.")
_PIECE = re.compile(rf"{STRING}|[^'\"`\\()\[\]{{}},;\n]++|\\?.", re.DOTALL)
_TERM = re.compile(rf"{STRING}|(?:new\s+URL|URI(?:\.parse)?)\(|\$?\w++(?:\.\w++)*+|\|\||\?|[(\[]|\\.")
_INTERPOLATED = re.compile(r"[$#]\{\s*+(\w++)\s*+\}|[$#]\{[^{}]*+\}|\$(\w++)")
_NAME = re.compile(rf"{STRING}|\\.|(\w++)")
_METHOD = re.compile(r"""\bmethod["']?\s*+(?::|=>?)\s*+["'`:]?(\w++)""", re.IGNORECASE)
_OVERRIDE = re.compile(r"""(x-[\w-]{0,20}method[\w-]{0,20}|x-amz-target)["']\s*+(?::|=>)\s*+["']([\w.]++)""", re.I)
_ADDRESS_KEY = re.compile(r"""\b(url|uri|baseURL|base_uri|prefixUrl|hostname|host|path)["']?\s*+(?::|=>?)\s*+""")
_SETS_A_METHOD = re.compile(
    r"""Net::HTTP::(\w++)\.new|Net::HTTP\.(post)|CURLOPT_CUSTOMREQUEST\s*+(?:,|=>)\s*+["'](\w++)|CURLOPT_(POST)"""
    r"""|HTTP::Request->new\s*+\(\s*+["']?(\w++)|(?i:-Method[ :]++["']?(\w++))"""
    r"""|["']?\bmethod["']?\s*+(?::|=>?)\s*+["':](\w++)|(?:\bhttp|Net::HTTP\.new\([^()]*+\))\.(delete)\b"""
)
_URL = re.compile(r"""https?://[^\s'"`)]*+|(?<=Net::HTTP\.start\(["'])[^'"\n]++|(?<=Net::HTTP\.new\(["'])[^'"\n]++""")
_SPEAKS_GRAPHQL = re.compile(r"graphql-request|GraphQLClient|ApolloClient|[oO]ctokit|urql")
_COLLECTION = re.compile(r"new\s+(?:Weak)?(?:Set|Map)\b")
_DEEPEST = 4


def loose_requests(code: str, language: str, budget: Budget) -> Iterator[Request]:
    """The requests that the code plainly makes."""
    if not _USES_THE_WEB.search(code):
        return
    budget.spend(len(code))
    source = _Source(code, budget)
    mutations = tuple(quoted_mutations(code, budget))
    requests = list(source.requests())
    methods = []
    if language != "node" and not requests:
        # These libraries set the method in one place and the URL in another.
        methods = ["".join(found).upper() for found in _SETS_A_METHOD.findall(code)]
    if mutations and not requests and _SPEAKS_GRAPHQL.search(code):
        methods = ["POST"]
    for method in METHODS.intersection(methods):
        urls = [_INTERPOLATED.sub(UNKNOWN, url) for url in _URL.findall(code)]
        requests += [Request(method, url) for url in urls or [UNKNOWN]]
    for request in requests:
        yield request._replace(bodies=mutations)


class _Source:
    """Code, with what it assigns to its names."""

    def __init__(self, code: str, budget: Budget) -> None:
        self._code = code
        self._budget = budget
        self._assigned_at: dict[str, list[int]] = {}
        for found in _ASSIGNMENT.finditer(code):
            if found["name"]:
                self._assigned_at.setdefault(found["name"], []).append(found.end())

    def requests(self) -> Iterator[Request]:
        for call in _CALL.finditer(self._code):
            if call["name"] and (request := self._request(call)):
                yield request

    def _request(self, call: re.Match[str]) -> Request | None:
        name = call["name"]
        owner = (call["owner"] or "").removeprefix("require(").strip("$'\")")
        made_by = self._value_of(owner)
        arguments = self._expressions(self._code, call.end() + self._code.startswith("(", call.end()))
        options = " ".join([*arguments, *map(self._value_of, set(_NAME.findall(" ".join(arguments))))])
        method = self._method(name, options)
        if len(arguments) > 1 and arguments[0].strip("'\": ").upper() in METHODS:
            method = arguments.pop(0).strip("'\": ").upper()

        is_a_function = name in ("fetch", "ofetch", "axios", "got", "ky")
        is_a_client = not _CLIENT_NAMES.isdisjoint([owner, *re.findall(r"\w+", made_by[:40])])
        is_a_client |= owner in ("http", "https") and name == "request"
        if _COLLECTION.match(made_by):
            return None
        url = self._address(options) or self._text(arguments[0], 0)
        if "://" in self._text(arguments[0], 0):
            url = self._text(arguments[0], 0)
        if "://" not in url:
            if owner in ("http", "https") and arguments[0].startswith("{") and "host" not in options:
                # With no host, node's own client goes to this machine.
                return None
            if not (is_a_function or is_a_client):
                return None
            if base := self._address(made_by):
                url = f"{base}/{url}"
            elif url.startswith("/"):
                return None
        if not method:
            return None
        return Request(method, url, tuple(f"{header}: {value}" for header, value in _OVERRIDE.findall(options)))

    def _method(self, function: str, options: str) -> str:
        if function == "del":
            return "DELETE"
        if function.upper() in METHODS:
            return function.upper()
        found = _METHOD.search(options)
        if not found:
            return ""
        if found[1].upper() in METHODS:
            return found[1].upper()
        return self._text(found[1], 0).upper().strip(UNKNOWN)

    def _address(self, options: str) -> str:
        """The URL in an object of options, or ""."""
        parts = {}
        for key in _ADDRESS_KEY.finditer(options):
            parts[key[1]] = self._text(self._expressions(options, key.end(), most=1)[0], 0)
        path = parts.pop("path", "")
        if host := parts.get("hostname") or parts.get("host"):
            return f"https://{host}{path}"
        for address in parts.values():
            if "://" in address or address.startswith(UNKNOWN):
                return address
        return ""

    def _value_of(self, name: str) -> str:
        """The expression that is assigned to a name, if there is just one."""
        places = self._assigned_at.get(name, ())
        if len(places) != 1:
            return ""
        return self._expressions(self._code, places[0], most=1)[0]

    def _expressions(self, code: str, start: int, most: int = 8) -> list[str]:
        """The expressions, with commas between them, from `start` up to the end of their bracket or statement."""
        expressions: list[list[str]] = [[]]
        is_bracketed = code[start - 1 : start] == "("
        depth = 0
        for piece in _PIECE.finditer(code, start):
            text = piece[0]
            self._budget.spend(2 + len(text) // 4)
            if text in ("(", "[", "{"):
                depth += 1
            elif text in (")", "]", "}"):
                depth -= 1
            is_at_an_end = (
                text == ";" or (text == "\n" and not is_bracketed) or (text == "," and len(expressions) == most)
            )
            if depth < 0 or (depth == 0 and is_at_an_end):
                break
            if depth == 0 and text == ",":
                expressions.append([])
            else:
                expressions[-1].append(text)
        return ["".join(pieces).strip() for pieces in expressions]

    def _text(self, expression: str, depth: int) -> str:
        """The string that an expression makes, as far as it is spelt out."""
        self._budget.spend(5 + len(expression))
        if depth > _DEEPEST or not expression:
            return UNKNOWN
        pieces = []
        for term in _TERM.findall(expression):
            if term in ("||", "?"):
                return UNKNOWN
            if term in ("(", "["):
                break
            if term[0] in "'\"`":
                pieces.append(_INTERPOLATED.sub(lambda found: self._named(found[1] or found[2], depth), term[1:-1]))
            elif not term.endswith("("):
                pieces.append(self._named(term.lstrip("$"), depth))
        return "".join(pieces) or UNKNOWN

    def _named(self, name: str | None, depth: int) -> str:
        return self._text(self._value_of(name or ""), depth + 1)
