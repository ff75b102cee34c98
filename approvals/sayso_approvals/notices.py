"""Notices: news for people that needs no answer. Each channel's sender passes on those that are for it."""

from collections.abc import AsyncIterator
from typing import Any

from msgspec import Struct

from sayso_approvals.asks import Route
from sayso_approvals.store import Plan, Store
from sayso_approvals.stored import dump, load
from sayso_approvals.times import HOUR

_CAP = 1000
_STALE = HOUR


class Notice(Struct, frozen=True, kw_only=True):
    event: str
    title: str
    text: str
    code: str = ""
    """Shown as it is, for copying."""
    route: Route = Route()
    """It goes wherever an Ask with this route would."""
    data: dict[str, Any] = {}
    """For a webhook."""


class Notices:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._key = store.keys.notices()

    def post(self, plan: Plan, notice: Notice) -> None:
        plan.write("XADD", self._key, "MAXLEN", _CAP, "*", "notice", dump(notice))

    async def after(self, position: str | None) -> AsyncIterator[tuple[str, Notice]]:
        """Each notice with its position, for ever. With no position, they start an hour ago."""
        position = position or f"{int((await self._store.call('TIME'))[0]) * 1000 - _STALE}-0"
        async with self._store.line() as call:
            while True:
                reply = await call(("XREAD", "COUNT", 100, "BLOCK", 3000, "STREAMS", self._key, position))
                for entry_id, (_, stored) in reply[0][1] if reply else []:
                    position = str(entry_id)
                    yield position, load(stored, Notice)
