"""An HTTP server on loopback, whose replies a test writes."""

from contextlib import asynccontextmanager

from aiohttp import web


@asynccontextmanager
async def serving(handle, tls=None):
    runner = web.ServerRunner(web.Server(handle, handler_cancellation=True))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    scheme = "https" if tls else "http"
    try:
        yield f"{scheme}://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
