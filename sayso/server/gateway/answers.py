"""The routes for reading and answering Asks, and for the grants that answers leave."""

from contextlib import suppress

from aiohttp import web
from msgspec import Struct

from sayso.server.api.access import APPROVERS, AUDITORS, READERS, Access, Identity
from sayso.server.http.wire import read_body, reply
from sayso_approvals.model.asks import CLI, CONSOLE, Ask, Choice
from sayso_approvals.model.lifecycle import VoteResult
from sayso_approvals.model.records import ask_view
from sayso_approvals.model.roster import Roster
from sayso_approvals.stores.approvals import Approvals
from sayso_approvals.stores.ledger import Reading
from sayso_base.errors import BadInput, Conflict, Forbidden, NotFound
from sayso_base.times import parse_duration
from sayso_channels.cards import wording
from sayso_engine.model.calls import Timeout


class NewVote(Struct, frozen=True, forbid_unknown_fields=True):
    """`grant` is a duration for which an Allow also covers the same call."""

    choice: Choice
    reason: str = ""
    grant: Timeout = None


class AnswerRoutes:
    def __init__(self, access: Access, approvals: Approvals) -> None:
        self._access = access
        self._approvals = approvals
        self._ledger = approvals.ledger

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/v1/admin/asks", self._queue),
            web.get("/v1/admin/asks/{code}", self._ask),
            web.post("/v1/admin/asks/{code}/votes", self._vote),
            web.get("/v1/admin/grants", self._grants),
            web.delete("/v1/admin/grants/{code}", self._revoke),
        ]

    async def _queue(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, READERS)
        roster = await self._approvals.people.roster()
        return reply([ask_view(ask) for ask in await self._ledger.pending() if may_read(identity, ask, roster)])

    async def _ask(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, READERS)
        reading = await self._ledger.read(await self._ledger.id_for(request.match_info["code"]))
        identity.caller.check_topic(reading.ask.subject.topic)
        if not may_read(identity, reading.ask, reading.roster):
            raise Forbidden(f"{reading.ask.code} is for other people to answer.")
        return reply(ask_view(reading.ask))

    async def _vote(self, request: web.Request) -> web.Response:
        identity = await self._access.identify(request)
        if identity.role not in APPROVERS:
            # It answers for nobody, so all that this can do is to put the attempt on record.
            with suppress(BadInput, NotFound):
                await self._cast(request, identity)
        await self._access.admit(request, APPROVERS)
        reading = await self._cast(request, identity)
        identity.caller.check_topic(reading.ask.subject.topic)
        message = wording.vote_reply(reading.ask, reading.vote_result)
        if reading.vote_result not in (VoteResult.DECIDED, VoteResult.COUNTED):
            raise (Conflict if reading.vote_result in (VoteResult.CLOSED, VoteResult.REPEATED) else Forbidden)(message)
        return reply(ask_view(reading.ask) | {"message": message})

    async def _cast(self, request: web.Request, identity: Identity) -> Reading:
        vote = await read_body(request, NewVote)
        if vote.grant is not None and vote.choice is Choice.DENY:
            raise BadInput("Only an Allow can give a grant. Leave `grant` out.")
        ask = (await self._ledger.read(await self._ledger.id_for(request.match_info["code"]))).ask
        return await self._ledger.vote(
            ask.id,
            identity.person if identity.caller.reaches(ask.subject.topic) else lambda _: None,
            vote.choice,
            channel=CONSOLE if identity.signin else CLI,
            account=identity.caller.name,
            reason=vote.reason,
            grant=0 if vote.grant is None else parse_duration(vote.grant),
            via=identity.chat or CLI,
        )

    async def _grants(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, READERS)
        # Grants cover calls, and a call has no topic.
        grants = [] if identity.caller.topics else await self._approvals.grants.live(seen_by=_limited_to(identity))
        return reply([grant.view() for grant in grants])

    async def _revoke(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, APPROVERS)
        identity.caller.check_topic("")
        code, grants = request.match_info["code"], self._approvals.grants
        return reply((await grants.revoke(code, by=identity.actor, seen_by=_limited_to(identity))).view())


def _limited_to(identity: Identity) -> str | None:
    """The person whose routes bound what it sees, or None if it sees everything."""
    return None if identity.role in AUDITORS else identity.caller.person_id


def may_read(identity: Identity, ask: Ask, roster: Roster) -> bool:
    if identity.chat and not ask.route.uses(identity.chat):
        return False
    person = _limited_to(identity)
    return identity.caller.reaches(ask.subject.topic) and (person is None or person in roster.eligible(ask.route))
