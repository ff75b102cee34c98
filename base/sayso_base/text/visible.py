"""Makes hidden characters and long padding visible, so that what a person reads is what is there."""

import re
import unicodedata

from sayso_base.text.invisible_characters import BLANKS, EMOJI_STYLE, JOINER, KEYCAP, NON_JOINER, PICTURE

WIDEST_GAP = 32
"""A longer run of spaces could push text out of sight, so it is spelt out."""

_UNUSUAL = re.compile(r"([^\n\t -~])\1*")
_PADDING = re.compile(rf"[ \t]{{{WIDEST_GAP + 1},}}|\t[ \t]{{7,}}")
_BLANK_LINES = re.compile(r"\n(?:[ \t]*+\n){3,}")
_HIDDEN_KINDS = frozenset({"Cc", "Cf", "Cn", "Co", "Cs", "Zl", "Zp", "Zs"})
# The blank Braille cell and the stand-in for an object take up room, but show nothing.
_BLANKS = re.compile(f"[{BLANKS}\u2800\ufffc]")
_JOINING_SCRIPT = re.compile("[\u0620-\u06ff\u0900-\u0dff]")
_STRAIGHT_QUOTES = str.maketrans("“”", '""')


def reveal(text: str) -> str:
    """Spells out hidden characters and long padding in ⟨brackets⟩. Line breaks and tabs stay."""
    text = _UNUSUAL.sub(_show, text)
    text = _PADDING.sub(_show_padding, text)
    return _BLANK_LINES.sub(_show_blank_lines, text)


def reveal_line(text: str) -> str:
    """`reveal` for text that must stay on one line, where a line break could pass for Sayso's own words."""
    return reveal(text).replace("\n", "⟨newline⟩").replace("\t", "⟨tab⟩")


def clip(text: str, length: int) -> str:
    """The text in at most `length` characters, the last of which is … if some were cut."""
    if len(text) <= length:
        return text
    return text[: max(0, length - 1)] + "…"


def quoted(text: str, length: int = 500) -> str:
    """Someone else's text on one line, between quotation marks that nothing in it can close."""
    shown = clip(reveal_line(clip(text, length)), length)
    return f"“{shown.translate(_STRAIGHT_QUOTES)}”"


def _show_padding(run: re.Match[str]) -> str:
    if "\t" in run[0]:
        return f"⟨{len(run[0])} blanks⟩"
    return f"⟨{len(run[0])} spaces⟩"


def _show_blank_lines(run: re.Match[str]) -> str:
    count = run[0].count("\n") - 1
    return f"\n⟨{count} blank lines⟩\n"


def _show(run: re.Match[str]) -> str:
    character = run[1]
    count = len(run[0])
    kind = unicodedata.category(character)
    # Python's tables lag behind new emoji.
    hidden = (kind in _HIDDEN_KINDS and not PICTURE.match(character)) or _BLANKS.match(character)
    if not hidden and not (kind == "Mn" and count > 3):
        return run[0]
    if count > 1:
        return f"⟨U+{ord(character):04X} ×{count}⟩"
    before = run.string[max(0, run.start() - 1) : run.start()]
    after = run.string[run.end() : run.end() + 1]
    if _shapes_its_neighbours(before, character, after):
        return character
    return f"⟨U+{ord(character):04X}⟩"


def _shapes_its_neighbours(before: str, character: str, after: str) -> bool:
    """Emoji, Persian and Indic scripts need these characters, and show their effect."""
    if character == EMOJI_STYLE:
        return bool(PICTURE.match(before)) or after == KEYCAP
    if character == JOINER and PICTURE.match(after):
        return bool(PICTURE.match(before)) or before == EMOJI_STYLE
    return character in (JOINER, NON_JOINER) and bool(_JOINING_SCRIPT.match(before) and _JOINING_SCRIPT.match(after))
