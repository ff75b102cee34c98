"""The values that a word or a variable may have, and what is done when there are too many to try in every combination.

`flags="$flags -x"` in twenty branches gives a million values. Some are then left out, but never a word that no other
value has. What is made from such values carries `Source.THINNED`, and its command is marked as thinned.
"""

import math
import re
from collections.abc import Iterator, Sequence, Sized
from itertools import chain, islice, product, repeat
from typing import NamedTuple, TypeVar

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.model.acts import UNKNOWN, Source

T = TypeVar("T", bound=Sized)

NO_SOURCES: frozenset[str] = frozenset()
THINNED = frozenset([Source.THINNED])
MOST_COMBINATIONS = 64
FEW_COMBINATIONS = 16
_FEW = 4
_WORD = re.compile(r"""[^\s\x01,:;="']+""")
_COMPILER_FLAG = re.compile(r"-[lDW][\w+-]+")
_KNOWN_PART = re.compile(r"""[^\s\x00\x01,:;="'/]+""")


class Variable(NamedTuple):
    """The values that a variable may have, and where their text came from."""

    values: tuple[str, ...]
    sources: frozenset[str] = frozenset()
    since: int = 0
    """When, counted in work spent, the earliest of its values was assigned. 0 if it may be unset."""


def either(variables: list[Variable], analysis: Analysis, *, sparing: bool) -> Variable:
    """A variable that may be any of these. With `sparing`, even a few values are thinned."""
    analysis.spend(3 + sum(1 + (len(each.values) + len(each.sources)) // 8 for each in variables))
    values = tuple(dict.fromkeys(value for each in variables for value in each.values))
    sources = frozenset[str]().union(*(each.sources for each in variables))
    since = min(each.since for each in variables)
    most = MOST_COMBINATIONS
    if sparing or Source.THINNED in sources:
        most = _FEW
    if len(values) <= most:
        return Variable(values, sources, since)
    together = "".join(values)
    analysis.spend(len(together) // 256)
    if UNKNOWN not in together and _WORD.fullmatch(together):
        # Each is one known word, so all are kept.
        return Variable(values, sources, since)
    kept = analysis.thinned.get(values)
    if kept is None:
        analysis.spend(3 * len(values) + len(together) // 12)
        kept = _with_every_word(values)
        analysis.thinned[values] = kept
        analysis.thinned[kept] = kept
    if len(kept) != len(values):
        sources |= THINNED
    return Variable(kept, sources, since)


def _with_every_word(values: tuple[str, ...]) -> tuple[str, ...]:
    """Leaves out each value of several words that are all in richer values, unless it may start another program."""
    seen: set[str] = set()
    starts: set[str] = set()
    left_out = set()
    split = [(value, _WORD.findall(value)) for value in sorted(values, key=len)]
    for value, words in sorted(split, key=lambda each: -len(set(each[1]))):
        if len(words) < 2:
            continue
        may_be_new_program = words[0] not in starts and not words[0].startswith("-")
        if not may_be_new_program and seen.issuperset(words):
            left_out.add(value)
        seen.update(words)
        starts.add(words[0])
    # Where some of a value is unknown anyway, it is enough that its known parts are in others of that kind.
    seen = set()
    for value, _ in split:
        if UNKNOWN in value and value != UNKNOWN and value not in left_out:
            parts = _KNOWN_PART.findall(value)
            if seen and seen.issuperset(parts):
                left_out.add(value)
            seen.update(parts)
    return tuple(value for value in values if value not in left_out)


def only_gained_flags(then: Variable, now: Variable, analysis: Analysis) -> bool:
    """Whether a thinned variable has no new word but a compiler's flags, as `$LIBS` after each check of a `configure`.

    Those name no file and no program. They are noted, since one of the user's rules may be about them.
    """
    if Source.THINNED not in then.sources or now.sources != then.sources:
        return False
    words = _words_in(now.values, analysis)
    analysis.spend(2 + len(words) // 16)
    gained = words - _words_in(then.values, analysis)
    if not all(map(_COMPILER_FLAG.fullmatch, gained)):
        return False
    analysis.spend(len(gained) // 2)
    analysis.untried_flags |= gained
    return True


def _words_in(values: tuple[str, ...], analysis: Analysis) -> frozenset[str]:
    """The words in these values. One that may be the program is there a second time, with a blank after it."""
    if values not in analysis.words:
        analysis.spend(2 * len(values) + sum(map(len, values)) // 24)
        split = [value.split() for value in values]
        programs = [f"{words[0]} " for words in split if words and not words[0].startswith("-")]
        analysis.words[values] = frozenset(programs).union(*split)
    return analysis.words[values]


def count_combinations(lists: Sequence[Sequence[T]]) -> int:
    """How many ways there are to take one from each list. Past a billion, it is only known to be more."""
    return math.prod([len(each) for each in lists if len(each) > 1][:32])


def combinations(lists: Sequence[Sequence[T]], *, every: bool) -> Iterator[Sequence[T]]:
    """One item from each list: in every way, or else in just enough ways for each item to be taken once."""
    if every:
        return product(*lists)
    # A list that has run out gives its shortest item, so that the whole is about as long as the lists.
    filled = [chain(each, repeat(min(each, key=len))) for each in lists]
    return islice(zip(*filled, strict=False), max(map(len, lists)))
