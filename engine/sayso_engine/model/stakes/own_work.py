"""Which files and edits are a session's own, so that it may undo them unasked.

Three things tell: a listing of the workspace from the session's first call, a mark on each path that one of its calls
made or moved by name, and a mark for the contents that each file had before it wrote to it. Marks hold only digests.
All paths here are real ones.
"""

import os
import zlib
from array import array
from bisect import bisect_left, insort
from collections.abc import Iterable, Mapping
from functools import lru_cache
from hashlib import blake2s

from sayso_approvals.model.asks import Mark
from sayso_approvals.model.marks import SomeMarks

OWN_WORK = "own"
"""The folder of a session's marks that all of these are in."""
_PATHS = f"{OWN_WORK}/paths"
_OF_A_BLOB = 6
"""So little of an id tells one version of a file from another, and gives away nothing of a secret."""
_MADE = Mark("made", ())
_MOVED = Mark("moved", ())
_NOBODYS = Mark("dispensable", ())
_UNDONE = "undone"
_NOTED = Mark("noted", ())


def listed_path(path: str) -> int:
    """A listing's entry for a path. With a slash at its end, the entry says that all of a folder was listed."""
    return zlib.crc32(os.fsencode(path))


def listed_file(status: os.stat_result) -> int:
    """A listing's entry for a file under any name. Moving the file does not change it."""
    return zlib.crc32(b"%d %d %d" % (status.st_ino, status.st_size, status.st_mtime_ns))


def pack_listing(entries: Iterable[int]) -> bytes:
    """A listing, as it is stored."""
    return array("I", sorted(entries)).tobytes()


class OwnWork:
    """Answers from a session's marks and its listing. `marks` gathers what the present call adds to them."""

    def __init__(self, earlier: Mapping[str, Mark], listing: bytes = b"") -> None:
        self._earlier = earlier
        self._listing = array("I", listing)
        self.marks: dict[str, Mark] = {}
        self._names: list[str] | None = None
        """All the marks' names in order, from the first search on. Each move of a call searches them."""

    @property
    def size(self) -> int:
        """How many marks there are to search."""
        return len(self._earlier) + len(self.marks)

    def count_within(self, folder: str) -> int:
        """How many marks a move of this folder, or onto it, has to go through."""
        return len(self._names_starting(f"{_name(folder)}/"))

    def is_at_hand(self) -> bool:
        """Whether all these marks have been read. If not, they are asked for, and the call will be judged again."""
        if not isinstance(self._earlier, SomeMarks):
            return True
        self._earlier.need_within(OWN_WORK)
        return OWN_WORK not in self._earlier.wanted.folders

    def has_path(self, path: str) -> bool:
        """Whether the session made what is at this path."""
        mark = self._nearest(path)
        if mark:
            return mark != _MOVED
        return self._is_new(path)

    def has_named(self, path: str) -> bool:
        """Whether a call of the session made this path, or a folder above it, by name."""
        return self._nearest(path) == _MADE

    def has_file(self, path: str, status: os.stat_result) -> bool:
        """As `has_path`, unless this very file was in the workspace at the first call, under whatever name."""
        if self._nearest(path) == _NOBODYS:
            return True
        return self.has_path(path) and not self._is_listed(listed_file(status))

    def was_moved_to(self, path: str) -> bool:
        """Whether the session moved someone else's file to this path, or to a folder above it."""
        return self._nearest(path) == _MOVED

    def has_moved_within(self, folder: str) -> bool:
        """Whether the session moved someone else's file to somewhere in this folder."""
        return _MOVED in self._within(folder).values()

    def has_edits(self, path: str, committed: str, present: str = "") -> bool:
        """Whether the file was as in its last commit when the session wrote to it. The others are blobs' ids."""
        is_noted = self._get(_about("written", path, committed)) in (_NOTED, Mark(_UNDONE, (present[:_OF_A_BLOB],)))
        return is_noted and self._get(_about("others", path, committed)) is None

    def has_stashed(self, path: str, blob: str) -> bool:
        """Whether these contents were the session's own when it stashed them."""
        return self._get(_about("stashed", path, blob)) is not None

    def take_in(self, marks: Mapping[str, Mark], *, writes_again: bool) -> None:
        """Add a probe's marks. A file that the call sets back and may then write to stays the session's."""
        for name, mark in marks.items():
            if not (writes_again and mark.kind == _UNDONE):
                self._put(name, mark)

    def note_made(self, path: str) -> None:
        """The call makes a file or a folder."""
        self._put(_name(path), _MADE)

    def note_written(self, path: str, blob: str) -> None:
        """The call writes to a file that has these contents."""
        self._put(_about("written", path, blob), _NOTED)

    def note_undone(self, path: str, committed: str, present: str) -> None:
        """The call sets a file back to its commit. If it does not run, the present edits stay the session's."""
        self._put(_about("written", path, committed), Mark(_UNDONE, (present[:_OF_A_BLOB],)))

    def note_stashed(self, path: str, blob: str) -> None:
        """The call stashes contents that are the session's own."""
        self._put(_about("stashed", path, blob), _NOTED)

    def note_others_edits(self, path: str, committed: str) -> None:
        """The call puts someone else's edits aside, and they may come back."""
        self._put(_about("others", path, committed), _NOTED)

    def note_brought(self, path: str) -> None:
        """The call moves files that may be anyone's to this path, or into it."""
        self._put(_name(path), _MOVED)
        for name in self._within(path):
            self._put(name, _MOVED)

    def note_moved(self, source: str, target: str, *, is_dispensable: bool) -> None:
        """The call moves a file or a folder. Each thing in it stays whose it was, and build output stays nobody's."""
        inside = self._within(source)
        mark = self._nearest(source)
        if mark is None and is_dispensable:
            mark = _NOBODYS
        elif mark is None and self._is_new(source):
            mark = _MADE
        self.note_brought(target)
        self._put(_name(target), mark or _MOVED)
        for name, mark in inside.items():
            self._put(_name(target) + name.removeprefix(_name(source)), mark)
        for name, mark in self._starting(_about("written", source, "")).items():
            self._put(_about("written", target, name[-_OF_A_BLOB:]), mark)

    def _put(self, name: str, mark: Mark) -> None:
        if self._names is not None and name not in self.marks:
            insort(self._names, name)
        self.marks[name] = mark

    def _get(self, name: str) -> Mark | None:
        return self.marks.get(name) or self._earlier.get(name)

    def _nearest(self, path: str) -> Mark | None:
        name = _name(path)
        while len(name) >= len(_PATHS):
            if mark := self._get(name):
                return mark
            name = name.rpartition("/")[0]
        return None

    def _within(self, folder: str) -> dict[str, Mark]:
        return self._starting(f"{_name(folder)}/")

    def _starting(self, start: str) -> dict[str, Mark]:
        return {name: mark for name in self._names_starting(start) if (mark := self._get(name))}

    def _names_starting(self, start: str) -> list[str]:
        if self._names is None:
            self._names = sorted([*self._earlier, *self.marks])
        # These names are all ASCII.
        return self._names[bisect_left(self._names, start) : bisect_left(self._names, f"{start}\x7f")]

    def _is_new(self, path: str) -> bool:
        """A path is new if the listing has all of a folder above it, and not the entry that leads to it."""
        if self._is_listed(listed_path(path)):
            return False
        while path:
            path = path.rpartition("/")[0]
            if self._is_listed(listed_path(path)):
                return self._is_listed(listed_path(f"{path}/"))
        return False

    def _is_listed(self, entry: int) -> bool:
        at = bisect_left(self._listing, entry)
        return at < len(self._listing) and self._listing[at] == entry


def _name(path: str) -> str:
    """Each step of the path is digested by itself, so that a folder's name is the start of its files' names."""
    return "/".join([_PATHS, *map(_digest, filter(None, path.split("/")))])


def _about(what: str, path: str, blob: str) -> str:
    return f"{OWN_WORK}/{what}/{_digest(path)}{blob[:_OF_A_BLOB]}"


@lru_cache(maxsize=1024)
def _digest(text: str) -> str:
    return blake2s(os.fsencode(text), digest_size=6).hexdigest()
