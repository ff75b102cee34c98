"""Reads the text of an Ask about a file back into a diff. No line is left out of one."""

import difflib
import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from sayso_approvals.model.asks import Hunk, Subject
from sayso_approvals.model.excerpts import more_lines

_INPUT = re.compile(r"(\w+):(?: (.*)|((?:\n  .*)+))(?:\n|\Z)")
# Comparing takes quadratic time. Past this many lines, all of the old text goes and all of the new comes.
_MOST_COMPARED = 600


@dataclass(frozen=True)
class Run:
    kind: str
    """`same`, `removed`, `added` or `note`."""
    lines: str


@dataclass(frozen=True)
class Diff:
    inputs: list[tuple[str, str]]
    """Those of the call's inputs that the runs do not show."""
    runs: list[Run]


def diff_of(subject: Subject) -> Diff | None:
    """None unless all of the call is understood. It is then shown as it is."""
    if subject.tool not in ("Edit", "MultiEdit", "Write", "apply_patch"):
        return None
    inputs = _inputs(subject.body.removeprefix(f"{subject.tool}\n"))
    match subject.tool, inputs:
        case "Edit", {"old_string": old, "new_string": new, **rest}:
            runs = _compared(old, new)
        case "Write", {"content": content, **rest}:
            runs = _overwritten(content, subject.hunks) if subject.hunks else [Run("added", content)]
        case "MultiEdit", {"edits": edits, **rest}:
            runs = _edits(edits)
        case "apply_patch", ({"command": patch, **rest} | {"patchText": patch, **rest}):
            runs = _patch(patch)
        case _:
            return None
    return Diff(list(rest.items()), runs) if runs else None


def _inputs(text: str) -> dict[str, str]:
    inputs: dict[str, str] = {}
    at = 0
    while at < len(text):
        found = _INPUT.match(text, at)
        if found is None or found[1] in inputs:
            return {}
        inputs[found[1]] = found[2] if found[3] is None else found[3].replace("\n  ", "\n")[1:]
        at = found.end()
    return inputs


def _compared(old: str, new: str) -> list[Run]:
    before, after = old.split("\n") if old else [], new.split("\n") if new else []
    if max(len(before), len(after)) > _MOST_COMPARED:
        return [Run(kind, text) for kind, text in (("removed", old), ("added", new)) if text]
    runs = []
    for change, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        gone, come = before[start:end], after[new_start:new_end]
        parts = [("same", gone)] if change == "equal" else [("removed", gone), ("added", come)]
        runs += [Run(kind, "\n".join(lines)) for kind, lines in parts if lines]
    return runs


def _overwritten(content: str, hunks: tuple[Hunk, ...]) -> list[Run]:
    lines = content.removesuffix("\n").split("\n") if content else []
    parts: list[tuple[str, Sequence[str]]] = []
    done = 0
    for hunk in hunks:
        parts.append(("same", lines[done : hunk.at]))
        parts.append(("removed", hunk.removed))
        if hunk.unshown:
            parts.append(("removed", [more_lines(hunk.unshown)]))
        done = hunk.at + hunk.added
        parts.append(("added", lines[hunk.at : done]))
    parts.append(("same", lines[done:]))
    return [Run(kind, "\n".join(part)) for kind, part in parts if part]


def _edits(text: str) -> list[Run]:
    try:
        edits = json.loads(text)
    except (ValueError, RecursionError):
        return []
    runs = []
    for number, edit in enumerate(edits if isinstance(edits, list) else (), 1):
        match edit:
            case {"old_string": str(old), "new_string": str(new), **rest}:
                runs += [Run("note", f"Edit {number} {json.dumps(rest) if rest else ''}"), *_compared(old, new)]
            case _:
                return []
    return runs


def _patch(text: str) -> list[Run]:
    kinds = {"+": "added", "-": "removed", " ": "same"}
    return [
        Run(kind or "note", "\n".join(line[1:] if kind else line for line in lines))
        for kind, lines in itertools.groupby(text.split("\n"), lambda line: kinds.get(line[:1]))
    ]
