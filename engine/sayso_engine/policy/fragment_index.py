"""An n-gram index that narrows thousands of patterns down to the few that could match a text.

A pattern is given as its fragments: the literal runs that any text which it matches must contain. It is filed under
the n-gram of those that the fewest other patterns share, so a lookup costs as much as the text is long.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

_GRAM = 4
_FEW_KEYS = 32
"""Up to here, searching the text for each key is quicker than cutting it into n-grams."""

Spend = Callable[[int], None]


class FragmentIndex:
    """Finds patterns by number. It may give some that do not match, and never misses one that does."""

    def __init__(self, fragments: Mapping[int, Sequence[str]]) -> None:
        self._fragments = fragments
        self._filed: dict[str, list[int]] = {}
        grams = {number: _grams_of(pieces) for number, pieces in fragments.items()}
        counts = Counter(gram for own in grams.values() for gram in own)
        for number, own in grams.items():
            # A pattern of wildcards alone is filed under "", which every text contains.
            rarest = min(own, key=counts.__getitem__, default="")
            self._filed.setdefault(rarest, []).append(number)
        self._sizes = {len(key) for key in self._filed}

    def candidates(self, text: str, spend: Spend) -> list[int]:
        """The patterns all of whose fragments are in the text."""
        spend(3 + len(text) // 12)
        if len(self._filed) <= _FEW_KEYS:
            keys = {key for key in self._filed if key in text}
        else:
            grams = {text[at : at + size] for size in self._sizes for at in range(len(text) - size + 1)}
            keys = grams & self._filed.keys()
        filed = [number for key in keys for number in self._filed[key]]
        spend(len(filed) * (1 + len(text) // 1024) // 4)
        return [number for number in filed if all(map(text.__contains__, self._fragments[number]))]


def _grams_of(fragments: Sequence[str]) -> list[str]:
    """A fragment that is shorter than an n-gram stands for itself."""
    grams: list[str] = []
    for fragment in filter(None, fragments):
        count = max(1, len(fragment) - _GRAM + 1)
        grams += [fragment[at : at + _GRAM] for at in range(count)]
    return grams
