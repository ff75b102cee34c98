"""The console's parts, wired to one gateway."""

from aiohttp import web

from sayso.server.api.access import Access
from sayso.server.api.browsers import Browsers
from sayso.server.console.activity import ActivityRoutes
from sayso.server.console.channels import MessagingRoutes
from sayso.server.console.file_edits import Editor
from sayso.server.console.policy import PolicyRoutes
from sayso.server.console.queue import QueueRoutes
from sayso.server.console.sessions import SessionRoutes
from sayso.server.console.site import Site
from sayso.server.monitor import Monitor
from sayso_approvals.stores.approvals import Approvals
from sayso_engine.analysis.paths import Own
from sayso_engine.intake.policy_file import PolicyFile
from sayso_engine.judge.judge import Judge
from sayso_engine.pool.jobs import Runner


class Console:
    def __init__(
        self,
        access: Access,
        browsers: Browsers,
        approvals: Approvals,
        editor: Editor,
        policy: PolicyFile,
        judge: Judge,
        own: Own,
        monitor: Monitor,
        runner: Runner,
    ) -> None:
        self._site = Site(browsers)
        self._queue = QueueRoutes(access, approvals, monitor)
        self.routes = [
            *SessionRoutes(access, approvals, browsers).routes(),
            *self._queue.routes(),
            *ActivityRoutes(access, approvals).routes(),
            *MessagingRoutes(access, editor).routes(),
            *PolicyRoutes(access, editor, policy, judge, own, runner).routes(),
        ]

    def mount(self, app: web.Application) -> None:
        self._site.mount(app, self.routes)
        app.on_shutdown.append(self._queue.end_streams)

    async def run(self) -> None:
        await self._queue.run()
