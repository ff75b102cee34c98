"""A git repository, read with libgit2. Unlike git itself, that runs no hook, filter or fsmonitor."""

import os
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

import pygit2
from pygit2.enums import FileStatus, RepositoryOpenFlag

from sayso_engine.facts.losses.contents import has_conflict_markers
from sayso_engine.facts.losses.history import History, commit_in
from sayso_engine.facts.losses.status import Scanner

_LARGEST_HASHED = 8 * 1024 * 1024
_DELETED = FileStatus.INDEX_DELETED | FileStatus.WT_DELETED
_NOT_TRACKED = FileStatus.WT_NEW | FileStatus.IGNORED

UNREADABLE = (pygit2.GitError, OSError, KeyError, ValueError)
"""What libgit2 raises for a repository that is damaged, or in a format that it does not know."""


class FileState(Enum):
    """How a file in the working tree stands to the last commit."""

    COMMITTED = auto()
    EDITED = auto()
    CONFLICTED = auto()
    """It still has a merge's markers in it."""
    UNTRACKED = auto()
    IGNORED = auto()


class Repository:
    """One working tree. Its methods take and give real, absolute paths."""

    def __init__(self, root: str, histories: Callable[[str], History]) -> None:
        self.root = root
        self._histories = histories
        self.files_met = 0
        """How many files the probe has come across in its tracked folders."""
        self.git = pygit2.Repository(root, RepositoryOpenFlag.NO_SEARCH)
        if os.path.realpath(self.git.workdir or "/") != root:
            raise ValueError("Its working tree is somewhere else.")

    @cached_property
    def history(self) -> History:
        """Its commits and refs, which a worktree shares with the repository that it belongs to."""
        folder = Path(self.git.path)
        if (folder / "commondir").exists():
            folder /= (folder / "commondir").read_text().strip()
        return self._histories(str(folder))

    @cached_property
    def tree(self) -> pygit2.Tree | None:
        """The last commit's files, if there is a commit."""
        if self.git.head_is_unborn:
            return None
        return self.git.head.peel(pygit2.Tree)

    @cached_property
    def scanner(self) -> Scanner:
        """What works out its status, from the moment that it is first asked for."""
        return Scanner(self.root, self.git, self.tree)

    @property
    def status(self) -> dict[str, int]:
        """The flags of each path that is not as committed."""
        return self.scanner.status

    def committed_id(self, path: str) -> str:
        """The id of what the last commit has at a path, or ""."""
        return self.id_in(self.tree, path)

    def folder_at(self, path: str) -> pygit2.Tree | None:
        """The folder that the last commit has at this path, if any."""
        if path == self.root:
            return self.tree
        return folder_in(self.tree, self._relative(path))

    def id_in(self, tree: pygit2.Tree | None, path: str) -> str:
        """The id of what a tree has at a path, or ""."""
        if tree is None:
            return ""
        if path == self.root:
            return str(tree.id)
        name = self._relative(path)
        if name not in tree:
            return ""
        return str(tree[name].id)

    def id_on_disk(self, path: str) -> str:
        """The id that a file would get if it were added, or "" if it is no regular file of a fair size."""
        if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_HASHED:
            return ""
        return str(self.git.hashfile(self._relative(path)))

    def is_ignored(self, path: str) -> bool:
        """Whether git's rules ignore this path."""
        name = self._relative(path)
        if os.path.isdir(path):
            name += "/"
        # pygit2 takes no name here that is not UTF-8. No rule is likely to turn on such a byte.
        return self.git.path_is_ignored(os.fsencode(name).decode(errors="replace"))

    def state_of(self, path: str) -> FileState:
        """The state of a regular file."""
        committed = self.committed_id(path)
        if not committed:
            if self.is_ignored(path):
                return FileState.IGNORED
            return FileState.UNTRACKED
        on_disk = self.id_on_disk(path)
        if on_disk == committed:
            return FileState.COMMITTED
        name = self._relative(path)
        flags = self.git.status_file(name)
        if flags & FileStatus.CONFLICTED and _has_markers(path):
            return FileState.CONFLICTED
        # The index's word will do for a large file, and for one that a filter such as LFS stores otherwise.
        if not flags and (not on_disk or self.git.get_attr(name, "filter")):
            return FileState.COMMITTED
        return FileState.EDITED

    def changes(self, *, staged: bool) -> Iterator[str]:
        """Each tracked file with contents of its own in the folder, or in the index too."""
        wanted = FileStatus.WT_MODIFIED | FileStatus.CONFLICTED
        if staged:
            wanted |= FileStatus.INDEX_MODIFIED
        for path, flags in self.status.items():
            # A submodule is a folder, and its own work stays.
            if not flags & wanted or os.path.isdir(path):
                continue
            if not (flags & FileStatus.CONFLICTED and _has_markers(path)):
                yield path

    def is_in_conflict(self, path: str) -> bool:
        """Whether the index has several sides of a file."""
        conflicts = self.git.index.conflicts
        return conflicts is not None and self._relative(path) in conflicts

    def staged_id(self, path: str) -> str:
        """The id of what the index has for a file, or ""."""
        name = self._relative(path)
        if name not in self.git.index or self.is_in_conflict(path):
            return ""
        return str(self.git.index[name].id)

    def is_staged(self, path: str) -> bool:
        """Whether the index has other contents for a file than the last commit."""
        return bool(self.status.get(path, 0) & FileStatus.INDEX_MODIFIED)

    def is_held_by_a_commit(self, path: str) -> bool:
        """Whether commits have both the file as it is and as it is staged, as after `git checkout HEAD~1 -- file`."""
        name = self._relative(path)
        head = self.commit("HEAD")
        if not self.history.has_had(name, self.id_on_disk(path), head):
            return False
        staged = self.staged_id(path)
        return not staged or self.history.has_had(name, staged, head)

    def not_tracked(self) -> list[str]:
        """The untracked and the ignored files and folders, without those inside such folders."""
        return [path for path, flags in self.status.items() if flags & _NOT_TRACKED]

    def is_renamed(self, path: str) -> bool:
        """Whether a file is only a committed one under a new name, or its backup, as `a.py.bak` is."""
        blob = self.id_on_disk(path)
        if not blob or blob not in self.git:
            return False
        return blob == self.committed_id(os.path.splitext(path)[0]) or blob in self.deleted_ids

    @cached_property
    def deleted_ids(self) -> set[str]:
        """The blobs of the committed files that are gone, which may only have been renamed."""
        return {self.committed_id(path) for path, flags in self.status.items() if flags & _DELETED}

    def commit(self, revision: str) -> pygit2.Commit | None:
        """The commit that a revision such as `origin/main` or `HEAD~2` names, if any."""
        return commit_in(self.git, revision)

    def _relative(self, path: str) -> str:
        return path[len(self.root) + 1 :]


def folder_in(tree: pygit2.Tree | None, name: str) -> pygit2.Tree | None:
    """The folder of this name in a commit's folder, if it has one."""
    if tree is None or name not in tree:
        return None
    entry = tree[name]
    if isinstance(entry, pygit2.Tree):
        return entry
    return None


def _has_markers(path: str) -> bool:
    return not os.path.isfile(path) or has_conflict_markers(Path(path).read_bytes())


class Repositories:
    """The repositories that one probe has met, each opened once."""

    def __init__(self) -> None:
        self._opened: dict[str, Repository] = {}
        self._histories: dict[str, History] = {}
        # That check keeps git from running another user's code, and libgit2 runs none.
        pygit2.option(pygit2.enums.Option.SET_OWNER_VALIDATION, False)

    def at(self, root: str) -> Repository:
        """The repository whose working tree is this folder. Raises one of `UNREADABLE`."""
        if root not in self._opened:
            self._opened[root] = Repository(root, self.history)
        return self._opened[root]

    def history(self, folder: str) -> History:
        """The history in a `.git` folder or a bare repository. Raises one of `UNREADABLE`."""
        folder = os.path.realpath(folder)
        if folder not in self._histories:
            self._histories[folder] = History(folder)
        return self._histories[folder]
