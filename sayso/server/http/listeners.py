"""Puts an aiohttp application on a port or a unix socket."""

import asyncio
import errno
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from aiohttp import web

from sayso.client import short_path
from sayso.config.home import make_way
from sayso.server.http.idle_connections import IdleLimits, IdleWatch
from sayso_base.errors import SaysoError

_log = logging.getLogger(__name__)
_BACKLOG = 1024
_POLL = 1.0
_USUAL = IdleLimits()

_Accept = Callable[[], web.RequestHandler]


@asynccontextmanager
async def on_port(
    app: web.Application,
    address: tuple[str, int],
    key: str,
    tls: ssl.SSLContext | None = None,
    idle: IdleLimits = _USUAL,
) -> AsyncIterator[str]:
    """Serves `app`, and gives the `host:port` that was bound. `key` is the config key to name if that fails."""
    host, port = address
    handshake_timeout = idle.request if tls else None
    async with _serving(app, idle) as accept:
        try:
            server = await asyncio.get_running_loop().create_server(
                accept, host, port, backlog=_BACKLOG, ssl=tls, ssl_handshake_timeout=handshake_timeout
            )
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                cause = "is in use. Stop what is using it, or"
            else:
                cause = f"cannot be used ({error.strerror});"
            raise SaysoError(f"The address {host}:{port} {cause} choose another with {key} in config.toml.") from error
        with closing(server):
            if hasattr(socket, "TCP_USER_TIMEOUT"):
                # Linux then drops a peer that takes none of its reply. Each connection inherits this.
                for listener in server.sockets:
                    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(idle.keep_alive * 1000))
            bound_port = server.sockets[0].getsockname()[1]
            if ":" in host:
                yield f"[{host}]:{bound_port}"
            else:
                yield f"{host}:{bound_port}"


@asynccontextmanager
async def on_socket(app: web.Application, path: Path, idle: IdleLimits = _USUAL) -> AsyncIterator[None]:
    """Serves `app` on a unix socket, which is put back if it is deleted.

    The caller holds the home's lock, so a socket that is found at `path` is a dead one.
    """
    async with _serving(app, idle) as accept:
        with closing(_UnixListener(path, accept)) as listener:
            await listener.open()
            async with asyncio.TaskGroup() as tasks:
                keeping = tasks.create_task(listener.keep_open())
                yield
                keeping.cancel()


class _UnixListener:
    def __init__(self, path: Path, accept: _Accept) -> None:
        self._path = path
        self._accept = accept
        self._server: asyncio.Server | None = None

    async def open(self) -> None:
        self.close()
        make_way(self._path, Path.is_socket)
        self._path.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            with short_path(self._path) as address:
                listener.bind(address)
            self._path.chmod(0o600)
            loop = asyncio.get_running_loop()
            self._server = await loop.create_unix_server(self._accept, sock=listener.dup(), backlog=_BACKLOG)

    async def keep_open(self) -> NoReturn:
        problem = ""
        while True:
            await asyncio.sleep(_POLL)
            try:
                if not self._path.is_socket():
                    await self.open()
                    _log.warning("%s was deleted, and has been put back.", self._path)
                    problem = ""
            except OSError as error:
                if problem != error.strerror:
                    problem = str(error.strerror)
                    _log.error("%s is gone, and cannot be put back (%s). Mend that, or restart.", self._path, problem)

    def close(self) -> None:
        """Stops listening. Connections that were accepted stay open."""
        if self._server:
            self._server.close()
            self._server = None
            with suppress(OSError):
                if self._path.is_socket():
                    self._path.unlink()


@asynccontextmanager
async def _serving(app: web.Application, idle: IdleLimits) -> AsyncIterator[_Accept]:
    watch = IdleWatch(idle.request)
    app.middlewares.insert(0, watch.middleware)
    # A cancelled handler is how the gateway learns that a caller has gone. An access log would hold query strings.
    runner = web.AppRunner(
        app, handler_cancellation=True, access_log=None, shutdown_timeout=0.25, keepalive_timeout=idle.keep_alive
    )
    await runner.setup()
    assert runner.server
    try:
        yield partial(watch.accept, runner.server)
    finally:
        await runner.cleanup()
