"""Closes the connections whose peer has gone quiet. One that waits for the server, however long, is left alone."""

import asyncio
from dataclasses import dataclass

from aiohttp import StreamReader, web

from sayso.server.http.wire import Handler


@dataclass(frozen=True)
class IdleLimits:
    """How many seconds a peer may stay quiet."""

    request: float = 30
    """For a TLS handshake, for the head of a connection's first request, and for each pause in a body."""
    keep_alive: float = 75
    """From a reply to the next request. Reverse proxies commonly reuse a connection for 60, and must give up first."""


class IdleWatch:
    """Times what aiohttp does not: a connection's first request, and bodies."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._unheard: dict[web.RequestHandler, asyncio.TimerHandle] = {}

    def accept(self, server: web.Server) -> web.RequestHandler:
        """The protocol for a new connection."""
        connection = server()
        self._unheard[connection] = asyncio.get_running_loop().call_later(self._seconds, self._give_up, connection)
        return connection

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Stops timing the connection's first request, and times the body while the handler runs."""
        if timer := self._unheard.pop(request.protocol, None):
            timer.cancel()
        if request.content.is_eof():
            return await handler(request)
        upload = _Upload(request.protocol, request.content, self._seconds)
        try:
            return await handler(request)
        finally:
            upload.stop_watching()

    def _give_up(self, connection: web.RequestHandler) -> None:
        del self._unheard[connection]
        _hang_up(connection)


class _Upload:
    """A request's body that is still on its way."""

    def __init__(self, connection: web.RequestHandler, body: StreamReader, seconds: float) -> None:
        self._connection = connection
        self._body = body
        self._seconds = seconds
        self._look_later()

    def stop_watching(self) -> None:
        self._timer.cancel()

    def _look_later(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(self._seconds, self._look, self._body.total_bytes)

    def _look(self, bytes_before: int) -> None:
        if self._body.is_eof():
            return
        if self._body.total_bytes == bytes_before:
            _hang_up(self._connection)
        else:
            self._look_later()


def _hang_up(connection: web.RequestHandler) -> None:
    # An orderly close would wait for the peer, which is not answering.
    if connection.transport:
        connection.transport.abort()
