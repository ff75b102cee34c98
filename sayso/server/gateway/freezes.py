"""The routes for listing, setting and lifting freezes."""

from aiohttp import web
from msgspec import Struct, field

from sayso.server.api import replies
from sayso.server.api.access import ADMINS, APPROVERS, READERS, Identity
from sayso.server.api.operations import Operation, Parameter
from sayso.server.api.routes import HttpRoute
from sayso_approvals.model.holds import Hold
from sayso_approvals.model.topic_globs import overlap
from sayso_approvals.stores.all_stores import Approvals
from sayso_base.times import iso, parse_duration
from sayso_engine.intake.policy_file import PolicyFile
from sayso_engine.policy.policy import Policy

_PATH = "/v1/admin/freezes"
_TOPICS = Parameter("query", "topics", "The glob, as it was frozen.", required=True)
_MOST_NAMED = 10


class FreezeOrder(Struct, frozen=True, forbid_unknown_fields=True):
    """`topics` is a glob. `for` is a duration, such as `"2h"`. Without it, the freeze stands until it is lifted."""

    topics: str
    length: str | float | None = field(name="for", default=None)
    reason: str = ""


class FreezeRoutes:
    """`/v1/admin/freezes`."""

    def __init__(self, approvals: Approvals, policy: PolicyFile) -> None:
        self._people = approvals.people
        self._freezes = approvals.freezes
        self._policy = policy

    def routes(self) -> list[HttpRoute]:
        return [
            HttpRoute(
                "GET",
                _PATH,
                READERS,
                self._list,
                gives=list[replies.Freeze],
                sign_ins=APPROVERS,
                operation=Operation("listFreezes", "The freezes that stand"),
            ),
            HttpRoute(
                "POST",
                _PATH,
                ADMINS,
                self._freeze,
                takes=FreezeOrder,
                gives=replies.FreezeChanged,
                operation=Operation("freeze", "Deny the Asks on some topics", errors=[409]),
            ),
            HttpRoute(
                "DELETE",
                _PATH,
                ADMINS,
                self._unfreeze,
                gives=replies.FreezeChanged,
                operation=Operation("unfreeze", "Lift a freeze", parameters=[_TOPICS], errors=[400, 404]),
            ),
        ]

    async def _list(self, _: web.Request, identity: Identity) -> list[replies.Freeze]:
        return freezes_seen_by(identity, await self._freezes.standing())

    async def _freeze(self, _: web.Request, identity: Identity, order: FreezeOrder) -> replies.FreezeChanged:
        length = 0
        if order.length is not None:
            length = parse_duration(order.length)
        actor = identity.steerer(await self._people.roster())
        change = await self._freezes.freeze(actor, order.topics, length=length, reason=order.reason)
        warning = _unrouted(change.hold.scope.topics, await self._policy.latest())
        return replies.FreezeChanged(change.message, _freeze_reply(change.hold), warning)

    async def _unfreeze(self, request: web.Request, identity: Identity) -> replies.FreezeChanged:
        actor = identity.steerer(await self._people.roster())
        change = await self._freezes.unfreeze(actor, request.query.get(_TOPICS.name, ""))
        return replies.FreezeChanged(change.message, _freeze_reply(change.hold))


def freezes_seen_by(identity: Identity, standing: list[Hold]) -> list[replies.Freeze]:
    """The standing freezes. A token that is limited to topics sees those that bear on them."""
    globs = identity.caller.topics or ("*",)
    seen = [hold for hold in standing if any(overlap(hold.scope.topics, each) for each in globs)]
    return [_freeze_reply(hold) for hold in seen]


def _freeze_reply(hold: Hold) -> replies.Freeze:
    return replies.Freeze(hold.scope.topics, hold.by, hold.reason, iso(hold.at), hold.ends_at, hold.sentence)


def _unrouted(glob: str, policy: Policy) -> str:
    """A warning for a glob that may be misspelt. Empty if it fits a topic that a route names."""
    named = list(dict.fromkeys(topic for route in policy.routes for topic in route.topics))
    if glob == "*" or any(overlap(glob, topic) for topic in named):
        return ""
    warning = f"{glob} fits no route's topics. If it is misspelt, it freezes nothing."
    if named:
        warning += f" The routes name: {', '.join(named[:_MOST_NAMED])}"
    if len(named) > _MOST_NAMED:
        warning += f", and {len(named) - _MOST_NAMED} more"
    return warning
