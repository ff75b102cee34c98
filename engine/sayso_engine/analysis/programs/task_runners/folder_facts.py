"""What is in a folder, and when a file last changed. Nothing is known of either for a caller on another machine."""

import os
from collections.abc import Iterator
from pathlib import Path

from sayso_engine.model.facts import Facts


def names_in(facts: Facts, folder: str) -> Iterator[str]:
    """The names in a folder, one at a time, so that a huge one can be paid for as it is read."""
    if not facts.sees_files:
        return
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                yield entry.name
    except (OSError, ValueError):
        return


def changed_at(facts: Facts, path: str) -> int:
    """When a file was last written, in nanoseconds. 0 if that is not known."""
    if not facts.sees_files:
        return 0
    try:
        return Path(path).stat().st_mtime_ns
    except (OSError, ValueError):
        return 0
