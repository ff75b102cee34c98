"""Tells with a system call or two that a threat needs no probe. Most need none, as with a write to a new file."""

import os
import stat

from sayso_engine.analysis.paths import Places, Zone, absolute, is_glob
from sayso_engine.facts.losses import rebuildable
from sayso_engine.facts.losses.places_on_disk import root_above
from sayso_engine.model.acts import UNKNOWN
from sayso_engine.model.stakes.own_work import OwnWork
from sayso_engine.model.stakes.threats import (
    Discard,
    GitThreat,
    RefChange,
    Removal,
    Threat,
    Transfer,
    Uncommitting,
    Unpacking,
)


def needs_a_probe(threat: Threat, places: Places, own: OwnWork) -> bool:
    """Whether a probe could find a loss, or quiet an Ask."""
    if isinstance(threat, GitThreat):
        return _git_needs_a_probe(threat)
    if isinstance(threat, Unpacking):
        return UNKNOWN not in threat.path and os.path.isfile(threat.archive) and os.path.isdir(threat.path)
    if isinstance(threat, Removal):
        return _removal_needs_a_probe(threat, places, own)
    if isinstance(threat, Transfer):
        return _transfer_needs_a_probe(threat, places, own)
    return _may_hold_something(threat.path, places, own)


def _removal_needs_a_probe(threat: Removal, places: Places, own: OwnWork) -> bool:
    path = absolute(threat.path, "/")
    name = os.path.basename(path)
    if (threat.is_recursive or threat.search) and places.zone(path) is not Zone.SCRATCH:
        return os.path.isdir(places.home) or os.path.isdir(places.cwd)
    if rebuildable.is_made_name(name):
        return False
    if threat.search:
        is_plainly_made = rebuildable.is_tools_name(name)
        return not is_plainly_made and UNKNOWN not in threat.search.start and _may_exist(threat.search.start)
    return _may_hold_something(threat.path, places, own)


def _transfer_needs_a_probe(threat: Transfer, places: Places, own: OwnWork) -> bool:
    if UNKNOWN in threat.path:
        return False
    if threat.is_move or threat.mirrors:
        zones = {places.zone(absolute(each, "/")) for each in (threat.source, f"{threat.path}/file")}
        if zones != {Zone.SCRATCH}:
            return os.path.isdir(places.cwd)
    if not (threat.replaces or threat.mirrors):
        return False
    target = threat.path
    if threat.goes_inside and os.path.isdir(target):
        target = os.path.join(target, os.path.basename(threat.source.rstrip("/")))
    return _may_hold_something(target, places, own)


def _may_hold_something(path: str, places: Places, own: OwnWork) -> bool:
    if UNKNOWN in path:
        return False
    try:
        status = os.lstat(path)
    except OSError:
        return is_glob(path) and _may_exist(path)
    if not stat.S_ISREG(status.st_mode):
        return stat.S_ISDIR(status.st_mode) or (stat.S_ISLNK(status.st_mode) and not path.startswith("/dev/"))
    if not status.st_size:
        return False
    real = os.path.realpath(path)
    is_scrap = rebuildable.is_scrap(real, places) and not root_above(os.path.dirname(real))
    return not is_scrap or own.was_moved_to(real)


def _may_exist(path: str) -> bool:
    """For a glob, whether its folder holds anything."""
    while is_glob(path) and not os.path.lexists(path):
        path = os.path.dirname(path)
    return os.path.lexists(path)


def _git_needs_a_probe(threat: GitThreat) -> bool:
    if UNKNOWN in threat.path or not os.path.isdir(threat.path):
        return False
    if isinstance(threat, Discard) and not any(_may_name_a_file(threat.path, each) for each in threat.pathspecs):
        return False
    # `git reset FILE` only unstages it.
    if isinstance(threat, Uncommitting) and _may_name_a_file(threat.path, threat.target):
        return False
    root = root_above(os.path.realpath(threat.path))
    if not root:
        return False
    if isinstance(threat, RefChange) and threat.only_if_detached:
        return _may_be_detached(root)
    return True


def _may_name_a_file(folder: str, pathspec: str) -> bool:
    return pathspec.startswith(":") or is_glob(pathspec) or os.path.lexists(os.path.join(folder, pathspec))


def _may_be_detached(root: str) -> bool:
    """A worktree keeps its HEAD elsewhere, and is left to the probe. An empty HEAD names no commit."""
    head = f"{root}/.git/HEAD"
    try:
        with open(os.open(head, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            return file.read(4) not in (b"ref:", b"")
    except OSError:
        return True
