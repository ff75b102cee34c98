"""Backslash escapes, as `$'…'`, `printf` and `echo -e` read them."""

import re

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|0?[0-7]{1,3}|.)", re.DOTALL)
_NAMED_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "e": "\x1b", "\\": "\\", "'": "'", '"': '"'}


def unescape(text: str) -> str:
    """The text with each escape replaced by its character."""
    return _ESCAPE.sub(_character, text)


def _character(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "xu" and len(code) > 1:
        return chr(int(code[1:], 16)).encode(errors="replace").decode()
    if code[0] in "01234567":
        return chr(int(code, 8) & 255)
    return _NAMED_ESCAPES.get(code, escape[0])
