"""Bearer tokens for the gateway. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Sequence

from sayso_approvals.model.records import Record
from sayso_approvals.model.roster import LOCAL, OWNER, Role, Roster, Token, check_name
from sayso_approvals.redis.encoding import dump
from sayso_approvals.redis.store import Plan, Store
from sayso_approvals.stores.access_notices import token_notice
from sayso_approvals.stores.notices import Notices
from sayso_approvals.stores.people import People
from sayso_base.errors import BadInput, Conflict, NotFound


def new_secret() -> str:
    """A random bearer token, with a prefix that marks it as Sayso's."""
    return f"sayso_{secrets.token_hex(24)}"


def token_id(secret: str) -> str:
    """The hash under which a token is stored and looked up."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Tokens:
    """Makes and revokes tokens. They are read through the roster."""

    def __init__(self, store: Store, people: People) -> None:
        self._key = store.keys.tokens()
        self._people = people
        self._notices = Notices(store)

    async def create(
        self, name: str, *, role: Role = Role.CALLER, person: str = "", topics: Sequence[str] = (), by: str
    ) -> tuple[str, Token]:
        """Make a token. Returns its secret, which cannot be had again, and the token."""
        if check_name("token", name).casefold() in (LOCAL, OWNER):
            raise BadInput(f"The name '{name}' is Sayso's own. Choose another.")
        if role.answers and not person:
            raise BadInput(f"An {role} token answers in somebody's name. Say whose with --person.")
        if topics and role in (Role.AUDITOR, Role.ADMIN):
            raise BadInput(f"An {role} token sees every Ask, so it cannot be limited to topics. Leave --topic out.")
        secret = new_secret()

        async def change(roster: Roster, plan: Plan, now: int) -> Token:
            if roster.token_named(name):
                raise Conflict(f"A token called '{name}' exists. Choose another name, or revoke that one first.")
            holder_id = ""
            holder_name = None
            if person:
                holder = self._people.find_or_add(roster, plan, now, person, by)
                holder_id = holder.id
                holder_name = holder.name
            token = Token(
                id=token_id(secret),
                name=name,
                role=role,
                person_id=holder_id,
                topics=tuple(topics),
                created=now,
                created_by=by,
            )
            about = {"name": name, "role": role, "person": holder_name, "topics": token.topics}
            plan.record(Record("token.created", {**about, "by": by}))
            plan.write("HSET", self._key, token.id, dump(token))
            if person and (notice := token_notice(holder, token)):
                self._notices.post(plan, notice)
            return token

        return secret, await self._people.amend(change)

    async def revoke(self, name: str, *, by: str) -> Token:
        """End the token with this name, or raise `NotFound`."""

        async def change(roster: Roster, plan: Plan, _now: int) -> Token:
            token = roster.token_named(name)
            if token is None:
                raise NotFound(f"No token is called {name!r:.80}. `sayso token list` shows them.")
            plan.record(Record("token.revoked", {"name": token.name, "by": by}))
            plan.write("HDEL", self._key, token.id)
            return token

        return await self._people.amend(change)
