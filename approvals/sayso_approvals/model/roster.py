"""Who is enrolled at one moment. Authority is always read from a present roster, never remembered."""

import re
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from sayso_approvals.model.asks import Route
from sayso_base.errors import BadInput

OWNER = "owner"
LOCAL = "local"
"""The caller that every process on a gateway's unix socket is."""

_NAME = re.compile(r"\w[\w.@+'-]*(?: [\w.@+'-]+)*")


def check_name(kind: str, name: str) -> str:
    if len(name) > 64 or not _NAME.fullmatch(name):
        raise BadInput(f"{name!r:.80} cannot name a {kind}. Use up to 64 letters, digits, spaces and . @ + ' - _")
    return name


class Account(Struct, frozen=True, kw_only=True):
    channel: str
    platform: str
    id: str
    """The platform's stable id, never a display name."""
    place: str = ""
    """The direct chat in which it paired, where its prompts go."""
    paired: int = 0
    invited_by: str = ""
    """Who made the code that it paired with."""

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.channel, self.platform, self.id


class Person(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    groups: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    """Their names elsewhere, such as `github:ana`. They give no authority."""
    accounts: tuple[Account, ...] = ()
    enrolled: int = 0
    enrolled_by: str = ""

    @property
    def handles(self) -> tuple[str, ...]:
        """What a route bars them by. Their names outlast their id if they are removed and enrolled again."""
        return self.id, *(f"name:{each.casefold()}" for each in (self.name, *self.aliases))

    def is_barred(self, route: Route) -> bool:
        return bool(route.barred) and any(each in route.barred for each in self.handles)


class Role(StrEnum):
    CALLER = "caller"
    APPROVER = "approver"
    AUDITOR = "auditor"
    ADMIN = "admin"

    @property
    def answers(self) -> bool:
        return self in (Role.APPROVER, Role.ADMIN)


class Token(Struct, frozen=True, kw_only=True):
    id: str
    """SHA-256 of the secret."""
    name: str
    role: Role = Role.CALLER
    person_id: str = ""
    topics: tuple[str, ...] = ()
    created: int = 0
    created_by: str = ""


class Roster:
    def __init__(self, stamp: str = "", people: Iterable[Person] = (), tokens: Iterable[Token] = ()) -> None:
        self.stamp = stamp
        """Changes with every change to enrolment, so that a commit can tell that this roster is stale."""
        self.people = {person.id: person for person in people}
        self.tokens = {token.id: token for token in tokens if not token.person_id or token.person_id in self.people}
        self._accounts = {account.identity: person for person in self.people.values() for account in person.accounts}
        answer_by_token = {token.person_id for token in self.tokens.values() if token.role.answers}
        self._able = [
            person
            for person in self.people.values()
            if person.accounts or person.id in answer_by_token or person.name == OWNER
        ]

    def named(self, name: str) -> Person | None:
        return next((person for person in self.people.values() if person.name.casefold() == name.casefold()), None)

    def known_as(self, name: str) -> Person | None:
        """By name or by alias."""
        wanted = name.strip().casefold()
        aliased = (person for person in self.people.values() if wanted in map(str.casefold, person.aliases))
        return self.named(wanted) or next(aliased, None)

    def holder(self, account: Account) -> Person | None:
        return self._accounts.get(account.identity)

    def eligible(self, route: Route) -> dict[str, Person]:
        """The people whom the route admits and who have some way to answer, by id."""
        everyone = not route.group and not route.people
        groups = {route.group.casefold(), route.escalation.casefold() if route.escalated else ""}
        return {
            person.id: person
            for person in self._able
            if not person.is_barred(route)
            and (everyone or person.id in route.people or not groups.isdisjoint(map(str.casefold, person.groups)))
        }

    def ever_eligible(self, route: Route) -> dict[str, Person]:
        """Counting those whom escalation adds."""
        return self.eligible(replace(route, escalated=True))
