"""JSON-RPC messages, and which of them are plain enough that every server reads them as Sayso does."""

import json
import math
from typing import Any, TypeGuard

from sayso.client import Json

Id = str | int | float

CALL = "tools/call"
LIST = "tools/list"
LIST_CHANGED = "notifications/tools/list_changed"
CANCELLED = "notifications/cancelled"
PROGRESS = "notifications/progress"
VERSION = "io.modelcontextprotocol/protocolVersion"

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
INTERNAL_ERROR = -32603

_DEEPEST = 200
_ENVELOPE = ("jsonrpc", "id", "method", "params")
_CALL_PARAMS = ("name", "arguments", "_meta")


def decode(data: bytes) -> Any:
    """Raises ValueError. Of two equal keys, the last is kept."""
    try:
        return json.loads(data.decode("utf-8-sig"), parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        raise ValueError("it is nested too deep") from None


def decode_leniently(data: bytes) -> Any:
    """For what a server says, which some client would read: bad bytes become U+FFFD, and NaN becomes null."""
    try:
        return json.loads(data.decode("utf-8-sig", errors="replace"), parse_constant=lambda _: None, strict=False)
    except RecursionError:
        raise ValueError("it is nested too deep") from None


def encode(message: object) -> bytes:
    """In ASCII and without white space, so that no reader can find a line's end inside it."""
    return json.dumps(message, separators=(",", ":")).encode()


def is_id(value: object) -> TypeGuard[Id]:
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def request_id(message: object) -> Id | None:
    value = message.get("id") if isinstance(message, dict) and "method" in message else None
    return value if is_id(value) else None


def answered_id(message: object) -> Id | None:
    value = message.get("id") if isinstance(message, dict) and "method" not in message else None
    return value if is_id(value) else None


def part(message: object, *keys: str) -> Json:
    """The object at that path, or an empty one."""
    for key in keys:
        message = message.get(key) if isinstance(message, dict) else None
    return message if isinstance(message, dict) else {}


def meta(message: Json) -> Json:
    return part(message, "params", "_meta")


def fault(message: object) -> str:
    """Why a server might take this message for a call other than the one that Sayso would judge, if it might."""
    if not isinstance(message, dict):
        return "A message must be a JSON object."
    if _too_deep(message):
        return f"It is nested deeper than the limit of {_DEEPEST}."
    if misspelt := _misspelt(message, _ENVELOPE):
        return misspelt
    if "method" not in message:
        return ""
    method = message["method"]
    if not isinstance(method, str):
        return "`method` must be a string."
    if "id" in message and not is_id(message["id"]):
        return "`id` must be a string or a number."
    if method != CALL:
        return f"Write the method as {CALL}." if _loosely(method) == CALL else ""
    params = part(message, "params")
    name, arguments = params.get("name"), params.get("arguments")
    if not (isinstance(name, str) and name and name.isprintable() and name == name.strip()):
        return "`params.name` must be a tool's name, with no space around it and no hidden characters."
    if not isinstance(arguments, dict | None):
        return "`params.arguments` must be an object."
    if len({_loosely(key) for key in arguments or ()}) < len(arguments or ()):
        return "Two arguments have names that some servers cannot tell apart. Send only one of them."
    return _misspelt(params, _CALL_PARAMS)


def error(to: Id | None, code: int, text: str) -> Json:
    return {"jsonrpc": "2.0", "id": to, "error": {"code": code, "message": text}}


def denial(call: Json, text: str) -> Json:
    """A result, since clients show an error to the model as a fault to work around."""
    result = {"content": [{"type": "text", "text": text}], "isError": True}
    return {
        "jsonrpc": "2.0",
        "id": call["id"],
        "result": result | ({"resultType": "complete"} if VERSION in meta(call) else {}),
    }


def _too_deep(message: Json) -> bool:
    level: list[Any] = [message]
    for _ in range(_DEEPEST):
        nests = (each.values() if isinstance(each, dict) else each for each in level)
        level = [inner for nest in nests for inner in nest if isinstance(inner, dict | list)]
        if not level:
            return False
    return True


def _misspelt(fields: Json, names: tuple[str, ...]) -> str:
    odd = (key for key in fields if key not in names and _loosely(key) in names)
    return next((f"Write the key {key!r} as {_loosely(key)!r}." for key in odd), "")


def _loosely(name: str) -> str:
    """Go and .NET match keys in any case, and C stops at a NUL."""
    return name.partition("\0")[0].strip().upper().casefold()


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text:.40} is not a number that JSON can carry")
    return number
