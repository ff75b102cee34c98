"""Standing answers: a person's Allow, kept for a moment so that the same call is not asked about at its next gate."""

from collections.abc import Iterable

from msgspec import Struct

from sayso_approvals.asks import Ask
from sayso_approvals.store import Plan, Store
from sayso_approvals.stored import dump, load
from sayso_approvals.times import MINUTE

LIFE = 2 * MINUTE


class Standing(Struct, frozen=True, kw_only=True):
    ask: str
    code: str
    people: tuple[str, ...]
    """Ids of those who allowed it. It holds only while they are all enrolled."""


class StandingAnswers:
    def __init__(self, store: Store) -> None:
        self._store = store

    def leave(self, plan: Plan, ask: Ask) -> None:
        """In the commit that allows the Ask."""
        people = tuple(vote.person_id for vote in ask.votes)
        answer = dump(Standing(ask=ask.id, code=ask.code, people=people))
        for name in ask.passes:
            plan.write("SET", self._store.keys.standing(name), answer, "PX", LIFE)

    async def spend(self, plan: Plan, names: Iterable[str]) -> Standing | None:
        """The first that there is. It is used up if the plan commits, and the plan fails if another got there first."""
        for key in map(self._store.keys.standing, names):
            if stored := await self._store.call("GET", key):
                answer = load(stored, Standing)
                plan.expect("standing", ("GET", key), stored)
                for person in answer.people:
                    plan.expect("standing", ("HEXISTS", self._store.keys.people(), person), "1")
                plan.write("DEL", key)
                return answer
        return None
