"""What Redis holds of a channel's floods: which prompts are held back, and the summary that stands for them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from sayso_approvals.model.asks import KEPT, Ask
from sayso_approvals.redis.change_stream import EVERYTHING
from sayso_approvals.redis.encoding import dump, load
from sayso_approvals.redis.refusals import Refusal
from sayso_approvals.redis.replies import pairs
from sayso_approvals.redis.store import Plan, Store


class Backlog(StrEnum):
    """How an Ask stands in a place where its prompt was held back. A message about it there overrides this."""

    HELD = "held"
    SUMMARISED = "summarised"
    """It is held, and a summary has reached the place."""
    WANTED = "wanted"
    """A person asked to see it."""
    COUNTED = "counted"
    """It closed with no message of its own, and is in the place's tally."""


class Batch(Struct, frozen=True, kw_only=True):
    """The held Asks that one line of a summary stands for."""

    id: str
    origin: str
    """Whose they are, in words."""
    asks: tuple[str, ...]


class Summary(Struct, frozen=True, kw_only=True):
    """The message that stands for a place's held prompts, as it was last sent."""

    place: str
    ref: str
    batches: tuple[Batch, ...]
    problem: str = ""
    """Set when the platform took the message, and said later that it did not arrive."""


class FloodState:
    """One channel's held prompts, summaries and tallies."""

    def __init__(self, store: Store, channel: str) -> None:
        self._store = store
        self._channel = channel
        self._summaries = store.keys.summaries(channel)
        self._tallies = store.keys.tallies(channel)

    async def move(self, ask: Ask, place: str, before: Backlog | None, after: Backlog, now: int) -> None:
        """Change how an Ask stands, unless someone else has since. So no Ask is counted twice."""
        plan = self._marking(ask, [place], after, now)
        plan.expect(Refusal.BACKLOG_MARK, ("HGET", self._store.keys.backlog(self._channel, ask.id), place), before)
        if after is Backlog.COUNTED:
            plan.write("HINCRBY", self._tallies, f"{ask.state} {place}", 1)
            plan.write("PEXPIRE", self._tallies, 2 * KEPT)
        await self._store.commit(plan)

    async def want(self, ask: Ask, places: Iterable[str], now: int) -> None:
        """Have the channel's sender, whichever process that is, show the Ask next."""
        plan = self._marking(ask, places, Backlog.WANTED, now)
        plan.changes.append(ask.id)
        await self._store.commit(plan)

    def _marking(self, ask: Ask, places: Iterable[str], mark: Backlog, now: int) -> Plan:
        key = self._store.keys.backlog(self._channel, ask.id)
        plan = Plan()
        for place in places:
            plan.write("HSET", key, place, mark)
        plan.write("PEXPIREAT", key, max(ask.deadline, now) + KEPT)
        return plan

    async def tallies(self) -> dict[str, Counter[str]]:
        """For each place, how many Asks closed in each state with no message there, and are yet to be told of."""
        flat = await self._store.call("HGETALL", self._tallies)
        tallies: dict[str, Counter[str]] = defaultdict(Counter)
        for field, count in pairs(flat).items():
            state, _, place = field.partition(" ")
            if int(count) > 0:
                tallies[place][state] = int(count)
        return dict(tallies)

    async def summaries(self) -> list[Summary]:
        """The summaries that have not ended."""
        return [load(each, Summary) for each in await self._store.call("HVALS", self._summaries)]

    async def summary(self, place: str) -> Summary | None:
        """The summary in this place, unless it has ended."""
        stored = await self._store.call("HGET", self._summaries, place)
        if not stored:
            return None
        return load(stored, Summary)

    async def save(self, summary: Summary, *, holder: str) -> None:
        """Record what was sent. Nothing is written if the lease is another's."""
        plan = self._as_holder(holder)
        plan.write("HSET", self._summaries, summary.place, dump(summary))
        plan.write("PEXPIRE", self._summaries, 2 * KEPT)
        await self._store.commit(plan)

    async def end(self, place: str, told: Mapping[str, int], *, holder: str) -> None:
        """Forget a place's summary, and take the counts that its last message `told` off the tally."""
        plan = self._as_holder(holder)
        plan.write("HDEL", self._summaries, place)
        for state, count in told.items():
            # A commit whose reply was lost is made again, and must not take the count below nothing.
            field = f"{state} {place}"
            present = int(await self._store.call("HGET", self._tallies, field) or 0)
            plan.write("HINCRBY", self._tallies, field, -min(count, present))
        plan.write("PEXPIRE", self._tallies, 2 * KEPT)
        await self._store.commit(plan)

    async def report_lost(self, place: str, ref: str, problem: str) -> bool:
        """Tell the sender that a message did not arrive. False if it is not the place's summary."""
        stored = await self._store.call("HGET", self._summaries, place)
        if not stored:
            return False
        summary = load(stored, Summary)
        if summary.ref != ref:
            return False
        plan = Plan(changes=[EVERYTHING])
        plan.expect(Refusal.SUMMARY, ("HGET", self._summaries, place), stored)
        plan.write("HSET", self._summaries, place, dump(replace(summary, problem=problem)))
        await self._store.commit(plan)
        return True

    def _as_holder(self, holder: str) -> Plan:
        plan = Plan()
        plan.expect(Refusal.LEASE, ("GET", self._store.keys.lease(self._channel)), holder)
        return plan
