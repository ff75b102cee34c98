"""Stashes: what dropping one loses, and whose the files are that go into one or come out of it."""

import os

import pygit2

from sayso_engine.facts.losses.repository import Repository
from sayso_engine.facts.losses.tally import Tally
from sayso_engine.model.stakes.threats import StashDrop, Unstashing

_MOST_NOTED = 200


def drop(threat: StashDrop, repository: Repository, tally: Tally) -> None:
    """Count the stashes that are lost."""
    stashes = repository.history.stashes
    positions = slice(None)
    if threat.position is not None:
        positions = slice(threat.position, threat.position + 1)
    for stash in stashes[positions]:
        if not _is_dispensable(stash, repository, tally):
            tally.loss.stashes[str(stash.commit_id)] = stash.message
    del stashes[positions]


def _files_in(stash: pygit2.Stash, repository: Repository) -> set[tuple[str, str]]:
    """The path and the blob of each file that was edited, staged or untracked."""
    commit = repository.git[stash.commit_id].peel(pygit2.Commit)
    base, staged, *untracked = commit.parents
    diffs = [base.tree.diff_to_tree(commit.tree), base.tree.diff_to_tree(staged.tree)]
    diffs += [each.tree.diff_to_tree(swap=True) for each in untracked]
    files = [delta.new_file for diff in diffs for delta in diff.deltas if delta.status_char() != "D"]
    return {(f"{repository.root}/{file.path}", str(file.id)) for file in files}


def _is_dispensable(stash: pygit2.Stash, repository: Repository, tally: Tally) -> bool:
    """Whether each file in a stash is the session's own, or is the same in the folder or in the last commit."""
    own = set()
    for path, blob in _files_in(stash, repository):
        if blob in (repository.id_on_disk(path), repository.committed_id(path)):
            continue
        if not tally.own.has_stashed(path, blob):
            return False
        own.add(path)
    tally.loss.own_files |= own
    return True


def note_stashing(repository: Repository, tally: Tally) -> None:
    """Note which of the uncommitted work is the session's own, and which is not."""
    own = []
    for path in repository.changes(staged=True):
        if tally.is_own_edit(path, repository):
            own.append(path)
            tally.own.note_stashed(path, repository.staged_id(path))
        elif committed := repository.committed_id(path):
            tally.own.note_others_edits(path, committed)
    pending = repository.not_tracked()
    while pending and len(own) < _MOST_NOTED:
        path = pending.pop()
        if repository.is_ignored(path) or not tally.is_own_edit(path, repository):
            continue
        if os.path.isdir(path) and not os.path.islink(path):
            pending += [f"{path}/{name}" for name in os.listdir(path)]
        else:
            own.append(path)
    for path in own[:_MOST_NOTED]:
        tally.own.note_stashed(path, repository.id_on_disk(path))


def note_unstashing(threat: Unstashing, repository: Repository, tally: Tally) -> None:
    """What comes out of someone else's stash is not the session's, however new it is to the folder."""
    for stash in repository.history.stashes[threat.position : threat.position + 1]:
        for path, blob in _files_in(stash, repository):
            if tally.own.has_stashed(path, blob):
                continue
            if committed := repository.committed_id(path):
                tally.own.note_others_edits(path, committed)
            else:
                tally.own.note_brought(path)
