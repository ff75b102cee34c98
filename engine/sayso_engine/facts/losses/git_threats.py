"""What git's own commands lose: uncommitted work, commits and stashes."""

import os
import re
from fnmatch import fnmatchcase

import pygit2

from sayso_engine.analysis.paths import absolute, is_glob, within
from sayso_engine.facts.losses import rebuildable
from sayso_engine.facts.losses.places_on_disk import is_repository, real_entry, root_above
from sayso_engine.facts.losses.repository import Repository
from sayso_engine.facts.losses.tally import Tally
from sayso_engine.model.losses import Lost
from sayso_engine.model.threats import (
    Clean,
    Discard,
    GitThreat,
    RefChange,
    RemoteChange,
    StashDrop,
    Stashing,
    WorktreeRemoval,
)

_MOST_STASHED = 200


class GitProbe:
    """Takes a call's threats in their order, and remembers which stashes the earlier ones have dropped."""

    def __init__(self) -> None:
        self._stashes: dict[str, list[pygit2.Stash]] = {}

    def look(self, threat: GitThreat, tally: Tally) -> None:
        """Count what a git command loses."""
        folder = os.path.realpath(threat.path)
        root = root_above(folder)
        if not root or not os.path.isdir(folder) or within(folder, f"{root}/.git"):
            tally.loss.is_sure = False
            return
        repository = tally.repositories.at(root)
        match threat:
            case Discard():
                _discard(threat, folder, repository, tally)
            case Clean():
                _clean(threat, folder, repository, tally)
            case RefChange():
                _change_ref(threat, repository, tally)
            case StashDrop():
                self._drop(threat, repository, tally)
            case Stashing():
                _note_stashing(repository, tally)
            case WorktreeRemoval():
                _remove_worktree(threat, tally)
            case RemoteChange():
                _change_remote(threat, repository, tally)

    def _drop(self, threat: StashDrop, repository: Repository, tally: Tally) -> None:
        if repository.root not in self._stashes:
            self._stashes[repository.root] = repository.git.listall_stashes()
        stashes = self._stashes[repository.root]
        positions = slice(None)
        if threat.position is not None:
            positions = slice(threat.position, threat.position + 1)
        for stash in stashes[positions]:
            if not _is_dispensable(stash, repository, tally):
                tally.loss.stashes[str(stash.commit_id)] = stash.message
        del stashes[positions]


class _Pathspecs:
    """git's patterns, in which `*` also matches a slash. One with magic, but for `:/`, is taken to match everything."""

    def __init__(self, pathspecs: tuple[str, ...], folder: str, root: str) -> None:
        self.patterns = []
        for each in pathspecs:
            if each.startswith(":/"):
                self.patterns.append(absolute(each[2:] or ".", root))
            elif each.startswith(":"):
                self.patterns.append(root)
            elif each.startswith("/"):
                self.patterns.append(real_entry(each))
            else:
                self.patterns.append(absolute(each or ".", folder))

    def match(self, path: str) -> bool:
        return any(within(path, each) or fnmatchcase(f"{path}/", f"{each}/*") for each in self.patterns)

    def may_match_within(self, folder: str) -> bool:
        return any(is_glob(each) or within(each, folder) for each in self.patterns)


def _discard(threat: Discard, folder: str, repository: Repository, tally: Tally) -> None:
    names = threat.pathspecs
    revision = threat.source
    resets_index = threat.resets_index
    if threat.may_name_source and repository.commit(names[0]):
        revision = names[0]
        names = names[1:]
        resets_index = True
    pathspecs = _Pathspecs(names, folder, repository.root)
    source = repository.tree
    if revision and (commit := repository.commit(revision)):
        source = commit.tree
    elif revision:
        tally.loss.is_sure = False

    config = repository.git.config
    if repository.may_hide_edits or ("submodule.recurse" in config and config.get_bool("submodule.recurse")):
        tally.loss.is_sure = False

    # Setting one file in conflict to either side is how a merge is finished.
    takes_conflicts = names == (":/",)
    for path, is_conflicted in _changes(pathspecs, repository, staged=resets_index or bool(revision)):
        if takes_conflicts or not is_conflicted:
            tally.take_edits(path, repository)

    if source is None or source == repository.tree:
        return
    # Another commit may have a file where an untracked one is now, and other rules on what is ignored.
    tally.loss.changes_ignores = True
    for path in repository.not_tracked():
        if pathspecs.match(path) or pathspecs.may_match_within(path):
            _take_shadowed(path, source, pathspecs, repository, tally)


def _changes(pathspecs: _Pathspecs, repository: Repository, *, staged: bool) -> list[tuple[str, bool]]:
    if not pathspecs.patterns:
        return []
    return [(path, conflicts) for path, conflicts in repository.changes(staged=staged) if pathspecs.match(path)]


def _take_shadowed(path: str, source: pygit2.Tree, pathspecs: _Pathspecs, repository: Repository, tally: Tally) -> None:
    coming = repository.id_in(source, path)
    if not coming:
        return
    if os.path.isdir(path) and isinstance(repository.git.get(coming), pygit2.Tree):
        for name in os.listdir(path):
            _take_shadowed(f"{path}/{name}", source, pathspecs, repository, tally)
    elif pathspecs.match(path) and coming != repository.id_on_disk(path):
        tally.take(path)


def _clean(threat: Clean, folder: str, repository: Repository, tally: Tally) -> None:
    pathspecs = _Pathspecs(threat.pathspecs, folder, repository.root)
    pending = repository.not_tracked()
    while pending:
        path = pending.pop()
        tally.count_entries(1)
        name = os.path.basename(path)
        if any(fnmatchcase(name, each.strip("/")) for each in threat.spared):
            continue
        if not (pathspecs.match(path) or pathspecs.may_match_within(path)):
            continue
        is_ignored = repository.is_ignored(path)
        is_wanted = threat.takes_untracked
        if is_ignored:
            is_wanted = threat.takes_ignored
        if os.path.islink(path) or not os.path.isdir(path):
            if is_wanted and pathspecs.match(path):
                tally.take(path)
        elif is_repository(path):
            if threat.takes_repositories:
                tally.take(path)
        elif is_ignored and not is_wanted:
            continue
        elif threat.takes_folders or within(folder, path) or not threat.takes_untracked:
            if is_ignored and pathspecs.match(path):
                tally.take(path)
            elif not rebuildable.is_tools_name(name):
                pending += [f"{path}/{each}" for each in os.listdir(path)]


def _change_ref(threat: RefChange, repository: Repository, tally: Tally) -> None:
    git = repository.git
    if threat.only_if_detached and not git.head_is_detached:
        return
    name = threat.ref
    if name == "HEAD" and not git.head_is_detached:
        name = str(git.references["HEAD"].target)
    refs = repository.refs
    new = None
    if threat.target:
        new = repository.commit(threat.target)
    if threat.only_if_detached and new is None and os.path.lexists(os.path.join(threat.path, threat.target)):
        return
    if threat.target and new is None:
        # `git checkout topic` may be about to make that branch from a remote's.
        tally.loss.is_sure = False
    elif name not in refs and not _is_surely_no_ref(name, refs):
        tally.loss.is_sure = False

    old = refs.pop(name, "")
    if new:
        refs[name] = str(new.id)
    if old and (commits := repository.commits_only_in([old], _lasting(refs, name))):
        tally.loss.commits[_short(name)] = commits


def _is_surely_no_ref(name: str, refs: dict[str, str]) -> bool:
    """`@{-1}` stands for another name, and some file systems ignore case."""
    is_plain = re.fullmatch(r"refs/(?:heads|tags)/[\w./-]+", name)
    return bool(is_plain) and name.lower() not in map(str.lower, refs)


def _lasting(refs: dict[str, str], changed: str) -> list[str]:
    """A detached HEAD keeps nothing for long, unless it is what has just been pointed somewhere."""
    return [tip for name, tip in refs.items() if name != "HEAD" or changed == "HEAD"]


def _short(ref: str) -> str:
    if ref == "HEAD":
        return "the detached HEAD"
    return ref.split("/", 2)[-1]


def _is_dispensable(stash: pygit2.Stash, repository: Repository, tally: Tally) -> bool:
    """Whether each file in a stash is the session's own, or is the same in the folder or in the last commit."""
    commit = repository.git[stash.commit_id].peel(pygit2.Commit)
    base, _, *untracked = commit.parents
    diffs = [base.tree.diff_to_tree(commit.tree)]
    diffs += [each.tree.diff_to_tree(swap=True) for each in untracked]
    own = set()
    for delta in (delta for diff in diffs for delta in diff.deltas):
        path = f"{repository.root}/{delta.new_file.path}"
        blob = str(delta.new_file.id)
        if delta.status_char() == "D" or blob in (repository.id_on_disk(path), repository.committed_id(path)):
            continue
        if not tally.own.has_stashed(path, blob):
            return False
        own.add(path)
    tally.loss.own_files |= own
    return True


def _note_stashing(repository: Repository, tally: Tally) -> None:
    own = []
    for path, _ in repository.changes(staged=True):
        if tally.is_own_edit(path, repository):
            own.append(path)
        elif committed := repository.committed_id(path):
            tally.own.note_others_edits(path, committed)
    pending = repository.not_tracked()
    while pending and len(own) < _MOST_STASHED:
        path = pending.pop()
        if repository.is_ignored(path) or not tally.is_own_edit(path, repository):
            continue
        if os.path.isdir(path) and not os.path.islink(path):
            pending += [f"{path}/{name}" for name in os.listdir(path)]
        else:
            own.append(path)
    for path in own[:_MOST_STASHED]:
        tally.own.note_stashed(path, repository.id_on_disk(path))


def _remove_worktree(threat: WorktreeRemoval, tally: Tally) -> None:
    folder = os.path.realpath(threat.folder)
    if not is_repository(folder):
        tally.loss.is_sure = False
        return
    if not threat.is_forced:
        tally.counts = {Lost.IGNORED}
    tally.take(folder)


def _change_remote(threat: RemoteChange, repository: Repository, tally: Tally) -> None:
    """What the remote has now cannot be known here, so this only adds to an Ask."""
    tally.loss.is_sure = False
    git = repository.git
    source, colon, target = threat.refspec.removeprefix("+").partition(":")
    if not colon:
        target = source
    if target == "HEAD" and not (git.head_is_unborn or git.head_is_detached):
        target = git.head.shorthand
    branch = target.removeprefix("refs/heads/")
    remote = threat.remote
    if not remote and f"branch.{branch}.remote" in git.config:
        remote = git.config[f"branch.{branch}.remote"] or ""
    name = f"refs/remotes/{remote or 'origin'}/{branch}"
    if name not in repository.refs:
        return
    if not source:
        kept = [tip for ref, tip in repository.refs.items() if ref.startswith("refs/remotes/") and ref != name]
    elif commit := repository.commit(source):
        kept = [str(commit.id)]
    else:
        return
    if commits := repository.commits_only_in([repository.refs[name]], kept):
        tally.loss.remote_commits[_short(name)] = commits
