"""One connection that all of a process's requests share. Those that arrive together make one round trip.

With `min_replicas`, each round trip ends in a write and a WAIT. Replication is in order, so the replicas then hold all
that was written or read before, and only then is any reply handed over. On a connection that has not written, WAIT
would prove nothing.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from hiredis import pack_command
from redis import exceptions
from redis.asyncio.connection import AbstractConnection

from sayso_approvals.redis.endpoint import Endpoint

PATIENCE = 5.0
_WAIT_MS = 2000
_MOST = 500

Commands = Sequence[Sequence[Any]]


class Unconfirmed(exceptions.RedisError):
    """Too few replicas acknowledged a round trip in time."""


class _Request(NamedTuple):
    packed: bytes
    commands: int
    replies: "asyncio.Future[list[Any]]"


def _pack(commands: Commands) -> bytes:
    return b"".join([pack_command(tuple(command)) for command in commands])


class Pipeline:
    """Batches concurrent requests into round trips. `barrier` is the key that is written before each WAIT."""

    def __init__(self, endpoint: Endpoint, barrier: str, min_replicas: int) -> None:
        self._endpoint = endpoint
        self._min_replicas = min_replicas
        self._barrier = _pack([("SET", barrier, 1, "PX", 60_000), ("WAIT", min_replicas, _WAIT_MS)])
        self._connection: AbstractConnection | None = None
        self._queue: deque[_Request] = deque()
        self._pump: asyncio.Task[None] | None = None

    def request(self, commands: Commands) -> "asyncio.Future[list[Any]]":
        """Queue commands, and return the future of their replies.

        Nothing is ever sent twice: a lost reply may belong to a write that happened.
        """
        loop = asyncio.get_running_loop()
        replies: asyncio.Future[list[Any]] = loop.create_future()
        # Packed here, so that what cannot be encoded fails only its own request.
        self._queue.append(_Request(_pack(commands), len(commands), replies))
        if self._pump is None or self._pump.done():
            # The task ends when the queue is empty, and hands each of its failures to those who wait.
            self._pump = loop.create_task(self._empty_queue())
        return replies

    async def close(self) -> None:
        """Fail the requests that are under way, and hang up."""
        if self._pump:
            self._pump.cancel()
            await asyncio.wait([self._pump])
        await self._hang_up()

    async def _empty_queue(self) -> None:
        while self._queue:
            taken = (self._queue.popleft() for _ in range(min(len(self._queue), _MOST)))
            requests = [each for each in taken if not each.replies.done()]
            try:
                async with asyncio.timeout(PATIENCE):
                    replies = await self._round_trip(requests)
            except Exception as error:
                await self._fail_all(requests, error)
                continue
            except BaseException:
                await self._fail_all(requests, ConnectionError("it was closed"))
                raise
            start = 0
            for _, count, future in requests:
                if not future.done():
                    future.set_result(replies[start : start + count])
                start += count

    async def _fail_all(self, sent: Sequence[_Request], error: Exception) -> None:
        # The requests that are still in the queue have waited as long.
        for request in (*sent, *self._queue):
            if not request.replies.done():
                request.replies.set_exception(error.with_traceback(None))
        self._queue.clear()
        await self._hang_up()

    async def _round_trip(self, requests: Sequence[_Request]) -> list[Any]:
        """A command that Redis refuses has its error in place of a reply."""
        if not requests:
            return []
        connection = await self._connected()
        packed = b"".join([each.packed for each in requests])
        expected = sum(each.commands for each in requests)
        if self._min_replicas:
            packed += self._barrier
            expected += 2
        await connection.send_packed_command(packed, check_health=False)
        replies = []
        for _ in range(expected):
            try:
                replies.append(await connection.read_response())
            except exceptions.ReadOnlyError:
                raise  # it is no longer the master
            except exceptions.ResponseError as error:
                replies.append(error.with_traceback(None))
        if self._min_replicas:
            wrote, confirmed = replies[-2:]
            for reply in (wrote, confirmed):
                if isinstance(reply, Exception):
                    raise reply
            if confirmed < self._min_replicas:
                raise Unconfirmed(f"{confirmed} of the {self._min_replicas} replicas in redis.min_replicas")
        return replies

    async def _connected(self) -> AbstractConnection:
        try:
            # With nothing asked, there is something to read only if Redis has hung up.
            if self._connection and not await self._connection.can_read():
                return self._connection
        except (exceptions.RedisError, OSError):
            pass
        await self._hang_up()
        self._connection = await self._endpoint.connect()
        return self._connection

    async def _hang_up(self) -> None:
        connection = self._connection
        self._connection = None
        if connection:
            await connection.disconnect(nowait=True)
