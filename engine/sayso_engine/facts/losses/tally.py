"""Counts what is lost when files, folders and whole repositories go."""

import os
import stat
from dataclasses import dataclass

from sayso_engine.analysis.paths import Places, within
from sayso_engine.facts.losses import rebuildable
from sayso_engine.facts.losses.contents import IN_CONFLICT
from sayso_engine.facts.losses.places_on_disk import is_repository, root_above
from sayso_engine.facts.losses.repository import UNREADABLE, FileState, Repositories, Repository
from sayso_engine.facts.losses.tracked_folders import doubtful_in
from sayso_engine.model.stakes.losses import MOST_FILES, Loss, Lost
from sayso_engine.model.stakes.own_work import OwnWork

_MOST_ENTRIES = 300_000
_GLANCE_DEPTH = 3
_GLANCE_ENTRIES = 5000
"""Build output and temp folders are searched only this far for what does not belong there."""
_TRIAL = 10
"""A repository that the session made is its own to delete, if it has no remote and at most this many commits."""
_HISTORY = ("objects", "refs", "packed-refs", "modules")
_LOST_AS = {FileState.UNTRACKED: Lost.UNTRACKED, FileState.IGNORED: Lost.IGNORED}


class Enough(Exception):
    """There is cause to ask already, and counting on would take too long."""


@dataclass(frozen=True)
class _Area:
    """What holds for all that is in a folder."""

    repository: Repository | None = None
    is_output: bool = False
    is_scrap: bool = False


class Tally:
    """Adds to one `Loss`. It takes real paths."""

    def __init__(self, places: Places, own: OwnWork, repositories: Repositories) -> None:
        self.loss = Loss()
        self.places = places
        self.own = own
        self.repositories = repositories
        self.counts: set[Lost] = set(Lost)
        """A file that would be lost in another way is passed over."""
        self.counts_only_as_data: set[Lost] = set()
        """A file of the workspace that would be lost in one of these ways counts only if it looks like data."""
        self.takes_likely_data = True
        self._entries = 0
        self._glanced = 0
        self._unreadable: set[str] = set()
        self._areas: dict[str, _Area | None] = {}

    def take(self, path: str) -> None:
        """A file goes, or a folder and all that is in it."""
        self.count_entries(1)
        root, in_git, inner = f"{path}/".partition("/.git/")
        if in_git and os.path.isdir(f"{root}/.git"):
            # Files that stay behind without their repository are no longer held by anything.
            self.loss.is_sure = False
            if is_repository(root) and (not inner or inner.partition("/")[0] in _HISTORY):
                self._take_history(root, f"{root}/.git")
            return
        area = self._area_of(os.path.dirname(path))
        if area is None:
            return
        if os.path.isdir(path) and not os.path.islink(path):
            self._take_folder(path, area, 0)
        else:
            self._take_file(path, area)

    def take_edits(self, path: str, repository: Repository) -> None:
        """A tracked file's uncommitted contents go."""
        committed = repository.committed_id(path)
        if os.path.basename(path) == ".gitignore":
            self.loss.changes_ignores = True
        if rebuildable.is_lock_file(os.path.basename(path)):
            return
        if self.is_own_edit(path, repository):
            self.loss.own_files.add(path)
        elif not (repository.is_held_by_a_commit(path) or (not committed and repository.is_renamed(path))):
            self._lose(path, Lost.EDITS)

    def is_own_edit(self, path: str, repository: Repository) -> bool:
        """Whether all that is uncommitted at this path is the session's."""
        if self.own.has_edits(path, IN_CONFLICT) and repository.is_in_conflict(path):
            return True
        if committed := repository.committed_id(path):
            return self.own.has_edits(path, committed, repository.id_on_disk(path))
        return self._is_own_file(path, repository)

    def repository_above(self, path: str) -> Repository | None:
        """The repository that a file is in."""
        if root := root_above(os.path.dirname(path)):
            return self.repositories.at(root)
        return None

    def count_entries(self, count: int) -> None:
        """Count work towards the bound."""
        self._entries += count
        if self._entries > _MOST_ENTRIES:
            self.loss.unchecked = "it is too large"
            raise Enough

    def _area_of(self, folder: str) -> _Area | None:
        """None if nothing in the folder can be lost."""
        if folder not in self._areas:
            places = self.places
            if folder == "/" or is_repository(folder) or folder in (places.home, places.workspace):
                self._areas[folder] = _Area(self._opened(root_above(folder)))
            elif outer := self._area_of(os.path.dirname(folder)):
                self._areas[folder] = self._entered(folder, outer)
            else:
                self._areas[folder] = None
        return self._areas[folder]

    def _entered(self, folder: str, outer: _Area) -> _Area | None:
        repository = outer.repository
        if is_repository(folder):
            return _Area(self._opened(folder))
        if repository and repository.committed_id(folder):
            return _Area(repository)
        if within(self.places.workspace, folder) or within(self.places.home, folder):
            return _Area(repository)
        has_moved = self.own.was_moved_to(folder)
        if rebuildable.is_tools_folder(folder, self.places) and not self.own.has_moved_within(folder):
            return _within_tools_folder(folder)
        is_ignored = repository is not None and repository.is_ignored(folder)
        is_output = outer.is_output or rebuildable.is_output_folder(
            folder, self.places, is_ignored=is_ignored, is_in_repository=repository is not None
        )
        is_scrap = repository is None and rebuildable.is_scrap(folder, self.places)
        return _Area(repository, is_output and not has_moved, is_scrap and not has_moved)

    def _opened(self, root: str) -> Repository | None:
        """In a repository that cannot be read, only what is dispensable by its name is known to be so."""
        if not root:
            return None
        self.loss.has_other_repositories |= root != self.places.workspace
        try:
            return self.repositories.at(root)
        except UNREADABLE:
            self._unreadable.add(root)
            self.loss.is_sure = False
            return None

    def _take_folder(self, folder: str, outer: _Area, glance_depth: int) -> None:
        repository = outer.repository
        if repository and folder != repository.root and _is_tracked_folder(folder, repository):
            self._take_tracked_folder(folder, repository)
        else:
            self._take_other_folder(folder, outer, glance_depth)

    def _take_tracked_folder(self, top: str, repository: Repository) -> None:
        area = _Area(repository)
        for path in sorted(doubtful_in(top, repository, self._entries_in)):
            if os.path.isdir(path) and not os.path.islink(path):
                self._take_other_folder(path, area, 0)
            else:
                self._take_file(path, area)

    def _take_other_folder(self, folder: str, outer: _Area, glance_depth: int) -> None:
        area = self._entered(folder, outer)
        if area is None:
            return
        if (area.is_output or area.is_scrap) and not self.own.has_moved_within(folder):
            glance_depth += 1
            if glance_depth > _GLANCE_DEPTH or self._glanced > _GLANCE_ENTRIES:
                return
        else:
            glance_depth = 0
        files, folders = self._entries_in(folder)
        if f"{folder}/HEAD" in files and f"{folder}/objects" in folders and f"{folder}/refs" in folders:
            self._take_history(folder, folder)
            return
        if glance_depth:
            self._glanced += len(files) + len(folders)
            files = [path for path in files if rebuildable.is_no_output(path)]
        if area.repository and folder == area.repository.root:
            self._take_working_tree(area.repository)
            self._take_tracked_folder(folder, area.repository)
            return
        if not area.repository and f"{folder}/.git" in folders:
            self.loss.is_sure = False
            if is_repository(folder):
                self.loss.unchecked = "the repository cannot be read"
        # In this order, a count that is cut short comes out the same each time.
        for path in sorted(files):
            self._take_file(path, area)
        for inner in sorted(folders):
            if not inner.endswith("/.git"):
                self._take_folder(inner, area, glance_depth)

    def _entries_in(self, folder: str) -> tuple[list[str], list[str]]:
        """A folder's files, and its folders."""
        files = []
        folders = []
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    else:
                        files.append(entry.path)
        except PermissionError:
            self.loss.is_sure = False
        self.count_entries(len(files) + len(folders))
        return files, folders

    def _take_file(self, path: str, area: _Area) -> None:
        name = os.path.basename(path)
        if name == ".gitignore":
            self.loss.changes_ignores = True
        status = os.lstat(path)
        # A link, a socket and an empty file hold nothing, and a worktree's `.git` only points to its repository.
        if not stat.S_ISREG(status.st_mode) or not status.st_size or name == ".git":
            return
        repository = area.repository
        lost = Lost.UNHELD
        if repository:
            state = repository.state_of(path)
            if state is FileState.EDITED:
                self.take_edits(path, repository)
            if state not in _LOST_AS or repository.is_renamed(path):
                return
            lost = _LOST_AS[state]
        if self._is_dispensable(path, area, lost):
            return
        if not self._is_own_file(path, repository):
            self._lose(path, lost)
        elif lost is not Lost.IGNORED and not rebuildable.is_scrap(path, self.places):
            self.loss.own_files.add(path)

    def _is_dispensable(self, path: str, area: _Area, lost: Lost) -> bool:
        is_in_project = area.repository is not None or self.places.is_in_project(path)
        if rebuildable.is_made_file(path, is_ignored=lost is Lost.IGNORED, is_in_project=is_in_project):
            return True
        if self.own.was_moved_to(path):
            return False
        if area.repository is None and rebuildable.is_scrap(path, self.places):
            return True
        return area.is_output and not rebuildable.is_no_output(path)

    def _is_own_file(self, path: str, repository: Repository | None) -> bool:
        if repository and self.own.was_moved_to(path):
            # It may be a committed file that the session has renamed, and then edited.
            return any(self.own.has_edits(path, blob) for blob in repository.deleted_ids)
        if os.path.lexists(path):
            return self.own.has_file(path, os.lstat(path))
        return self.own.has_path(path)

    def _lose(self, path: str, lost: Lost) -> None:
        if lost not in self.counts:
            return
        if any(within(path, root) for root in self._unreadable):
            self.loss.unchecked = "the repository cannot be read"
            return
        if lost in self.counts_only_as_data and self.places.is_in_project(path) and not self._is_data(path):
            return
        self.loss.files[path] = lost
        if len(self.loss.files) > MOST_FILES:
            raise Enough

    def _is_data(self, path: str) -> bool:
        name = path[len(self.places.workspace) + 1 :]
        return rebuildable.is_data(path) or (self.takes_likely_data and rebuildable.is_likely_data(name))

    def _take_working_tree(self, repository: Repository) -> None:
        """A worktree's or a submodule's history is kept elsewhere, but for the commits of a detached HEAD."""
        root = repository.root
        if os.path.isdir(f"{root}/.git"):
            self._take_history(root, f"{root}/.git")
        elif repository.git.head_is_detached:
            history = repository.history
            if commits := history.commits_only_in([str(repository.git.head.target)], history.refs.values()):
                self.loss.commits[root] = commits

    def _take_history(self, root: str, git_folder: str) -> None:
        """A repository's unpushed commits and its stashes go, and those of its submodules."""
        history = self.repositories.history(git_folder)
        commits = []
        stashes: dict[str, str] = {}
        pending = [history]
        while pending:
            each = pending.pop()
            commits += each.unpushed()
            stashes |= {str(stash.commit_id): stash.message for stash in each.stashes}
            pending += each.submodules()
        is_a_trial = rebuildable.is_scrap(root, self.places) or (len(commits) <= _TRIAL and not history.has_a_remote)
        if is_a_trial and self.own.has_path(root):
            return
        if commits:
            self.loss.commits[root] = commits
        self.loss.stashes |= stashes


def _is_tracked_folder(folder: str, repository: Repository) -> bool:
    """Whether the last commit has the folder, and it is no repository of its own."""
    return repository.folder_at(folder) is not None and not os.access(f"{folder}/.git", os.F_OK)


def _within_tools_folder(folder: str) -> _Area | None:
    """`pip install -e git+…` keeps its clones in an environment's `src`, and people work in those."""
    if os.path.isdir(f"{folder}/src") and os.path.exists(f"{folder}/pyvenv.cfg"):
        return _Area(is_output=True)
    return None
