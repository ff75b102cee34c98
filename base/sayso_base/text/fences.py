"""Finds whatever a model could take for one of Sayso's fences, however it is spelt."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from sayso_base.text.invisible_characters import INVISIBLE

FORGED = "[forged fence]"

# Look-alikes that Unicode's own decomposition does not undo, for the letters that a fence is known by.
_ALIKE = {
    "<": "<«‹≪⋘≺⊲⋖⪡⩽≤˂ᐸᚲᑉくㄑ〱𡿨◁◀◂◃◄⏴",
    "a": "аαɑᴀꭺ4",
    "b": "вьβʙᏼƅ",
    "d": "ԁᴅꭰđ",
    "e": "еεᴇєꭼ3",
    "g": "ɡɢԍց",
    "i": "іιıɪӏ1",
    "n": "ոпηνɴ",
    "o": "оοσօᴏø0",
    "s": "ѕꜱꮪ5",
    "y": "уүγυʏ",
}
_INVISIBLE = re.compile(f"[{INVISIBLE}]")


def _spaced(word: str) -> str:
    return "[ <]*+".join(word)


# These read folded text, in which every bracket is `<` and all else but letters and digits is a space.
_NAME = rf"{_spaced('sayso')}[ <]*+(?:(?P<opens>{_spaced('begin')})|{_spaced('end')})(?!s\b|n?ing|point)"
_ANY_NAME = re.compile(_NAME)
# A bracket may also be written `&lt;`, `\u003c` or `%3C`.
_FENCE = re.compile(rf"(?:<<?| lt|uooec| ec) *+{_NAME}")


class Lookalike(NamedTuple):
    """The span of something that reads as a fence, and whether it reads as one that opens a block."""

    start: int
    end: int
    opens: bool


def has_fence(text: str) -> bool:
    """Whether anything in the text reads as a fence."""
    return bool(_ANY_NAME.search(_folded(text))) and any(lookalikes(text))


def neutralise(text: str) -> str:
    """Replaces each fence with `FORGED`. That has letters in it, so the text around it cannot close up into another."""
    pieces = []
    done = 0
    for fence in lookalikes(text):
        pieces += [text[done : fence.start], FORGED]
        done = fence.end
    return "".join(pieces) + text[done:]


def lookalikes(text: str) -> Iterator[Lookalike]:
    """Everything in the text that reads as a fence, in order."""
    folded = _folded(text)
    if _ANY_NAME.search(folded):
        for fence in _FENCE.finditer(folded):
            yield Lookalike(*fence.span(), bool(fence["opens"]))


def _folded(text: str) -> str:
    """One character for one, so that places in the folded text are places in the text."""
    if text.isascii():
        return text.encode().translate(_ascii_folding()).decode()
    return text.translate({ord(each): _fold(each) for each in set(text)})


@cache
def _ascii_folding() -> bytes:
    return "".join(_fold(chr(code)) for code in range(128)).encode().ljust(256)


@lru_cache(maxsize=16_384)
def _fold(character: str) -> str:
    if _INVISIBLE.match(character):
        return " "
    # A letter such as ⒜ decomposes to "(a)", and a few grow when they are put in lower case.
    decomposed = unicodedata.normalize("NFKD", character).lstrip("(") or "("
    base = decomposed[0].lower()[0]
    if unicodedata.category(base) == "Ps":
        return "<"
    for letter, alike in _ALIKE.items():
        if base in alike:
            return letter
    if base.isalnum():
        return base
    return " "
