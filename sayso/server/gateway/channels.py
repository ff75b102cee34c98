"""The route that sends a test message on a channel."""

from aiohttp import web

from sayso.server.api import replies
from sayso.server.api.access import ADMINS, Identity
from sayso.server.api.operations import NAME, Operation
from sayso.server.api.routes import HttpRoute
from sayso_approvals.model.asks import Route
from sayso_approvals.model.records import Record
from sayso_approvals.redis.store import Plan
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.notices import Notice
from sayso_base.errors import NotFound


class ChannelRoutes:
    """`/v1/admin/channels`."""

    def __init__(self, approvals: Approvals) -> None:
        self._approvals = approvals

    def routes(self) -> list[HttpRoute]:
        return [
            HttpRoute(
                "POST",
                "/v1/admin/channels/{name}/test",
                ADMINS,
                self._test,
                gives=replies.ChannelTest,
                sign_ins=ADMINS,
                operation=Operation("testChannel", "Send a test", parameters=[NAME]),
            ),
        ]

    async def _test(self, request: web.Request, identity: Identity) -> replies.ChannelTest:
        by = identity.actor
        name = request.match_info["name"]
        if not any(beat.health.channel == name for beat in await self._approvals.presence.running()):
            raise NotFound(f"No worker runs a channel called {name!r:.70}. `sayso status` shows those that run.")
        notice = Notice(
            event="channel.test",
            title="A test from Sayso",
            text=f"{by} sent this to try the channel {name}. It needs no answer.",
            route=Route(channels=(name,)),
            data={"channel": name, "by": by},
        )
        plan = Plan()
        plan.record(Record("channel.tested", notice.data))
        self._approvals.notices.post(plan, notice)
        await self._approvals.store.commit(plan)
        roster = await self._approvals.people.roster()
        paired = []
        for person in roster.people.values():
            if any(account.channel == name for account in person.accounts):
                paired.append(person.name)
        return replies.ChannelTest(channel=name, people=sorted(paired))
