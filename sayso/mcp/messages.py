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
    """Parses what the client says, strictly. Raises ValueError. Of two equal keys, the last is kept."""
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
    """Whether the value can be a request's id."""
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def request_id(message: object) -> Id | None:
    """The message's id if it is a request. None for a notification, a response or anything malformed."""
    if isinstance(message, dict) and "method" in message:
        return _id_in(message)
    return None


def answered_id(message: object) -> Id | None:
    """The id of the request that the message answers, if it is a response."""
    if isinstance(message, dict) and "method" not in message:
        return _id_in(message)
    return None


def unbatched(parsed: Any) -> list[Any]:
    """The messages of a batch, or else the one message."""
    if isinstance(parsed, list):
        return parsed
    return [parsed]


def part(message: object, *keys: str) -> Json:
    """The object at that path, or an empty one."""
    for key in keys:
        if not isinstance(message, dict):
            return {}
        message = message.get(key)
    if isinstance(message, dict):
        return message
    return {}


def meta(message: Json) -> Json:
    """A request's `_meta`, or an empty object."""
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
    if method == CALL:
        return _fault_in_call(part(message, "params"))
    if _loosely(method) == CALL:
        return f"Write the method as {CALL}."
    return ""


def _fault_in_call(params: Json) -> str:
    name = params.get("name")
    arguments = params.get("arguments")
    if not (isinstance(name, str) and name and name.isprintable() and name == name.strip()):
        return "`params.name` must be a tool's name, with no space around it and no hidden characters."
    if not isinstance(arguments, dict | None):
        return "`params.arguments` must be an object."
    if arguments and len({_loosely(key) for key in arguments}) < len(arguments):
        return "Two arguments have names that some servers cannot tell apart. Send only one of them."
    return _misspelt(params, _CALL_PARAMS)


def error(to: Id | None, code: int, text: str) -> Json:
    """An error response to the request whose id is `to`."""
    return {"jsonrpc": "2.0", "id": to, "error": {"code": code, "message": text}}


def denial(call: Json, text: str) -> Json:
    """The response to a denied call. It is a result, since clients show the model an error as a fault to work round."""
    result = {"content": [{"type": "text", "text": text}], "isError": True}
    if VERSION in meta(call):
        result["resultType"] = "complete"
    return {"jsonrpc": "2.0", "id": call["id"], "result": result}


def _id_in(message: Json) -> Id | None:
    value = message.get("id")
    if is_id(value):
        return value
    return None


def _too_deep(message: Json) -> bool:
    level: list[Any] = [message]
    for _ in range(_DEEPEST):
        values: list[Any] = []
        for container in level:
            if isinstance(container, dict):
                values += container.values()
            else:
                values += container
        level = [value for value in values if isinstance(value, dict | list)]
        if not level:
            return False
    return True


def _misspelt(fields: Json, names: tuple[str, ...]) -> str:
    for key in fields:
        if key not in names and _loosely(key) in names:
            return f"Write the key {key!r} as {_loosely(key)!r}."
    return ""


def _loosely(name: str) -> str:
    """Go and .NET match keys in any case, and C stops at a NUL."""
    return name.partition("\0")[0].strip().upper().casefold()


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text:.40} is not a number that JSON can carry")
    return number
