"""Finds a write that would put Sayso's mask into a file in place of the secret that it stands for.

An agent that reads a file is given `[masked]` for each secret. If it writes that text back, the secret is lost.
"""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import msgspec

from sayso_approvals.model.asks import Explanation
from sayso_base.text.masked_values import MaskedValue
from sayso_base.text.masking import MASK, mask
from sayso_base.text.visible import clip, reveal_line
from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.edits import Edit, is_file_tool, overwrite_by, path_of, replacements_by
from sayso_engine.analysis.patches import patch_edits
from sayso_engine.analysis.paths import absolute
from sayso_engine.facts.disk_files import read_from_disk, size_on_disk
from sayso_engine.facts.file_secrets import FileSecrets
from sayso_engine.model.acts import UNKNOWN, Act, Command, Kind
from sayso_engine.model.budget import TooIntricate
from sayso_engine.model.calls import Call
from sayso_engine.model.verdicts import Finding, FindingKind, Level

_LARGEST_FILE = 16 * 1024 * 1024
_ESCAPED_MASK = re.compile(rf"\\{{1,4}}\[{MASK.strip('[]')}\\*\]")
_APPLY_PATCHES = frozenset({"patch", "apply_patch", "git"})
_READ_CODE_FROM_A_HEREDOC = ("python", "node", "ruby", "perl")
_CELL_NUMBER = re.compile(r"(?:cell-)?([0-9]{1,6})")

Check = Callable[[FileSecrets], MaskedValue | None]
"""Gives the secret of a file that one change would put the mask in place of, if any."""


class _Cell(msgspec.Struct):
    source: str | list[str] = ""
    id: str = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def masked_writes(call: Call, analysis: Analysis, is_denied: Callable[[str, Analysis], str]) -> Iterator[Finding]:
    """A Deny for each such write, and an Ask for each file that could not be checked.

    `is_denied` gives the rule that denies a command, or "". A file that may not be read with `cat` is private.
    """
    written = [act for act in analysis.acts if act.kind is Kind.WRITE]
    if not written or not (_mentions_mask(call.input) or _mentions_mask(list(analysis.followed.values()))):
        return
    checks: dict[str, list[Check]] = {}
    try:
        for path, check in _checks(call, analysis, written):
            checks.setdefault(path, []).append(check)
    except TooIntricate:
        yield _unchecked("the files that it writes", "The call is too intricate.")
    for path, of_file in checks.items():
        if UNKNOWN in path:
            continue
        relative = path.removeprefix(f"{analysis.places.cwd}/")
        name = clip(reveal_line(mask(relative[:1000])), 200)
        try:
            size = size_on_disk(path)
            if size and size > _LARGEST_FILE:
                yield _unchecked(name, "It is over 16 MiB.")
            elif size:
                text = read_from_disk(os.path.realpath(path), size, analysis.budget)
                is_private = bool(is_denied(f"cat {shlex.quote(path)}", analysis))
                secrets = FileSecrets(path, text, analysis.budget, is_private=is_private)
                if lost := _first_lost(secrets, of_file):
                    yield _masked_write(name, lost)
        except OSError as error:
            yield _unchecked(name, f"It cannot be read ({error.strerror}).")
        except TooIntricate:
            yield _unchecked(name, "The call is too large or too intricate.")


def _first_lost(secrets: FileSecrets, checks: Sequence[Check]) -> MaskedValue | None:
    if not secrets:
        return None
    for check in checks:
        if lost := check(secrets):
            return lost
    return None


def _mentions_mask(value: object) -> bool:
    return any(_texts_with_mask(value))


def _texts_with_mask(value: object) -> Iterator[str]:
    """Each string in some JSON that has the mask. Its last bracket is not sought, as a pattern may escape it."""
    if isinstance(value, str):
        if MASK[:-1] in value:
            yield value
    elif isinstance(value, dict):
        for each in value.values():
            yield from _texts_with_mask(each)
    elif isinstance(value, list):
        for each in value:
            yield from _texts_with_mask(each)


def _checks(call: Call, analysis: Analysis, written: Sequence[Act]) -> Iterator[tuple[str, Check]]:
    """Each file that the call changes with text that has the mask, and how to check that change."""
    if call.tool == "apply_patch":
        for patch in call.input.values():
            if isinstance(patch, str):
                yield from _edited(patch_edits(patch), lambda name: path_of(name, call))
        return
    if is_file_tool(call):
        if overwrite := overwrite_by(call):
            edits = [overwrite]
        else:
            edits = list(replacements_by(call))
        yield from _edited(edits, lambda name: path_of(name, call))
        if call.tool == "NotebookEdit":
            yield from _notebook(call)
        if edits or call.tool == "NotebookEdit":
            return
    if call.tool != "Bash" and not any(act.command.words for act in analysis.acts):
        # Nothing says where in the file this tool writes, or which of its inputs is the text.
        part = "\n".join(_texts_with_mask(call.input))
        yield from ((act.value, partial(FileSecrets.lost_by_part, part=part)) for act in written)
        return
    for command in dict.fromkeys(act.command for act in written if act.command.program in _APPLY_PATCHES):
        yield from _patched(command, analysis)
    others = [act for act in written if act.command.program not in _APPLY_PATCHES]
    last_with_mask = {act.value: act for act in others if MASK in act.flow.text}
    yield from ((path, _redirected(act, analysis)) for path, act in last_with_mask.items())
    for act in others:
        if not act.flow.text.strip(UNKNOWN):
            yield from _scripted(act, analysis)


def _edited(edits: Sequence[Edit], resolve: Callable[[str], str]) -> Iterator[tuple[str, Check]]:
    by_name: dict[str, list[Edit]] = {}
    for edit in edits:
        by_name.setdefault(edit.name, []).append(edit)
    for name, of_file in by_name.items():
        has_mask = any(MASK in edit.new or MASK in (edit.old or "") for edit in of_file)
        if has_mask and (path := resolve(name)):
            yield path, partial(FileSecrets.lost_by_edits, edits=of_file)


def _patched(command: Command, analysis: Analysis) -> Iterator[tuple[str, Check]]:
    for patch in [*command.words[1:], *(body for body, _ in analysis.heredocs)]:
        analysis.spend(1 + len(patch) // 64)
        yield from _edited(patch_edits(patch), lambda name: absolute(name, command.cwd))


def _redirected(act: Act, analysis: Analysis) -> Check:
    """For text that a shell puts into a file. That may be one of several writes, which together make its contents."""
    whole = analysis.files.get(act.value) or act.flow
    text = act.flow.text
    if MASK in whole.text:
        text = whole.text
    is_tee_adding = act.command.program == "tee" and act.command.arguments.has("-a", "--append")
    is_added = is_tee_adding or text.startswith(f"{UNKNOWN}\n")
    if is_added:
        edit = Edit(act.value, "", text)
    else:
        edit = Edit(act.value, None, text)
    return partial(FileSecrets.lost_by_edits, edits=[edit])


def _scripted(act: Act, analysis: Analysis) -> Iterator[tuple[str, Check]]:
    """For a program that works out what it writes, as `sed -i` and inline code do."""
    code = act.command.words[1:]
    if act.command.program.startswith(_READ_CODE_FROM_A_HEREDOC):
        code = [*code, *(body for body, _ in analysis.heredocs)]
    analysis.spend(1 + len(code) // 8 + sum(map(len, code)) // 256)
    if with_mask := list(_texts_with_mask(code)):
        yield act.value, partial(_lost_by_program, code=" ".join(with_mask))


def _lost_by_program(secrets: FileSecrets, code: str) -> MaskedValue | None:
    """An escaped mask is a pattern, which is in order if the file really has the mask."""
    if not secrets.has_literal:
        code = _ESCAPED_MASK.sub(MASK, code)
    return secrets.lost_by_code(code)


def _notebook(call: Call) -> Iterator[tuple[str, Check]]:
    source = call.text("new_source")
    if MASK in source and call.text("edit_mode") != "delete" and (path := path_of(call.path, call)):
        yield path, partial(_lost_by_cell, call=call)


def _lost_by_cell(secrets: FileSecrets, call: Call) -> MaskedValue | None:
    source = call.text("new_source")
    try:
        cells = msgspec.json.decode(secrets.text, type=_Notebook).cells
    except (msgspec.DecodeError, RecursionError):
        return secrets.lost_by_part(source)
    if call.text("edit_mode") == "insert":
        whole = "\n".join("".join(cell.source) for cell in cells)
        return secrets.within(whole).lost_by_edits([Edit("", "", source)])
    wanted = str(call.input.get("cell_id", call.input.get("cell_number", "")))
    named = [cell for cell in cells if wanted and cell.id == wanted]
    if not named and (number := _CELL_NUMBER.fullmatch(wanted)):
        position = int(number[1])
        named = cells[position : position + 1]
    if not named:
        return secrets.lost_by_part(source)
    return secrets.within("".join(named[0].source)).lost_by_edits([Edit("", None, source)])


def _masked_write(name: str, secret: MaskedValue) -> Finding:
    where = ""
    if secret.label:
        where = f" after `{secret.label}`"
    explanation = Explanation(
        summary=f"A write that has {MASK} in place of a secret",
        what=f"{name} has a secret{where}, which Sayso shows as {MASK}. The file itself does not have that text there.",
        why_risky="Writing the mask would destroy the real value, and an edit that quotes it cannot match.",
        normal_use="Rewriting a file from what was read of it.",
        suggested_action=(
            f"Edit around the secret: change only the lines that need it, with {MASK} in neither the old text nor the "
            "new, and do not write the whole file. If the secret itself must change, ask the person to do that."
        ),
    )
    return Finding("guardrail.masked_write", Level.DENY, explanation, kind=FindingKind.GUARDRAIL)


def _unchecked(name: str, cause: str) -> Finding:
    explanation = Explanation(
        summary=f"A write that has {MASK} in it, to a file that Sayso could not check",
        what=f"Sayso could not look for secrets in {name}. {cause}",
        why_risky=f"Sayso could not check {name}. If {MASK} stands for a secret there, the real value is lost.",
        normal_use=f"Text that really says {MASK}.",
        suggested_action=f"Check that no secret is replaced, or make the change without writing {MASK}.",
    )
    return Finding("guardrail.masked_write_unchecked", Level.ASK, explanation, kind=FindingKind.GUARDRAIL)
