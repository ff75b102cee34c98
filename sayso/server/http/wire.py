"""JSON in and out, within the limits, and errors as problem documents."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus
from typing import TypeVar

import msgspec
from aiohttp import web

from sayso_base import errors
from sayso_engine.model.budget import Budget
from sayso_engine.model.calls import LARGEST_REQUEST, parse_json, to_shape
from sayso_engine.pool.parcels import PIECE, Bytes

T = TypeVar("T")

_log = logging.getLogger(__name__)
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


async def read_bytes(request: web.Request, largest: int = LARGEST_REQUEST) -> Bytes:
    """The body, in the pieces in which it came."""
    pieces = []
    while True:
        if max(request.content_length or 0, request.content.total_bytes) > largest:
            limit = "16 MiB" if largest == LARGEST_REQUEST else f"{largest:,} bytes"
            raise errors.TooLarge(f"The request is over the limit of {limit}.")
        if request.content.at_eof():
            break
        if piece := await request.content.read(PIECE):
            pieces.append(piece)
    return Bytes(pieces)


async def read_body(request: web.Request, shape: type[T], largest: int = LARGEST_REQUEST) -> T:
    """It parses on the event loop, so it is for the routes of admins and approvers, or with a small `largest`."""
    body = await read_bytes(request, largest)
    return to_shape(parse_json(body.read(Budget())), shape)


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


async def send(request: web.Request, body: Bytes, response: web.StreamResponse | None = None) -> web.StreamResponse:
    """JSON of any size. `response` has the headers, and may have sent them already."""
    if response is None:
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
    if not response.prepared:
        if len(body.pieces) == 1:
            return web.Response(body=body.pieces[0], headers=response.headers)
        response.content_length = body.size
        await response.prepare(request)
    with suppress(ConnectionError):
        for piece in body.pieces:
            await response.write(piece)
            # A caller that keeps up would otherwise have the loop to itself.
            await asyncio.sleep(0)
    return response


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
