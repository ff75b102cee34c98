"""Where the masks are in a masked text, what each stands for, and which of them differ between two texts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sayso_base.text.masking import MASK

CHANGED = "⟨changed⟩"
"""Follows a mask that stands for another secret than it did before."""

_NEAR = 80
_WORD = re.compile(r"\w[\w-]*")
_LINE_BREAK = re.compile(r"\n|\\n")
_ASSIGNS = re.compile(r"""[:=>][ \t]*\\?["']?\Z|\\?["']\Z""")


@dataclass(frozen=True)
class MaskedValue:
    """One mask in a masked text."""

    value: str
    """What it stands for. That is the mask itself where the text really says so."""
    label: str
    """The nearest word before it on its line, such as `password`."""
    end: int
    """Where it ends in the masked text."""
    is_assigned: bool
    """Whether it stands as a value does, and not in a sentence."""

    @property
    def is_literal(self) -> bool:
        """Whether the text itself spelt out a mask here, so that nothing is hidden."""
        return self.value == MASK


def masked_values(text: str, masked: str) -> list[MaskedValue]:
    """Each mask in `masked`, which is `text` after any masking."""
    first, *pieces = masked.split(MASK)
    found = []
    start = len(first)
    masked_start = len(first)
    for number, piece in enumerate(pieces, 1):
        shortest = len(MASK) if text.startswith(MASK, start) else 1
        if number == len(pieces):
            end = len(text) - len(piece)
        else:
            end = text.find(piece, start + shortest)
        before = _LINE_BREAK.split(masked[max(0, masked_start - _NEAR) : masked_start])[-1]
        words = _WORD.findall(before)
        label = words[-1] if words else ""
        is_assigned = bool(_ASSIGNS.search(before))
        found.append(MaskedValue(text[start:end], label, masked_start + len(MASK), is_assigned))
        start = end + len(piece)
        masked_start += len(MASK) + len(piece)
    return found


def changed_values(old: Sequence[MaskedValue], new: Sequence[MaskedValue]) -> list[MaskedValue]:
    """Those of the new masks that take the place of an old one, and stand for something else."""
    old_by_label = _by_label(old)
    old_values = {each.value for each in old}
    gone = old_values - {each.value for each in new}
    changed: list[MaskedValue] = []
    for label, after in _by_label(new).items():
        before = old_by_label.get(label, [])
        if len(before) == len(after):
            changed += (now for was, now in zip(before, after, strict=True) if was.value != now.value)
        elif before:
            was_here = {each.value for each in before}
            if not was_here <= {each.value for each in after}:
                changed += (each for each in after if each.value not in was_here)
        elif gone:
            # Its name has changed as well.
            changed += (each for each in after if each.value not in old_values)
    return sorted(changed, key=lambda each: each.end)


def marked(masked: str, changed: Sequence[MaskedValue]) -> str:
    """The masked text, with a word after each of these masks that says that it has changed."""
    return CHANGED.join(_cut_at(masked, [each.end for each in changed]))


def _cut_at(text: str, places: Sequence[int]) -> Iterator[str]:
    start = 0
    for place in places:
        yield text[start:place]
        start = place
    yield text[start:]


def _by_label(values: Sequence[MaskedValue]) -> dict[str, list[MaskedValue]]:
    found: dict[str, list[MaskedValue]] = {}
    for each in values:
        found.setdefault(each.label, []).append(each)
    return found
