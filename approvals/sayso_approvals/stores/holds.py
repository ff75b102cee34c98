"""The holds in Redis, with a cache that is checked against a stamp in each commit that would allow."""

from collections.abc import Iterable

from sayso_approvals.model.holds import Hold, Holds
from sayso_approvals.redis.encoding import dump, load
from sayso_approvals.redis.refusals import Refusal
from sayso_approvals.redis.store import Command, Plan, Store
from sayso_base.codes import new_id


class HoldStore:
    """Reads the holds, and adds changes to them to a plan. Who may make a change is for its users to say."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._keys = store.keys
        self.last_read = Holds()
        """Good enough to judge by, if the commit then calls `expect` with its stamp."""
        self.read_stamp: Command = ("GET", store.keys.holds_stamp())

    async def holds(self) -> Holds:
        """The holds that stand now."""
        return await self.holds_at(await self._store.call(*self.read_stamp))

    async def holds_at(self, stamp: str | None) -> Holds:
        """The holds, given the reply to `read_stamp`. They are read again only when the stamp has moved."""
        if (stamp or "") != self.last_read.stamp:
            replies = await self._store.batch(("MULTI",), self.read_stamp, ("HVALS", self._keys.holds()), ("EXEC",))
            stamp, stored = replies[-1]
            self.last_read = Holds(stamp or "", [load(each, Hold) for each in stored])
        return self.last_read

    def expect(self, plan: Plan, stamp: str) -> None:
        """Have the plan refused if the holds have changed since they had this stamp."""
        plan.expect(Refusal.HOLDS, self.read_stamp, stamp)

    def change(self, plan: Plan, before: Holds, *, lifted: Iterable[Hold] = (), placed: Iterable[Hold] = ()) -> None:
        """Have the plan lift some holds and place others, unless the holds have changed since `before`."""
        self.expect(plan, before.stamp)
        for hold in lifted:
            plan.write("HDEL", self._keys.holds(), hold.name)
        for hold in placed:
            plan.write("HSET", self._keys.holds(), hold.name, dump(hold))
        plan.write("SET", self._keys.holds_stamp(), new_id())
