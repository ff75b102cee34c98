"""How values are kept in Redis: JSON objects that carry a format version."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from sayso_approvals.errors import Unreadable

FORMAT = 1

T = TypeVar("T")


def dump(value: msgspec.Struct | Mapping[str, object]) -> str:
    fields = msgspec.structs.asdict(value) if isinstance(value, msgspec.Struct) else value
    return msgspec.json.encode({"format": FORMAT, **fields}).decode()


def load_fields(text: str) -> dict[str, Any]:
    try:
        fields = msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise _damaged(error) from error
    check_format(fields.get("format"))
    return fields


def check_format(found: object) -> None:
    if found != FORMAT:
        raise Unreadable(f"Redis holds data in format {found}, and this Sayso reads format {FORMAT}. Upgrade Sayso.")


def load(text: str, shape: type[T], **more: object) -> T:
    try:
        return msgspec.convert(load_fields(text) | more, shape)
    except msgspec.ValidationError as error:
        raise _damaged(error) from error


def _damaged(error: Exception) -> Unreadable:
    return Unreadable(f"Redis holds damaged data ({error}). Check that nothing else writes to this namespace.")
