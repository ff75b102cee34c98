"""The values that a word or a variable may have, and what is done when there are too many to try in every combination.

`flags="$flags -x"` in twenty branches gives a million values. Some are then left out, but never a word that no other
value has. What is made from such values carries `Source.THINNED`, and `programs.run` decides whether that matters.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, TypeVar

from sayso_engine.acts import UNKNOWN, Source
from sayso_engine.analysis import Analysis

T = TypeVar("T")

THINNED = frozenset([Source.THINNED])
MOST_COMBINATIONS = 64
FEW_COMBINATIONS = 16
_FEW = 4
_WORD = re.compile(r"""[^\s\x01,:;="']+""")
_KNOWN_PART = re.compile(r"""[^\s\x00\x01,:;="'/]+""")


class Variable(NamedTuple):
    values: tuple[str, ...]
    sources: frozenset[str] = frozenset()


def either(variables: list[Variable], analysis: Analysis, *, sparing: bool) -> Variable:
    """A variable that may be any of these. With `sparing`, even a few values are thinned."""
    analysis.spend(3 + sum(1 + (len(each.values) + len(each.sources)) // 8 for each in variables))
    values = tuple(dict.fromkeys(value for each in variables for value in each.values))
    sources = frozenset[str]().union(*(each.sources for each in variables))
    if len(values) <= (_FEW if sparing or Source.THINNED in sources else MOST_COMBINATIONS):
        return Variable(values, sources)
    together = "".join(values)
    analysis.spend(len(together) // 256)
    if UNKNOWN not in together and _WORD.fullmatch(together):
        # Each is one known word, so all are kept.
        return Variable(values, sources)
    kept = analysis.thinned.get(values)
    if kept is None:
        analysis.spend(3 * len(values) + len(together) // 12)
        kept = _with_every_word(values)
        analysis.thinned[values] = kept
        analysis.thinned[kept] = kept
    return Variable(kept, sources if len(kept) == len(values) else sources | THINNED)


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


def count_combinations(lists: Sequence[Sequence[T]]) -> int:
    """How many ways there are to take one from each list. Past a billion, it is only known to be more."""
    return math.prod([len(each) for each in lists if len(each) > 1][:32])


def combinations(lists: Sequence[Sequence[T]], *, every: bool) -> Iterator[Sequence[T]]:
    """One item from each list: in every way, or else in just enough ways for each item to be taken once."""
    if every:
        return product(*lists)
    return ([each[turn % len(each)] for each in lists] for turn in range(max(map(len, lists))))
