"""What a command would destroy, going by its words alone. Probes then look up whether anything is lost by that.

A path here is absolute but not normalised, since only the disk can tell what `link/..` is. It may be a glob.
"""

from dataclasses import dataclass

from sayso_engine.model.acts import Command


@dataclass(kw_only=True, slots=True, eq=False)
class Threat:
    """Something that a command would destroy."""

    command: Command
    path: str
    """The file or folder that it is about. For git, the folder in which git runs."""
    is_relative: bool = True
    """Whether the path was worked out from the command's own folder."""


@dataclass(frozen=True, slots=True)
class FileSearch:
    """A run of `find`."""

    start: str
    spelt: str
    """The start as it was written, which is what `-path` sees."""
    expression: tuple[str, ...]


@dataclass(kw_only=True, slots=True, eq=False)
class Removal(Threat):
    """A delete."""

    is_recursive: bool
    search: FileSearch | None = None
    """The search whose results are deleted. `path` then only stands for them."""


@dataclass(kw_only=True, slots=True, eq=False)
class Overwrite(Threat):
    """A write that replaces all that a file holds."""

    text: str = ""
    """As much of the new contents as is known."""


@dataclass(kw_only=True, slots=True, eq=False)
class Transfer(Threat):
    """A copy or a move to `path`, which may be the new file or the folder for it."""

    source: str
    is_move: bool = False
    is_link: bool = False
    is_backup: bool = False
    """Whether it is a whole copy, and the rest of the line runs only if it succeeds."""
    replaces: bool = True
    """Whether it replaces what is at the target."""
    is_edit: bool = False
    """Whether the source was made from the target, as in `sed s/a/b/ f > new && mv new f`."""
    goes_inside: bool = True
    """Whether a target that is a folder gets the source as an entry. Otherwise it gets the source's contents."""
    mirrors: bool = False
    """Whether it also deletes what the target has and the source has not."""
    spared: tuple[str, ...] = ()
    """Globs for the names that it leaves alone."""


@dataclass(kw_only=True, slots=True, eq=False)
class Unpacking(Threat):
    """An archive is unpacked into `path`, over what is there."""

    archive: str
    members: tuple[str, ...] = ()
    """Globs for the only members that are taken, if any."""
    stripped: int = 0
    """How many leading folders are cut from each name."""


@dataclass(kw_only=True, slots=True, eq=False)
class GitThreat(Threat):
    """Something that git would destroy."""

    rule: str
    """The catalog's rule for this use of git."""
    is_plain: bool = True
    """Whether all of its options and settings are understood. If not, it may destroy more than a probe finds."""


@dataclass(kw_only=True, slots=True, eq=False)
class Discard(GitThreat):
    """Files are set back to the index, or to a commit."""

    pathspecs: tuple[str, ...] = (":/",)
    source: str = ""
    """The commit that they are set to, or "" for the index."""
    may_name_source: bool = False
    """Whether the first pathspec is the source, if there is such a commit."""


@dataclass(kw_only=True, slots=True, eq=False)
class Clean(GitThreat):
    """`git clean`."""

    pathspecs: tuple[str, ...]
    takes_folders: bool
    takes_untracked: bool
    takes_ignored: bool
    takes_repositories: bool
    spared: tuple[str, ...] = ()


@dataclass(kw_only=True, slots=True, eq=False)
class RefChange(GitThreat):
    """A branch or a tag is deleted, or pointed elsewhere."""

    ref: str
    """Its full name. `HEAD` is the current branch, or the detached HEAD itself."""
    target: str = ""
    """The commit that it gets, or "" if it is deleted."""
    only_if_detached: bool = False


@dataclass(kw_only=True, slots=True, eq=False)
class StashDrop(GitThreat):
    """One stash is deleted, or all."""

    position: int | None


@dataclass(kw_only=True, slots=True, eq=False)
class Stashing(GitThreat):
    """`git stash`. It loses nothing, but makes files look clean whose edits may be someone else's."""

    takes_everything: bool = False
    """Whether no tracked file has edits after it."""
    takes_untracked: bool = False


@dataclass(kw_only=True, slots=True, eq=False)
class Unstashing(GitThreat):
    """`git stash pop` or `apply`. It loses nothing, but brings back work that may be someone else's."""

    position: int


@dataclass(kw_only=True, slots=True, eq=False)
class Uncommitting(GitThreat):
    """A reset that keeps the files. It loses nothing, but makes uncommitted work of what may be anyone's commits."""

    target: str


@dataclass(kw_only=True, slots=True, eq=False)
class SubmoduleDiscard(GitThreat):
    """Submodules are set back to a commit, or their files are deleted."""

    pathspecs: tuple[str, ...]
    deletes: bool


@dataclass(kw_only=True, slots=True, eq=False)
class WorktreeRemoval(GitThreat):
    """A worktree is deleted."""

    folder: str
    is_forced: bool
    """Without force, git refuses if there is uncommitted work, but still deletes ignored files."""


@dataclass(kw_only=True, slots=True, eq=False)
class RemoteChange(GitThreat):
    """A push that may replace or delete a remote's branch."""

    remote: str
    refspec: str


ONLY_NOTED = (Stashing, Unstashing, Uncommitting)
"""These are looked at only to keep track of whose work is whose."""
