"""A relay in front of a machine's gateway, which answers as one that knows of no subjects or receipts."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

from aiohttp import web

from tests.support.http_servers import serving

_NEWER_KEYS = ("subject", "file", "metadata", "receipt")


@asynccontextmanager
async def older_gateway(machine):
    """Requests with a method that is not in `serves` reach the newer gateway, as they may behind a load balancer."""
    older = SimpleNamespace(url="", serves={"GET", "POST"})

    async def handle(request):
        body = await request.json() if request.method == "POST" else {}
        is_older = request.method in older.serves
        if is_older and (request.method, request.path) in (("GET", "/v1/asks"), ("POST", "/v1/receipts/spend")):
            return web.json_response({"detail": "There is no such route."}, status=404)
        unknown = [name for name in _NEWER_KEYS if name in body]
        if is_older and unknown:
            return web.json_response({"detail": f"Object contains unknown field `{unknown[0]}`"}, status=400)
        status, reply, _ = await machine.http(request.method, request.path_qs, body or None)
        if is_older:
            reply = {name: value for name, value in reply.items() if name not in _NEWER_KEYS}
        return web.json_response(reply, status=status)

    async with serving(handle) as older.url:
        yield older
