"""A loss as short sentences, and as a digest."""

import hashlib
import os
from collections.abc import Iterable, Iterator

from sayso_base.text.visible import clip
from sayso_engine.analysis.paths import Places, within
from sayso_engine.model.stakes.losses import MOST_FILES, Loss, Lost

_MOST_NAMED = 3
_LONGEST_NAME = 60
_FILES = {
    Lost.EDITS: "uncommitted edits to {count} file{s}",
    Lost.UNTRACKED: "{count} untracked file{s}",
    Lost.IGNORED: "{count} file{s} that git ignores",
    Lost.UNHELD: "{count} file{s} that no repository holds",
    Lost.OWN_WORK: "this session's uncommitted work in {count} file{s}",
}


def sentences(loss: Loss, places: Places) -> Iterator[str]:
    """What is at stake, for people and for the agent. `places` has real paths, as the loss has."""
    for holder, commits in loss.commits.items():
        if holder.startswith("/"):
            yield f"Loses {_counted(len(commits), 'unpushed commit')} in {_repository(holder, places)}"
        else:
            yield f"Loses {_counted(len(commits), 'commit')} that only {holder} has"
    for branch, commits in loss.remote_commits.items():
        yield f"Takes {_counted(len(commits), 'commit')} off {branch}, as last fetched"
    for way, phrase in _FILES.items():
        paths = [path for path, lost in loss.files.items() if lost is way]
        if paths:
            yield _about_files(phrase, paths, places, is_cut_short=len(loss.files) > MOST_FILES)
    if loss.stashes:
        what = "1 stash"
        if len(loss.stashes) > 1:
            what = f"{len(loss.stashes)} stashes"
        yield f"Loses {what}: {_some_of([clip(each, _LONGEST_NAME) for each in loss.stashes.values()])}"
    if loss.unchecked:
        yield f"What it would lose could not be checked: {loss.unchecked}"


def digest(loss: Loss) -> str:
    """The same for two losses of the very same things. Empty if nothing is known to be lost."""
    commits = [each for some in loss.commits.values() for each in some]
    things = sorted([*loss.files, *commits, *loss.stashes])
    things += sorted(f"{branch} {each}" for branch, some in loss.remote_commits.items() for each in some)
    if not things:
        return ""
    return hashlib.sha256(os.fsencode("\0".join(things))).hexdigest()


def _about_files(phrase: str, paths: list[str], places: Places, *, is_cut_short: bool) -> str:
    count = f"{len(paths):,}"
    if is_cut_short:
        count = f"at least {count}"
    what = phrase.format(count=count, s=_plural(len(paths)))
    # Those nearest the top tell most.
    names = sorted((_name(path, places) for path in paths), key=lambda name: (name.count("/"), name))
    return f"Loses {what}: {_some_of(map(_shortened, names))}"


def _some_of(names: Iterable[str]) -> str:
    every = list(names)
    named = ", ".join(every[:_MOST_NAMED])
    if len(every) > _MOST_NAMED:
        named += f" and {len(every) - _MOST_NAMED:,} more"
    return named


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{_plural(count)}"


def _plural(count: int) -> str:
    if count == 1:
        return ""
    return "s"


def _repository(root: str, places: Places) -> str:
    if root == places.workspace:
        return "this repository"
    return _shortened(_name(root, places))


def _name(path: str, places: Places) -> str:
    if within(path, places.workspace) and places.workspace not in ("/", places.home):
        path = path[len(places.workspace) + 1 :]
    elif within(path, places.home):
        path = f"~{path[len(places.home) :]}"
    return os.fsencode(path).decode(errors="replace")


def _shortened(name: str) -> str:
    """The end of a path tells more than its start."""
    if len(name) <= _LONGEST_NAME:
        return name
    return f"…{name[1 - _LONGEST_NAME :]}"
