"""Listing and revoking grants. A grant goes by the code of the Ask on which it was given."""

from dataclasses import dataclass
from typing import Any

from sayso_approvals.model.standing import Covered, Found
from sayso_approvals.redis.store import Plan, Store
from sayso_approvals.stores.people import People
from sayso_approvals.stores.standing_answers import StandingAnswers
from sayso_base.errors import NotFound
from sayso_base.times import iso


@dataclass(frozen=True)
class Grant:
    found: Found
    covers: Covered

    @property
    def id(self) -> str:
        return self.found.answer.code

    def view(self) -> dict[str, Any]:
        answer, covers = self.found.answer, self.covers
        return {
            "id": self.id,
            "ask": answer.ask,
            "person": answer.names[0],
            "expires_at": iso(answer.expires),
            "uses_left": answer.uses,
            "title": covers.title,
            "detail": covers.detail,
            "cwd": covers.cwd,
            "caller": covers.caller,
            "session": covers.session,
        }


class Grants:
    def __init__(self, store: Store, people: People, standing: StandingAnswers) -> None:
        self._store = store
        self._people = people
        self._standing = standing

    async def live(self, *, seen_by: str | None = None) -> list[Grant]:
        """Soonest to end first. With a person's id, only those that this person could have given."""
        roster = await self._people.roster()
        found = await self._standing.grants()
        grants = [Grant(each, each.answer.grant) for each in found if each.answer.grant]
        return [
            grant
            for grant in grants
            if not grant.found.answer.has_lapsed(roster)
            and (seen_by is None or seen_by in roster.eligible(grant.covers.route))
        ]

    async def revoke(self, grant_id: str, *, by: str, seen_by: str | None = None) -> Grant:
        wanted = grant_id.strip().upper()
        while True:
            grant = next((each for each in await self.live(seen_by=seen_by) if each.id == wanted), None)
            if grant is None:
                raise NotFound(
                    f"No grant has the id {wanted!r:.40}. It may have ended. `grants` lists those that stand."
                )
            plan = Plan()
            self._standing.revoke(plan, grant.found, by=by)
            if await self._store.commit(plan) is None:
                return grant
