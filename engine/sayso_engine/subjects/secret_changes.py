"""Marks the secrets that an edit or a patch changes, since two masks look alike whatever they stand for."""

from collections.abc import Container
from itertools import groupby

from sayso_base.text.masked_values import MaskedValue, changed_values, marked, masked_values
from sayso_base.text.masking import MASK, mask
from sayso_engine.analysis.edits import old_and_new_keys


def mark_changed_secrets(given: object, shown: object, swaps: Container[tuple[str, str]]) -> list[MaskedValue]:
    """Marks each new text in `shown`, which is `given` masked, where it has another secret than its old text.

    `swaps` has the pairs of an old and a new text that are secrets from start to end.
    """
    changed = []
    if isinstance(given, dict) and isinstance(shown, dict):
        if keys := old_and_new_keys(given):
            old, new = keys
            if (given[old], given[new]) in swaps:
                shown[old] = MASK
                shown[new] = MASK
            changed = changed_values(masked_values(given[old], shown[old]), masked_values(given[new], shown[new]))
            shown[new] = marked(shown[new], changed)
        given = list(given.values())
        shown = list(shown.values())
    if isinstance(given, list) and isinstance(shown, list):
        for each, masked in zip(given, shown, strict=True):
            changed += mark_changed_secrets(each, masked, swaps)
    return changed


def mask_patch(patch: str) -> str:
    """A patch, with each line masked as it would be in its file."""
    lines = patch.split("\n")
    masked = mask("\n".join(map(_without_sign, lines))).split("\n")
    signed = []
    for line, shown in zip(lines, masked, strict=True):
        if _is_change(line):
            signed.append(line[0] + shown[1:])
        else:
            signed.append(shown)
    return "\n".join(signed)


def with_patched_secrets_marked(patch: str, masked: str) -> tuple[str, list[MaskedValue]]:
    """The masked patch with each secret marked that takes the place of another, and those secrets."""
    if MASK not in masked:
        return masked, []
    lines = patch.split("\n")
    shown = masked.split("\n")
    changed = []
    for is_hunk, run in groupby(range(len(lines)), lambda at: _is_in_a_hunk(lines[at])):
        if not is_hunk:
            continue
        numbers = list(run)
        removed = [at for at in numbers if lines[at].startswith("-")]
        added = [at for at in numbers if lines[at].startswith("+")]
        if removed and added:
            old = masked_values(_joined(lines, removed), _joined(shown, removed))
            new = _joined(shown, added)
            found = changed_values(old, masked_values(_joined(lines, added), new))
            for at, line in zip(added, marked(new, found).split("\n"), strict=True):
                shown[at] = f"+{line}"
            changed += found
    return "\n".join(shown), changed


def _is_in_a_hunk(line: str) -> bool:
    return not line or line.startswith(("+", "-", " ", "\\"))


def _without_sign(line: str) -> str:
    if _is_change(line):
        return f" {line[1:]}"
    return line


def _is_change(line: str) -> bool:
    return line.startswith(("+", "-")) and not line.startswith("-----BEGIN")


def _joined(lines: list[str], numbers: list[int]) -> str:
    return "\n".join(lines[at][1:] for at in numbers)
