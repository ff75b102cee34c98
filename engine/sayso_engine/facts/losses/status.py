"""What `git status` would list, worked out in a thread while the probe does other things.

The tree is not shared out among several threads by paths: given paths, libgit2 1.9 leaves some changes out.
"""

import re
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import pygit2
from pygit2.enums import DeltaStatus, DiffOption, FileStatus, RepositoryOpenFlag

_Found = list[tuple[str, int]]

_OPTIONS = DiffOption.INCLUDE_UNTRACKED | DiffOption.INCLUDE_IGNORED | DiffOption.INCLUDE_TYPECHANGE
_IN_THE_FOLDER = {
    DeltaStatus.UNTRACKED: FileStatus.WT_NEW,
    DeltaStatus.IGNORED: FileStatus.IGNORED,
    DeltaStatus.DELETED: FileStatus.WT_DELETED,
    DeltaStatus.CONFLICTED: FileStatus.CONFLICTED,
}
_IN_THE_INDEX = {DeltaStatus.DELETED: FileStatus.INDEX_DELETED, DeltaStatus.CONFLICTED: FileStatus.CONFLICTED}
_CACHED_TREE = re.compile(rb"TREE.{4}\0\d+ \d+\n(.{20})", re.DOTALL)
"""The tree that the index would be committed as. git notes that in it, until something is staged."""
_MARKED_ENTRY = re.compile(rb"\0\0\x81[\xa4\xed].{32}[\x40-\xff]", re.DOTALL)
"""In the index: a file's mode, its owner, size and id, and then either of two flags that pygit2 does not show."""


class Scanner:
    """Compares a working tree with its index and its last commit. It starts as soon as it is made."""

    def __init__(self, root: str, git: pygit2.Repository, tree: pygit2.Tree | None) -> None:
        self._root = root
        self._git = git
        self._tree = tree
        # A repository object is for one thread at a time.
        index = pygit2.Repository(root, RepositoryOpenFlag.NO_SEARCH).index
        threads = ThreadPoolExecutor(1)
        self._unstaged: Future[_Found] = threads.submit(_unstaged, index)
        threads.shutdown(wait=False)

    @cached_property
    def may_miss_edits(self) -> bool:
        """Whether some file is marked `--assume-unchanged` or `--skip-worktree`."""
        return bool(_MARKED_ENTRY.search(self._index_file))

    @cached_property
    def status(self) -> dict[str, int]:
        """The flags of each path that is not as committed. A folder with nothing tracked in it stands as a whole."""
        status: dict[str, int] = {}
        for name, flags in [*self._staged(), *self._unstaged.result()]:
            path = f"{self._root}/{name.rstrip('/')}"
            status[path] = status.get(path, 0) | flags
        return status

    @cached_property
    def _index_file(self) -> bytes:
        index = Path(self._git.path, "index")
        if not index.exists():
            return b""
        return index.read_bytes()

    def _staged(self) -> _Found:
        if self._tree is None:
            return [(entry.path, FileStatus.INDEX_MODIFIED) for entry in self._git.index]
        cached = _CACHED_TREE.search(self._index_file)
        if cached and cached[1] == self._tree.id.raw:
            return []
        deltas = self._git.index.diff_to_tree(self._tree, DiffOption.INCLUDE_TYPECHANGE).deltas
        return [(delta.new_file.path, _IN_THE_INDEX.get(delta.status, FileStatus.INDEX_MODIFIED)) for delta in deltas]


def _unstaged(index: pygit2.Index) -> _Found:
    """Unlike its `status`, libgit2's diff is done without Python's lock."""
    deltas = index.diff_to_workdir(_OPTIONS).deltas
    return [(delta.new_file.path, _IN_THE_FOLDER.get(delta.status, FileStatus.WT_MODIFIED)) for delta in deltas]
