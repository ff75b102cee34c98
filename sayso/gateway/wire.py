"""JSON in and out, within the limits, and errors as problem documents."""

import logging
import math
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from sayso_approvals import errors
from sayso_engine.calls import LARGEST_REQUEST, parse_json, to_shape

T = TypeVar("T")

_log = logging.getLogger(__name__)
_TOO_LARGE = "The request is over the limit of 16 MiB."
_STATUSES = (
    (errors.TooLarge, 413),
    (errors.BadInput, 400),
    (errors.Unauthenticated, 401),
    (errors.Forbidden, 403),
    (errors.NotFound, 404),
    (errors.Conflict, 409),
    (errors.KeyReused, 422),
    (errors.OverLimit, 429),
    (errors.StoreDown, 503),
    (errors.Backlogged, 503),
)


async def read_json(request: web.Request) -> Any:
    if (request.content_length or 0) > LARGEST_REQUEST:
        raise errors.TooLarge(_TOO_LARGE)
    try:
        return parse_json(await request.read())
    except web.HTTPRequestEntityTooLarge:
        raise errors.TooLarge(_TOO_LARGE) from None


async def read_body(request: web.Request, shape: type[T]) -> T:
    return to_shape(await read_json(request), shape)


def number(name: str, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < 1e12:
        raise errors.BadInput(f"{name} must be a number, and not below 0.")
    return value


def idempotency_key(request: web.Request) -> str:
    key = request.headers.get("Idempotency-Key", "")
    if len(key) > 1000 or not key.isascii():
        raise errors.BadInput("An Idempotency-Key is up to 1,000 ASCII characters.")
    return key


def encode(data: object) -> bytes:
    return msgspec.json.encode(data) + b"\n"


def reply(data: object, status: int = 200) -> web.Response:
    return web.Response(body=encode(data), status=status, content_type="application/json")


def problem(status: int, detail: str) -> web.Response:
    body = encode({"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail})
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return web.Response(body=body, status=status, content_type="application/problem+json", headers=headers)


@web.middleware
async def problems(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    try:
        return await handler(request)
    except errors.SaysoError as error:
        return problem(next((status for kind, status in _STATUSES if isinstance(error, kind)), 500), str(error))
    except web.HTTPException as error:
        return problem(error.status, f"This gateway has no route for that {request.method} request.")
    except Exception as error:
        _log.exception("A request failed")
        return problem(500, f"Sayso failed ({type(error).__name__}), so nothing is allowed. See the gateway's log.")
