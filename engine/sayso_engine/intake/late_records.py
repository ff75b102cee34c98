"""Records of denials that Redis could not take when they were given. They wait in memory until it can."""

import asyncio
import socket
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

from sayso_approvals.model.records import Record
from sayso_approvals.redis.store import Plan, Store
from sayso_base.errors import Backlogged, StoreDown
from sayso_base.times import SECOND, iso

_MOST = 1000
_GLANCE = 1.0
_RETRY_TIME = 3.0
"""Seconds in which a caller that means to try again does so. Its denial then never took effect."""
_COUNT_EVERY = 60.0


@dataclass(frozen=True)
class _Waiting:
    record: Record
    due: float


class LateRecords:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: dict[Hashable, _Waiting] = {}
        self._unlisted = 0
        self._next_count = 0.0

    async def write(self, record: Record, retry_key: Hashable | None = None) -> None:
        """Records a denial now if Redis takes it, and otherwise later."""
        try:
            await self._commit(record)
        except (StoreDown, Backlogged):
            self.keep(record, retry_key)

    def keep(self, record: Record, retry_key: Hashable | None = None) -> None:
        """Past a bound, a denial is only counted."""
        if len(self._waiting) >= _MOST:
            self.count()
            return
        dated = Record(record.event, {**record.fields, "denied_at": iso(int(time.time() * SECOND))})
        self._waiting[retry_key or object()] = _Waiting(dated, time.monotonic() + _RETRY_TIME)

    def count(self) -> None:
        """For a denial that gets no record of its own."""
        self._unlisted += 1

    def withdraw(self, retry_key: Hashable | None) -> None:
        """The same request has come again, so its earlier denial was not the end of it."""
        self._waiting.pop(retry_key, None)

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(_GLANCE)
            with suppress(StoreDown, Backlogged):
                await self._catch_up()

    async def _catch_up(self) -> None:
        for key, waiting in list(self._waiting.items()):
            if waiting.due <= time.monotonic() and self._waiting.get(key) is waiting:
                await self._commit(waiting.record)
                self.withdraw(key)
        if self._unlisted and time.monotonic() >= self._next_count:
            count = self._unlisted
            await self._commit(Record("denials.unlisted", {"count": count, "host": socket.gethostname()}))
            self._unlisted -= count
            self._next_count = time.monotonic() + _COUNT_EVERY

    async def _commit(self, record: Record) -> None:
        plan = Plan(intake=True)
        plan.record(record)
        await self._store.commit(plan)
