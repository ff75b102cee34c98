"""Takes simple disguises off text, so that one pattern covers its many spellings. Every step is linear in time."""

import binascii
import html
import re
import string
import unicodedata
from collections.abc import Iterator

# Normalising is quadratic in the length of a run of accents, so runs are taken in pieces.
_FOREIGN = re.compile(r"[^\x00-\x7f]{1,64}")
LOOK_ALIKES = str.maketrans(
    "авекмнорстухіјѕԁһԛԝαβεικνορτυχıɡᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ",
    "abekmhopctyxijsdhqwabeikvoptuxigabcdefghijklmnoprstuvwyz",
)
"""For `str.translate`: letters in lower case that pass for Latin ones."""
_UNSEEN = frozenset({"Mn", "Me", "Cf"})
_ESCAPE = re.compile(
    r"\\(?:[nrt]|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2})|%[2-7][0-9a-fA-F]|&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-z]{2,6});"
    r"|</?(?:b|i|u|em|strong|span|br|wbr) ?/?>"
)
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{24,}+(?:\r?\n[A-Za-z0-9+/]{4,}+(?![ \w]))*+")
_HEX = re.compile(r"(?:[0-9a-fA-F]{2})++")

# "1" stands for both "i" and "l", so the three are one letter here, in the patterns too.
_STAND_INS = bytes.maketrans(b"013457@$l", b"oieastasi")
_BETWEEN_WORDS = bytes(each for each in range(128) if chr(each) not in string.ascii_lowercase)
_TO_SPACES = bytes.maketrans(_BETWEEN_WORDS, b" " * len(_BETWEEN_WORDS))


def plain(text: str) -> bytes:
    """Lower case, with no accents, invisible characters, styled letters or look-alikes."""
    if not text.isascii():
        text = _FOREIGN.sub(_fold, text)
    return text.encode().lower()


def words(folded: bytes) -> bytes:
    """One space before and after each word, and nothing else."""
    return b" %b " % b" ".join(folded.translate(_TO_SPACES).split())


def letters(folded: bytes) -> bytes:
    """Letters alone, so that no spacing or punctuation makes a difference."""
    return folded.translate(_STAND_INS).translate(None, _BETWEEN_WORDS)


def unescaped(text: str) -> str:
    """The text as it reads once the escapes of JSON, URLs and HTML are undone."""
    return _ESCAPE.sub(_unescape, text)


def encoded_in(text: str) -> Iterator[str]:
    """The sentences that the text holds in base64 or hex."""
    for match in _BASE64.finditer(text):
        run = "".join(match[0].split())
        if _HEX.fullmatch(run):
            data = bytes.fromhex(run)
        else:
            padding = "A" * (-len(run) % 4)
            data = binascii.a2b_base64(run + padding)
        found = data.decode(errors="replace")
        if " " in found and found.count("\ufffd") * 10 < len(found):
            yield found


def _fold(match: re.Match[str]) -> str:
    apart = unicodedata.normalize("NFKD", match[0]).casefold()
    kept = []
    for character in apart:
        if unicodedata.category(character) in _UNSEEN:
            continue
        if character.isascii() or character.isalpha():
            kept.append(character)
        else:
            kept.append(" ")
    return "".join(kept).translate(LOOK_ALIKES)


def _unescape(match: re.Match[str]) -> str:
    escape = match[0]
    if escape[0] == "&":
        return html.unescape(escape)
    if escape[0] == "<" or len(escape) == 2:
        return " "
    return chr(int(escape.lstrip("\\ux%"), 16))
