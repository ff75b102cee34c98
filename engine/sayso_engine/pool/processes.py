"""A bounded pool of worker processes, started when they are needed and ended when they are not.

The standard library's pool cannot end one job that is overdue. It and the libraries that can also start a process
with the current folder on its import path, and that may be a project in which an agent writes.
"""

import asyncio
import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Hashable
from contextlib import suppress
from typing import NoReturn
from weakref import WeakValueDictionary

from sayso_base.errors import SaysoError
from sayso_engine.model.budget import Budget, Heavy
from sayso_engine.pool import frames
from sayso_engine.pool.jobs import Finished, Job, Runner, Submitter, T

_SIZE = 4
_DEADLINE = 45
"""Seconds for a job, its wait for a process included."""
_LONGEST_IDLE = 600.0
_NICENESS = 5


class Unfinished(SaysoError):
    """A worker process did not do its job, so the call or content was not read."""


class _Process:
    def __init__(self, deadline: int) -> None:
        self._socket, theirs = socket.socketpair()
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self.idle_since = 0.0
        command = [sys.executable, "-P", "-m", "sayso_engine.pool", str(deadline + 5)]
        with theirs:
            # In a group of its own, it finishes its job while the gateway drains after Ctrl-C.
            self._child = subprocess.Popen(command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, process_group=0)
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, self._child.pid, os.nice(0) + _NICENESS)

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    async def do(self, job: Job[object]) -> Finished:
        if not self._streams:
            self._streams = await asyncio.open_unix_connection(sock=self._socket)
        reader, writer = self._streams
        await frames.send(writer, job)
        finished: Finished = await frames.receive(reader)
        return finished

    def kill(self) -> None:
        self._child.kill()
        if self._streams:
            _, writer = self._streams
            writer.transport.abort()
        else:
            self._socket.close()


class ProcessPool(Runner):
    """Does a light job on the spot, and a heavy one in a worker process.

    A session has one heavy job under way at a time, and one caller never has all the processes.
    """

    def __init__(self, size: int = _SIZE, deadline: int = _DEADLINE, longest_idle: float = _LONGEST_IDLE) -> None:
        self._size = size
        self._deadline = deadline
        self._longest_idle = longest_idle
        self._places = asyncio.Semaphore(size)
        self._turns: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()
        self._idle: list[_Process] = []
        self._killed: list[_Process] = []

    async def run(self, job: Job[T], submitter: Submitter) -> T:
        """The job's result. Raises `Unfinished` if its worker process dies or is overdue."""
        try:
            return job(Budget(light=True))
        except Heavy:
            pass
        finished = await self._in_turn(job, submitter)
        for record in finished.logged:
            logging.getLogger(record.name).handle(record)
        if finished.error:
            raise finished.error
        result: T = finished.result
        return result

    async def tend(self) -> NoReturn:
        """Ends the processes that have been idle for long, and all of them when it is cancelled."""
        try:
            while True:
                await asyncio.sleep(min(self._longest_idle, 10))
                while self._idle and time.monotonic() - self._idle[0].idle_since >= self._longest_idle:
                    self._kill(self._idle.pop(0))
                self._killed = [process for process in self._killed if process.is_alive]
        finally:
            while self._idle:
                self._kill(self._idle.pop())

    async def _in_turn(self, job: Job[object], submitter: Submitter) -> Finished:
        callers_share = max(1, self._size - 1)
        if submitter.session:
            sessions_share = 1
        else:
            sessions_share = max(1, self._size // 2)
        session = self._turns.setdefault(submitter, asyncio.Semaphore(sessions_share))
        caller = self._turns.setdefault(submitter.caller_id, asyncio.Semaphore(callers_share))
        try:
            async with asyncio.timeout(self._deadline), session, caller, self._places:
                return await self._in_process(job)
        except TimeoutError:
            raise Unfinished(
                f"Sayso could not read all of it in {self._deadline} seconds. Send it in smaller parts."
            ) from None
        except (OSError, EOFError) as error:
            raise Unfinished(
                f"Sayso's worker process could not start, or died before it had read all of it "
                f"({type(error).__name__}). Check the gateway's memory and log, and try again."
            ) from error

    async def _in_process(self, job: Job[object]) -> Finished:
        self._idle = [process for process in self._idle if process.is_alive]
        if self._idle:
            process = self._idle.pop()
        else:
            process = _Process(self._deadline)
        try:
            finished = await process.do(job)
        except BaseException:
            self._kill(process)
            raise
        process.idle_since = time.monotonic()
        self._idle.append(process)
        return finished

    def _kill(self, process: _Process) -> None:
        """The process is reaped later, since to wait for its memory to be freed would hold the loop."""
        process.kill()
        self._killed.append(process)
