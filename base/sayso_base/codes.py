"""Random names: ids for machines, and codes that people read and type."""

import re
import secrets

# No 0/O, 1/I/L, 5/S, B (8), U (V) or Z (2).
_ALPHABET = "2346789ACDEFGHJKMNPQRTVWXY"

PAIRING_CODE = re.compile(rf"\b[{_ALPHABET}]{{5}}-[{_ALPHABET}]{{5}}\b", re.IGNORECASE)


def new_id() -> str:
    """128 random bits, in hex."""
    return secrets.token_hex(16)


def new_ask_code() -> str:
    """Five characters with a digit among them, so that no word in a reply is taken for a code."""
    while True:
        code = _draw(5)
        if is_ask_code(code):
            return code


def is_ask_code(word: str) -> bool:
    """Whether a typed word has the shape of a code from `new_ask_code`."""
    return len(word) == 5 and word.isascii() and word.isalnum() and not word.isalpha()


def new_pairing_code() -> str:
    """The code that a person sends to the bot to pair a chat account. It has 47 random bits."""
    return f"{_draw(5)}-{_draw(5)}"


def bare_pairing_code(typed: str) -> str:
    """The code without the case, dashes, spaces and quoting that chat apps and thumbs add."""
    return re.sub(r"[^A-Z0-9]", "", typed.upper())


def _draw(length: int) -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(length))
