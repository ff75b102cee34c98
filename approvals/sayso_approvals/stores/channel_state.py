"""What Redis holds for one channel: its lease, the messages it has sent or failed to, and the events it has heard."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from sayso_approvals.model.asks import KEPT, Ask
from sayso_approvals.redis.encoding import dump, load, redump
from sayso_approvals.redis.refusals import Refusal
from sayso_approvals.redis.replies import pairs
from sayso_approvals.redis.store import Plan, Store
from sayso_approvals.stores.flood_state import Backlog, FloodState
from sayso_approvals.stores.ledger import index_by_deadline
from sayso_base.times import DAY, SECOND

LEASE = 8 * SECOND
_ABANDONED = 90 * DAY
"""A channel that no worker has run for this long is taken to be gone."""


class Copy(Struct, frozen=True, kw_only=True):
    """One message that shows an Ask, or a part of it."""

    place: str
    ref: str
    part: int = 0
    """The number of a leading part. 0 is the card's last or only message, the one that is kept up to date."""
    shows: str = ""
    """Stands for the state of the Ask that it shows. Empty when that is not known."""
    problem: str = ""
    """Set when the platform took the message, and said later that it did not arrive."""
    resend: bool = False
    """With a problem: whether another try is worth making."""
    reminders: int = 0
    """How many of the Ask's reminders this place is past."""


class Failure(Struct, frozen=True, kw_only=True):
    """A send that failed, with no success since."""

    problem: str
    at: int
    is_post: bool = False
    """It was a new message, so only a new message that gets through ends it."""
    lost: str = ""
    """The ref of a message that the platform took, and said later did not arrive."""


class Showing(Struct, frozen=True):
    """What one channel has done about an Ask."""

    copies: list[Copy]
    backlog: dict[str, Backlog]
    """By place."""
    places: frozenset[str]
    """The places that have a copy."""


class ChannelState:
    """One channel's state. Only the worker that holds its lease sends, and any worker may hear."""

    def __init__(self, store: Store, channel: str) -> None:
        self._store = store
        self._keys = store.keys
        self._channel = channel
        self.floods = FloodState(store, channel)

    async def hold_lease(self, holder: str) -> bool:
        """Take the lease if it is free, or extend it if it is ours."""
        key = self._keys.lease(self._channel)
        # A lease that was taken while Redis's clock was ahead would outlive its holder by as much.
        take = "SET", key, holder, "NX", "GET", "PX", LEASE
        present, _ = await self._store.batch(take, ("PEXPIRE", key, LEASE, "LT"))
        if present is None:
            return True
        if present != holder:
            return False
        return await self._as_holder(holder, "PEXPIRE", key, LEASE)

    async def release_lease(self, holder: str) -> None:
        """Give the lease up, if it is still this holder's."""
        await self._as_holder(holder, "DEL", self._keys.lease(self._channel))

    async def _as_holder(self, holder: str, *command: str | int) -> bool:
        plan = Plan()
        plan.expect(Refusal.LEASE, ("GET", self._keys.lease(self._channel)), holder)
        plan.write(*command)
        return await self._store.commit(plan) is None

    async def unfinished(self) -> list[str]:
        """The ids of the Asks whose messages may still need work, soonest deadline first."""
        return list(await self._store.call("ZRANGE", self._keys.unfinished(self._channel), 0, -1))

    async def finish(self, ask_id: str, copies: int | None = None) -> None:
        """Stop looking at an Ask, unless it has more than `copies` by now."""
        plan = Plan()
        if copies is not None:
            plan.limit(Refusal.COPIES, ("HLEN", self._keys.copies(self._channel, ask_id)), copies + 1)
        plan.write("ZREM", self._keys.unfinished(self._channel), ask_id)
        await self._store.commit(plan)

    async def copies(self, ask_id: str) -> list[Copy]:
        """The messages on this channel that show an Ask."""
        return [load(each, Copy) for each in await self._store.call("HVALS", self._keys.copies(self._channel, ask_id))]

    async def showing(self, ask_id: str) -> Showing:
        """An Ask's copies and where it is held back, in one round trip."""
        stored, flat = await self._store.batch(
            ("HVALS", self._keys.copies(self._channel, ask_id)), ("HGETALL", self._keys.backlog(self._channel, ask_id))
        )
        copies = [load(each, Copy) for each in stored]
        backlog = {place: Backlog(mark) for place, mark in pairs(flat).items()}
        return Showing(copies, backlog, frozenset(copy.place for copy in copies))

    async def with_copies(self, ask_ids: Sequence[str]) -> list[str]:
        """Those of the Asks that some message shows."""
        if not ask_ids:
            return []
        found = await self._store.batch(*(("EXISTS", self._keys.copies(self._channel, each)) for each in ask_ids))
        return [ask_id for ask_id, exists in zip(ask_ids, found, strict=True) if exists]

    async def remember(self, ask: Ask, copy: Copy, now: int, *, announce: bool = False) -> None:
        """Record a message that shows an Ask. With `announce`, the channel's sender is told to look at the Ask."""
        plan, _ = await self._remembering(ask, copy, now)
        if announce:
            plan.changes.append(ask.id)
        await self._store.commit(plan)

    async def remember_as_sender(self, ask: Ask, copy: Copy, now: int, *, holder: str, before: Copy | None) -> bool:
        """Record a message. False, with nothing written, if the lease is another's or its record is past `before`."""
        plan, stored = await self._remembering(ask, copy, now)
        plan.expect(Refusal.LEASE, ("GET", self._keys.lease(self._channel)), holder)
        message = _message(copy.place, copy.ref)
        plan.expect(Refusal.COPY, ("HGET", self._keys.copies(self._channel, ask.id), message), stored)
        present = None
        if stored:
            present = load(stored, Copy)
        if present not in (before, copy):
            return False
        return await self._store.commit(plan) is None

    async def _remembering(self, ask: Ask, copy: Copy, now: int) -> tuple[Plan, str | None]:
        """The plan, and the record that it would replace."""
        key = self._keys.copies(self._channel, ask.id)
        message = _message(copy.place, copy.ref)
        until = max(ask.deadline, now) + KEPT
        stored = await self._store.call("HGET", key, message)
        plan = Plan()
        if stored:
            plan.write("HSET", key, message, redump(copy, load(stored, Copy), stored))
        else:
            plan.write("HSET", key, message, dump(copy))
        plan.write("PEXPIREAT", key, until)
        plan.write("SET", self._keys.message(self._channel, message), ask.id, "PXAT", until)
        index_by_deadline(plan, self._keys.unfinished(self._channel), ask, now)
        return plan, stored

    async def ask_shown_by(self, place: str, ref: str) -> str | None:
        """The id of the Ask that a message shows, if it shows one."""
        ask_id: str | None = await self._store.call("GET", self._keys.message(self._channel, _message(place, ref)))
        return ask_id

    async def failures(self) -> dict[str, Failure]:
        """The sends that are failing, by place. Reading them keeps them from expiring."""
        key = self._keys.failures(self._channel)
        flat = await self._store.call("HGETALL", key)
        if flat:
            await self._store.call("PEXPIRE", key, _ABANDONED)
        return {place: load(stored, Failure) for place, stored in pairs(flat).items()}

    async def change_failures(self, changes: Mapping[str, Failure | None]) -> None:
        """Set each place's failure, or with None end it."""
        key = self._keys.failures(self._channel)
        plan = Plan()
        for place, failure in changes.items():
            if failure:
                plan.write("HSET", key, place, dump(failure))
            else:
                plan.write("HDEL", key, place)
        plan.write("PEXPIRE", key, _ABANDONED)
        await self._store.commit(plan)

    async def has_seen(self, event_id: str) -> bool:
        """Whether an inbound event has been dealt with."""
        return bool(await self._store.call("EXISTS", self._keys.seen(self._channel, event_id)))

    async def mark_seen(self, event_id: str) -> bool:
        """Note that an inbound event has been dealt with. False if another worker got there first."""
        return bool(await self._store.call("SET", self._keys.seen(self._channel, event_id), 1, "NX", "PX", KEPT))

    async def recall(self, name: str) -> str | None:
        """The value that `keep` stored under this name, unless it has expired."""
        value: str | None = await self._store.call("GET", self._keys.memory(self._channel, name))
        return value

    async def keep(self, name: str, value: str, life: int) -> None:
        """Store a value, such as a cursor, for `life` milliseconds."""
        await self._store.call("SET", self._keys.memory(self._channel, name), value, "PX", life)


def _message(place: str, ref: str) -> str:
    return f"{place} {ref}"
