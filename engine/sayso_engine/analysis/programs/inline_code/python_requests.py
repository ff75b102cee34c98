"""Finds the web requests that Python code plainly makes, with requests, httpx, aiohttp, urllib and http.client."""

import ast
from collections.abc import Callable, Iterator

from sayso_engine.analysis.remote_effects.graphql import is_document
from sayso_engine.analysis.remote_effects.web_requests import METHODS, Request
from sayso_engine.model.acts import UNKNOWN
from sayso_engine.model.arguments import option_set
from sayso_engine.model.budget import Budget

LIBRARIES = option_set("requests httpx aiohttp urllib urllib3 http httplib2 niquests curl_cffi gql")
_CONNECTIONS = ("HTTPConnection", "HTTPSConnection")
_OPENS_A_CLIENT = option_set("Session session Client AsyncClient ClientSession PoolManager Http").union(_CONNECTIONS)
_TAKE_THE_METHOD_FIRST = option_set("request stream putrequest build_request")
_BINDINGS = frozenset({ast.Import, ast.ImportFrom, ast.Assign, ast.withitem})
_IN_PROCESS = ("app", "transport")
"""With one of these a client calls an application directly, as in a test."""


class PythonRequests:
    """The requests in a syntax tree. `literal` gives the text of an expression, as far as it is spelt out."""

    def __init__(self, nodes: list[ast.AST], literal: Callable[[ast.expr], str], budget: Budget) -> None:
        self._nodes = nodes
        self._literal = literal
        self._budget = budget
        self._imported: dict[str, str] = {name: name for name in LIBRARIES}
        """The names that stand for a library or for something in one, each with what it is called there."""
        self._bound: dict[str, ast.expr] = {}
        self._methods: dict[str, ast.expr] = {}
        """The method that is set on a request of urllib's after it was made."""
        for node in nodes:
            if type(node) in _BINDINGS:
                self._note(node)

    def __iter__(self) -> Iterator[Request]:
        for node in self._nodes:
            if isinstance(node, ast.Call) and (request := self._request(node)):
                yield request
        for name, method in self._methods.items():
            made = self._bound.get(name)
            if isinstance(made, ast.Call) and (request := self._request(made)):
                yield request._replace(method=self._literal(method).upper())

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Import(aliases):
                for alias in aliases:
                    if alias.asname and alias.name.partition(".")[0] in LIBRARIES:
                        self._imported[alias.asname] = alias.name
            case ast.ImportFrom(str(module), aliases) if module.partition(".")[0] in LIBRARIES:
                for alias in aliases:
                    self._imported[alias.asname or alias.name] = alias.name
            case ast.Assign([ast.Attribute(ast.Name(name), "get_method" | "method")], value):
                self._methods[name] = getattr(value, "body", value)
            case ast.Assign([ast.Name(name)], value) | ast.withitem(value, ast.Name(name)):
                self._bound[name] = value

    def _request(self, call: ast.Call) -> Request | None:
        name = self._name_of(call.func)
        if name.upper() not in METHODS and name not in ("Request", "urlopen", "gql", *_TAKE_THE_METHOD_FIRST):
            return None
        self._budget.spend(20 + 4 * (len(call.args) + len(call.keywords)))
        if name == "gql":
            return self._graphql(call)
        given = {each.arg: each.value for each in call.keywords}
        operands = list(call.args)
        method = name.upper()
        if "method" in given:
            method = self._literal(given["method"]).upper()
        elif name.upper() not in METHODS and operands and self._literal(operands[0]).upper() in METHODS:
            method = self._literal(operands.pop(0)).upper()
        elif name in ("Request", "urlopen"):
            method = self._urllib_method(call, has_body=len(operands) > 1 or "data" in given)
        target = given.get("url") or next(iter(operands), None)
        if method not in METHODS or target is None:
            return None
        url = self._url(call, self._literal(self._unwrapped(target)))
        if not url:
            return None
        payloads = [
            *operands[1:2],
            *(given[key] for key in ("json", "data", "content", "body", "params") if key in given),
        ]
        fields = tuple(field for payload in payloads for field in self._entries(payload))
        bodies = tuple(self._literal(self._unwrapped(payload)) for payload in payloads)
        headers = tuple(f"{header}: {value}" for header, value in self._entries(given.get("headers")))
        return Request(method, url, headers, tuple(body for body in bodies if body != UNKNOWN), fields)

    def _urllib_method(self, call: ast.Call, *, has_body: bool) -> str:
        if self._name_of(call.func) == "urlopen" and call.args and isinstance(self._resolved(call.args[0]), ast.Call):
            # It is given a Request, which is read where that is made.
            return ""
        if has_body:
            return "POST"
        return "GET"

    def _graphql(self, call: ast.Call) -> Request | None:
        """`gql(…)` makes a document for a client, whose transport has the URL."""
        documents = tuple(filter(is_document, map(self._literal, call.args[:1])))
        if not documents:
            return None
        self._budget.spend(len(self._nodes) // 4)
        urls = (node.value for node in self._nodes if isinstance(node, ast.keyword) and node.arg == "url")
        return Request("POST", next(map(self._literal, urls), UNKNOWN), bodies=documents)

    def _url(self, call: ast.Call, given: str) -> str:
        """The whole URL of a call, or "" if the call is no request: `session.delete(user)` is a database's."""
        client = None
        if isinstance(call.func, ast.Attribute):
            client = self._client(call.func.value)
        options = {each.arg: each.value for each in getattr(client, "keywords", ())}
        if client and any(key in options for key in _IN_PROCESS) and "base_url" in options:
            return ""
        if given.startswith("http://testserver"):
            return ""
        if given.startswith(("http://", "https://")):
            return given
        if client is None:
            if self._is_of_a_library(call.func):
                return given
            return ""
        base = options.get("base_url") or options.get("host") or next(iter(client.args), None)
        if base is None or self._name_of(client.func) == "PoolManager":
            return given
        return f"{self._literal(base).rstrip('/')}/{given.lstrip('/')}"

    def _client(self, node: ast.expr) -> ast.Call | None:
        """The call that made this session, client or connection."""
        made = self._resolved(node)
        is_a_client = isinstance(made, ast.Call) and self._name_of(made.func) in _OPENS_A_CLIENT
        if isinstance(made, ast.Call) and is_a_client and self._is_of_a_library(made.func):
            return made
        return None

    def _is_of_a_library(self, function: ast.expr) -> bool:
        while isinstance(function, ast.Attribute):
            function = function.value
        match function:
            case ast.Name(name):
                return name in self._imported and name not in self._bound
            case ast.Call(ast.Name("__import__"), [module, *_]):
                return self._literal(module).partition(".")[0] in LIBRARIES
        return False

    def _name_of(self, function: ast.expr) -> str:
        match function:
            case ast.Attribute(attr=name):
                return name
            case ast.Name(name):
                return self._imported.get(name, "")
        return ""

    def _resolved(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Name):
            return self._bound.get(node.id, node)
        return node

    def _unwrapped(self, node: ast.expr) -> ast.expr:
        """What `json.dumps(…).encode()` and `"…".format(…)` are made of. A name that holds text is left as it is."""
        for _ in range(4):
            match self._resolved(node):
                case ast.Call(ast.Attribute(inner, "encode" | "format")):
                    node = inner
                case ast.Call(ast.Attribute(attr="dumps" | "urlencode") | ast.Name("dumps" | "urlencode"), [inner, *_]):
                    node = inner
                case ast.BinOp(inner, ast.Mod()):
                    node = inner
        return node

    def _entries(self, node: ast.expr | None) -> Iterator[tuple[str, str]]:
        """The keys of a dictionary, with the text of their values."""
        if node is None:
            return
        mapping = self._resolved(self._unwrapped(node))
        if isinstance(mapping, ast.Dict):
            self._budget.spend(6 * len(mapping.keys))
            for key, value in zip(mapping.keys, mapping.values, strict=True):
                if key:
                    yield self._literal(key), self._literal(self._unwrapped(value))
