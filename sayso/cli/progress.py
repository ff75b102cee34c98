"""A progress bar on stderr, for a terminal only."""

import sys
from typing import TYPE_CHECKING, Self

from sayso.cli.output import tell

if TYPE_CHECKING:
    from rich.progress import Progress

_STEP = 256 * 1024


class Bar:
    """It counts bytes, and appears only once there have been enough to be worth it."""

    def __init__(self, verb: str) -> None:
        self._verb = verb
        self._wanted = sys.stderr.isatty()
        self._progress: Progress | None = None
        self._done = self._drawn = 0
        self.total = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def advance(self, count: int) -> None:
        self._done += count
        if self._wanted and self._done - self._drawn >= _STEP:
            self._drawn = self._done
            progress = self._progress = self._progress or self._start()
            progress.update(progress.task_ids[0], completed=self._done)

    def tell(self, text: str) -> None:
        self._erase()
        tell(f"sayso: {text}")

    def close(self) -> None:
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
