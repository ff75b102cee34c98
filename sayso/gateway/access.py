"""Who is behind a request, and whether they may make it."""

import hmac
import socket
from dataclasses import dataclass

from aiohttp import web

from sayso_approvals.errors import Forbidden, Unauthenticated
from sayso_approvals.people import People
from sayso_approvals.roster import LOCAL, OWNER, Person, Role, Roster
from sayso_approvals.tokens import token_id
from sayso_engine.callers import Caller

ON_SOCKET = web.AppKey("on_socket", bool)

CALLERS = (Role.CALLER, Role.APPROVER, Role.ADMIN)
APPROVERS = (Role.APPROVER, Role.ADMIN)
AUDITORS = (Role.AUDITOR, Role.ADMIN)
READERS = (Role.APPROVER, *AUDITORS)
ADMINS = (Role.ADMIN,)


@dataclass(frozen=True)
class Identity:
    caller: Caller
    role: Role
    actor: str
    """The name under which the audit log records what it does."""

    def person(self, roster: Roster) -> Person | None:
        """Whom it answers for, if its token still stands in this roster."""
        if self.caller.id == OWNER:
            return roster.named(OWNER)
        token = roster.tokens.get(self.caller.id)
        return roster.people.get(token.person_id) if token and token.role.answers else None


class Access:
    def __init__(self, people: People, owner_token: str) -> None:
        """`owner_token` is the home's admin token under `sayso up`, and empty in a fleet."""
        self._people = people
        self._owner_token_id = token_id(owner_token) if owner_token else ""
        self._host = socket.gethostname()

    async def admit(self, request: web.Request, roles: tuple[Role, ...]) -> Identity:
        identity = await self.identify(request)
        if identity.role not in roles:
            who = (
                "A request without a token is a caller's"
                if identity.actor == LOCAL
                else f"This is a {identity.role} token"
            )
            raise Forbidden(f"{who}, and this needs the role {' or '.join(roles)}. Set SAYSO_TOKEN to such a token.")
        return identity

    async def identify(self, request: web.Request) -> Identity:
        on_socket = request.app[ON_SOCKET]
        host = self._host if on_socket else ""
        header = request.headers.get("Authorization")
        if header is None and on_socket:
            return Identity(Caller(LOCAL, LOCAL, host=host, is_local=True), Role.CALLER, LOCAL)
        scheme, _, secret = (header or "").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise Unauthenticated("This needs a token. Make one with `sayso token create`, and set SAYSO_TOKEN.")
        presented = token_id(secret.strip())
        if on_socket and hmac.compare_digest(presented, self._owner_token_id):
            return Identity(Caller(OWNER, OWNER, host=host, is_local=True, person=OWNER), Role.ADMIN, OWNER)
        roster = await self._people.roster()
        token = roster.tokens.get(presented)
        if token is None:
            raise Unauthenticated("The token is unknown or revoked. Check SAYSO_TOKEN, or run `sayso token create`.")
        person = roster.people.get(token.person_id)
        caller = Caller(
            token.id, token.name, token.person_id, token.topics, host, on_socket, person.name if person else ""
        )
        return Identity(caller, token.role, person.name if person else token.name)
