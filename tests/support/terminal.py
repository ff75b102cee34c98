"""A person at a pseudo-terminal."""

import asyncio
import fcntl
import os
import re
import signal
import struct
import termios

from channel_contracts.waiting import until
from tests.support.machine import SAYSO


class Terminal:
    """80 columns. What it shows is matched with its wrapping and colours undone."""

    def __init__(self, machine, program=SAYSO):
        self._machine = machine
        self._program = program
        self._seen = 0
        self.raw = b""
        self.process = None

    async def start(self, *words, cwd=None, **env):
        self._keys, self._line = os.openpty()
        fcntl.ioctl(self._line, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        os.set_blocking(self._keys, False)

        def take_the_terminal():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.signal(signal.SIGHUP, signal.SIG_DFL)

        self.process = await asyncio.create_subprocess_exec(
            self._program,
            *words,
            stdin=self._line,
            stdout=self._line,
            stderr=self._line,
            env=self._machine.env | {"TERM": "xterm"} | env,
            cwd=cwd or self._machine.folder,
            start_new_session=True,
            preexec_fn=take_the_terminal,
        )
        asyncio.get_running_loop().add_reader(self._keys, self._read)
        return self

    @property
    def lines(self):
        return re.sub(r"\x1b\[[0-9;]*m", "", self.raw.decode(errors="ignore")).splitlines()

    @property
    def text(self):
        return " ".join(" ".join(self.lines).split())

    @property
    def echoes(self):
        return bool(termios.tcgetattr(self._keys)[3] & termios.ECHO)

    async def shows(self, pattern):
        """The next match, after the last one."""

        def found():
            ended = self.process.returncode is not None
            self._read()
            match = re.compile(pattern).search(self.text, self._seen)
            assert match or not ended, f"It ended without {pattern!r}"
            return match

        try:
            match = await until(found, 90, what=repr(pattern))
        except AssertionError as error:
            error.add_note("\n".join(self.lines[-30:]))
            raise
        self._seen = match.end()
        return match

    async def answer(self, question, typed=""):
        await self.shows(f"{question}.*?:")
        self.press(f"{typed}\r")

    def press(self, keys):
        os.write(self._keys, keys.encode())

    async def done(self):
        code = await asyncio.wait_for(self.process.wait(), 90)
        self._read()
        assert "Traceback" not in self.text, "\n".join(self.lines)
        return code

    async def aclose(self):
        if self.process.returncode is None:
            self.process.terminate()
            await self.process.wait()
        asyncio.get_running_loop().remove_reader(self._keys)
        os.close(self._keys)
        os.close(self._line)

    def _read(self):
        try:
            while data := os.read(self._keys, 65536):
                self.raw += data
        except OSError:
            return
