"""What a probe found that a threat would lose."""

from dataclasses import dataclass, field
from enum import Enum, auto

from sayso_approvals.model.asks import Mark

MOST_FILES = 1000
"""A probe stops counting past this many lost files."""


class Lost(Enum):
    """Why a file could not be had back."""

    EDITS = auto()
    UNTRACKED = auto()
    IGNORED = auto()
    UNHELD = auto()
    """It is in no repository."""
    OWN_WORK = auto()
    """It is the session's own, but one of too many."""


@dataclass
class Loss:
    """The answer about one threat. Paths in it are real ones."""

    files: dict[str, Lost] = field(default_factory=dict)
    own_files: set[str] = field(default_factory=set)
    """Uncommitted, unignored work that is the session's own."""
    commits: dict[str, list[str]] = field(default_factory=dict)
    """The ids of commits that no other ref has, by the ref or the repository that has them now."""
    remote_commits: dict[str, list[str]] = field(default_factory=dict)
    """The same for a remote's branches, as they were last fetched."""
    stashes: dict[str, str] = field(default_factory=dict)
    """Each stash's message, by its id."""
    unchecked: str = ""
    """Why the probe could not finish, if it could not."""
    is_sure: bool = True
    """Whether the probe found the place, and saw all that the threat takes."""
    has_other_repositories: bool = False
    """Whether the probe looked into another repository than the workspace's."""
    changes_ignores: bool = False
    """Whether the threat could change which files git ignores."""
    marks: dict[str, Mark] = field(default_factory=dict)
    """What the session is to remember if the call runs."""

    def add(self, other: "Loss") -> None:
        """Take in what another threat loses."""
        self.files |= other.files
        self.commits |= other.commits
        self.remote_commits |= other.remote_commits
        self.stashes |= other.stashes
        self.unchecked = self.unchecked or other.unchecked

    def __bool__(self) -> bool:
        """Whether there is cause to ask."""
        return bool(self.files or self.commits or self.remote_commits or self.stashes or self.unchecked)
