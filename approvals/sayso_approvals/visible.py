"""Makes hidden characters and long padding visible, so that what a person reads is what is there."""

import re
import unicodedata

_UNUSUAL = re.compile(r"([^\n\t -~])\1*")
_PADDING = re.compile(r"[ \t]{33,}|\t[ \t]{7,}")
_BLANK_LINES = re.compile(r"\n(?:[ \t]*+\n){3,}")
_HIDDEN_KINDS = frozenset({"Cc", "Cf", "Cn", "Co", "Cs", "Zl", "Zp", "Zs"})
# Letters, marks and symbols that draw nothing: fillers, variation selectors, the blank Braille cell.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc\U0001d159\U000e0100-\U000e01ef]"
)
_PICTURE = re.compile("[\u00a9\u00ae\u203c\u2049\u2122-\u27bf\u2934\u2935\u2b00-\u2bff\u3030\U0001f000-\U0001faff]")
_JOINING_SCRIPT = re.compile("[\u0620-\u06ff\u0900-\u0dff]")
_EMOJI_STYLE, _JOINER, _NON_JOINER, _KEYCAP = "\ufe0f", "\u200d", "\u200c", "\u20e3"


def reveal(text: str) -> str:
    """For text that may have several lines."""
    text = _UNUSUAL.sub(_show, text)
    text = _PADDING.sub(lambda run: f"⟨{len(run[0])} {'blanks' if chr(9) in run[0] else 'spaces'}⟩", text)
    return _BLANK_LINES.sub(lambda run: f"\n⟨{run[0].count(chr(10)) - 1} blank lines⟩\n", text)


def reveal_line(text: str) -> str:
    """For text that must stay on one line, where a line break could pass for Sayso's own words."""
    return reveal(text).replace("\n", "⟨newline⟩").replace("\t", "⟨tab⟩")


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(0, length - 1)] + "…"


def _show(run: re.Match[str]) -> str:
    character, count = run[1], len(run[0])
    kind = unicodedata.category(character)
    # Python's tables lag behind new emoji.
    hidden = (kind in _HIDDEN_KINDS and not _PICTURE.match(character)) or _BLANKS.match(character)
    if not hidden and not (kind == "Mn" and count > 3):
        return run[0]
    before, after = run.string[max(0, run.start() - 1) : run.start()], run.string[run.end() : run.end() + 1]
    if count == 1 and _shapes_its_neighbours(before, character, after):
        return character
    return f"⟨U+{ord(character):04X}{f' ×{count}' if count > 1 else ''}⟩"


def _shapes_its_neighbours(before: str, character: str, after: str) -> bool:
    """Emoji, Persian and Indic scripts need these characters, and show their effect."""
    if character == _EMOJI_STYLE:
        return bool(_PICTURE.match(before)) or after == _KEYCAP
    if character == _JOINER and _PICTURE.match(after):
        return bool(_PICTURE.match(before)) or before == _EMOJI_STYLE
    return character in (_JOINER, _NON_JOINER) and bool(_JOINING_SCRIPT.match(before) and _JOINING_SCRIPT.match(after))
