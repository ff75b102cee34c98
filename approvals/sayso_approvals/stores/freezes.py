"""Freezing topics and lifting a freeze: who may, what goes on record, and what people are told."""

from collections.abc import Sequence
from dataclasses import dataclass

from sayso_approvals.model.asks import Cause
from sayso_approvals.model.holds import Hold, HoldKind, Holds, Scope, hold_reason
from sayso_approvals.model.lifecycle import Held
from sayso_approvals.model.records import Record
from sayso_approvals.model.topic_globs import may_fit, overlap, topic_glob
from sayso_approvals.redis.change_stream import EVERYTHING
from sayso_approvals.redis.store import Plan, Store, moment
from sayso_approvals.stores.holds import HoldStore
from sayso_approvals.stores.ledger import Ledger
from sayso_approvals.stores.notices import Notice, Notices
from sayso_approvals.stores.presence import Presence, blind_to_holds, has_older_role
from sayso_approvals.stores.steering import Actor
from sayso_base.errors import BadInput, Conflict, Forbidden, NotFound
from sayso_base.times import DAY

_LONGEST = 366 * DAY


@dataclass(frozen=True)
class FreezeChange:
    """What an order to freeze or to unfreeze did."""

    hold: Hold
    """The freeze that was set, or lifted."""
    message: str
    """For the admin who gave it. It has people's text, so it must be shown as text."""


class Freezes:
    """The holds on topics. Each change is one commit, with its record and a notice for everyone."""

    def __init__(self, store: Store, holds: HoldStore, ledger: Ledger) -> None:
        self._store = store
        self._holds = holds
        self._ledger = ledger
        self._notices = Notices(store)

    async def standing(self) -> list[Hold]:
        """The freezes whose time is not over, the oldest first."""
        holds, now = await self._present()
        return holds.freezes_at(now)

    async def freeze(self, actor: Actor, topics: str, *, length: int = 0, reason: str = "") -> FreezeChange:
        """Freeze a glob for `length` milliseconds, or with 0 until it is lifted. That replaces a freeze of that glob.

        Raises `Forbidden`, `BadInput`, or `Conflict` beside an older gateway.
        """
        _check_admin(actor)
        scope = Scope(topics=topic_glob(topics))
        reason = hold_reason(reason)
        if length > _LONGEST:
            raise BadInput("A freeze can be set for 366 days at most. With no length, it stands until it is lifted.")
        beats = await Presence(self._store).running()
        if problem := blind_to_holds(beats):
            raise Conflict(f"Nothing was frozen. {problem}")
        covered = [ask.id for ask in await self._ledger.pending() if may_fit(ask.subject.topic, scope.topics)]
        while True:
            holds, now = await self._present()
            if await self._lift_ended(holds, now):
                continue
            hold = _freeze(actor, scope, reason, now, length)
            if has_older_role(beats):
                for ask_id in covered:
                    await self._ledger.apply(ask_id, Held(hold))
            is_change = any(each.scope == scope for each in holds.freezes)
            plan = Plan()
            plan.record(_record("hold.set", hold, by=actor.name, channel=actor.channel))
            self._notices.post(plan, _began(hold, is_change=is_change))
            self._holds.change(plan, holds, placed=[hold])
            # Whoever next reads an open Ask applies the holds to it, so the Asks close even if this process dies now.
            plan.changes.append(EVERYTHING)
            if await self._store.commit(plan) is None:
                break
        await self._ledger.pending()
        denied = [ask_id for ask_id in covered if (await self._ledger.get(ask_id)).cause is Cause.FREEZE]
        return FreezeChange(hold, _frozen_message(hold, len(denied), is_change=is_change))

    async def unfreeze(self, actor: Actor, topics: str) -> FreezeChange:
        """Lift the freeze of this very glob. Raises `Forbidden`, `BadInput` or `NotFound`."""
        _check_admin(actor)
        glob = topic_glob(topics)
        while True:
            holds, now = await self._present()
            standing = holds.freezes_at(now)
            hold = next((each for each in standing if each.scope.topics == glob), None)
            if hold is None:
                raise NotFound(_not_frozen(glob, standing))
            left = _still_frozen(glob, [each for each in standing if each is not hold])
            plan = Plan()
            plan.record(_record("hold.lifted", hold, by=actor.name, channel=actor.channel))
            self._notices.post(plan, _ended(hold, actor.name, left))
            self._holds.change(plan, holds, lifted=[hold])
            if await self._store.commit(plan) is None:
                return FreezeChange(hold, " ".join([f"Lifted the freeze of {glob}.", *left]))

    async def lift_ended(self) -> None:
        """Lift the freezes whose time is over. They no longer count, so this only records it and tells people."""
        holds = await self._holds.holds()
        if any(hold.until for hold in holds.freezes):
            await self._lift_ended(holds, moment(await self._store.call("TIME")))

    async def _lift_ended(self, holds: Holds, now: int) -> bool:
        """Whether there were any. Of several that try at once, the commit lets one through."""
        ended = [hold for hold in holds.freezes if not hold.stands_at(now)]
        if not ended:
            return False
        plan = Plan()
        for hold in ended:
            plan.record(_record("hold.lifted", hold, by="", channel="", expired=True))
            self._notices.post(plan, _ended(hold, "", _still_frozen(hold.scope.topics, holds.freezes_at(now))))
        self._holds.change(plan, holds, lifted=ended)
        await self._store.commit(plan)
        return True

    async def _present(self) -> tuple[Holds, int]:
        time, stamp = await self._store.batch(("TIME",), self._holds.read_stamp)
        return await self._holds.holds_at(stamp), moment(time)


def _check_admin(actor: Actor) -> None:
    if not actor.is_admin:
        raise Forbidden("Only an admin can set or lift a freeze.")


def _freeze(actor: Actor, scope: Scope, reason: str, now: int, length: int) -> Hold:
    until = 0
    if length:
        until = now + length
    return Hold(
        kind=HoldKind.FREEZE,
        scope=scope,
        by=actor.name,
        by_id=actor.person_id,
        by_admin=True,
        reason=reason,
        at=now,
        until=until,
    )


def _facts(hold: Hold) -> dict[str, object]:
    """What records and webhooks both say of a freeze."""
    return {"topics": hold.scope.topics, "reason": hold.reason, "until": hold.ends_at}


def _record(event: str, hold: Hold, **fields: object) -> Record:
    return Record(event, {"kind": hold.kind, "scope": "topics", **fields, "admin": True, **_facts(hold)})


def _began(hold: Hold, *, is_change: bool) -> Notice:
    title = f"{hold.scope.topics} is frozen"
    if is_change:
        title = f"The freeze of {hold.scope.topics} was changed"
    text = f"{hold.sentence} Asks on these topics are denied, open ones too."
    if not hold.until:
        text += " It stands until an admin lifts it."
    return Notice(event="freeze.began", title=title, text=text, data={**_facts(hold), "by": hold.by})


def _ended(hold: Hold, by: str, left: Sequence[str]) -> Notice:
    """`by` is empty for a freeze whose time ran out."""
    how = "Its time is over."
    if by:
        how = f"{by} lifted it."
    return Notice(
        event="freeze.ended",
        title=f"The freeze of {hold.scope.topics} has ended",
        text=" ".join([how, "What it denied must be asked again.", *left]),
        data={**_facts(hold), "by": by, "expired": not by},
    )


def _frozen_message(hold: Hold, denied: int, *, is_change: bool) -> str:
    told = hold.sentence
    if is_change:
        told += " That replaces its earlier freeze."
    return f"{told} Open Asks denied: {denied}."


def _still_frozen(glob: str, standing: Sequence[Hold]) -> list[str]:
    """A sentence for each freeze that covers some of the glob's topics."""
    return [f"Another freeze still applies: {each.sentence}" for each in standing if overlap(glob, each.scope.topics)]


def _not_frozen(glob: str, standing: Sequence[Hold]) -> str:
    if not standing:
        return f"There is no freeze of {glob}. Nothing is frozen."
    globs = ", ".join(each.scope.topics for each in standing)
    told = f"There is no freeze of {glob}. A freeze is lifted whole, by its own glob. These are frozen: {globs}."
    return " ".join([told, *_still_frozen(glob, standing)])
