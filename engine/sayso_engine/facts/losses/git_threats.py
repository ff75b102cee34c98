"""What git's own commands lose: uncommitted work, commits and stashes."""

import os
import re
from fnmatch import fnmatchcase

import pygit2

from sayso_engine.analysis.paths import absolute, is_glob, within
from sayso_engine.facts.losses import rebuildable, stashes
from sayso_engine.facts.losses.places_on_disk import as_pythons_glob, is_repository, real_entry, root_above
from sayso_engine.facts.losses.repository import Repository
from sayso_engine.facts.losses.tally import Tally
from sayso_engine.model.stakes.losses import Lost
from sayso_engine.model.stakes.threats import (
    Clean,
    Discard,
    GitThreat,
    RefChange,
    RemoteChange,
    StashDrop,
    Stashing,
    SubmoduleDiscard,
    Uncommitting,
    Unstashing,
    WorktreeRemoval,
)

_MOST_NOTED = 200


def look_at_git(threat: GitThreat, tally: Tally) -> None:
    """Count what a git command loses. Refs and stashes that the line's earlier commands delete are gone for it."""
    folder = os.path.realpath(threat.path)
    root = root_above(folder)
    if not root or not os.path.isdir(folder) or within(folder, f"{root}/.git"):
        tally.loss.is_sure = False
        return
    repository = tally.repositories.at(root)
    tally.loss.has_other_repositories = root != tally.places.workspace or isinstance(threat, SubmoduleDiscard)
    match threat:
        case Discard():
            _discard(threat, folder, repository, tally)
        case Clean():
            _clean(threat, folder, repository, tally)
        case SubmoduleDiscard():
            _discard_submodules(threat, folder, repository, tally)
        case RefChange():
            _change_ref(threat, repository, tally)
        case StashDrop():
            stashes.drop(threat, repository, tally)
        case Stashing():
            stashes.note_stashing(repository, tally)
        case Unstashing():
            stashes.note_unstashing(threat, repository, tally)
        case Uncommitting():
            _note_uncommitting(threat, repository, tally)
        case WorktreeRemoval():
            _remove_worktree(threat, tally)
        case RemoteChange():
            _change_remote(threat, repository, tally)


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
        return any(
            within(path, each) or fnmatchcase(f"{path}/", f"{as_pythons_glob(each)}/*") for each in self.patterns
        )

    def may_match_within(self, folder: str) -> bool:
        return any(is_glob(each) or within(each, folder) for each in self.patterns)


def _discard(threat: Discard, folder: str, repository: Repository, tally: Tally) -> None:
    names = threat.pathspecs
    revision = threat.source
    if threat.may_name_source and repository.commit(names[0]):
        revision = names[0]
        names = names[1:]
    pathspecs = _Pathspecs(names, folder, repository.root)
    source = repository.tree
    if revision and (commit := repository.commit(revision)):
        source = commit.tree
    elif revision:
        tally.loss.is_sure = False

    config = repository.git.config
    if repository.scanner.may_miss_edits or ("submodule.recurse" in config and config.get_bool("submodule.recurse")):
        tally.loss.is_sure = False

    if not pathspecs.patterns:
        return
    for path in filter(pathspecs.match, repository.changes(staged=bool(revision))):
        tally.take_edits(path, repository)
        # Whoever edits the file next may be someone else.
        if source == repository.tree and path in tally.loss.own_files and not repository.is_staged(path):
            tally.own.note_undone(path, repository.committed_id(path), repository.id_on_disk(path))

    if source is None:
        return
    # The commit may have a file where an untracked one is now, and another commit other rules on what is ignored.
    tally.loss.changes_ignores |= source != repository.tree
    for path in repository.not_tracked():
        if pathspecs.match(path) or pathspecs.may_match_within(path):
            _take_shadowed(path, source, pathspecs, repository, tally)


def _discard_submodules(threat: SubmoduleDiscard, folder: str, repository: Repository, tally: Tally) -> None:
    pathspecs = _Pathspecs(threat.pathspecs, folder, repository.root)
    for name in repository.git.listall_submodules():
        root = f"{repository.root}/{name}"
        if not (pathspecs.match(root) and is_repository(root)):
            continue
        if threat.deletes:
            tally.take(root)
            continue
        submodule = tally.repositories.at(root)
        for path in submodule.changes(staged=True):
            tally.take_edits(path, submodule)


def _note_uncommitting(threat: Uncommitting, repository: Repository, tally: Tally) -> None:
    """The files that the undone commits added look new from now on, whoever committed them."""
    target = repository.commit(threat.target)
    if target is None or repository.tree is None:
        return
    added = [delta for delta in target.tree.diff_to_tree(repository.tree).deltas if delta.status_char() == "A"]
    if len(added) > _MOST_NOTED:
        tally.own.note_brought(repository.root)
    for delta in added[:_MOST_NOTED]:
        path = f"{repository.root}/{delta.new_file.path}"
        if not tally.own.has_named(path):
            tally.own.note_brought(path)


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
    history = repository.history
    refs = history.refs
    new = None
    if threat.target:
        new = repository.commit(threat.target)
    if threat.only_if_detached and new is None and os.path.lexists(os.path.join(threat.path, threat.target)):
        return
    if threat.target and new is None:
        # `git checkout topic` may be about to make that branch from a remote's.
        tally.loss.is_sure = False
    elif name != "HEAD" and name not in refs and not _is_surely_no_ref(name, refs):
        tally.loss.is_sure = False

    old = refs.pop(name, "")
    kept = list(refs.values())
    if new:
        kept.append(str(new.id))
    if name == "HEAD":
        old = str(git.head.target)
    elif new:
        refs[name] = str(new.id)
    if old and (commits := history.commits_only_in([old], kept)):
        tally.loss.commits[_short(name)] = commits


def _is_surely_no_ref(name: str, refs: dict[str, str]) -> bool:
    """`@{-1}` stands for another name, and some file systems ignore case."""
    is_plain = re.fullmatch(r"refs/(?:heads|tags)/[\w./-]+", name)
    return bool(is_plain) and name.lower() not in map(str.lower, refs)


def _short(ref: str) -> str:
    if ref == "HEAD":
        return "the detached HEAD"
    return ref.split("/", 2)[-1]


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
    if name not in repository.history.refs:
        return
    if not source:
        kept = [tip for ref, tip in repository.history.refs.items() if ref.startswith("refs/remotes/") and ref != name]
    elif commit := repository.commit(source):
        kept = [str(commit.id)]
    else:
        return
    if commits := repository.history.commits_only_in([repository.history.refs[name]], kept):
        tally.loss.remote_commits[_short(name)] = commits
