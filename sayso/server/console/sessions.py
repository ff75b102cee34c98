"""Signing in with a link, and out again."""

from aiohttp import web
from msgspec import Struct

from sayso.server.api.access import APPROVERS, Access
from sayso.server.api.browsers import Browsers
from sayso.server.http.wire import read_body, reply
from sayso_approvals.model.roster import Person
from sayso_approvals.stores.approvals import Approvals
from sayso_approvals.stores.signins import SignIn

_LARGEST_LINK = 8192
"""Anyone can send this request, so it must be cheap to read."""


class _Link(Struct, frozen=True, forbid_unknown_fields=True):
    link: str


class SessionRoutes:
    def __init__(self, access: Access, approvals: Approvals, browsers: Browsers) -> None:
        self._access = access
        self._approvals = approvals
        self._browsers = browsers

    def routes(self) -> list[web.RouteDef]:
        path = "/console/api/session"
        return [web.get(path, self._who), web.post(path, self._begin), web.delete(path, self._end)]

    async def _who(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, APPROVERS)
        return reply({"person": identity.actor, "role": identity.role})

    async def _begin(self, request: web.Request) -> web.Response:
        link = (await read_body(request, _Link, _LARGEST_LINK)).link
        session = self._browsers.new_session()
        roster = await self._approvals.people.roster()

        def holder(signin: SignIn) -> Person | None:
            identity = self._access.signed_in(signin, roster)
            return identity.person(roster) if identity else None

        await self._approvals.signins.redeem(link, session, holder)
        cookie, _, proof = session.partition(".")
        response = reply({"proof": proof}, 201)
        self._browsers.give(request, response, cookie)
        return response

    async def _end(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, APPROVERS)
        if identity.signin:
            person = identity.person(await self._approvals.people.roster())
            await self._approvals.signins.end(self._browsers.session(request), identity.signin, person)
        response = reply({})
        self._browsers.give(request, response, "")
        return response
