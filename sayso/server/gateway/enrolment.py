"""The routes for people, pairing codes and tokens."""

from collections.abc import Callable
from functools import partial

from aiohttp import web
from msgspec import Struct

from sayso.server.api.access import ADMINS, AUDITORS, Access
from sayso.server.gateway.views import person_view, token_view
from sayso.server.http.wire import read_body, reply
from sayso_approvals.model.roster import OWNER, Person, Role
from sayso_approvals.stores.approvals import Approvals
from sayso_approvals.stores.pairing_codes import DEFAULT_LIFE
from sayso_approvals.stores.people import Edit
from sayso_base.times import iso, parse_duration
from sayso_engine.model.calls import Timeout


class NewCode(Struct, frozen=True, forbid_unknown_fields=True):
    person: str = OWNER
    groups: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    ttl: Timeout = None


class NewToken(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    role: Role = Role.CALLER
    person: str = ""
    topics: tuple[str, ...] = ()


class EnrolmentRoutes:
    def __init__(self, access: Access, approvals: Approvals) -> None:
        self._access = access
        self._approvals = approvals

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/admin/pairing-codes", self._mint),
            web.get("/v1/admin/people", self._people),
            web.patch("/v1/admin/people/{name}", self._edit),
            web.delete("/v1/admin/people/{name}", self._remove),
            web.get("/v1/admin/tokens", self._tokens),
            web.post("/v1/admin/tokens", self._create_token),
            web.delete("/v1/admin/tokens/{name}", self._revoke),
        ]

    async def _mint(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, ADMINS)
        wanted = await read_body(request, NewCode)
        life = DEFAULT_LIFE if wanted.ttl is None else parse_duration(wanted.ttl)
        minted = await self._approvals.pairing.mint(
            wanted.person, groups=wanted.groups, aliases=wanted.aliases, life=life, by=identity.actor
        )
        return reply({"code": minted.code, "person": minted.person.name, "expires_at": iso(minted.expires)}, 201)

    async def _people(self, request: web.Request) -> web.Response:
        await self._access.admit(request, AUDITORS)
        view = await self._viewer()
        people = (await self._approvals.people.roster()).people.values()
        return reply([view(person) for person in sorted(people, key=lambda person: person.name.casefold())])

    async def _edit(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, ADMINS)
        edit = await read_body(request, Edit)
        person = await self._approvals.people.edit(request.match_info["name"], edit, by=identity.actor)
        return reply((await self._viewer())(person))

    async def _remove(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, ADMINS)
        view = await self._viewer()
        return reply(view(await self._approvals.people.remove(request.match_info["name"], by=identity.actor)))

    async def _viewer(self) -> Callable[[Person], object]:
        people = self._approvals.people
        return partial(person_view, roster=await people.roster(), answered=await people.last_answers())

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
