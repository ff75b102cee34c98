"""`/healthz`, `/readyz` and `/metrics`, for whichever roles a process plays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from sayso.server.api import replies
from sayso.server.api.operations import Operation
from sayso.server.api.routes import ANYONE, HttpRoute, add_routes
from sayso.server.http.wire import Handler, problem, problems
from sayso.server.metrics import Metrics
from sayso_approvals.redis.store import Store


class Monitor:
    """Reports a process's health, and counts the requests that draining must wait for."""

    def __init__(self, store: Store, metrics: Metrics) -> None:
        self._store = store
        self.metrics = metrics
        self.checks: list[Callable[[], str]] = []
        """Each says why a role other than the gateway is not ready, if it is not."""
        self.draining = False
        self._requests = 0
        """How many requests the gateway is in the middle of, waits included."""

    def routes(self, *, all_roles: bool) -> list[HttpRoute]:
        """`all_roles` is false on the gateway's port, where a chat platform's trouble must not turn callers away."""
        return [
            HttpRoute(
                "GET",
                "/healthz",
                ANYONE,
                self._alive,
                gives=replies.Alive,
                operation=Operation("isAlive", "Whether the process is alive"),
            ),
            HttpRoute(
                "GET",
                "/readyz",
                ANYONE,
                partial(self._ready, all_roles=all_roles),
                gives=replies.Ready,
                operation=Operation("isReady", "Whether it reaches Redis and is not draining", errors=[503]),
            ),
            HttpRoute(
                "GET",
                "/metrics",
                ANYONE,
                self._metrics,
                gives=str,
                operation=Operation("readMetrics", "Metrics for Prometheus", media_type="text/plain"),
            ),
        ]

    def app(self) -> web.Application:
        """The application for the port of `metrics.listen`."""
        app = web.Application(middlewares=[problems])
        add_routes(app, self.routes(all_roles=True), access=None)
        return app

    def has_work_under_way(self) -> bool:
        """Whether the gateway is handling a request that is more than a wait for an Ask."""
        waits = 0
        if self.metrics.waiters is not None:
            waits = self.metrics.waiters()
        return self._requests > waits

    @web.middleware
    async def counting(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Counts the requests under way, and ends keep-alive connections once the process is draining."""
        self._requests += 1
        try:
            response = await handler(request)
            if self.draining:
                response.force_close()
            return response
        finally:
            self._requests -= 1

    @contextmanager
    def uncounted(self) -> Iterator[None]:
        """Around a stream that has no end of its own, so that draining does not wait for it."""
        self._requests -= 1
        try:
            yield
        finally:
            self._requests += 1

    async def _alive(self, _: web.Request) -> replies.Alive:
        return replies.Alive(alive=True)

    async def _ready(self, _: web.Request, *, all_roles: bool) -> replies.Ready | web.Response:
        await self._store.call("PING")
        causes = []
        if self.draining:
            causes.append("It is shutting down.")
        if all_roles:
            causes += [check() for check in self.checks]
        if any(causes):
            return problem(503, " ".join(filter(None, causes)))
        return replies.Ready(ready=True)

    async def _metrics(self, _: web.Request) -> web.Response:
        return web.Response(body=await self.metrics.scrape(), headers={"Content-Type": CONTENT_TYPE_LATEST})
