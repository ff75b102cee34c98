"""Text as a page may show it. Every reply to the console passes through `shown`."""

from urllib.parse import quote

from sayso_base.text.masking import distinct
from sayso_base.text.visible import reveal, reveal_line

_MANY_LINES = frozenset({"detail", "flagged", "text", "lines", "matches", "passes"})


def shown(data: object, key: str = "") -> object:
    """JSON with its hidden characters made visible. `key` is the field that holds it: only some may span lines."""
    if isinstance(data, str):
        if key in _MANY_LINES:
            return reveal(data)
        return reveal_line(data)
    if isinstance(data, dict):
        return distinct((reveal_line(name), shown(value, name)) for name, value in data.items())
    if isinstance(data, list | tuple):
        return [shown(each, key) for each in data]
    return data


def handle(text: str) -> str:
    """`text` quoted for a page to send back in a query, since what is shown may differ from what is stored."""
    return quote(text, safe="", errors="replace")
