"""Which roles are running, and how they are."""

import asyncio
import os
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from msgspec import Struct

from sayso_approvals.redis.encoding import dump, load
from sayso_approvals.redis.store import Store, moment
from sayso_base.backoff import through_outages
from sayso_base.errors import StoreDown
from sayso_base.times import SECOND

_INTERVAL = 5 * SECOND
_STALE = 3 * _INTERVAL
_GLANCE = 0.5


class Health(Struct, frozen=True, kw_only=True):
    role: str
    channel: str = ""
    platform: str = ""
    standby: bool = False
    problem: str = ""
    loosened: tuple[str, ...] = ()
    """The flags that a gateway runs with."""
    partial: bool = False
    """A channel's problem is with some of its chats, and the others can still be told things."""


class Heartbeat(Struct, frozen=True):
    health: Health
    host: str
    pid: int
    at: int


def channel_problem(name: str, beats: Sequence[Heartbeat]) -> str:
    workers = [beat.health for beat in beats if beat.health.channel == name]
    senders = [worker for worker in workers if not worker.standby]
    absent = "No worker holds its lease yet." if workers else f"No worker runs. Start `sayso serve channel {name}`."
    return next((worker.problem for worker in senders + workers if worker.problem), "" if senders else absent)


def can_tell(name: str, beats: Sequence[Heartbeat]) -> bool:
    """Whether a notice on this channel is likely to reach anyone."""
    senders = [beat.health for beat in beats if beat.health.channel == name and not beat.health.standby]
    return any(sender.partial or not sender.problem for sender in senders)


class Presence:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._key = store.keys.roles()

    async def announce(self, instance: str, health: Callable[[], Health]) -> NoReturn:
        """Keep one role's heartbeat fresh, and withdraw it on the way out."""
        field = f"{instance}:{health().role}:{health().channel}"

        async def beat() -> None:
            while True:
                told, now = health(), moment(await self._store.call("TIME"))
                heartbeat = dump(Heartbeat(told, socket.gethostname(), os.getpid(), now))
                await self._store.batch(("HSET", self._key, field, heartbeat), ("PEXPIRE", self._key, _STALE))
                for _ in range(int(_INTERVAL / SECOND / _GLANCE)):
                    await asyncio.sleep(_GLANCE)
                    if health() != told:
                        break
                await self.running()

        try:
            await through_outages(f"The {health().role} heartbeat", beat)
        finally:
            with suppress(StoreDown, TimeoutError):
                async with asyncio.timeout(1):
                    await self._store.call("HDEL", self._key, field)

    async def running(self) -> list[Heartbeat]:
        """The live heartbeats. Those of roles that died without a word are cleared away."""
        time, flat = await self._store.batch(("TIME",), ("HGETALL", self._key))
        beats = {field: load(stored, Heartbeat) for field, stored in zip(flat[::2], flat[1::2], strict=True)}
        if stale := [field for field, beat in beats.items() if abs(moment(time) - beat.at) > _STALE]:
            await self._store.call("HDEL", self._key, *stale)
        return [beat for field, beat in sorted(beats.items()) if field not in stale]
