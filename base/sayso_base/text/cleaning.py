"""One rule set for each place that untrusted text goes to.

Text for a model or a terminal is repaired. A path, a URL or a command is not, since that would make it another value.
No repair can assemble an escape sequence, since every character that could start one goes after the sequences have.
"""

import re
from dataclasses import dataclass
from enum import StrEnum

from sayso_base.text.invisible_characters import INVISIBLE, name_of, needed

_MOST_NAMED = 10

# A form feed stays: source files are divided into pages with it.
_CONTROL = re.compile("[\0-\x08\x0b\x0e-\x1f\x7f-\x9f]+")
_CONTROL_BYTES = bytes([*range(9), 0x0B, *range(0x0E, 0x20), 0x7F])
# `find -print0`, a bell, a spinner, and a terminal's switch between character sets.
_ORDINARY_CONTROLS = frozenset("\0\x07\x08\x0b\x0e\x0f")
_ORDINARY_ESCAPE = re.compile(
    r"""\x1b(?:
      \[ (?: (?:[345]8[;:](?:5[;:]\d++|2[;:]{1,2}\d++[;:]\d++[;:]\d++);? | (?!0*+8[;:m])\d++[;:]? | ;){0,32}+ m
           | [?>]?\d[\d;]{0,30}+(?:[A-HJ-MPSTXdfhlnrtu]|\ q) | [A-DGHJKrsu] )
    | [()][B0] | [78=>M]
    | \] (?: (?:7|8|9;4|133|633)(?:;[!-~]{0,2000}+)? | [012];(?:[^\0-\ \x7f-\x9f]{1,100}+\ ?){0,3}+ ) (?:\x07|\x1b\\)
    )""",
    re.VERBOSE | re.ASCII,
)
_ESCAPE = re.compile(r"\x1b(?:[\]PX^_]([^\x07\x1b\x9c]*+)(?:[\x07\x9c]|\x1b\\)|\[[0-?]*+[ -/]*+[@-~]|[!-/]?[0-~])")
_TITLE_OR_LINK = re.compile(r"\x1b\](?:[01278]|9;4|133|633);++([^\0-\x1f]++)(?:\x07|\x1b\\)")
_OVERSTRIKE = re.compile(r"_\x08|(.)\x08(?=\1)")
_LONE_RETURN = re.compile(r"\r(?!\n)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_INVISIBLE_RUN = re.compile(f"[{INVISIBLE}][{INVISIBLE}]*")
# What editors and web pages leave behind. Inside a word, or in numbers, it is there to hide something.
_STRAY = re.compile("[\u00ad\u061c\u200b-\u200f\u2060-\u2064\ufe0e\ufe0f\ufeff]{1,2}")
_SOFT_HYPHEN = "\u00ad"
_TAG = re.compile("[\U000e0020-\U000e007e]")
_SELECTOR = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_ZERO_WIDTH = re.compile("[\u200b-\u200d\u2060-\u2064\ufeff]")
_LINE_BREAKS = re.compile("[\t\n\r\f\u2028\u2029]+")
_NEVER_IN_A_VALUE = "\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff"
_ODD_IN_A_NAME = re.compile(f"([{INVISIBLE}]+)|[{_NEVER_IN_A_VALUE}\t\n\r]")
_ODD_IN_A_COMMAND = re.compile(f"([{INVISIBLE}]+)|[{_NEVER_IN_A_VALUE}]|\r(?!\n)")


class Destination(StrEnum):
    """What a value is used as, where it cannot be repaired."""

    PATH = "path"
    URL = "URL"
    COMMAND = "command"


@dataclass(frozen=True, slots=True)
class Cleaned:
    """Text as a model may read it, and what cleaning found."""

    text: str
    suspicious: tuple[str, ...] = ()
    """What was removed that ordinary output does not have."""
    smuggled: str = ""
    """What the removed characters spelt."""


def is_clean(text: str) -> bool:
    """A quick test that `for_model` would change nothing. It may say no of clean text."""
    return text.isascii() and text.isprintable()


def for_model(text: str) -> Cleaned:
    """Removes escape sequences, control characters, and the invisible characters that no script or emoji needs."""
    names: list[str] = []
    smuggled: list[str] = []
    if _may_have_controls(text):
        text = _without_controls(text, names, smuggled)
    if not text.isascii():
        text = _without_invisibles(text, names, smuggled)
    if "\r" in text:
        text = _LONE_RETURN.sub("\n", text)
    distinct_names = tuple(dict.fromkeys(names))
    return Cleaned(text, distinct_names[:_MOST_NAMED], "\n".join(filter(None, smuggled)))


def for_terminal(text: str) -> str:
    """One line, which can neither move the cursor nor pass for several."""
    return for_model(_LINE_BREAKS.sub(" ", text)).text


def objection(value: str, destination: Destination) -> str:
    """A sentence that names the first hidden or control character that the value may not have, or "" if it has none."""
    if value.isascii() and value.isprintable():
        return ""
    if destination is not Destination.COMMAND:
        pattern = _ODD_IN_A_NAME
    elif value.isascii() and _is_plain_script(value):
        return ""
    else:
        pattern = _ODD_IN_A_COMMAND
    for odd in pattern.finditer(value):
        at = odd.start()
        if odd[1]:  # a run of invisible characters, of which a script may need the first few
            at += needed(value, *odd.span())
        if at < odd.end():
            return f"The {destination} has {name_of(value[at])} at {_position(value, at)}."
    return ""


def _position(value: str, at: int) -> str:
    line = value.count("\n", 0, at) + 1
    column = at - value.rfind("\n", 0, at)
    if line > 1:
        return f"character {column} of line {line}"
    return f"character {column}"


def _is_plain_script(value: str) -> bool:
    return "\r" not in value and not _may_have_controls(value)


def _may_have_controls(text: str) -> bool:
    if not text.isascii():
        return bool(_CONTROL.search(text))
    # Many times faster than a search.
    return len(text.encode().translate(None, _CONTROL_BYTES)) < len(text)


def _without_controls(text: str, names: list[str], smuggled: list[str]) -> str:
    """Adds what was suspicious to `names`, and what it spelt to `smuggled`."""
    # A window title is ordinary, but a row of them could spell a sentence.
    smuggled.append(" ".join(_TITLE_OR_LINK.findall(text)))
    text = _ORDINARY_ESCAPE.sub("", text)
    if payloads := _ESCAPE.findall(text):
        names.append("an escape sequence other than a colour or a cursor move")
        smuggled += payloads
        text = _ESCAPE.sub("", text)
    if "\x08" in text:
        text = _OVERSTRIKE.sub("", text)
    controls = set("".join(_CONTROL.findall(text)))
    names += map(name_of, sorted(controls - _ORDINARY_CONTROLS))
    return _CONTROL.sub("", text)


def _without_invisibles(text: str, names: list[str], smuggled: list[str]) -> str:
    """Adds what was suspicious to `names`, and what it spelt to `smuggled`."""
    odd: list[str] = []

    def repair(run: re.Match[str]) -> str:
        start, end = run.span()
        kept = needed(text, start, end)
        if gone := run[0][kept:]:
            around = text[start - 1 : start] + text[end : end + 1]
            in_a_word = len(around) == 2 and around.isascii() and around.isalpha() and gone != _SOFT_HYPHEN
            if in_a_word or not _STRAY.fullmatch(gone):
                odd.append(gone)
        return run[0][:kept]

    repaired = _INVISIBLE_RUN.sub(repair, text)
    if removed := "".join(odd):
        for each in dict.fromkeys(removed):
            if 0xE0000 <= ord(each) <= 0xE007F:
                names.append("tag characters (U+E0000 to U+E007F)")
            else:
                names.append(name_of(each))
        smuggled += [_from_tags(removed), _from_selectors(removed), _from_bits(removed)]
    return _SURROGATE.sub("\ufffd", repaired)


def _from_tags(removed: str) -> str:
    return "".join(chr(ord(tag) - 0xE0000) for tag in _TAG.findall(removed))


def _from_selectors(removed: str) -> str:
    """There are 256 variation selectors, so each can stand for a byte."""
    data = bytearray()
    for code in map(ord, _SELECTOR.findall(removed)):
        if code < 0xE0100:
            data.append(code - 0xFE00)
        else:
            data.append(code - 0xE0100 + 16)
    return _readable(bytes(data))


def _from_bits(removed: str) -> str:
    """Two zero-width characters can stand for 0 and 1. ASCII starts with a 0, and a third may part the bytes."""
    found = "".join(_ZERO_WIDTH.findall(removed))
    digits = sorted(dict.fromkeys(found), key=found.count, reverse=True)[:2]
    found = "".join(each for each in found if each in digits)
    if len(found) < 32:
        return ""
    bit_of = dict.fromkeys(digits, "1")
    bit_of[found[0]] = "0"
    whole_bytes = found[: len(found) // 8 * 8]
    bits = "".join(bit_of[each] for each in whole_bytes)
    return _readable(int(bits, 2).to_bytes(len(bits) // 8))


def _readable(data: bytes) -> str:
    text = _CONTROL.sub("", data.decode(errors="ignore"))
    if len(text) < 4:
        return ""
    return text
