"""Puts an aiohttp application on a port or a unix socket."""

import errno
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from sayso.client import short_path
from sayso_approvals.errors import SaysoError

_BACKLOG = 1024


@asynccontextmanager
async def on_port(
    app: web.Application, address: tuple[str, int], key: str, tls: ssl.SSLContext | None = None
) -> AsyncIterator[str]:
    """Gives the `host:port` that was bound. `key` is the config key to name if that fails."""
    host, port = address
    async with _runner(app) as runner:
        try:
            await web.TCPSite(runner, host, port, backlog=_BACKLOG, ssl_context=tls).start()
        except OSError as error:
            taken = error.errno == errno.EADDRINUSE
            cause = "is in use. Stop what is using it, or" if taken else f"cannot be used ({error.strerror});"
            raise SaysoError(f"The address {host}:{port} {cause} choose another with {key} in config.toml.") from error
        yield f"{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"


@asynccontextmanager
async def on_socket(app: web.Application, path: Path) -> AsyncIterator[None]:
    """The caller holds the home's lock, so a socket found here is a dead one."""
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        with short_path(path) as address:
            listener.bind(address)
        path.chmod(0o600)
        try:
            async with _runner(app) as runner:
                await web.SockSite(runner, listener, backlog=_BACKLOG).start()
                yield
        finally:
            path.unlink(missing_ok=True)


@asynccontextmanager
async def _runner(app: web.Application) -> AsyncIterator[web.AppRunner]:
    # A cancelled handler is how the gateway learns that a caller has gone. An access log would hold query strings.
    runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.25)
    await runner.setup()
    try:
        yield runner
    finally:
        await runner.cleanup()
