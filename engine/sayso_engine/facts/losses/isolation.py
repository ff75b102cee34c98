"""Runs a probe in a child process with a deadline.

libgit2 holds the interpreter's lock while it waits, so only another process can give up on a FIFO or a dead mount. A
crash on a damaged repository stays in the child too.
"""

import gc
import os
import pickle
import select
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TypeVar

T = TypeVar("T")


class NoAnswer(Exception):
    """The child did not finish. The text says why, for people."""


def isolated(work: Callable[[], T], seconds: float) -> T:
    """The result of `work`, which is done in a fork of this process."""
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0):
        with open(writing, "wb", buffering=0):
            child = _fork()
            if not child:
                _serve(work, writing, seconds)
        try:
            answer = _read(reading, time.monotonic() + seconds)
        finally:
            _end(child)
    try:
        result: T = pickle.loads(answer)
    except (EOFError, pickle.UnpicklingError):
        raise NoAnswer("looking failed") from None
    return result


def _fork() -> int:
    try:
        return os.fork()
    except OSError:
        raise NoAnswer("no process could be started to look") from None


def _serve(work: Callable[[], object], writing: int, seconds: float) -> NoReturn:
    try:
        # A collection would copy the parent's pages, and the child is about to end anyway.
        gc.disable()
        # The child ends by itself if its parent is killed first.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds + 1)
        with open(writing, "wb") as pipe:
            pipe.write(pickle.dumps(work()))
    finally:
        os._exit(0)


def _read(reading: int, deadline: float) -> bytes:
    waiting = select.poll()
    waiting.register(reading, select.POLLIN)
    pieces: list[bytes] = []
    while waiting.poll(max(deadline - time.monotonic(), 0) * 1000):
        piece = os.read(reading, 1 << 20)
        if not piece:
            return b"".join(pieces)
        pieces.append(piece)
    raise NoAnswer("looking took too long")


def _end(child: int) -> None:
    """Nothing waits for the child's memory to be freed, or for one that is stuck on a dead mount to die."""
    with suppress(ProcessLookupError):
        os.kill(child, signal.SIGKILL)
    threading.Thread(target=_reap, args=(child,), name="reaper", daemon=True).start()


def _reap(child: int) -> None:
    with suppress(ChildProcessError):
        os.waitpid(child, 0)
