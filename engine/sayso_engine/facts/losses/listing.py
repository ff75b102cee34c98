"""Lists a workspace, so that what a session adds to it later can be told from what was there."""

import os
from collections import deque

from sayso_engine.analysis.paths import is_temp, is_vital, within
from sayso_engine.facts.local import LocalFacts
from sayso_engine.facts.losses.rebuildable import is_tools_name
from sayso_engine.model.stakes.own_work import listed_file, listed_path, pack_listing

MOST_LISTED = 20_000


def take_listing(cwd: str, home: str) -> bytes:
    """The listing, upper folders first. All that is in a folder which it leaves out counts as someone else's."""
    workspace, _ = LocalFacts().project(cwd, home)
    if "\0" in workspace + home or not os.path.isdir(workspace):
        return b""
    root = os.path.realpath(workspace)
    # A person adds files to their home all day.
    if within(os.path.realpath(home), root) or is_vital(root) or (is_temp(f"{root}/x") and not is_temp(root)):
        return b""
    entries = {listed_path(root)}
    pending = deque([root])
    room = MOST_LISTED
    while pending and room > 0:
        folder = pending.popleft()
        try:
            room -= _list(folder, room, entries, pending)
        except OSError:
            continue
    return pack_listing(entries)


def _list(folder: str, room: int, entries: set[int], pending: deque[str]) -> int:
    """Add a folder's entries, and return how many there were."""
    count = 0
    with os.scandir(folder) as found:
        for entry in found:
            count += 1
            if count > room:
                return count
            entries.add(listed_path(entry.path))
            if not entry.is_dir(follow_symlinks=False):
                entries.add(listed_file(entry.stat(follow_symlinks=False)))
            elif entry.name != ".git" and not is_tools_name(entry.name):
                pending.append(entry.path)
    entries.add(listed_path(f"{folder}/"))
    return count
