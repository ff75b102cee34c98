"""The limits on pending Asks, and the refusal of an Ask that is over one."""

from typing import NoReturn

from msgspec import Struct

from sayso_approvals.model.asks import Ask
from sayso_approvals.model.records import Record
from sayso_approvals.redis.refusals import Refusal
from sayso_approvals.redis.store import Plan, Store
from sayso_approvals.stores.notices import Notice, Notices
from sayso_base.errors import OverLimit
from sayso_base.times import MINUTE

_QUIET = 10 * MINUTE


class PendingLimits(Struct, frozen=True):
    """How many Asks one caller, and one of its sessions, may have pending."""

    pending_per_caller: int = 1000
    pending_per_session: int = 50

    def __post_init__(self) -> None:
        if min(self.pending_per_caller, self.pending_per_session) < 1:
            raise ValueError("each limit must be at least 1")


class Limiter:
    """The ledger's commit does the counting. This says what to count, and deals with a refusal."""

    def __init__(self, store: Store, limits: PendingLimits) -> None:
        self._store = store
        self._keys = store.keys
        self._limits = limits

    def scopes(self, ask: Ask) -> dict[Refusal, tuple[str, int]]:
        """Each limit that the Ask counts against: its index of pending Asks and its size, by the refusal it gives."""
        scopes = {Refusal.CALLER: (self._keys.pending(ask.caller_id), self._limits.pending_per_caller)}
        if ask.session:
            index = self._keys.pending(f"{ask.caller_id}:{ask.session}")
            scopes[Refusal.SESSION] = (index, self._limits.pending_per_session)
        return scopes

    async def refuse(self, ask: Ask, scope: Refusal) -> NoReturn:
        """Record the refusal and raise `OverLimit`. People are told again only after a quiet spell."""
        index, limit = self.scopes(ask)[scope]
        cause = f"This {scope} has {limit} pending Asks (limits.pending_per_{scope}). Wait for answers, or cancel some."
        about = {"caller": ask.caller, "session": ask.session, "title": ask.subject.title, "digest": ask.digest}
        about |= {"tool": ask.subject.tool, "agent": ask.subject.agent}
        plan = Plan(intake=True)
        plan.record(Record("ask.refused", {**about, "reason": cause}))
        flooding = self._keys.flooding(self._store.keyring.digest("flooding", index.encode()))
        if not await self._store.call("SET", flooding, 1, "PX", _QUIET, "GET"):
            Notices(self._store).post(plan, _flood_notice(ask, scope, limit))
        await self._store.commit(plan)
        raise OverLimit(cause)


def _flood_notice(ask: Ask, scope: Refusal, limit: int) -> Notice:
    if scope is Refusal.SESSION:
        who = f"A session of {ask.caller}"
    else:
        who = f"The caller {ask.caller}"
    return Notice(
        event="caller.limited",
        title="Too many Asks are waiting",
        text=f"{who} has {limit} pending Asks, which is its limit. Its further Asks are refused without a prompt "
        "until some are answered. To list them, send: pending",
        route=ask.route,
        data={"caller": ask.caller, "session": ask.session, "limit": limit},
    )
