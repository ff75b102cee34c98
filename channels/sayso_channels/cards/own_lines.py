"""Keeps a caller's text from passing for the lines that Sayso vouches for.

Those lines say what an Ask is for, what is proven, who denied it before, who requested it and who must answer.
Text that reads as one of them is quoted or marked, and all other text is left as it is. All of it is revealed already.
"""

import re
import unicodedata

from sayso_base.text.visible import quoted

_MARK = "⟨caller's text⟩ "
_ASCII_STAND_INS = {"b": "8", "e": "3", "i": "l1|!", "o": "0", "s": "5$", "t": "7"}
_FOREIGN_WORD = re.compile(r"(?<!\w)[^\W\x00-\x7f]++(?!\w)")
# Some Cyrillic and Greek letters, and the scripts from Hebrew to Thai, and of China, Japan and Korea.
_UNLIKE_LATIN = re.compile("[джзилфчшщыэюяδθλξπφψω\u0590-\u0e7f\u3040-\u9fff\uac00-\ud7a3]")


def _any_spelling(words: str) -> str:
    """A pattern for the words in folded text. No table has every look-alike, so all but ASCII may be any letter."""
    pattern = ""
    for letter in words:
        if letter == " ":
            pattern += r"\W{1,3}"
        else:
            pattern += rf"[{letter}{_ASCII_STAND_INS.get(letter, '')}\x80-\U0010ffff]"
    return pattern


_SUBJECT = _any_spelling("subject")
_PROVEN = _any_spelling("proven")
_NEEDS = _any_spelling("needs")
_DENIED_BEFORE = _any_spelling("denied before")
_REQUESTED_BY = _any_spelling("requested by")
_BY = _any_spelling(" by")
_COLON = r"\ ?[:∶꞉ː։׃]"

_CLUE = re.compile("|".join((_SUBJECT, _PROVEN, _NEEDS, _DENIED_BEFORE, _REQUESTED_BY)))
"""It is far quicker to look for than a whole line, and few of a long file's lines have it."""
_OWN_NAME = re.compile(rf"\W*?(?:{_CLUE.pattern})(?!\w)")
_OWN_PHRASE = re.compile(
    rf"""
    (?<!\w) (?: {_SUBJECT}\ ?\((?:{_any_spelling("hashed")}|{_any_spelling("the caller")})
              | {_PROVEN}{_BY}{_any_spelling(" its identity")} | {_DENIED_BEFORE}{_BY} )
    """,
    re.VERBOSE,
)
"""What only Sayso would say. A phone may wrap a line anywhere, so it counts anywhere in one."""
_OWN_LINE = re.compile(
    rf"""
    {_OWN_PHRASE.pattern}
    # Everyday words count where a line or a part of one starts. A line of a diff starts with its sign.
    | (?:^|[·▪•\t]|\ \ ) [^\w+-]{{0,40}}?
      (?: (?:{_SUBJECT}|{_PROVEN})(?:{_COLON}|\ \(|{_BY}) | {_DENIED_BEFORE} | {_REQUESTED_BY}
        | {_NEEDS}:?\ \d+\ (?:{_any_spelling("from")}|{_any_spelling("people")}) )
    """,
    re.VERBOSE,
)


def is_own_name(name: str) -> bool:
    """Whether a field of this name would start as one of Sayso's lines does."""
    return _OWN_NAME.match(_folded(name)) is not None


def reads_as_own(line: str) -> bool:
    """Whether the line, or a part of it, could be taken for one of Sayso's."""
    return _has(_OWN_LINE, line)


def in_quotes(line: str) -> str:
    """All of the line, between quotation marks."""
    return quoted(line, len(line))


def set_apart(line: str) -> str:
    """The caller's line, between quotation marks if it could be taken for Sayso's."""
    if reads_as_own(line):
        return in_quotes(line)
    return line


def marked(text: str, *, is_call: bool) -> str:
    """The caller's lines, with a mark before any that reads as Sayso's. Not every platform sets code apart.

    A call is often mail or source code, where a line such as `subject: str` is ordinary.
    """
    pattern = _OWN_LINE
    if is_call:
        pattern = _OWN_PHRASE
    lines = []
    for line in text.split("\n"):
        if _has(pattern, line):
            line = _MARK + line
        lines.append(line)
    return "\n".join(lines)


def _has(pattern: re.Pattern[str], line: str) -> bool:
    folded = _folded(line)
    return bool(_CLUE.search(folded) and pattern.search(folded))


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    plain = text.translate({ord(character): _plain(character) for character in set(text)})
    return _FOREIGN_WORD.sub(_unless_plainly_foreign, plain)


def _plain(character: str) -> str:
    """The character in lower case, with no accent or style. The rules that a program draws are no letters."""
    if "\u2500" <= character <= "\u259f":
        return " "
    if _UNLIKE_LATIN.search(character):
        return character
    parts = unicodedata.normalize("NFKD", character).casefold()
    return "".join(part for part in parts if unicodedata.category(part) not in ("Mn", "Me"))


def _unless_plainly_foreign(word: re.Match[str]) -> str:
    """A word of another language passes for none of Sayso's, if any of its letters is unlike a Latin one."""
    if _UNLIKE_LATIN.search(word[0]):
        return "x"
    return word[0]
