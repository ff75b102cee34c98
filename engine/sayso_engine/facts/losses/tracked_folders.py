"""What needs a closer look in a folder that the last commit has."""

import os
from collections.abc import Callable

import pygit2

from sayso_engine.analysis.paths import within
from sayso_engine.facts.losses.repository import Repository, folder_in

_FEW_FILES = 300
"""Up to this many are compared with their commit one by one. Past that, a whole status is quicker."""

Lister = Callable[[str], tuple[list[str], list[str]]]
"""Gives a folder's files, and its folders."""


def doubtful_in(top: str, repository: Repository, entries_in: Lister) -> list[str]:
    """The files that may not be as committed, the folders that are not tracked, and the repositories inside."""
    doubtful = []
    pending = [(top, repository.folder_at(top))]
    while pending:
        if repository.files_met > _FEW_FILES and not repository.scanner.may_miss_edits:
            return _by_status(top, repository)
        folder, committed = pending.pop()
        if folder != top and _has_git(folder):
            doubtful.append(folder)
            continue
        files, folders = entries_in(folder)
        repository.files_met += len(files)
        doubtful += files
        for inner in folders:
            inner_committed = folder_in(committed, os.path.basename(inner))
            if inner_committed is not None:
                pending.append((inner, inner_committed))
            elif inner != f"{folder}/.git":
                doubtful.append(inner)
    if len(doubtful) > _FEW_FILES and not repository.scanner.may_miss_edits:
        return _by_status(top, repository)
    return doubtful


def _by_status(top: str, repository: Repository) -> list[str]:
    nested = _repositories_in(top, repository.folder_at(top))
    listed = [path for path in repository.status if within(path, top) and os.path.lexists(path)]
    return nested + [path for path in listed if not any(within(path, each) for each in nested)]


def _repositories_in(folder: str, committed: pygit2.Tree | None) -> list[str]:
    """Those at places that the commit has, of which a status says nothing while they are clean."""
    if committed is None:
        return []
    # Most folders hold neither a folder nor a submodule, and their modes show that at a glance.
    modes = committed.read_raw()
    if b"40000 " not in modes and b"160000 " not in modes:
        return []
    found = []
    for entry in committed:
        if isinstance(entry, pygit2.Blob):
            continue
        path = f"{folder}/{entry.name}"
        if _has_git(path):
            found.append(path)
        elif isinstance(entry, pygit2.Tree):
            found += _repositories_in(path, entry)
    return found


def _has_git(folder: str) -> bool:
    return os.access(f"{folder}/.git", os.F_OK)
