"""Notes what a call makes, edits and moves by name, so that its session may undo that later."""

import posixpath
from collections.abc import Iterable, Iterator
from itertools import islice

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.paths import absolute, is_glob, within
from sayso_engine.facts.losses import rebuildable
from sayso_engine.facts.losses.contents import blob_ids
from sayso_engine.facts.losses.places_on_disk import ends_of, named_by, real_entry
from sayso_engine.judge.stakes.certainty import Certainty
from sayso_engine.model.acts import UNKNOWN, Command, Kind
from sayso_engine.model.arguments import option_set
from sayso_engine.model.stakes.own_work import OwnWork
from sayso_engine.model.stakes.threats import Transfer

_WRITES = frozenset({Kind.WRITE})
_MOST_NOTED = 300
"""What a call writes past this many files is not the session's own by name."""
_MANIFESTS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "package.json"),
    **dict.fromkeys(("uv", "poetry", "pdm"), "pyproject.toml"),
    "cargo": "Cargo.toml",
    "go": "go.mod",
    "bundle": "Gemfile",
    "composer": "composer.json",
}
_CHANGE_A_MANIFEST = option_set("add install i remove rm uninstall update upgrade up version pkg get mod require")
_FORMATTERS = option_set("prettier eslint biome black ruff isort autopep8 yapf gofmt goimports rustfmt clang-format")
_NAME_THEIR_WORK = _FORMATTERS.union(_MANIFESTS, ("git", "mkdir"))


def written_by_name(analysis: Analysis) -> list[tuple[str, Command]]:
    """Each path that the call makes or changes, with the command that does. Most calls have none."""
    written = []
    for act in analysis.acts:
        if act.kind in _WRITES:
            written.append((act.value, act.command))
        elif act.value in _NAME_THEIR_WORK and act.kind is Kind.RUN:
            written += [(absolute(name, act.command.cwd), act.command) for name in _named_by(act.command) if name]
    return written


def _named_by(command: Command) -> list[str]:
    operands = command.arguments.operands
    verb = next(iter(operands), "")
    if command.program == "mkdir":
        return operands
    if command.program in _FORMATTERS:
        return [name for name in operands if "." in name]
    if command.program == "git":
        return _made_by_git(operands)
    if verb in _CHANGE_A_MANIFEST:
        return [_MANIFESTS[command.program]]
    return []


def _made_by_git(operands: list[str]) -> list[str]:
    match operands:
        case ["worktree", "add", folder, *_] | ["init", folder] | ["clone", _, *_, folder] if ":" not in folder:
            return [folder]
        case ["clone", *_, source]:
            return [posixpath.basename(source.rstrip("/")).removesuffix(".git")]
    return []


def note_writes(written: list[tuple[str, Command]], analysis: Analysis, certainty: Certainty, own: OwnWork) -> None:
    """Note each path that the call makes, and the contents of each file that it is about to change."""
    moving = {each.command for each in analysis.threats if isinstance(each, Transfer) and each.is_move}
    paths = dict.fromkeys(path for path, by in written if by not in moving and certainty.runs_here(by))
    for path in islice(_expanded(paths, analysis), _MOST_NOTED):
        analysis.spend(40)
        real = analysis.facts.real(path)
        if analysis.facts.exists(real):
            _note_edit(real, analysis, own)
        else:
            own.note_made(real)


def _expanded(paths: Iterable[str], analysis: Analysis) -> Iterator[str]:
    for path in paths:
        if UNKNOWN in path or path.startswith("/dev/"):
            continue
        if "*" in path:
            analysis.budget.leave_the_loop()
            yield from named_by(path.replace("**", "*"))
        else:
            yield path


def _note_edit(path: str, analysis: Analysis, own: OwnWork) -> None:
    for blob in blob_ids(path, analysis.budget):
        own.note_written(path, blob)


def note_moves(moves: list[Transfer], analysis: Analysis, own: OwnWork) -> None:
    """Note where the call's moves take things, so that they stay whose they are."""
    if moves:
        analysis.spend(own.size // 2)
    for move in moves:
        if UNKNOWN in move.path:
            continue
        if is_glob(move.source):
            analysis.budget.leave_the_loop()
        ends = list(islice(ends_of(move), _MOST_NOTED + 1))
        if UNKNOWN in move.source or len(ends) > _MOST_NOTED:
            _note_unknown_move(real_entry(move.path), move, analysis, own)
            continue
        for source, target in ends:
            analysis.spend(150)
            _note_move(real_entry(source.rstrip("/")), real_entry(target.rstrip("/")), move, analysis, own)


def _note_unknown_move(target: str, move: Transfer, analysis: Analysis, own: OwnWork) -> None:
    """In the workspace as a whole, the listing knows a moved file again."""
    _note_edit(target, analysis, own)
    if not move.is_edit and not within(analysis.facts.real(analysis.places.workspace), target):
        analysis.spend(2 * own.count_within(target))
        own.note_brought(target)


def _note_move(source: str, target: str, move: Transfer, analysis: Analysis, own: OwnWork) -> None:
    blobs = blob_ids(source, analysis.budget)
    is_restored = analysis.facts.exists(target) and any(own.has_edits(target, blob) for blob in blobs)
    _note_edit(target, analysis, own)
    if move.is_edit or is_restored:
        return
    for blob in blobs:
        own.note_written(source, blob)
    places = analysis.places
    is_output = rebuildable.is_output_folder(source, places, is_ignored=False, is_in_repository=True)
    is_dispensable = is_output or rebuildable.is_tools_folder(source, places) or rebuildable.is_scrap(source, places)
    analysis.spend(8 * own.count_within(source) + 2 * own.count_within(target))
    own.note_moved(source, target, is_dispensable=is_dispensable)
