"""Who is behind a request, and whether they may make it."""

import hmac
import socket

from aiohttp import web
from msgspec import Struct

from sayso.server.api.browsers import PROOF, Browsers
from sayso_approvals.model.roster import LOCAL, OWNER, Person, Role, Roster
from sayso_approvals.stores.approvals import Approvals
from sayso_approvals.stores.signins import SignIn
from sayso_approvals.stores.tokens import token_id
from sayso_base.errors import Forbidden, Unauthenticated
from sayso_engine.model.callers import Caller

ON_SOCKET = web.AppKey("on_socket", bool)

CALLERS = (Role.CALLER, Role.APPROVER, Role.ADMIN)
APPROVERS = (Role.APPROVER, Role.ADMIN)
AUDITORS = (Role.AUDITOR, Role.ADMIN)
READERS = (Role.APPROVER, *AUDITORS)
ADMINS = (Role.ADMIN,)

# All that a sign-in reaches. It submits no call, and makes no token or link that would outlive it.
_ANSWERING = ("/console/", "/v1/admin/asks", "/v1/admin/grants")
_MANAGING = tuple(f"/v1/admin/{each}" for each in ("status", "people", "pairing-codes", "channels", "guardrails"))
_NOT_YOURS = "This sign-in may not do that. An admin signs in with `sayso console`."


class Identity(Struct, frozen=True):
    caller: Caller
    role: Role
    actor: str
    """The name under which the audit log records what it does."""
    signin: SignIn | None = None
    """Set if it came from the console."""

    @property
    def chat(self) -> str:
        """The channel on which it signed in, or "" if a token is behind it."""
        return self.signin.account.channel if self.signin and self.signin.account else ""

    def person(self, roster: Roster) -> Person | None:
        """Whom it answers for, if its token still stands in this roster."""
        if self.signin and self.signin.account:
            holder = roster.holder(self.signin.account)
            return holder if holder and holder.id == self.signin.person_id else None
        if self.caller.id == OWNER:
            return roster.named(OWNER)
        token = roster.tokens.get(self.caller.id)
        return roster.people.get(token.person_id) if token and token.role.answers else None


class Access:
    def __init__(self, approvals: Approvals, owner_token: str, browsers: Browsers) -> None:
        """`owner_token` is the home's admin token under `sayso up`, and empty in a fleet."""
        self._people = approvals.people
        self._signins = approvals.signins
        self._browsers = browsers
        self._owner_token_id = token_id(owner_token) if owner_token else ""
        self._host = socket.gethostname()

    async def admit(self, request: web.Request, roles: tuple[Role, ...]) -> Identity:
        identity = await self.identify(request)
        if identity.role not in roles:
            if identity.signin:
                raise Forbidden(_NOT_YOURS)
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
        # The page sends no `Authorization`, but a proxy in front of it may pass on its own.
        if PROOF in request.headers and not on_socket:
            return await self._from_console(request)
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

    def token_of(self, identity: Identity) -> str:
        return self._owner_token_id if identity.caller.id == OWNER else identity.caller.id

    def signed_in(self, signin: SignIn, roster: Roster) -> Identity | None:
        """None once its person, or the token or account that it was made with, is gone."""
        topics: tuple[str, ...] = ()
        if signin.account:
            caller_id, role = "", Role.APPROVER
        elif self._owner_token_id and signin.token_id == self._owner_token_id:
            caller_id, role = OWNER, Role.ADMIN
        elif token := roster.tokens.get(signin.token_id):
            caller_id, role, topics = token.id, token.role, token.topics
        else:
            return None
        if (person := roster.people.get(signin.person_id)) is None:
            return None
        caller = Caller(caller_id, signin.via, person.id, topics, person=person.name)
        identity = Identity(caller, role, person.name, signin)
        return identity if identity.person(roster) else None

    async def _from_console(self, request: web.Request) -> Identity:
        self._browsers.check(request)
        signin = await self._signins.find(self._browsers.session(request))
        identity = self.signed_in(signin, await self._people.roster()) if signin else None
        if identity is None:
            raise Unauthenticated("You are signed out. Run `sayso console`, or send `login` to the bot.")
        if not request.path.startswith(_ANSWERING + (_MANAGING if identity.role is Role.ADMIN else ())):
            raise Forbidden(_NOT_YOURS if identity.role is not Role.ADMIN else "This needs a token, not a sign-in.")
        return identity
