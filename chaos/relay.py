"""A TCP relay on loopback whose connections can be cut, stalled, or robbed of their replies."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

_Targets = Callable[[], Sequence[int]]


class Relay:
    """One party's network. It may listen on several ports, and a fault strikes them all."""

    def __init__(self) -> None:
        self._servers: list[asyncio.Server] = []
        self._links: set[asyncio.WriteTransport] = set()
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._replies = True

    async def listen(self, targets: _Targets, rewrite: Callable[[bytes], bytes] = bytes) -> int:
        """A new port, that leads to the first of `targets()` that answers. Replies pass through `rewrite`."""

        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            ends = [writer.transport]
            try:
                # Python 3.11 logs a handler that ends by being cancelled.
                with suppress(OSError, asyncio.CancelledError):
                    far_reader, far_writer = await _connect(targets())
                    ends.append(far_writer.transport)
                    self._links.update(ends)
                    await asyncio.gather(
                        self._pump(reader, far_writer, bytes),
                        self._pump(far_reader, writer, lambda data: rewrite(data) if self._replies else b""),
                    )
            finally:
                self._links.difference_update(ends)
                for end in ends:
                    end.close()

        self._servers.append(server := await asyncio.start_server(serve, "127.0.0.1", 0, backlog=1024))
        return int(server.sockets[0].getsockname()[1])

    def cut(self) -> None:
        for link in list(self._links):
            link.abort()

    @contextmanager
    def stalled(self) -> Iterator[None]:
        """Nothing passes. Afterwards it all arrives, even what was sent by one who has given up since."""
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    @contextmanager
    def one_way(self) -> Iterator[None]:
        """Requests arrive and replies are lost. Afterwards the connections are cut."""
        self._replies = False
        try:
            yield
        finally:
            self.cut()
            self._replies = True

    def close(self) -> None:
        for server in self._servers:
            server.close()
        self.cut()

    async def _pump(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, rewrite: Callable[[bytes], bytes]
    ) -> None:
        with suppress(OSError):
            while (data := await reader.read(1 << 16)) and await self._flowing.wait() and not writer.is_closing():
                writer.write(rewrite(data))
                await writer.drain()
        writer.close()


async def _connect(ports: Sequence[int]) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    for port in ports:
        with suppress(OSError):
            return await asyncio.open_connection("127.0.0.1", port)
    raise ConnectionRefusedError
