"""Which versions of a file count while someone may still be saving it. It does no I/O.

An editor's save passes through states that nobody meant: no file, an empty one, the first half. So a version is
settled only once the file has been still for a second. Until then the settled one counts beside it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

STILL = 1.0
"""For how many seconds a file must not change before its version settles."""
GLANCE = 0.1
"""How often a file is looked at while it changes."""
WATCH_EVERY = 0.25
"""How often a still file is looked at. The wait for it to settle starts only when a change is seen."""
PATIENCE = 2.5
"""How long callers wait for a file of which no settled version is known."""

Clock = Callable[[], float]
"""Monotonic, in seconds."""
Stamp = tuple[int, ...]
"""As `stamp_of` gives it. It is empty for no file."""


def seems_still(stamp: Stamp | None, wall_time: float) -> bool:
    """Whether the file was last changed over a second ago. Only for one that was not watched, as wall clocks jump."""
    return stamp is not None and len(stamp) > 1 and wall_time - stamp[-1] / 1e9 >= STILL


@dataclass(frozen=True)
class Version(Generic[T]):
    """A file's text, and what it was read as."""

    text: str
    value: T


class Settling(Generic[T]):
    """The settled version of one file, and those that have been seen since."""

    def __init__(self) -> None:
        self.settled: Version[T] | None = None
        self.unsettled: list[Version[T]] = []
        self.is_still = True
        self._stamp: Stamp | None = None
        self._changed = 0.0
        self._first_changed = 0.0

    @property
    def versions(self) -> list[Version[T]]:
        """All that count, the oldest first."""
        if self.settled is None:
            return self.unsettled
        return [self.settled, *(each for each in self.unsettled if each.text != self.settled.text)]

    @property
    def newest(self) -> Version[T] | None:
        """The last version that was taken."""
        if self.unsettled:
            return self.unsettled[-1]
        return self.settled

    def is_overdue(self, now: float) -> bool:
        """Whether it has kept changing for longer than anyone should wait."""
        return not self.is_still and now - self._first_changed >= PATIENCE

    def needs_reading(self, stamp: Stamp, now: float) -> bool:
        """Whether the file has changed, or has been still for long enough to be read once more and settle."""
        return stamp != self._stamp or (not self.is_still and now - self._changed >= STILL)

    def note(self, stamp: Stamp | None, before: float, after: float) -> None:
        """Records that the file was read between these times, with this stamp, or None if it changed meanwhile."""
        if stamp is None or stamp != self._stamp:
            if self.is_still:
                self._first_changed = after
            self._stamp = stamp
            self._changed = after
            self.is_still = False
        elif before - self._changed >= STILL:
            self.is_still = True

    def take(self, version: Version[T]) -> None:
        """Records what the file held when it was last read. Call `note` first."""
        if self.is_still:
            self.settle(version)
            return
        # The start of a text that was seen before may be that text half written, so the longer one still counts.
        fuller = [each for each in self.unsettled if each.text != version.text and each.text.startswith(version.text)]
        self.unsettled = [*fuller[:1], version]

    def settle(self, version: Version[T]) -> None:
        """The version is known to be whole, and takes the place of all others."""
        self.settled = version
        self.unsettled = []
        self.is_still = True
