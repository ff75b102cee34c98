"""A server that is a child process, speaking on stdio."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from sayso.client import Json
from sayso.mcp import messages
from sayso_base.errors import BadInput

_WITHHELD = ("SAYSO_TOKEN", "SAYSO_TOKEN_FILE")
_TO_DIE = 1
"""Seconds that the server has to end after each signal."""


class ChildServer:
    """The proxy's `Server` for a command, which runs in a process group of its own."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        self._process = process
        self._input = process.stdin
        self._output = process.stdout
        self._ended = asyncio.Event()

    @classmethod
    async def start(cls, command: list[str]) -> "ChildServer":
        """Runs the command, without Sayso's token in its environment. Raises BadInput if it cannot be run."""
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env={name: value for name, value in os.environ.items() if name not in _WITHHELD},
                limit=sys.maxsize,
                # Launchers such as npx leave the real server running when only they are signalled.
                process_group=0,
            )
        except OSError as error:
            raise BadInput(f"{command[0]!r} cannot be run ({error.strerror}). Check the command after `--`.") from None
        return cls(process)

    async def run(self, receive: Callable[[bytes], None]) -> int:
        while line := await self._output.readline():
            if line.strip():
                receive(line.rstrip(b"\r\n"))
        code = await self._process.wait()
        self._ended.set()
        if code < 0:  # killed by a signal, which a shell reports as 128 plus its number
            return 128 - code
        return code

    def send(self, message: Json) -> None:
        if not self._input.is_closing():
            self._input.write(messages.encode(message) + b"\n")

    def finish(self) -> None:
        self._input.close()

    async def stop(self) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            if self._ended.is_set():
                return
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, number)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ended.wait(), _TO_DIE)
