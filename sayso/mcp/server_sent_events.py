"""Reads server-sent events."""

import re
from collections.abc import AsyncIterable, AsyncIterator

_LINE_END = re.compile(rb"\r\n|\r|\n")


class Events:
    """One stream, which may go on over several responses."""

    def __init__(self) -> None:
        self.last_id = ""
        self.retry = 1.0
        """Seconds to wait before resuming the stream."""

    async def read(self, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        """The data of each message."""
        data: list[bytes] = []
        kind = b""
        event_id = self.last_id
        async for line in _lines(chunks):
            name, _, value = line.partition(b":")
            value = value.removeprefix(b" ")
            if not line:
                self.last_id = event_id
                if any(data) and kind in (b"", b"message"):
                    yield b" ".join(data)
                data = []
                kind = b""
            elif name == b"data":
                data.append(value)
            elif name == b"event":
                kind = value
            elif name == b"id":
                event_id = value.decode(errors="replace")
            elif name == b"retry" and value.isdigit():
                self.retry = max(float(value) / 1000, 0.1)


async def _lines(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    begun: list[bytes] = []
    after_return = False
    async for chunk in chunks:
        # A CR LF may be split between two chunks.
        fresh = chunk
        if after_return:
            fresh = chunk.removeprefix(b"\n")
        *ended, rest = _LINE_END.split(fresh)
        after_return = chunk.endswith(b"\r")
        for piece in ended:
            yield b"".join([*begun, piece])
            begun = []
        begun.append(rest)
