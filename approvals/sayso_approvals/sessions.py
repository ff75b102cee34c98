"""A session's marks. They are written only by the commit that lets a call run."""

from collections.abc import Mapping

from sayso_approvals.asks import Mark
from sayso_approvals.store import Plan, Store
from sayso_approvals.stored import dump, load
from sayso_approvals.times import DAY

REMEMBERED = DAY
"""Counted from the session's last call."""


class Sessions:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def marks(self, caller_id: str, session: str) -> dict[str, Mark]:
        flat = await self._store.call("HGETALL", self._store.keys.session(caller_id, session)) if session else []
        return {name: load(stored, Mark) for name, stored in zip(flat[::2], flat[1::2], strict=True)}

    def add(self, plan: Plan, caller_id: str, session: str, marks: Mapping[str, Mark]) -> Plan:
        if session:
            key = self._store.keys.session(caller_id, session)
            for name, mark in marks.items():
                plan.write("HSET", key, name, dump(mark))
            plan.write("PEXPIRE", key, REMEMBERED)
        return plan
