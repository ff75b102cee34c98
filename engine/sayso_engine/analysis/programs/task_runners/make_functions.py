"""Those of make's functions that only work on text, and its `%` patterns."""

import posixpath
from collections.abc import Callable

from sayso_engine.model.acts import UNKNOWN


def stem_of(word: str, pattern: str) -> str | None:
    """What the `%` of a pattern stands for in a word. None if the word does not fit."""
    start, percent, end = pattern.partition("%")
    if not percent:
        if word == pattern:
            return ""
        return None
    if len(word) < len(start) + len(end) or not word.startswith(start) or not word.endswith(end):
        return None
    return word[len(start) : len(word) - len(end)]


def patsubst(pattern: str, replacement: str, text: str) -> str:
    """The words of a text, with those that fit the pattern replaced."""
    words = []
    for word in text.split():
        stem = stem_of(word, pattern.strip())
        if stem is None:
            words.append(word)
        else:
            words.append(replacement.strip().replace("%", stem, 1))
    return " ".join(words)


def _subst(old: str, new: str, text: str) -> str:
    if not old:
        return text + new
    return text.replace(old, new)


def _findstring(wanted: str, text: str) -> str:
    if wanted in text:
        return wanted
    return ""


def _filtered(patterns: str, text: str, *, keeps: bool) -> str:
    names = set(patterns.split())
    with_percent = [each for each in names if "%" in each]
    words = []
    for word in text.split():
        fits = word in names or any(stem_of(word, each) is not None for each in with_percent)
        if fits == keeps:
            words.append(word)
    return " ".join(words)


def _wordlist(first: str, last: str, text: str) -> str:
    if not all(each.strip().isdecimal() and len(each) < 10 for each in (first, last)):
        return UNKNOWN
    return " ".join(text.split()[int(first) - 1 : int(last)])


def folder_part(word: str) -> str:
    """As `$(dir …)` gives it, with a slash at the end."""
    return word[: word.rfind("/") + 1] or "./"


def _each_word(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: " ".join(filter(None, map(change, text.split())))


TEXT_FUNCTIONS: dict[str, tuple[int, Callable[..., str]]] = {
    "subst": (3, _subst),
    "patsubst": (3, patsubst),
    "strip": (1, _each_word(str)),
    "findstring": (2, _findstring),
    "filter": (2, lambda patterns, text: _filtered(patterns, text, keeps=True)),
    "filter-out": (2, lambda patterns, text: _filtered(patterns, text, keeps=False)),
    "sort": (1, lambda text: " ".join(sorted(set(text.split())))),
    "word": (2, lambda number, text: _wordlist(number, number, text)),
    "wordlist": (3, _wordlist),
    "words": (1, lambda text: str(len(text.split()))),
    "firstword": (1, lambda text: "".join(text.split()[:1])),
    "lastword": (1, lambda text: "".join(text.split()[-1:])),
    "dir": (1, _each_word(folder_part)),
    "notdir": (1, _each_word(posixpath.basename)),
    "suffix": (1, _each_word(lambda word: posixpath.splitext(word)[1])),
    "basename": (1, _each_word(lambda word: posixpath.splitext(word)[0])),
    "addprefix": (2, lambda prefix, text: " ".join(prefix.strip() + word for word in text.split())),
    "addsuffix": (2, lambda suffix, text: " ".join(word + suffix.strip() for word in text.split())),
}
"""Each function by its name, with the number of its arguments."""

KEEP_THE_UNKNOWN = frozenset({"strip", "addprefix", "addsuffix", "sort"})
"""These leave each word whole, so an unknown word spoils only itself."""
