"""The characters that draw nothing, and the places where a script or an emoji needs one."""

import re
import unicodedata

# These are written to go between the brackets of a character class.
BLANKS = "\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U0001d159\U000e0100-\U000e01ef"
"""Letters, marks and symbols that draw nothing: fillers and variation selectors."""
INVISIBLE = (
    "\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff\ufff0-\ufffb"
    f"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff{BLANKS}"
)

PICTURE = re.compile(
    "[\u00a9\u00ae\u203c\u2049\u2122-\u27bf\u2934\u2935\u2b00-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
)
EMOJI_STYLE = "\ufe0f"
JOINER = "\u200d"
NON_JOINER = "\u200c"
KEYCAP = "\u20e3"

_TEXT_STYLE = "\ufe0e"
_BLACK_FLAG = "\U0001f3f4"
# Only these three flags are drawn. To let in any other code would let in any text, five letters to a flag.
_FLAGS = tuple("".join(chr(0xE0000 + ord(each)) for each in f"{code}\x7f") for code in ("gbeng", "gbsct", "gbwls"))
_RIGHT_TO_LEFT = "\u0590-\u061b\u061d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001eeff"
_JOINING = f"{_RIGHT_TO_LEFT}\u0900-\u0dff\u0f00-\u109f\u1780-\u18af\u1a00-\u1cff\u2d30-\u2d7f\U00011000-\U00011fff"
_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_WITH_VARIANTS = f"{_HAN}\u1000-\u109f\u2200-\u2aff\u3001\u3002\ua840-\ua87f\uaa60-\uaa7f\uff01-\uff1f"
# What may stand between two characters, and one of those two that makes it needed.
_NEEDS = tuple(
    (re.compile(run), re.compile(f"[{neighbour}]"))
    for run, neighbour in (
        ("[\u200c\u200d]|\u200d\u200c|\u200c\u200d", _JOINING),
        ("\u200d?[\u180b-\u180f][\u180e\u200d]?", "\u1800-\u18af"),
        ("[\U000e0100-\U000e011f]", _HAN),
        ("[\ufe00-\ufe02]", _WITH_VARIANTS),
        ("\u200b", "\u0e00-\u109f\u1780-\u17ff"),  # Thai, Lao, Tibetan, Burmese and Khmer mark the ends of words so.
        ("\u034f", "\u0300-\u036f\u0590-\u06ff"),
        ("[\u115f\u1160]", "\u1100-\u11ff"),
        ("[\U0001bca0-\U0001bca3]", "\U0001bc00-\U0001bc9f"),
    )
)
_DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f]{1,2}")
_RIGHT_TO_LEFT_LETTER = re.compile(f"[{_RIGHT_TO_LEFT}]")
_NEARBY = 60
_CONTROL_NAMES = {"\0": "NULL", "\t": "TAB", "\n": "LINE FEED", "\r": "CARRIAGE RETURN", "\x1b": "ESCAPE"}
_UNNAMED_KINDS = {"Cc": "(a control character)", "Cs": "(half of a surrogate pair)"}


def needed(text: str, start: int, end: int) -> int:
    """How many characters at the start of this run of invisible ones belong to the text around it.

    The answer rests only on what is visible, so it stays the same once the rest of this run, or any other, is gone.
    """
    before = text[start - 1] if start else ""
    after = text[end : end + 1]
    if before == _BLACK_FLAG and text.startswith(_FLAGS, start):
        return len(_FLAGS[0])
    for length in range(min(3, end - start), 0, -1):
        run = text[start : start + length]
        if _DIRECTION_MARKS.fullmatch(run):
            if _RIGHT_TO_LEFT_LETTER.search(text, max(0, start - _NEARBY), end + _NEARBY):
                return length
        elif _shapes(before, run, after):
            return length
    return 0


def name_of(character: str) -> str:
    """The character's code and name for a message, such as `U+200B ZERO WIDTH SPACE`."""
    name = _CONTROL_NAMES.get(character) or unicodedata.name(character, "")
    if not name:
        name = _UNNAMED_KINDS.get(unicodedata.category(character), "(unassigned)")
    return f"U+{ord(character):04X} {name}"


def _shapes(before: str, run: str, after: str) -> bool:
    """Whether this invisible run changes how the characters before and after it are drawn."""
    if run in (EMOJI_STYLE, _TEXT_STYLE):
        return bool(PICTURE.match(before)) or after == KEYCAP
    if run in (JOINER, EMOJI_STYLE + JOINER) and PICTURE.match(before) and PICTURE.match(after):
        return True
    around = before + after
    return not around.isascii() and any(form.fullmatch(run) and script.search(around) for form, script in _NEEDS)
