"""A progress bar on stderr, for a terminal only."""

import sys
from typing import TYPE_CHECKING, Self

from sayso.cli.output import tell

if TYPE_CHECKING:
    from rich.progress import Progress

_STEP = 256 * 1024


class Bar:
    """A progress bar that counts bytes up to `total`. It appears only once there have been enough to be worth it."""

    def __init__(self, verb: str) -> None:
        self._verb = verb
        self._wanted = sys.stderr.isatty()
        self._progress: Progress | None = None
        self._done = 0
        self._drawn = 0
        self.total = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def advance(self, count: int) -> None:
        """Counts that many more bytes as done."""
        self._done += count
        if self._wanted and self._done - self._drawn >= _STEP:
            self._drawn = self._done
            if self._progress is None:
                self._progress = self._start()
            self._progress.update(self._progress.task_ids[0], completed=self._done)

    def tell(self, text: str) -> None:
        """Prints a warning where the bar was. The bar comes back beneath it."""
        self._erase()
        tell(f"sayso: {text}")

    def close(self) -> None:
        """Erases the bar for good."""
        self._wanted = False
        self._erase()

    def _erase(self) -> None:
        if self._progress:
            self._progress.stop()
            self._progress = None

    def _start(self) -> "Progress":
        from rich.console import Console
        from rich.progress import Progress

        progress = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4)
        progress.add_task(self._verb, total=self.total)
        progress.start()
        return progress
