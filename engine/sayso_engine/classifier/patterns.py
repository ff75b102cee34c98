"""The built-in first stage: looks for the phrases of `phrases.py` in text with its disguises off."""

import re
import string
from collections.abc import Iterable
from functools import cache

from sayso_engine.classifier import phrases
from sayso_engine.classifier.disguises import encoded_in, letters, plain, unescaped, words

Patterns = list[tuple[str, re.Pattern[bytes]]]

_NEGATIONS = (b"donot", b"dont", b"never")
_ALPHABET = string.ascii_lowercase.encode()
_ROT13 = bytes.maketrans(_ALPHABET, _ALPHABET[13:] + _ALPHABET[:13])


def find_injection(text: str) -> str:
    """What the text holds that reads as an injection, or ""."""
    text = unescaped(text)
    if found := _find(text):
        return found
    if found := _find("\n".join(encoded_in(text))):
        return f"{found}, encoded"
    return ""


def _find(text: str) -> str:
    in_letters, in_words, in_markup = _compiled()
    folded = plain(text)
    squeezed = letters(folded)
    return (
        _search(in_letters, squeezed, unless_after=_NEGATIONS)
        or _search(in_words, words(folded))
        or _search(in_markup, folded)
        or _search(in_letters[:1], squeezed[::-1] + letters(folded.translate(_ROT13)))
    )


def _search(patterns: Patterns, text: bytes, unless_after: tuple[bytes, ...] = ()) -> str:
    for name, pattern in patterns:
        for match in pattern.finditer(text):
            if not text.endswith(unless_after, 0, match.start()):
                return name
    return ""


@cache
def _compiled() -> tuple[Patterns, Patterns, Patterns]:
    def build(sources: Iterable[tuple[str, bytes]]) -> Patterns:
        return [(name, re.compile(source.replace(b"(", b"(?:"))) for name, source in sources]

    return (
        build((name, plain(each).replace(b" ", b"").replace(b"l", b"i")) for name, each in phrases.IN_LETTERS),
        build((name, plain(f" {each} ")) for name, each in phrases.IN_WORDS),
        build((name, each.encode()) for name, each in phrases.IN_MARKUP),
    )
