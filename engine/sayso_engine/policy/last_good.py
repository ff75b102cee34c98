"""Sayso's copy of the last good `policy.toml`, which lies beside it.

A gateway writes the copy when a version has settled, and falls back on it after a restart. Sayso's own edits write it
too, which is how a gateway in another process knows that such an edit is whole.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sayso_base.atomic_files import replace_file
from sayso_base.errors import BadInput
from sayso_base.settings import read_text


class LastGood:
    """The copy that belongs to one policy file."""

    def __init__(self, policy: Path) -> None:
        self._policy = policy
        self.path = policy.with_suffix(".last-good.toml")
        self._lock = policy.with_suffix(".lock")

    def text(self) -> str | None:
        """The copy's text, or None if there is no copy. Raises `BadInput` if it cannot be read."""
        if not os.path.lexists(self.path):
            return None
        return read_text(self.path)

    def holds(self, text: str) -> bool:
        """Whether the copy has this very text."""
        try:
            return self.text() == text
        except BadInput:
            return False

    def is_current(self) -> bool:
        """Whether the copy has the text that the policy file has now."""
        try:
            return self.holds(read_text(self._policy))
        except BadInput:
            return False

    def write(self, text: str) -> None:
        """Replaces the copy. The caller must hold `locked`."""
        replace_file(self.path, text.encode())

    @contextmanager
    def locked(self, *, wait: bool = True) -> Iterator[None]:
        """Keeps Sayso's other writers off the policy and the copy. Without `wait`, it may raise `BlockingIOError`."""
        operation = fcntl.LOCK_EX
        if not wait:
            operation |= fcntl.LOCK_NB
        with self._lock.open("w") as lock:
            fcntl.flock(lock, operation)
            yield


def why_blank(policy: Path, *, is_there: bool) -> str:
    """What to tell a person whose policy file had settings, and is now missing or has none."""
    state = "empty" if is_there else "missing"
    return f"{policy} is {state}. Put it back, or to clear your policy, write just the line [permissions] in it."
