"""Keeps images and other binary parts of a result out of screening, which could only damage them."""

import re
from typing import Any

_BASE64 = re.compile(r"[A-Za-z0-9+/\r\n]*={0,2}\s*")
_DATA_URL = re.compile(r"data:(?:image|audio|video|application/pdf)[\w.+/-]*;base64,")
_MEDIA_KEYS = frozenset({"mimeType", "mime_type", "media_type"})


def without_binary(value: Any) -> Any:
    """The same JSON, with null for each binary part."""
    if isinstance(value, dict):
        kept: dict[str, Any] = {}
        for key, inner in value.items():
            if _is_binary(key, value):
                kept[key] = None
            else:
                kept[key] = without_binary(inner)
        return kept
    if isinstance(value, list):
        return [without_binary(inner) for inner in value]
    if isinstance(value, str):
        url = _DATA_URL.match(value)
        if url and _BASE64.fullmatch(value, url.end()):
            return None
    return value


def with_binary(screened: Any, original: Any) -> Any:
    """Puts back what `without_binary` took out."""
    if isinstance(screened, dict) and isinstance(original, dict):
        return {key: with_binary(inner, original.get(key)) for key, inner in screened.items()}
    if isinstance(screened, list) and isinstance(original, list):
        return [with_binary(*pair) for pair in zip(screened, original, strict=True)]
    if screened is None:
        return original
    return screened


def has_text(value: Any) -> bool:
    """Whether the JSON has anything to screen: a string that is not empty, or a key that is more than one word."""
    if isinstance(value, dict):
        return any(not key.isalnum() or has_text(inner) for key, inner in value.items())
    if isinstance(value, list):
        return any(map(has_text, value))
    return isinstance(value, str) and bool(value)


def _is_binary(key: str, part: dict[str, Any]) -> bool:
    is_named_so = key in ("base64", "blob") or (key == "data" and not _MEDIA_KEYS.isdisjoint(part))
    return is_named_so and isinstance(part[key], str) and bool(_BASE64.fullmatch(part[key]))
