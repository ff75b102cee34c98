"""How values are kept in Redis: JSON objects that carry a format version."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from sayso_approvals.model.formats import FORMAT
from sayso_base.errors import Unreadable

_OURS = f'{{"format":{FORMAT},'

T = TypeVar("T")
_Value = msgspec.Struct | Mapping[str, object]


def stored_fields(value: msgspec.Struct) -> dict[str, object]:
    """A struct's fields under the names that they are stored by, which can differ from their names in Python."""
    return dict(zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True))


def dump(value: _Value) -> str:
    """The text to store for a value."""
    if isinstance(value, msgspec.Struct):
        value = stored_fields(value)
    return msgspec.json.encode({"format": FORMAT, **value}).decode()


def redump(value: _Value, was: _Value, stored: str) -> str:
    """`dump`, for a value that was loaded from `stored` as `was`. The fields of a later release are carried over."""
    as_known = dump(was)
    if as_known == stored:
        return dump(value)
    raw = load_fields(stored)
    known = msgspec.json.decode(as_known)
    new = msgspec.json.decode(dump(value))
    return msgspec.json.encode(_carried(raw, known, new)).decode()


def _carried(raw: Any, known: Any, new: Any) -> Any:
    """`new`, with whatever was stored (`raw`) beyond the part that this release understood (`known`)."""
    if new == known:
        return raw
    if all(isinstance(each, dict) for each in (raw, known, new)):
        fields = {key: value for key, value in raw.items() if key not in known}
        for key, value in new.items():
            if key in raw and key in known:
                fields[key] = _carried(raw[key], known[key], value)
            else:
                fields[key] = value
        return fields
    if all(isinstance(each, list) for each in (raw, known, new)):
        items = []
        for item in new:
            if item in known:
                items.append(raw[known.index(item)])
            else:
                # An item that has changed is a new fact, about which the later release has said nothing.
                items.append(item)
        return items
    return new


def load_fields(text: str) -> dict[str, Any]:
    """Every field of a stored value, known or not. Raises `Unreadable` if it is damaged or in another format."""
    try:
        fields = msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise _damaged(error) from error
    check_format(fields.get("format"))
    return fields


def check_format(found: object) -> None:
    """Raise `Unreadable` unless `found` is the format that this release reads."""
    if found != FORMAT:
        raise Unreadable(f"Redis holds data in format {found}, and this Sayso reads format {FORMAT}. Upgrade Sayso.")


def load(text: str, shape: type[T], **parts: str) -> T:
    """Decode a stored value, or raise `Unreadable`. `parts` are the texts of fields that were stored apart."""
    for each in (text, *parts.values()):
        if not each.startswith(_OURS):
            load_fields(each)
    for name, part in parts.items():
        text = f'{text.rstrip()[:-1]},"{name}":{part}}}'
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError as error:
        raise _damaged(error) from error


def _damaged(error: Exception) -> Unreadable:
    return Unreadable(f"Redis holds damaged data ({error}). Check that nothing else writes to this namespace.")
