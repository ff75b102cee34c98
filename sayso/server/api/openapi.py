"""`/openapi.json`, written from the rows of the routes."""

import re
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from typing import Any

import msgspec
from aiohttp import web

from sayso.server.api.operations import Operation, Parameter
from sayso.server.api.routes import ANYONE, HttpRoute
from sayso.server.http.wire import Problem

_Json = dict[str, Any]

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


class OpenApiRoutes:
    """Serves the document that describes the given routes, and this one."""

    def __init__(self, described: Sequence[HttpRoute]) -> None:
        self._described = [*described, *self.routes()]

    def routes(self) -> list[HttpRoute]:
        operation = Operation("describe", "This document")
        return [HttpRoute("GET", "/openapi.json", ANYONE, self._describe, gives=_Json, operation=operation)]

    async def _describe(self, _: web.Request) -> _Json:
        return self._document

    @cached_property
    def _document(self) -> _Json:
        return document_of(self._described)


def document_of(routes: Sequence[HttpRoute]) -> _Json:
    """The OpenAPI document of those routes that have an `operation`."""
    public = [(route, route.operation) for route in routes if route.operation]
    shapes: list[object] = [Problem]
    for route, _ in public:
        shapes.append(route.gives)
        if route.takes is not None:
            shapes.append(route.takes)
    references, components = msgspec.json.schema_components(shapes, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(shapes, references, strict=True))
    paths: dict[str, _Json] = {}
    for route, operation in public:
        methods = paths.setdefault(route.path, {})
        methods[route.method.lower()] = _described(route, operation, schemas)
    bearer = {"type": "http", "scheme": "bearer", "description": "On the unix socket, a caller needs no token."}
    document = {
        "openapi": "3.1.0",
        "info": {"title": "Sayso", "version": version("sayso"), "description": "Treat every failure as a deny."},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": bearer}},
    }
    # A struct whose name is private to Python loses the underscore in the name of its schema.
    text = re.sub(r'(["/])_(?=[A-Z])', r"\1", msgspec.json.encode(document).decode())
    return msgspec.json.decode(text, type=_Json)


def _described(route: HttpRoute, operation: Operation, schemas: dict[object, _Json]) -> _Json:
    described: _Json = {"operationId": operation.name, "summary": operation.summary}
    if route.roles is ANYONE:
        described["description"] = "It needs no token."
        described["security"] = []
    else:
        described["description"] = f"Roles: {', '.join(route.roles)}."
        described["security"] = [{"token": []}]
    described["parameters"] = [_parameter(each) for each in operation.parameters]
    if route.takes is not None:
        described["requestBody"] = {"required": True, "content": _content("application/json", schemas[route.takes])}

    success = _content(operation.media_type, schemas[route.gives])
    problem = _content("application/problem+json", schemas[Problem])
    responses = {str(route.status): {"description": "Done.", "content": success}}
    for status in _error_statuses(route, operation):
        responses[str(status)] = {"description": _ERRORS[status], "content": problem}
    responses["default"] = {"description": "The gateway failed.", "content": problem}
    described["responses"] = responses
    return described


def _error_statuses(route: HttpRoute, operation: Operation) -> list[int]:
    statuses = set(operation.errors)
    if route.roles is not ANYONE:
        statuses |= {400, 401, 403, 503}
    if "{" in route.path:
        statuses.add(404)
    if route.takes is not None:
        statuses.add(413)
    return sorted(statuses)


def _parameter(parameter: Parameter) -> _Json:
    return {
        "name": parameter.name,
        "in": parameter.place,
        "description": parameter.description,
        "required": parameter.required or parameter.place == "path",
        "schema": parameter.schema,
    }


def _content(media_type: str, schema: _Json) -> _Json:
    return {media_type: {"schema": schema}}
