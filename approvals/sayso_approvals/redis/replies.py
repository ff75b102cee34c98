"""Reading the shapes in which Redis replies."""

from collections.abc import Sequence
from typing import Any


def pairs(flat: Sequence[str]) -> dict[str, str]:
    """A reply in which names and values alternate, as from HGETALL."""
    return dict(zip(flat[::2], flat[1::2], strict=True))


def stream_entries(reply: Any) -> list[Any]:
    """The entries in the reply to an XREAD of one stream. A read that timed out has none."""
    if not reply:
        return []
    [(_stream, entries)] = reply
    return list(entries)
