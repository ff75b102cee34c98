"""What the earlier steps of a line mean for its later threats, which the disk cannot show yet."""

import re

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.paths import within
from sayso_engine.judge.stakes.certainty import Certainty
from sayso_engine.model.acts import UNKNOWN, Command, Kind
from sayso_engine.model.stakes.losses import Loss, Lost
from sayso_engine.model.stakes.threats import Stashing, Threat, Transfer

_GOES_ON_REGARDLESS = re.compile(r"[;\n]|\|\|")
_STOPS = re.compile(r"\b(?:exit|return)\b")
_NO_PLAIN_CHAIN = re.compile(r"[;|\n!]|(?<![&>])&(?![&>])|\b(?:pop|apply|drop|clear|reset (?!--hard))")
_COMMITS_EVERYTHING = re.compile(
    r"""\s*git add (?:-A|--all) && git commit (?:-q )?-a?m (?:\w++|"[^"]*+"|'[^']*+') &&"""
)
_MAKE_NO_FOLDER = ("mkdir", "rm", "touch")
"""But for one that they name."""


def allow_for_failed_cd(threats: list[Threat], analysis: Analysis, certainty: Certainty) -> None:
    """In `cd build; rm -rf *`, the delete runs where the shell was if there is no such folder."""
    if not threats or not analysis.lines:
        return
    by_folder: dict[str, list[Threat]] = {}
    for threat in threats:
        if threat.is_relative:
            by_folder.setdefault(threat.command.cwd, []).append(threat)
    for act in analysis.acts:
        cd = act.command
        if cd.program != "cd" or act.kind is not Kind.LOOK or cd.script or UNKNOWN in act.value:
            continue
        if act.value not in by_folder:
            continue
        if analysis.facts.exists(act.value) or not _surely_fails(cd, act.value, analysis, certainty):
            continue
        after = analysis.lines[0].partition(cd.text)[2]
        for threat in by_folder[act.value]:
            analysis.spend(5 + len(after) // 16)
            between = after.partition(threat.command.text)[0]
            if _GOES_ON_REGARDLESS.search(between) and not _STOPS.search(between):
                threat.path = cd.cwd + threat.path.removeprefix(act.value)


def _surely_fails(cd: Command, folder: str, analysis: Analysis, certainty: Certainty) -> bool:
    """Whether nothing before it can have made the folder, and the shell does not end at a failure."""
    analysis.spend(20 + len(analysis.lines[0]) // 16 + len(analysis.acts) // 4)
    if "set -" in analysis.lines[0].partition(cd.text)[0]:
        return False
    if any(act.command.program == "mkdir" and within(act.value, folder) for act in analysis.acts):
        return False
    return all(rival.program in _MAKE_NO_FOLDER for rival in certainty.rivals(cd))


def note_backups(threats: list[Threat], analysis: Analysis) -> None:
    """In `cp .env .env.bak && echo > .env`, the copy keeps what is overwritten."""
    if len(threats) < 2 or not _is_one_chain(analysis):
        return
    for threat in threats:
        if isinstance(threat, Transfer) and threat.command.program == "cp" and threat.replaces:
            threat.is_backup = not threat.command.arguments.has("-s", "-l", "-u", "-i", "--attributes-only")


def allow_for_saving(threats: list[Threat], losses: list[Loss], analysis: Analysis) -> None:
    """In `git stash && rm -r src`, the edits are safe by then. That quiets nothing, as the line changes the facts."""
    if not _is_one_chain(analysis):
        return
    workspace = analysis.facts.real(analysis.places.workspace)
    safe: set[Lost] = set()
    if _COMMITS_EVERYTHING.match(analysis.lines[0]):
        safe = {Lost.EDITS, Lost.UNTRACKED}
    for threat, loss in zip(threats, losses, strict=True):
        if safe and not loss.has_other_repositories:
            loss.files = {
                path: way for path, way in loss.files.items() if way not in safe or not within(path, workspace)
            }
        if isinstance(threat, Stashing) and threat.takes_everything and threat.path == analysis.places.cwd:
            safe.add(Lost.EDITS)
            if threat.takes_untracked:
                safe.add(Lost.UNTRACKED)


def _is_one_chain(analysis: Analysis) -> bool:
    """Whether each step runs only once those before it have succeeded, and none undoes a stash or a commit."""
    return len(analysis.lines) == 1 and not _NO_PLAIN_CHAIN.search(analysis.lines[0])
