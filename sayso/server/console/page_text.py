"""Text as a page may show it. Every reply to the console passes through `shown`."""

from urllib.parse import quote

from sayso_base.text.masking import distinct
from sayso_base.text.visible import reveal, reveal_line

_MANY_LINES = frozenset({"detail", "flagged", "text", "lines", "matches", "passes"})


def shown(data: object, key: str = "") -> object:
    if isinstance(data, str):
        return reveal(data) if key in _MANY_LINES else reveal_line(data)
    if isinstance(data, dict):
        return distinct((reveal_line(name), shown(value, name)) for name, value in data.items())
    return [shown(each, key) for each in data] if isinstance(data, list | tuple) else data


def handle(text: str) -> str:
    """For a page to send back in a query, since what is shown may differ from what is stored."""
    return quote(text, safe="", errors="replace")
