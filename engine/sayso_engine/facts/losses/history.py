"""The commits, refs and stashes of a repository, which all of its worktrees share."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

import pygit2
from pygit2.enums import ReferenceType, RepositoryOpenFlag

_MOST_COMMITS = 10_000
_MOST_SEARCHED = 100
_LASTING = ("refs/heads/", "refs/tags/", "refs/remotes/")


def commit_in(git: pygit2.Repository, revision: str) -> pygit2.Commit | None:
    """The commit that a revision such as `origin/main` or `HEAD~2` names, if any."""
    try:
        return git.revparse_single(revision).peel(pygit2.Commit)
    except (KeyError, ValueError):
        return None


class History:
    """What is in one git folder. A probe changes `refs` and `stashes` as the line would."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._git = pygit2.Repository(folder, RepositoryOpenFlag.NO_SEARCH | RepositoryOpenFlag.BARE)

    @cached_property
    def refs(self) -> dict[str, str]:
        """The commit of each branch, tag and remote branch, by its full name."""
        tips = {}
        for ref in self._git.references.iterator():
            is_lasting = ref.name.startswith(_LASTING) and ref.type == ReferenceType.DIRECT
            if is_lasting and (commit := commit_in(self._git, ref.name)):
                tips[ref.name] = str(commit.id)
        return tips

    @cached_property
    def stashes(self) -> list[pygit2.Stash]:
        """The newest is first."""
        return self._git.listall_stashes()

    @property
    def has_a_remote(self) -> bool:
        """Whether any remote branch is known."""
        return any(name.startswith("refs/remotes/") for name in self.refs)

    def commits_only_in(self, tips: Iterable[str], others: Iterable[str]) -> list[str]:
        """The ids of the commits that `tips` reach and `others` do not."""
        kept = set(others)
        starts = set(tips) - kept
        if not starts:
            return []
        walker = self._git.walk(starts.pop())
        for tip in starts:
            walker.push(tip)
        for tip in kept:
            walker.hide(tip)
        return [str(commit.id) for commit in islice(walker, _MOST_COMMITS)]

    def unpushed(self) -> list[str]:
        """The commits that no remote branch has. Those of a detached HEAD count, in whichever worktree."""
        pushed = [tip for name, tip in self.refs.items() if name.startswith("refs/remotes/")]
        heads = [file.read_text().strip() for file in (self._folder / "HEAD", *self._folder.glob("worktrees/*/HEAD"))]
        detached = [head for head in heads if not head.startswith("ref:")]
        return self.commits_only_in([*self.refs.values(), *detached], pushed)

    def submodules(self) -> Iterator["History"]:
        """The histories that are kept in this one's folder."""
        pending = list(self._folder.glob("modules/*/"))
        while pending:
            folder = pending.pop()
            if (folder / "objects").is_dir():
                yield History(str(folder))
            else:
                pending += folder.glob("*/")

    def has_had(self, name: str, blob: str, head: pygit2.Commit | None) -> bool:
        """Whether a ref's commit, or a recent one before `head`, has these contents under this name."""
        if not blob or blob not in self._git:
            return False
        tips = list(islice(self.refs.values(), _MOST_SEARCHED))
        if head is not None:
            tips += [str(commit.id) for commit in islice(self._git.walk(head.id), _MOST_SEARCHED)]
        trees = (self._git[tip].peel(pygit2.Tree) for tip in tips)
        return any(name in tree and str(tree[name].id) == blob for tree in trees)
