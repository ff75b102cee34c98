"""`/healthz`, `/readyz` and `/metrics`, for whichever roles a process plays."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from sayso.server.http.wire import problem, problems, reply
from sayso.server.metrics import Metrics
from sayso_approvals.redis.store import Store


class Monitor:
    def __init__(self, store: Store, metrics: Metrics) -> None:
        self._store = store
        self.metrics = metrics
        self.checks: list[Callable[[], str]] = []
        """Each says why a role other than the gateway is not ready, if it is not."""
        self.draining = False
        self.requests = 0
        """How many the gateway is in the middle of, waits included."""

    def routes(self, *, all_roles: bool) -> list[web.RouteDef]:
        """On the gateway's own port, a chat platform's trouble must not turn callers away."""

        async def ready(_: web.Request) -> web.Response:
            await self._store.call("PING")
            causes = ["It is shutting down." * self.draining, *(check() for check in self.checks if all_roles)]
            return problem(503, " ".join(filter(None, causes))) if any(causes) else reply({"ready": True})

        return [web.get("/healthz", self._alive), web.get("/readyz", ready), web.get("/metrics", self._metrics)]

    def app(self) -> web.Application:
        app = web.Application(middlewares=[problems])
        app.add_routes(self.routes(all_roles=True))
        return app

    @web.middleware
    async def counting(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        self.requests += 1
        try:
            response = await handler(request)
            if self.draining:
                response.force_close()
            return response
        finally:
            self.requests -= 1

    @contextmanager
    def uncounted(self) -> Iterator[None]:
        """Around a stream that has no end of its own, so that draining does not wait for it."""
        self.requests -= 1
        try:
            yield
        finally:
            self.requests += 1

    async def _alive(self, _: web.Request) -> web.Response:
        return reply({"alive": True})

    async def _metrics(self, _: web.Request) -> web.Response:
        return web.Response(body=await self.metrics.scrape(), headers={"Content-Type": CONTENT_TYPE_LATEST})
