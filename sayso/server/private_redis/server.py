"""Starts the private Redis, restarts it if it dies, and stops it."""

import asyncio
import logging
import os
import signal
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, NoReturn
from urllib.parse import quote

from sayso.client import is_disk_full, short_path
from sayso.config.home import make_way, try_lock
from sayso.server.private_redis.repair import repair
from sayso_base.backoff import backoff
from sayso_base.errors import SaysoError

_log = logging.getLogger(__name__)
_PATIENCE = 10
_OPTIONS = {
    "port": "0",
    "unixsocket": "redis.sock",
    "unixsocketperm": "700",
    "save": "",
    "appendonly": "yes",
    # An answer is on disk before anyone is told of it.
    "appendfsync": "always",
    # Plain commands, which an older Redis or Valkey can read too.
    "aof-use-rdb-preamble": "no",
    "maxmemory-policy": "noeviction",
}


class PrivateRedis:
    """A Redis child process that keeps its data in `folder`, and listens only on a unix socket there."""

    def __init__(self, program: Path, folder: Path) -> None:
        self._program = program
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[str]:
        """Runs Redis, and gives its URL. The caller holds the home's lock, so a Redis found here is an orphan."""
        if self._folder.exists() and not self._folder.is_dir():
            raise SaysoError(
                f"{self._folder} is not a folder. Restore it from a backup, or move it away to start afresh."
            )
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with short_path(self._folder / "redis.sock") as self._address:
            try:
                await self._start()
                yield f"unix://{quote(self._address)}"
            finally:
                await self._stop()

    async def supervise(self) -> NoReturn:
        """Starts Redis again whenever it has stopped."""
        failures = 0
        while True:
            await asyncio.sleep(backoff(failures + 1, first=0.5, longest=30))
            if self._process is None or self._process.poll() is not None:
                await self._await_room()
                _log.error("The private Redis has stopped. Starting it again.")
                try:
                    await self._start()
                    failures = 0
                except (SaysoError, OSError) as error:
                    _log.error("%s", error)
                    failures += 1

    def explain_loss(self) -> str:
        """What to tell a caller who finds that Redis does not answer."""
        if is_disk_full(self._folder):
            return (
                f"The disk that holds {self._folder} is full, so Redis can record nothing. "
                "Free some space, and Sayso carries on by itself."
            )
        log = self._folder / "redis.log"
        return f"Sayso's private Redis does not answer. Try again, and if that lasts, read {log} and restart Sayso."

    async def _await_room(self) -> None:
        """On a full disk Redis would start, and stop again at its first write."""
        if is_disk_full(self._folder):
            _log.error("%s", self.explain_loss())
        while is_disk_full(self._folder):
            await asyncio.sleep(0.5)

    async def _start(self) -> None:
        if is_disk_full(self._folder):
            raise SaysoError(f"The disk that holds {self._folder} is full. Free some space, and try again.")
        make_way(self._folder / "redis.pid")
        make_way(self._folder / "redis.log")
        make_way(self._folder / "redis.sock", Path.is_socket)
        if await self._launch():
            return
        if repair(self._program, self._folder) and await self._launch():
            return
        log = self._folder / "redis.log"
        raise SaysoError(f"The private Redis did not start ({_last_message(log)}). Its log is {log}")

    async def _launch(self) -> bool:
        """Starts the process, and says whether it came to answer."""
        with (self._folder / "redis.pid").open("a+", errors="replace") as lock:
            await _clear_orphan(lock)
            options = []
            for name, value in _OPTIONS.items():
                options += [f"--{name}", value]
            with (self._folder / "redis.log").open("w") as log:
                # Redis inherits the lock, and so holds it exactly as long as it lives. In a session of its own,
                # it misses the Ctrl-C that is meant for us, and is stopped last.
                process = subprocess.Popen(
                    [self._program, *options],
                    cwd=self._folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[lock.fileno()],
                    start_new_session=True,
                )
                self._process = process
            lock.truncate(0)
            print(process.pid, file=lock)
        while process.poll() is None:
            if await self._answers():
                return True
            await asyncio.sleep(0.02)
        return False

    async def _answers(self) -> bool:
        with suppress(OSError):
            reader, writer = await asyncio.open_unix_connection(self._address)
            try:
                writer.write(b"PING\r\n")
                return await reader.readline() == b"+PONG\r\n"
            finally:
                writer.close()
        return False

    async def _stop(self) -> None:
        if self._process is not None:
            self._process.terminate()
            try:
                await asyncio.to_thread(self._process.wait, _PATIENCE)
            except subprocess.TimeoutExpired:
                self._process.kill()


def _last_message(log: Path) -> str:
    lines = log.read_text(errors="replace").strip().splitlines()
    if not lines:
        return ""
    return lines[-1].rpartition(" # ")[2]


async def _clear_orphan(lock: IO[str]) -> None:
    """Stops a Redis that an earlier run left behind, and takes the lock.

    While another process holds the lock, the process group that is written in the lock's file is still that Redis.
    """
    for signals in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
        if try_lock(lock.fileno()):
            return
        lock.seek(0)
        pid = lock.read().strip()
        if pid.isdecimal():
            _log.warning("Stopping the Redis that an earlier run left behind (process %s).", pid)
            with suppress(ProcessLookupError):
                for each in signals:
                    os.killpg(int(pid), each)
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                while not try_lock(lock.fileno()):
                    await asyncio.sleep(0.02)
    if not try_lock(lock.fileno()):
        raise SaysoError(f"A Redis from an earlier run still holds {lock.name}. Stop it, then start Sayso again.")
