"""`/openapi.json`. Requests are described by the structs that read them, and replies by structs of their own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec
from aiohttp import web

from sayso.agents.registry import AGENTS
from sayso.server.api import replies
from sayso.server.api.access import ADMINS, APPROVERS, AUDITORS, CALLERS, READERS
from sayso.server.gateway.answers import NewVote
from sayso.server.gateway.bodies import NewSeal, Prompt
from sayso.server.gateway.enrolment import NewCode, NewToken
from sayso.server.gateway.guardrails import Switch
from sayso.server.gateway.log import LogPage
from sayso.server.gateway.status import Status
from sayso.server.http.wire import reply
from sayso_approvals.model.roster import Role
from sayso_approvals.stores.people import Edit
from sayso_engine.judge.contents import Content
from sayso_engine.model.calls import Call
from sayso_engine.model.plain_asks import Question

_Json = dict[str, Any]


@dataclass(frozen=True)
class _Operation:
    route: str
    name: str
    summary: str
    roles: Sequence[Role]
    gives: object
    takes: object = None
    status: int = 200
    errors: Sequence[int] = ()
    parameters: Sequence[_Json] = ()
    kind: str = "application/json"


def _parameter(place: str, name: str, description: str, **schema: object) -> _Json:
    schema = schema or {"type": "string"}
    return {"name": name, "in": place, "description": description, "required": place == "path", "schema": schema}


def _number(place: str, name: str, description: str) -> _Json:
    return _parameter(place, name, description, type="number", minimum=0)


_KEY = _parameter("header", "Idempotency-Key", "A repeat finds the same Ask.", type="string", maxLength=1000)
_IN_PATH = {
    "id": _parameter("path", "id", "The Ask's id or code."),
    "code": _parameter("path", "code", "The Ask's code or id."),
    "name": _parameter("path", "name", "The name of the person, the token or the channel."),
    "agent": _parameter("path", "agent", "Whose payloads and replies these are.", type="string", enum=list(AGENTS)),
}
_WAITING = (
    _number("query", "wait", "Seconds to wait for the Ask to close."),
    _number("query", "revision", "Also stop waiting once the Ask has left this revision."),
)
_HOOKING = (
    _KEY,
    _number("header", "Sayso-Time-Limit", "Seconds within which the hook must answer. The Ask is cut to fit."),
    _parameter("query", "observe", "Record the verdict, but block nothing.", type="string", enum=["1"]),
    _parameter(
        "query",
        "on",
        "The payload is a tool's result or a prompt, to be screened. One that cannot be read is then withheld as such.",
        type="string",
        enum=["result", "prompt"],
    ),
    _parameter(
        "query",
        "sandbox",
        "Rewrite an allowed shell command to run in the sandbox, in this mode.",
        type="string",
        enum=["auto", "required"],
    ),
    _parameter("query", "network", "With `sandbox`: 1 leaves the network on.", type="string", enum=["0", "1"]),
    _parameter("query", "launcher", "With `sandbox`: the path of the sandbox's launcher on the agent's machine."),
)
_PAGING = (
    _parameter("query", "after", "Start after the record with this id."),
    _number("query", "last", "Without `after`, start this many records from the end."),
    _parameter("query", "wait", "If present, wait a while for a record."),
)
_ERRORS = {
    400: "The request is malformed.",
    401: "The token is missing, unknown or revoked.",
    403: "The token may not do this.",
    404: "There is no such thing, or it is another caller's.",
    409: "It conflicts with what has happened already.",
    413: "The request is over a limit.",
    422: "The Idempotency-Key was used with another body.",
    429: "Too many Asks are pending.",
    503: "Redis cannot be reached, or the audit backlog is at its limit.",
}

_OPERATIONS = (
    _Operation(
        "POST /v1/calls",
        "judgeCall",
        "Judge a call, at once",
        CALLERS,
        replies.Verdict,
        Call,
        errors=(422, 429),
        parameters=[_KEY],
    ),
    _Operation(
        "POST /v1/asks",
        "openAsk",
        "Put a question to people",
        CALLERS,
        replies.Ask,
        Question,
        201,
        errors=(422, 429),
        parameters=[_KEY],
    ),
    _Operation("GET /v1/asks/{id}", "getAsk", "Read an Ask, or wait for it", CALLERS, replies.Ask, parameters=_WAITING),
    _Operation("DELETE /v1/asks/{id}", "cancelAsk", "Cancel an Ask, unless it has closed", CALLERS, replies.Ask),
    _Operation(
        "POST /v1/hooks/{agent}",
        "holdHook",
        "Judge a call or screen a result or a prompt, and give the agent its own reply once any Ask has closed. "
        "A failure is a 200 that denies, unless the token is missing",
        CALLERS,
        _Json,
        _Json,
        parameters=_HOOKING,
    ),
    _Operation(
        "DELETE /v1/hooks/{agent}",
        "cancelHook",
        "Cancel the Ask of the call held under this key",
        CALLERS,
        _Json,
        parameters=[_KEY | {"required": True}],
    ),
    _Operation(
        "POST /v1/content",
        "screen",
        "Screen text for a model",
        CALLERS,
        replies.Screened,
        Content,
        errors=(422, 429),
        parameters=[_KEY],
    ),
    _Operation("POST /v1/seals", "seal", "Fence a block", CALLERS, replies.Sealed, NewSeal),
    _Operation("POST /v1/seals/verify", "verify", "Strip a prompt's bad blocks", CALLERS, replies.Verified, Prompt),
    _Operation("GET /v1/admin/guardrails", "getGuardrails", "Postures and flags", READERS, replies.Guardrails),
    _Operation(
        "PUT /v1/admin/guardrails", "switchGuardrails", "Switch them off or on", ADMINS, replies.Guardrails, Switch
    ),
    _Operation("GET /v1/admin/status", "getStatus", "Roles, channels and counts", READERS, Status),
    _Operation("GET /v1/admin/asks", "listAsks", "The pending Asks", READERS, list[replies.Ask]),
    _Operation("GET /v1/admin/asks/{code}", "inspectAsk", "Any one Ask", READERS, replies.Ask),
    _Operation(
        "POST /v1/admin/asks/{code}/votes",
        "vote",
        "Answer as the token's person",
        APPROVERS,
        replies.AnsweredAsk,
        NewVote,
        errors=[409],
    ),
    _Operation("GET /v1/admin/grants", "listGrants", "The grants that stand", READERS, list[replies.Grant]),
    _Operation("DELETE /v1/admin/grants/{code}", "revokeGrant", "End the grant on an Ask", APPROVERS, replies.Grant),
    _Operation(
        "POST /v1/admin/pairing-codes",
        "mintPairingCode",
        "Mint a pairing code",
        ADMINS,
        replies.PairingCode,
        NewCode,
        201,
        errors=[409],
    ),
    _Operation("GET /v1/admin/people", "listPeople", "Who is enrolled", AUDITORS, list[replies.Person]),
    _Operation(
        "PATCH /v1/admin/people/{name}",
        "editPerson",
        "Change groups and aliases",
        ADMINS,
        replies.Person,
        Edit,
        errors=[409],
    ),
    _Operation("DELETE /v1/admin/people/{name}", "removePerson", "Remove a person", ADMINS, replies.Person),
    _Operation("GET /v1/admin/tokens", "listTokens", "The tokens, without secrets", AUDITORS, list[replies.Token]),
    _Operation(
        "POST /v1/admin/tokens",
        "createToken",
        "Make a token",
        ADMINS,
        replies.CreatedToken,
        NewToken,
        201,
        errors=[409],
    ),
    _Operation("DELETE /v1/admin/tokens/{name}", "revokeToken", "Revoke a token", ADMINS, replies.Token),
    _Operation(
        "POST /v1/admin/sign-in-links",
        "mintSignInLink",
        "Make a link to sign in to the console with",
        APPROVERS,
        replies.SignInLink,
        status=201,
        errors=[409],
    ),
    _Operation("POST /v1/admin/channels/{name}/test", "testChannel", "Send a test", ADMINS, replies.ChannelTest),
    _Operation("GET /v1/admin/log", "readLog", "A page of the audit log", AUDITORS, LogPage, parameters=_PAGING),
    _Operation("GET /healthz", "isAlive", "Whether the process is alive", (), replies.Alive),
    _Operation(
        "GET /readyz", "isReady", "Whether it reaches Redis and is not draining", (), replies.Ready, errors=[503]
    ),
    _Operation("GET /metrics", "readMetrics", "Metrics for Prometheus", (), str, kind="text/plain"),
    _Operation("GET /openapi.json", "describe", "This document", (), _Json),
)


async def describe(_: web.Request) -> web.Response:
    return reply(_document())


@cache
def _document() -> _Json:
    shapes = [replies.Problem, *(shape for each in _OPERATIONS for shape in (each.gives, each.takes) if shape)]
    references, components = msgspec.json.schema_components(shapes, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(shapes, references, strict=True))
    paths: dict[str, _Json] = {}
    for operation in _OPERATIONS:
        method, path = operation.route.split()
        paths.setdefault(path, {})[method.lower()] = _described(operation, schemas)
    bearer = {"type": "http", "scheme": "bearer", "description": "On the unix socket, a caller needs no token."}
    document = {
        "openapi": "3.1.0",
        "info": {"title": "Sayso", "version": version("sayso"), "description": "Treat every failure as a deny."},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": bearer}},
    }
    # A struct's name is private to Python, and its schema's is not.
    text = re.sub(r'(["/])_(?=[A-Z])', r"\1", msgspec.json.encode(document).decode())
    return msgspec.json.decode(text, type=_Json)


def _described(operation: _Operation, schemas: dict[object, _Json]) -> _Json:
    def content(shape: object, kind: str = "application/json") -> _Json:
        return {"content": {kind: {"schema": schemas[shape]}}}

    in_path = [_IN_PATH[name] for name in re.findall(r"{(\w+)}", operation.route)]
    errors = {*operation.errors, *([400, 401, 403, 503] if operation.roles else [])}
    errors |= {*([404] if in_path else []), *([413] if operation.takes else [])}
    problem = content(replies.Problem, "application/problem+json")
    return {
        "operationId": operation.name,
        "summary": operation.summary,
        "description": f"Roles: {', '.join(operation.roles)}." if operation.roles else "It needs no token.",
        "security": [{"token": []}] if operation.roles else [],
        "parameters": [*in_path, *operation.parameters],
        **({"requestBody": {"required": True, **content(operation.takes)}} if operation.takes else {}),
        "responses": {
            str(operation.status): {"description": "Done.", **content(operation.gives, operation.kind)},
            **{str(status): {"description": _ERRORS[status], **problem} for status in sorted(errors)},
            "default": {"description": "The gateway failed.", **problem},
        },
    }
