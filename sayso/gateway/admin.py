"""What approvers, auditors and admins may do."""

from aiohttp import web
from msgspec import Struct

from sayso.gateway.access import ADMINS, APPROVERS, AUDITORS, READERS, Access, Identity
from sayso.gateway.views import person_view, token_view
from sayso.gateway.wire import read_body, reply
from sayso_approvals.approvals import Approvals
from sayso_approvals.asks import Ask, Choice
from sayso_approvals.errors import Conflict, Forbidden
from sayso_approvals.lifecycle import Receipt
from sayso_approvals.pairing import DEFAULT_LIFE
from sayso_approvals.records import ask_view
from sayso_approvals.roster import OWNER, Role, Roster
from sayso_approvals.times import iso, parse_duration
from sayso_channels import wording
from sayso_engine.calls import Timeout


class NewVote(Struct, frozen=True, forbid_unknown_fields=True):
    choice: Choice
    reason: str = ""


class NewCode(Struct, frozen=True, forbid_unknown_fields=True):
    person: str = OWNER
    groups: tuple[str, ...] = ()
    ttl: Timeout = None


class NewToken(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    role: Role = Role.CALLER
    person: str = ""
    topics: tuple[str, ...] = ()


class AdminRoutes:
    def __init__(self, access: Access, approvals: Approvals) -> None:
        self._access = access
        self._approvals = approvals
        self._ledger = approvals.ledger

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/v1/admin/asks", self._queue),
            web.get("/v1/admin/asks/{code}", self._ask),
            web.post("/v1/admin/asks/{code}/votes", self._vote),
            web.post("/v1/admin/pairing-codes", self._mint),
            web.get("/v1/admin/people", self._people),
            web.delete("/v1/admin/people/{name}", self._remove),
            web.get("/v1/admin/tokens", self._tokens),
            web.post("/v1/admin/tokens", self._create_token),
            web.delete("/v1/admin/tokens/{name}", self._revoke),
        ]

    async def _queue(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, READERS)
        roster = await self._approvals.people.roster()
        return reply([ask_view(ask) for ask in await self._ledger.pending() if _may_read(identity, ask, roster)])

    async def _ask(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, READERS)
        reading = await self._ledger.read(await self._ledger.id_for(request.match_info["code"]))
        if not _may_read(identity, reading.ask, reading.roster):
            raise Forbidden(f"{reading.ask.code} is for other people to answer.")
        return reply(ask_view(reading.ask))

    async def _vote(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, APPROVERS)
        answer = await read_body(request, NewVote)
        ask_id = await self._ledger.id_for(request.match_info["code"])
        reading = await self._ledger.vote(
            ask_id, identity.person, answer.choice, channel="cli", account=identity.caller.name, reason=answer.reason
        )
        message = wording.receipt(reading.ask, reading.receipt)
        if reading.receipt not in (Receipt.DECIDED, Receipt.COUNTED):
            raise (Conflict if reading.receipt in (Receipt.CLOSED, Receipt.REPEATED) else Forbidden)(message)
        return reply(ask_view(reading.ask) | {"message": message})

    async def _mint(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, ADMINS)
        wanted = await read_body(request, NewCode)
        life = DEFAULT_LIFE if wanted.ttl is None else parse_duration(wanted.ttl)
        minted = await self._approvals.pairing.mint(wanted.person, groups=wanted.groups, life=life, by=identity.actor)
        return reply({"code": minted.code, "person": minted.person.name, "expires_at": iso(minted.expires)}, 201)

    async def _people(self, request: web.Request) -> web.Response:
        await self._access.admit(request, AUDITORS)
        people = (await self._approvals.people.roster()).people.values()
        return reply([person_view(person) for person in sorted(people, key=lambda person: person.name.casefold())])

    async def _remove(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, ADMINS)
        return reply(person_view(await self._approvals.people.remove(request.match_info["name"], by=identity.actor)))

    async def _tokens(self, request: web.Request) -> web.Response:
        await self._access.admit(request, AUDITORS)
        roster = await self._approvals.people.roster()
        return reply([token_view(token, roster) for token in sorted(roster.tokens.values(), key=lambda t: t.name)])

    async def _create_token(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, ADMINS)
        wanted = await read_body(request, NewToken)
        secret, token = await self._approvals.tokens.create(
            wanted.name, role=wanted.role, person=wanted.person, topics=wanted.topics, by=identity.actor
        )
        return reply({"token": secret, **token_view(token, await self._approvals.people.roster())}, 201)

    async def _revoke(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, ADMINS)
        token = await self._approvals.tokens.revoke(request.match_info["name"], by=identity.actor)
        return reply(token_view(token, await self._approvals.people.roster()))


def _may_read(identity: Identity, ask: Ask, roster: Roster) -> bool:
    return identity.role in AUDITORS or identity.caller.person_id in roster.eligible(ask.route)
