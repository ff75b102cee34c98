"""Which roles are running, and how they are."""

import asyncio
import os
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from msgspec import Struct

from sayso_approvals.redis.encoding import dump, load
from sayso_approvals.redis.replies import pairs
from sayso_approvals.redis.store import Store, moment
from sayso_base.backoff import through_outages
from sayso_base.errors import StoreDown
from sayso_base.times import SECOND

_INTERVAL = 5 * SECOND
_STALE = 3 * _INTERVAL
_GLANCE = 0.5

HOLDS = "holds"
QUESTIONS = "questions"
ABILITIES = (HOLDS, QUESTIONS)
"""What a role of this release can do, and one of format 1 cannot."""


class Health(Struct, frozen=True, kw_only=True):
    """What a running role says of itself. An empty `problem` means that it is well."""

    role: str
    channel: str = ""
    platform: str = ""
    standby: bool = False
    problem: str = ""
    loosened: tuple[str, ...] = ()
    """The flags that a gateway runs with."""
    partial: bool = False
    """A channel's problem is with some of its chats, and the others can still be told things."""
    policy: str = ""
    """The version of the policy that a gateway has in force. One of format 1 gives none."""
    earlier_policies: tuple[str, ...] = ()
    """While its file is being saved, the versions that still count beside that one."""


class Heartbeat(Struct, frozen=True):
    """A role's health, with the process that reported it and when, by Redis's clock."""

    health: Health
    host: str
    pid: int
    at: int
    can: tuple[str, ...] = ()


def blind_to_holds(beats: Sequence[Heartbeat]) -> str:
    """Which running gateway would let a held call through, and what to do about it. Empty if none would."""
    for beat in beats:
        if beat.health.role == "gateway" and HOLDS not in beat.can:
            return (
                f"The gateway on {beat.host} (pid {beat.pid}) runs an older Sayso, which obeys no pause or stop, "
                "and no freeze. Upgrade Sayso there, and restart that gateway."
            )
    return ""


def has_older_role(beats: Sequence[Heartbeat]) -> bool:
    """Whether a role of format 1 runs.

    It counts a vote in spite of a freeze or a removal, but cannot reopen a closed Ask. So those close their Asks first.
    """
    return any(HOLDS not in beat.can for beat in beats)


def differing_policies(beats: Sequence[Heartbeat]) -> str:
    """Which gateways hold which policy, if they differ. Empty if they agree.

    Gateways notice a save at different moments, so a version that still counts on all of them is agreement.
    """
    gateways = [beat for beat in beats if beat.health.policy]
    counting = [{beat.health.policy, *beat.health.earlier_policies} for beat in gateways]
    if not gateways or set.intersection(*counting):
        return ""
    places: dict[str, list[str]] = {}
    for beat in sorted(gateways, key=lambda beat: (beat.host, beat.pid)):
        places.setdefault(beat.health.policy, []).append(f"{beat.host} (pid {beat.pid})")
    held = "; ".join(f"{version} on {', '.join(where)}" for version, where in places.items())
    return f"The gateways hold different policies, so a verdict depends on which is asked: {held}."


def channel_problem(name: str, beats: Sequence[Heartbeat]) -> str:
    """What is wrong with a channel, going by its workers' heartbeats. Empty if nothing is."""
    workers = [beat.health for beat in beats if beat.health.channel == name]
    senders = [worker for worker in workers if not worker.standby]
    for worker in senders + workers:
        if worker.problem:
            return worker.problem
    if senders:
        return ""
    if workers:
        return "No worker holds its lease yet."
    return f"No worker runs. Start `sayso serve channel {name}`."


def can_tell(name: str, beats: Sequence[Heartbeat]) -> bool:
    """Whether a notice on this channel is likely to reach anyone."""
    senders = [beat.health for beat in beats if beat.health.channel == name and not beat.health.standby]
    return any(sender.partial or not sender.problem for sender in senders)


class Presence:
    """The heartbeats of every role in a namespace."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._key = store.keys.roles()

    async def announce(self, instance: str, health: Callable[[], Health]) -> NoReturn:
        """Keep one role's heartbeat fresh, and withdraw it on the way out."""
        field = f"{instance}:{health().role}:{health().channel}"

        async def beat() -> None:
            while True:
                told = health()
                now = moment(await self._store.call("TIME"))
                heartbeat = dump(Heartbeat(told, socket.gethostname(), os.getpid(), now, ABILITIES))
                await self._store.batch(("HSET", self._key, field, heartbeat), ("PEXPIRE", self._key, _STALE))
                for _ in range(int(_INTERVAL / SECOND / _GLANCE)):
                    await asyncio.sleep(_GLANCE)
                    if health() != told:
                        break
                # Reading the heartbeats clears away those of dead roles.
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
        beats = {field: load(stored, Heartbeat) for field, stored in pairs(flat).items()}
        if stale := [field for field, beat in beats.items() if abs(moment(time) - beat.at) > _STALE]:
            await self._store.call("HDEL", self._key, *stale)
        return [beat for field, beat in sorted(beats.items()) if field not in stale]
