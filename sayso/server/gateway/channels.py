"""The route that sends a test message on a channel."""

from aiohttp import web

from sayso.server.api.access import ADMINS, Access
from sayso.server.http.wire import reply
from sayso_approvals.model.asks import Route
from sayso_approvals.model.records import Record
from sayso_approvals.redis.store import Plan
from sayso_approvals.stores.approvals import Approvals
from sayso_approvals.stores.notices import Notice
from sayso_base.errors import NotFound


class ChannelRoutes:
    def __init__(self, access: Access, approvals: Approvals) -> None:
        self._access = access
        self._approvals = approvals

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/v1/admin/channels/{name}/test", self._test)]

    async def _test(self, request: web.Request) -> web.Response:
        by, name = (await self._access.admit(request, ADMINS)).actor, request.match_info["name"]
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
        people = (await self._approvals.people.roster()).people.values()
        paired = sorted(person.name for person in people if any(each.channel == name for each in person.accounts))
        return reply({"channel": name, "people": paired})
