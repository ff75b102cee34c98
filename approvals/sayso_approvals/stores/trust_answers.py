"""Answers about folders, on their way from the commit that closes an Ask to the gateway that has those folders."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from sayso_approvals.model.asks import KEPT, Ask, State, Trust
from sayso_approvals.redis.encoding import dump, load
from sayso_approvals.redis.refusals import Refusal
from sayso_approvals.redis.store import Plan, Store


def leave_trusts(store: Store, plan: Plan, ask: Ask) -> None:
    if ask.trusts and ask.state in (State.ALLOWED, State.DENIED):
        key, allowed = store.keys.trusts(ask.trust_home), ask.state is State.ALLOWED
        by = ", ".join(vote.person for vote in (ask.votes if allowed else ask.votes[-1:]))
        for trust in ask.trusts:
            plan.write("HSET", key, trust.folder, dump(replace(trust, trusted=allowed, by=by, at=ask.closed)))
        plan.write("PEXPIRE", key, KEPT)


async def collect_trusts(store: Store, home: str, keep: Callable[[Sequence[Trust]], None]) -> None:
    """They leave Redis only once `keep` has returned."""
    key = store.keys.trusts(home)
    if stored := await store.call("HVALS", key):
        trusts, plan = [load(each, Trust) for each in stored], Plan()
        keep(trusts)
        for trust, text in zip(trusts, stored, strict=True):
            plan.expect(Refusal.TRUST, ("HGET", key, trust.folder), text)
            plan.write("HDEL", key, trust.folder)
        await store.commit(plan)
