"""Reads the file that a call is about to change. It is only for a caller whose `Facts` see files."""

import os
import stat
from pathlib import Path

from sayso_engine.model.budget import Budget

_LIGHT_SIZE = 4 * 1024


def size_on_disk(path: str) -> int | None:
    """The size of the regular file at a path, or None if there is none. Raises OSError if that cannot be told."""
    # To the gateway these name its own process's files, and not the caller's.
    if path.startswith(("/proc/", "/dev/fd/", "/dev/std")):
        return None
    try:
        status = Path(path).stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return status.st_size


def read_from_disk(real_path: str, size: int, budget: Budget) -> str:
    """The text of a file of known size, with a scan of it paid for. A link that has taken its place is an OSError."""
    pay_to_scan(size, budget)
    with os.fdopen(os.open(real_path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
        return file.read(size).decode("utf-8-sig", "replace")


def pay_to_scan(size: int, budget: Budget) -> None:
    """Pays for looking for secrets in this much text. Only a little of that may be done on the event loop."""
    if size > _LIGHT_SIZE:
        budget.leave_the_loop()
    budget.spend(4 + size // 4)
