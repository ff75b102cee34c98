"""What the tests of freezes share."""

from channel_contracts.waiting import until
from sayso_approvals.redis.encoding import dump
from sayso_approvals.redis.store import moment
from sayso_approvals.stores.presence import Heartbeat
from sayso_approvals.stores.steering import Actor

ADMIN = Actor(name="root", channel="cli", is_admin=True)


async def freeze_that_has_ended(approvals, topics):
    """No sweeper has lifted it."""
    await approvals.freezes.freeze(ADMIN, topics, length=1)

    async def is_over():
        return topics not in [hold.scope.topics for hold in await approvals.freezes.standing()]

    await until(is_over)


async def beat(store, health, host="old-host", can=()):
    """Stores a role's heartbeat. With no `can`, it is one of format 1."""
    now = moment(await store.call("TIME"))
    await store.call("HSET", store.keys.roles(), f"{host}:{health.role}", dump(Heartbeat(health, host, 7, now, can)))
