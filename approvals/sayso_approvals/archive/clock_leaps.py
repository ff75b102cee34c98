"""How far the clock can be believed about a record's age. No I/O.

The archiver compares Redis's clock with the time for which it has itself been running. Any difference is a leap: the
machine slept or was off, or the clock was set. At first nothing tells these apart, so no leap makes a record older.

A wrong clock is put right again, while time slept stays passed. So a short leap is believed once it has stood for a
day of running. A long one is never believed: the records before it go on ageing from where they were.
"""

from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from sayso_base.times import DAY, SECOND

TRIAL = DAY
"""The running time for which a leap is on trial."""
LONG = 21 * DAY

_DRIFT = 10 * SECOND
"""A smaller difference is no leap. A reply from Redis can be this late."""


class Leap(Struct, frozen=True):
    """One difference between the clock and the running time."""

    size: int
    """Below zero if the clock went back."""
    after: int
    """The `seq` of the last record that can have been made before it."""
    stood: int = 0
    """The running time since."""

    @property
    def is_long(self) -> bool:
        """Whether the leap is too long ever to be believed."""
        return abs(self.size) > LONG

    @property
    def on_trial(self) -> bool:
        """Whether the clock may yet be put right."""
        return self.stood < TRIAL


class ClockHistory(Struct, frozen=True):
    """The last reading of the clock, and the leaps that are not believed. It is what `clock.json` holds."""

    now: int
    leaps: tuple[Leap, ...] = ()

    def leap_to(self, now: int, ran: int) -> int:
        """The size of the leap if the clock reads `now` after `ran` more of running, or 0 if there is none."""
        difference = now - self.now - ran
        if abs(difference) <= _DRIFT:
            return 0
        return difference

    def read(self, now: int, *, ran: int, newest: int) -> Self:
        """With one more reading, taken after `ran` of running, when the last record made was number `newest`."""
        older = (replace(leap, stood=leap.stood + ran) for leap in self.leaps)
        leaps = [leap for leap in older if leap.on_trial or leap.is_long]
        if size := self.leap_to(now, ran):
            leaps.append(Leap(size, newest))
        return replace(self, now=now, leaps=tuple(leaps))

    def from_record(self, seq: int) -> Self:
        """The history without the leaps that bear only on records before `seq`."""
        return replace(self, leaps=tuple(leap for leap in self.leaps if leap.on_trial or leap.after >= seq))

    def doubt(self, seq: int) -> int:
        """How much of the age of record `seq`, going by its date, may never have passed."""
        since = [leap for leap in self.leaps if leap.after >= seq]
        on_trial = sum(leap.size for leap in since if leap.on_trial and leap.size > 0)
        lasting = sum(leap.size for leap in since if not leap.on_trial)
        return on_trial + max(0, lasting)

    @property
    def filing_limit(self) -> int:
        """The latest moment to start a daily file for.

        Files are chained in the order of their names, so one named far ahead would take every record until that day.
        """
        ahead = sum(leap.size for leap in self.leaps if leap.on_trial and leap.is_long)
        return self.now - max(0, ahead)
