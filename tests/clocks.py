"""A clock for chosen processes alone, by libfaketime. The machine's own clock is never touched."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from channel_contracts.servers import from_conda_forge
from tests.redises import Redis

CAN_JUMP = sys.platform == "linux"
"""Elsewhere a Clock is followed by nothing."""
_LIBRARY = "faketime/libfaketimeMT.so.1"

needs_jumps = pytest.mark.skipif(not CAN_JUMP, reason="libfaketime is used on Linux only")


def _library():
    for pattern in (f"lib/*/{_LIBRARY}", f"lib*/{_LIBRARY}"):
        for found in Path("/usr").glob(pattern):
            return found
    return from_conda_forge("libfaketime", "0.9.8").parent / "lib" / _LIBRARY


def _following(file):
    return {
        "LD_PRELOAD": str(_library()),
        "FAKETIME_TIMESTAMP_FILE": str(file),
        "FAKETIME_NO_CACHE": "1",
        "DONT_FAKE_MONOTONIC": "1",
        "NO_FAKE_STAT": "1",
    }


class Clock:
    """Processes that are started with `env` follow it. As when a real clock is set, their timers run on unmoved.

    Python's `time.sleep` fails under libfaketime, so it is for Redis and the roles, and not for the other commands.
    """

    def __init__(self, file):
        self._file = file
        self.env = _following(file) if CAN_JUMP else {}
        self.set(0)

    def set(self, ahead):
        """To so many milliseconds ahead of the right time, or behind it."""
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{ahead // 1000:+}\n")
        draft.replace(self._file)
        self.ahead = ahead // 1000 * 1000


@contextmanager
def redis_under(clock, program, folder):
    """A real Redis that follows the clock, and keeps its data when it is killed."""
    server = Redis(program, folder, "appendonly yes", "appendfsync no", env=os.environ | clock.env)
    try:
        yield server
    finally:
        server.kill()
