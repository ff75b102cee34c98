"""Jumps of the clocks of the run's own processes. The machine's clock, which the checker goes by, is never touched."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Sequence

from channel_contracts.waiting import until
from chaos.direct import Direct
from chaos.evidence import Dates
from chaos.fleet import Process
from chaos.replicas import Replicas
from sayso_approvals.stores.audit_stream import Audit
from sayso_base.errors import StoreDown
from sayso_base.times import DAY, HOUR
from tests.support.clocks import Clock

SET_UP_AT = -3 * DAY
"""Redis's clock while people are enrolled, so that the archive has an older file to lose."""
_FAR = 500 * DAY
_PATIENCE = 120


def of_roles(processes: Sequence[Process]) -> dict[str, Callable[[random.Random], Awaitable[None]]]:
    """These can come at any time, since no deadline goes by a role's clock."""

    async def jump(victims: Sequence[Process], dice: random.Random) -> None:
        ahead = dice.choice([_FAR, -_FAR, 3 * HOUR, -3 * HOUR])
        for each in victims:
            each.clock.set(ahead)
        await asyncio.sleep(dice.uniform(0.5, 10))
        for each in victims:
            each.clock.set(0)

    return {
        "jump of every role's clock": lambda dice: jump(processes, dice),
        "jump of one role's clock": lambda dice: jump([dice.choice(processes)], dice),
    }


class RedisJump:
    """Every clock goes far ahead, the archiver restarts, and they go as far back before they are right again.

    This comes before the first Ask, because it would rightly end any that were pending, and the checker could not
    tell that from a lost one. The audit stream's ids then stay ahead for the whole run.
    """

    def __init__(self, redis: Replicas, processes: Sequence[Process], direct: Direct, audit: Audit) -> None:
        self._redis = redis
        self._clocks: list[Clock] = [redis.clock, *(each.clock for each in processes)]
        self._archiver = next(each for each in processes if each.role == "archiver")
        self._direct = direct
        self._audit = audit

    async def play(self) -> Dates:
        await self._set(0)
        await self._set(_FAR)
        await self._archiver.kill()
        # The archiver looks for files to delete between the first and the second.
        await self._leave_a_record()
        await self._leave_a_record()
        await self._set(-_FAR)
        right_since = time.time()
        await self._set(0)
        return Dates(after=await self._audit.position(), since=right_since)

    async def _set(self, ahead: int) -> None:
        for clock in self._clocks:
            clock.set(ahead)
        await self._leave_a_record()
        # A master whose clock jumps takes its replicas for dead, and they must connect again.
        await self._redis.whole()

    async def _leave_a_record(self) -> None:
        await until(lambda: self._direct.call("true"), _PATIENCE, "a call being judged")
        await until(self._archived, _PATIENCE, "its record being archived")

    async def _archived(self) -> bool:
        try:
            return not (await self._audit.extent()).backlog
        except StoreDown:
            return False
