"""Reading the audit stream, and recording what changes no other state."""

from collections.abc import AsyncGenerator
from typing import Any

from sayso_approvals.records import Record
from sayso_approvals.store import Plan, Store
from sayso_approvals.stored import load_fields
from sayso_approvals.times import iso

START = "0-0"
_BATCH = 500

Entry = dict[str, Any]


class Audit:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._key = store.keys.audit()

    async def record(self, record: Record, *, unless_key: str = "", along_with: Plan | None = None) -> bool:
        """False, with nothing recorded, if an Ask was opened under that key or a check in the plan fails."""
        plan = along_with or Plan()
        plan.intake = record.event == "call"
        if unless_key:
            plan.expect("key", ("GET", self._store.keys.idempotency(unless_key)), None)
        plan.record(record)
        return not await self._store.commit(plan)

    async def position(self, *, back: int = 0) -> str:
        """The place in the stream that has `back` records after it."""
        upper, left = "+", back + 1
        while entries := await self._store.call("XREVRANGE", self._key, upper, "-", "COUNT", min(left, _BATCH)):
            upper, left = f"({entries[-1][0]}", left - len(entries)
            if not left:
                return str(entries[-1][0])
        return START

    async def after(self, position: str, *, follow: bool = False) -> AsyncGenerator[list[Entry], None]:
        """Records in batches, oldest first. When following, an empty batch comes every few quiet seconds."""
        block = ("BLOCK", 3000) if follow else ()
        async with self._store.line() as call:
            while True:
                reply = await call(("XREAD", "COUNT", _BATCH, *block, "STREAMS", self._key, position))
                entries = reply[0][1] if reply else []
                yield [_entry(entry_id, fields[1]) for entry_id, fields in entries]
                if not follow and len(entries) < _BATCH:
                    return
                position = entries[-1][0] if entries else position


def _entry(entry_id: str, stored: str) -> Entry:
    return {"id": entry_id, "at": iso(int(entry_id.partition("-")[0])), **load_fields(stored)}
