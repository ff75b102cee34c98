"""Finds edits whose whole old text is a secret, which only the file tells, since the edit leaves out its name."""

import os

from sayso_base.text.masked_values import masked_values
from sayso_base.text.masking import mask
from sayso_engine.analysis.edits import Edit, path_of, replacements_by
from sayso_engine.facts.disk_files import pay_to_scan, read_from_disk, size_on_disk
from sayso_engine.model.budget import Budget, TooIntricate
from sayso_engine.model.calls import Call
from sayso_engine.model.facts import Facts

_LARGEST_FILE = 256 * 1024
_LONGEST_SECRET = 500


def secret_swaps(call: Call, facts: Facts, budget: Budget) -> set[tuple[str, str]]:
    """The old and the new text of each edit that puts one secret in place of another, and changes nothing else."""
    if not facts.sees_files:
        return set()
    by_path: dict[str, list[Edit]] = {}
    for edit in replacements_by(call):
        if _may_be_a_swap(edit) and (path := path_of(edit.name, call)):
            by_path.setdefault(path, []).append(edit)
    swaps = set()
    for path, edits in by_path.items():
        try:
            swaps |= _swaps_in(path, edits, budget)
        except (OSError, TooIntricate):
            # These edits are then shown by their own text, as a remote caller's are.
            continue
    return swaps


def _may_be_a_swap(edit: Edit) -> bool:
    texts = (edit.old or "", edit.new)
    return edit.old != edit.new and all(0 < len(text) <= _LONGEST_SECRET and "\n" not in text for text in texts)


def _swaps_in(path: str, edits: list[Edit], budget: Budget) -> set[tuple[str, str]]:
    budget.spend(4)
    size = size_on_disk(path)
    if not size or size > _LARGEST_FILE:
        return set()
    text = read_from_disk(os.path.realpath(path), size, budget)
    masked = mask(text)
    secrets = {each.value for each in masked_values(text, masked) if not each.is_literal}
    swaps = set()
    for edit in edits:
        # Only a whole value counts, or a caller could find out a secret piece by piece from its own Asks.
        if edit.old and edit.old.strip("\"' ") in secrets:
            pay_to_scan(size, budget)
            if edit.old in text and mask(text.replace(edit.old, edit.new)) == masked:
                swaps.add((edit.old, edit.new))
    return swaps
