"""The gateway role."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web

from sayso.config.config import Config
from sayso.config.home import Home
from sayso.server.console.console import Console
from sayso.server.console.file_edits import Editor
from sayso.server.gateway.access import ON_SOCKET, Access
from sayso.server.gateway.answers import AnswerRoutes
from sayso.server.gateway.browsers import Browsers
from sayso.server.gateway.callers import CallerRoutes
from sayso.server.gateway.channels import ChannelRoutes
from sayso.server.gateway.denials import Denials
from sayso.server.gateway.enrolment import EnrolmentRoutes
from sayso.server.gateway.guardrails import GuardRoutes
from sayso.server.gateway.hooks import HookRoutes
from sayso.server.gateway.log import LogRoutes
from sayso.server.gateway.openapi import describe
from sayso.server.gateway.sign_in_links import SignInRoutes
from sayso.server.gateway.status import StatusRoutes
from sayso.server.http.listeners import on_port, on_socket
from sayso.server.http.tls import tls_context
from sayso.server.http.wire import problems
from sayso.server.monitor import Monitor
from sayso_approvals.jobs.waiters import Waiters
from sayso_approvals.stores.approvals import Approvals
from sayso_engine.analysis.paths import Own
from sayso_engine.classifier.stages import Classifier
from sayso_engine.facts.trust_file import TrustFile
from sayso_engine.intake.gate import Gate
from sayso_engine.intake.intake import Intake
from sayso_engine.intake.policy_file import PolicyFile
from sayso_engine.intake.screen import Screen
from sayso_engine.intake.trust_keeper import TrustKeeper
from sayso_engine.judge.judge import Judge
from sayso_engine.model.calls import LARGEST_REQUEST
from sayso_engine.policy.project_files import ProjectFiles
from sayso_engine.pool.processes import ProcessPool


def _own_processes(home: Home) -> frozenset[str]:
    redis = home.redis / "redis.pid"
    return frozenset([str(os.getpid()), *(redis.read_text().split() if redis.exists() else ())])


class Gateway:
    def __init__(
        self,
        config: Config,
        approvals: Approvals,
        judge: Judge,
        policy: PolicyFile,
        classifier: Classifier,
        monitor: Monitor,
        *,
        owner_token: str = "",
    ) -> None:
        self._config = config
        self._policy = policy
        self._monitor = monitor
        self._store = approvals.store
        self.waiters = Waiters(approvals.store, approvals.ledger)
        browsers = Browsers(config.gateway.public_url, approvals.store.keyring)
        access, channels = Access(approvals, owner_token, browsers), config.channel_names
        redis = approvals.store.address.partition("://")[2].partition("/")[0]
        own = Own(
            str(config.home.path), _own_processes(config.home), redis if ":" in redis or not redis else f"{redis}:6379"
        )
        self._trust = TrustKeeper(TrustFile(config.home.trusted), approvals.store)
        self._pool = ProcessPool()
        self._projects = ProjectFiles()
        intake = Intake(approvals, policy, channels, self._pool)
        self._late_records = intake.late_records
        denials = Denials(intake.late_records)
        gate = Gate(intake, judge, own, self._trust, classifier, self._projects)
        screen = Screen(intake, classifier)
        editor = Editor(config.home, approvals.audit, is_fleet=not owner_token)
        self._console = Console(access, browsers, approvals, editor, policy, judge, own, monitor, self._pool)
        self._links = SignInRoutes(access, approvals, config.gateway.site.url)
        self._routes = [
            *CallerRoutes(access, denials, intake, gate, self.waiters).routes(),
            *HookRoutes(access, denials, intake, gate, screen, self.waiters).routes(),
            *GuardRoutes(access, denials, intake, screen, policy).routes(),
            *AnswerRoutes(access, approvals).routes(),
            *EnrolmentRoutes(access, approvals).routes(),
            *StatusRoutes(access, approvals, policy, channels).routes(),
            *LogRoutes(access, approvals).routes(),
            *ChannelRoutes(access, approvals).routes(),
            *self._links.routes(),
            *monitor.routes(all_roles=False),
            web.get("/openapi.json", describe),
        ]

    async def run(self) -> None:
        """The work that no request drives."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._policy.watch(self._store))
            tasks.create_task(self._projects.watch())
            tasks.create_task(self._trust.run())
            tasks.create_task(self._pool.tend())
            tasks.create_task(self._late_records.run())
            tasks.create_task(self._console.run())
            await self.waiters.run()

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[str]:
        """Gives the TCP address, or "" if there is only the socket."""
        async with AsyncExitStack() as stack:
            bound = ""
            if address := self._config.gateway.address:
                tls = tls_context(self._config)
                bound = await stack.enter_async_context(on_port(self._app(local=False), address, "gateway.listen", tls))
                # Port 0 stands for any free one, which is known only now.
                self._links.site = self._links.site or f"{'https' if tls else 'http'}://{bound}"
            await stack.enter_async_context(on_socket(self._app(local=True), self._config.home.socket))
            stack.callback(self.waiters.stop)
            yield bound

    def _app(self, *, local: bool) -> web.Application:
        app = web.Application(middlewares=[self._monitor.counting, problems], client_max_size=LARGEST_REQUEST)
        app[ON_SOCKET] = local
        app.add_routes(self._routes)
        if not local:
            self._console.mount(app)
        return app
