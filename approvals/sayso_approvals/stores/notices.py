"""Notices: news for people that needs no answer. Each channel's sender passes on those that are for it."""

from collections.abc import AsyncIterator
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from sayso_approvals.model.asks import NOWHERE, Route
from sayso_approvals.model.records import Record
from sayso_approvals.model.roster import Account
from sayso_approvals.redis.encoding import dump, load
from sayso_approvals.redis.replies import stream_entries
from sayso_approvals.redis.store import Plan, Store, moment
from sayso_approvals.stores.audit_stream import Stored, id_moment
from sayso_base.times import HOUR

_CAP = 1000
_STALE = HOUR


class Notice(Struct, frozen=True, kw_only=True):
    """A message that asks nothing, such as a checkpoint or news of a channel's health."""

    event: str
    title: str
    text: str
    code: str = ""
    """Shown as it is, for copying."""
    route: Route = Route()
    """It goes wherever an Ask with this route would."""
    without: tuple[Account, ...] = ()
    """Accounts that are not told, though the route leads to them."""
    data: dict[str, Any] = {}
    """For a webhook."""
    at: int = 0
    """When it was posted, by Redis's clock. The commit sets it."""


class _Beside(Struct):
    real_route: Route


class Notices:
    """The capped stream of notices."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._key = store.keys.notices()

    def post(self, plan: Plan, notice: Notice) -> None:
        """Have the plan's commit post a notice."""
        undated = {name: value for name, value in asdict(notice).items() if name != "at"}
        if notice.route.private:
            # A worker of format 1 would post it in rooms.
            undated |= {"route": NOWHERE, "real_route": notice.route}
        plan.write("XADD", self._key, "MAXLEN", _CAP, "*", "notice", dump(undated))

    async def tell(self, notice: Notice, record: Record) -> None:
        """Post a notice by itself, with its record."""
        plan = Plan(intake=True)
        plan.record(record)
        self.post(plan, notice)
        await self._store.commit(plan)

    async def after(self, position: str | None) -> AsyncIterator[tuple[str, Notice]]:
        """Each notice with its position, for ever. With no position, they start an hour ago."""
        position = position or await self._before_the_fresh()
        async with self._store.blocking_connection() as call:
            while True:
                reply = await call(("XREAD", "COUNT", 100, "BLOCK", 3000, "STREAMS", self._key, position))
                for stored in stream_entries(reply):
                    position = str(stored[0])
                    yield position, _notice(stored)

    async def _before_the_fresh(self) -> str:
        """The position before the first notice of the last hour. After a jump of the clock, ids do not tell which."""
        since = moment(await self._store.call("TIME")) - _STALE
        position = f"{since}-0"
        entries, time = await self._store.batch(("XRANGE", self._key, position, "+"), ("TIME",))
        for stored in entries:
            if since <= _notice(stored).at <= moment(time):
                break
            position = stored[0]
        return position


def _notice(stored: Stored) -> Notice:
    entry_id, (_, text) = stored
    notice = load(text, Notice)
    if notice.route == NOWHERE:
        notice = replace(notice, route=load(text, _Beside).real_route)
    return replace(notice, at=notice.at or id_moment(entry_id))
