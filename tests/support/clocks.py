"""A clock for chosen processes alone. The machine's own clock is never touched.

Redis follows it through libfaketime. Python does not run well under that library (`time.sleep` fails, and threads
spin), so there `time.time` is replaced as the interpreter starts.
"""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from channel_contracts.servers import from_conda_forge
from tests.support.redises import Redis

REDIS_CAN_JUMP = sys.platform == "linux"
_LIBRARY = "faketime/libfaketimeMT.so.1"
_SITECUSTOMIZE = """\
import pathlib
import time

_real = time.time
_offset = pathlib.Path(__file__).with_name("offset")
time.time = lambda: _real() + int(_offset.read_bytes())
"""

needs_jumps = pytest.mark.skipif(not REDIS_CAN_JUMP, reason="libfaketime is used on Linux only")


def _library():
    for pattern in (f"lib/*/{_LIBRARY}", f"lib*/{_LIBRARY}"):
        for found in Path("/usr").glob(pattern):
            return found
    return from_conda_forge("libfaketime", "0.9.8").parent / "lib" / _LIBRARY


class Clock:
    """As when a real clock is set, the timers of those who follow it run on unmoved."""

    def __init__(self, folder):
        self.folder = folder
        """Python follows the clock with this on its PYTHONPATH."""
        self._offset = folder / "offset"
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        self.set(0)

    @property
    def redis_env(self):
        if not REDIS_CAN_JUMP:
            return {}
        return {
            "LD_PRELOAD": str(_library()),
            "FAKETIME_TIMESTAMP_FILE": str(self._offset),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
        }

    def set(self, ahead):
        """To so many milliseconds ahead of the right time, or behind it."""
        draft = self._offset.with_suffix(".new")
        draft.write_text(f"{ahead // 1000:+}\n")
        draft.replace(self._offset)
        self.ahead = ahead // 1000 * 1000


@contextmanager
def redis_under(clock, program, folder):
    """A real Redis that follows the clock."""
    server = Redis(program, folder, env=os.environ | clock.redis_env)
    try:
        yield server
    finally:
        server.kill()
