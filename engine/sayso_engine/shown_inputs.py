"""A tool's input as people are shown it: masked so that no code is hidden, and so that a changed secret is noticed."""

from collections.abc import Container, Iterator, Mapping
from itertools import groupby
from typing import Any

from sayso_approvals.masking import MASK, distinct, mask, mask_data
from sayso_engine.calls import READING_TOOLS, WRITING_TOOLS
from sayso_engine.command_masking import mask_command, mask_words
from sayso_engine.edits import old_and_new_keys
from sayso_engine.masked_values import MaskedValue, changed_values, marked, masked_values
from sayso_engine.tools import LONGEST_COMMAND

_COMMAND_KEYS = frozenset({"command", "cmd", "shell_command", "cli_command", "commandline", "argv"})
_ARGUMENT_KEYS = frozenset({"args", "arguments"})


def masked_input(tool: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The input in its own shape and order. A command in it is masked as a shell would read it."""
    if tool in WRITING_TOOLS or tool in READING_TOOLS:
        return distinct((mask(key), mask_data(value, key)) for key, value in given.items())
    return _masked_object(given)


def commands_in(value: object, key: str = "") -> Iterator[str]:
    """The shell lines in an input."""
    if isinstance(value, dict):
        for inner, each in value.items():
            yield from commands_in(each, inner)
    elif isinstance(value, list):
        for each in value:
            yield from commands_in(each, key)
    elif isinstance(value, str) and _is_command(key, value):
        yield value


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
    unsigned = [f" {line[1:]}" if _is_change(line) else line for line in lines]
    masked = mask("\n".join(unsigned)).split("\n")
    return "\n".join(
        line[0] + shown[1:] if _is_change(line) else shown for line, shown in zip(lines, masked, strict=True)
    )


def with_patched_secrets_marked(patch: str, masked: str) -> tuple[str, list[MaskedValue]]:
    """The masked patch with each secret marked that takes the place of another, and those secrets."""
    if MASK not in masked:
        return masked, []
    lines = patch.split("\n")
    shown = masked.split("\n")
    changed = []
    for is_hunk, run in groupby(range(len(lines)), lambda at: lines[at][:1] in ("+", "-", " ", "", "\\")):
        numbers = list(run) if is_hunk else []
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


def _masked_object(given: Mapping[str, Any]) -> dict[str, Any]:
    program = next((each for key, each in given.items() if key.lower() in _COMMAND_KEYS), None)
    return distinct((mask(key), _masked(key, value, program)) for key, value in given.items())


def _masked(key: str, value: object, program: object) -> object:
    if isinstance(value, str) and _is_command(key, value):
        return mask_command(value)
    if isinstance(value, dict):
        return _masked_object(value)
    if not isinstance(value, list):
        return mask_data(value, key)
    if all(isinstance(each, str) for each in value) and sum(map(len, value)) <= LONGEST_COMMAND:
        if key.lower() in _COMMAND_KEYS:
            return mask_words(value)
        if key.lower() in _ARGUMENT_KEYS and program:
            before = [str(each) for each in program] if isinstance(program, list) else str(program).split()
            return mask_words([*before, *value])[len(before) :]
    return [_masked(key, each, program) for each in value]


def _is_command(key: str, value: str) -> bool:
    return key.lower() in _COMMAND_KEYS and len(value) <= LONGEST_COMMAND


def _is_change(line: str) -> bool:
    return line.startswith(("+", "-")) and not line.startswith("-----BEGIN")


def _joined(lines: list[str], numbers: list[int]) -> str:
    return "\n".join(lines[at][1:] for at in numbers)
