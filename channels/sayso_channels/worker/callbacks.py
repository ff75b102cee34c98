"""The listener for platforms' callbacks. It has a port of its own, so that it alone can face the internet."""

from collections.abc import Mapping

from aiohttp import web

from sayso_channels.api.failures import ChannelError
from sayso_channels.worker.worker import Worker

_LARGEST = 4 * 1024 * 1024


def callbacks_app(workers: Mapping[str, Worker]) -> web.Application:
    """A web app that hands each request for `/channels/<name>` to the worker of that name."""

    async def callback(request: web.Request) -> web.StreamResponse:
        worker = workers.get(request.match_info["name"])
        if worker is None:
            return web.Response(status=404)
        if (request.content_length or 0) > _LARGEST:
            return web.Response(status=413)
        try:
            return await worker.callback(request)
        except ChannelError:
            return web.Response(status=503)

    app = web.Application(client_max_size=_LARGEST)
    app.router.add_route("*", "/channels/{name}", callback)
    return app
