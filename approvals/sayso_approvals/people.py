"""Reading and changing enrolment."""

import re
from collections.abc import Awaitable, Callable
from typing import TypeVar

from sayso_approvals.changes import EVERYTHING
from sayso_approvals.codes import new_id
from sayso_approvals.errors import BadInput, NotFound
from sayso_approvals.records import Record
from sayso_approvals.roster import OWNER, Person, Roster, Token
from sayso_approvals.store import Command, Plan, Store, moment
from sayso_approvals.stored import dump, load

T = TypeVar("T")

_NAME = re.compile(r"\w[\w.@+'-]*(?: [\w.@+'-]+)*")


def check_name(kind: str, name: str) -> str:
    if len(name) > 64 or not _NAME.fullmatch(name):
        raise BadInput(f"{name!r:.80} cannot name a {kind}. Use up to 64 letters, digits, spaces and . @ + ' - _")
    return name


class People:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._keys = store.keys
        self._roster = Roster()
        self.read_stamp: Command = ("GET", store.keys.enrolment())

    async def roster(self) -> Roster:
        return await self.roster_at(await self._store.call(*self.read_stamp))

    async def roster_at(self, stamp: str | None) -> Roster:
        """The roster, given the reply to `read_stamp`. It is read again only when the stamp has moved."""
        if (stamp or "") != self._roster.stamp:
            reads = self.read_stamp, ("HVALS", self._keys.people()), ("HVALS", self._keys.tokens())
            stamp, people, tokens = (await self._store.batch(("MULTI",), *reads, ("EXEC",)))[-1]
            self._roster = Roster(stamp or "", (load(p, Person) for p in people), (load(t, Token) for t in tokens))
        return self._roster

    async def amend(self, change: Callable[[Roster, Plan, int], Awaitable[T]]) -> T:
        """Commit what `change` plans from the present roster and time. It runs again if enrolment moves meanwhile."""
        while True:
            time, stamp = await self._store.batch(("TIME",), self.read_stamp)
            roster = await self.roster_at(stamp)
            plan = Plan()
            result = await change(roster, plan, moment(time))
            plan.expect("enrolment", self.read_stamp, roster.stamp)
            if plan.writes:
                plan.write("SET", self._keys.enrolment(), new_id())
                plan.changes.append(EVERYTHING)
            if not await self._store.commit(plan):
                return result

    def put(self, plan: Plan, person: Person) -> None:
        plan.write("HSET", self._keys.people(), person.id, dump(person))

    def find_or_add(self, roster: Roster, plan: Plan, now: int, name: str, by: str) -> Person:
        if person := roster.named(name):
            return person
        if name.casefold() == OWNER:
            raise BadInput("There is no `owner` in a fleet. Name a person.")
        return self._add(plan, now, check_name("person", name), by)

    async def ensure_owner(self) -> Person:
        async def change(roster: Roster, plan: Plan, now: int) -> Person:
            return roster.named(OWNER) or self._add(plan, now, OWNER, OWNER)

        return await self.amend(change)

    async def remove(self, name: str, *, by: str) -> Person:
        """Accounts, codes, tokens and votes all hang on the person's id, so they end with it."""

        async def change(roster: Roster, plan: Plan, now: int) -> Person:
            person = roster.named(name)
            if person is None:
                raise NotFound(f"Nobody is called {name!r:.80}. `sayso people` lists who is enrolled.")
            plan.record(Record("person.removed", {"person": person.name, "person_id": person.id, "by": by}))
            plan.write("HDEL", self._keys.people(), person.id)
            for token in roster.tokens.values():
                if token.person_id == person.id:
                    plan.write("HDEL", self._keys.tokens(), token.id)
            if person.name == OWNER:
                self._add(plan, now, OWNER, by)
            return person

        return await self.amend(change)

    def _add(self, plan: Plan, now: int, name: str, by: str) -> Person:
        person = Person(id=new_id(), name=name, enrolled=now, enrolled_by=by)
        plan.record(Record("person.added", {"person": name, "person_id": person.id, "by": by}))
        self.put(plan, person)
        return person
