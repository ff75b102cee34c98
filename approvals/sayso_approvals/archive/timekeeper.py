"""Keeps the history of the clock up to date, and in the archive's folder, so that it outlasts a restart."""

import logging
import time
from collections.abc import Callable

import msgspec

from sayso_approvals.archive.clock_leaps import LONG, ClockHistory
from sayso_approvals.archive.folder import Folder
from sayso_approvals.archive.writer import Writer
from sayso_base.times import MINUTE, SECOND, iso, spell_duration

_log = logging.getLogger(__name__)
_SAVE_EVERY = 5 * MINUTE
_LONGEST_STEP = MINUTE
"""The archiver looks every few seconds. A timer that says otherwise has leapt too."""


class Timekeeper:
    """Compares Redis's clock with the archiver's running time. Its methods block, as the writer's do.

    `timer` gives seconds of running, like `time.monotonic`.
    """

    def __init__(self, folder: Folder, writer: Writer, timer: Callable[[], float] = time.monotonic) -> None:
        self._folder = folder
        self._writer = writer
        self._timer = timer
        self._last_timer = timer()
        self._next_saving = 0
        self.history = ClockHistory(0)
        self.running = 0
        """For how long this archiver had run at the last reading."""

    def start(self, first_waiting: int) -> None:
        """Take up the folder's history. Without one, the clock was last seen at the date of a record."""
        if not self.history.now:
            self.history = self._load() or ClockHistory(self._writer.reached or first_waiting)

    def read(self, now: int, *, waiting: int) -> None:
        """Note a reading of Redis's clock, taken when `waiting` records were not archived yet."""
        ran = self._step()
        leap = self.history.leap_to(now, ran)
        history = self.history.read(now, ran=ran, newest=self._writer.seq + waiting)
        self.history = history.from_record(self._writer.oldest)
        if abs(leap) > LONG:
            direction = "later" if leap > 0 else "earlier"
            _log.warning(
                "Redis's clock is at %s, which is %s %s than expected. Nothing is deleted on that account.",
                iso(now),
                spell_duration(abs(leap)),
                direction,
            )
        if leap or self.running >= self._next_saving:
            self.save()

    def save(self) -> None:
        """Write `clock.json`. A history that is saved late only makes the next start doubt more."""
        if self.history.now:
            self._writer.put(self._folder.clock_file, msgspec.json.encode(self.history) + b"\n")
            self._next_saving = self.running + _SAVE_EVERY

    def _step(self) -> int:
        """The running time since the last reading."""
        timer = self._timer()
        ran = min(max(0, round((timer - self._last_timer) * SECOND)), _LONGEST_STEP)
        self._last_timer = timer
        self.running += ran
        return ran

    def _load(self) -> ClockHistory | None:
        try:
            return msgspec.json.decode(self._folder.clock_file.read_bytes(), type=ClockHistory)
        except FileNotFoundError:
            return None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            _log.warning("%s is damaged (%s), and is made again.", self._folder.clock_file, error)
            return None
