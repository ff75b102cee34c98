"""The connection to Redis, and the plan that `commit.lua` carries out."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Any, Self
from urllib.parse import urlsplit

import msgspec
from redis import exceptions
from redis.asyncio import BlockingConnectionPool
from redis.asyncio.connection import AbstractConnection

from sayso_approvals.errors import Backlogged, BadInput, Conflict, StoreDown
from sayso_approvals.keyring import Keyring
from sayso_approvals.keys import Keys
from sayso_approvals.records import Record
from sayso_approvals.stored import FORMAT, check_format, dump

BACKLOG_LIMIT = 100_000
CHANGES_CAP = 10_000
_CONNECTIONS = 16
_PATIENCE = 5.0

Command = Sequence[str | int]


class Plan(msgspec.Struct):
    """Checks, records and writes that take effect together or not at all. `commit.lua` explains each field."""

    deadline: int = 0
    intake: bool = False
    same: list[tuple[str, list[str], str]] = []
    below: list[tuple[str, list[str], int]] = []
    records: list[str] = []
    writes: list[list[str]] = []
    changes: list[str] = []

    def expect(self, name: str, read: Command, value: str | None) -> None:
        self.same.append((name, _words(read), value or ""))

    def limit(self, name: str, read: Command, limit: int) -> None:
        self.below.append((name, _words(read), limit))

    def record(self, record: Record) -> None:
        self.records.append(dump({"event": record.event, **record.fields}))

    def write(self, *command: str | int) -> None:
        self.writes.append(_words(command))


def _words(command: Command) -> list[str]:
    # Lua would turn a large number into a float.
    return [str(word) for word in command]


def moment(time_reply: Sequence[str]) -> int:
    return int(time_reply[0]) * 1000 + int(time_reply[1]) // 1000


class Store:
    """Replies are Redis's own, as strings. Nothing is resent here: a lost reply may belong to a write that happened."""

    def __init__(self, url: str, namespace: str, keyring: Keyring, backlog_limit: int = BACKLOG_LIMIT) -> None:
        self.keys = Keys(namespace)
        self.keyring = keyring
        self.backlog_limit = backlog_limit
        try:
            parts = urlsplit(url)
            self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
            self._pool = BlockingConnectionPool.from_url(
                url,
                max_connections=_CONNECTIONS,
                # The library's own timeouts use `wait_for`, which on Python 3.11 can swallow a cancellation.
                timeout=None,
                socket_timeout=None,
                socket_connect_timeout=None,
                decode_responses=True,
                protocol=2,
                driver_info=None,
            )
            self._pool.make_connection()  # type: ignore[no-untyped-call]
        except (ValueError, TypeError, exceptions.RedisError):
            # The library's message can quote the password.
            raise BadInput(
                "redis.url must look like redis://host:6379/0, rediss://… or unix:///path, with no unknown option."
            ) from None
        self._script = files(__package__).joinpath("commit.lua").read_text("utf-8")
        self._script_id = hashlib.sha1(self._script.encode(), usedforsecurity=False).hexdigest()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.disconnect()

    async def join(self) -> None:
        """Make sure that this Redis can serve, and that its other users hold the same key."""
        version = (await self.call("INFO", "server")).partition("redis_version:")[2].split()[0]
        if int(version.split(".")[0]) < 7:
            raise Conflict(f"Redis at {self.address} is version {version}. Sayso needs Redis 7 or newer, or Valkey.")
        check_format(int(await self.call("SET", self.keys.format(), FORMAT, "NX", "GET") or FORMAT))
        theirs = await self.call("SET", self.keys.fingerprint(), self.keyring.fingerprint, "NX", "GET")
        if theirs not in (None, self.keyring.fingerprint):
            raise Conflict(
                f"The namespace '{self.keys.namespace}' in Redis was set up with another secrets.key. "
                "Give every role that same key, or choose another redis.namespace."
            )

    async def call(self, *command: str | int) -> Any:
        return (await self.batch(command))[0]

    async def batch(self, *commands: Command) -> list[Any]:
        """Several commands in one round trip. Not atomic."""
        try:
            return await self._pooled(commands)
        except (exceptions.RedisError, OSError) as error:
            raise self._down(error) from error

    async def commit(self, plan: Plan) -> str:
        """Returns "" when done, else the name of the check that refused."""
        keys = self.keys.audit(), self.keys.changes(), self.keys.archive()
        arguments = (len(keys), *keys, msgspec.msgpack.encode(plan), self.backlog_limit, CHANGES_CAP)
        try:
            try:
                [refusal] = await self._pooled([("EVALSHA", self._script_id, *arguments)])
            except exceptions.NoScriptError:
                [refusal] = await self._pooled([("EVAL", self._script, *arguments)])
        except (exceptions.RedisError, OSError) as error:
            raise self._down(error) from error
        if refusal == "backlog":
            raise Backlogged(
                f"The audit backlog has reached its limit of {self.backlog_limit:,} records (audit.backlog), so "
                "nothing new is taken. Start the archiver, or free its disk: `sayso status` says which."
            )
        return str(refusal)

    @asynccontextmanager
    async def line(self) -> AsyncIterator[Callable[[Command], Awaitable[Any]]]:
        """A connection outside the pool, for reads that block."""
        connection: AbstractConnection = self._pool.make_connection()  # type: ignore[no-untyped-call]

        async def call(command: Command) -> Any:
            try:
                async with asyncio.timeout(_PATIENCE):
                    return (await _exchange(connection, [command]))[0]
            except (exceptions.RedisError, OSError) as error:
                raise self._down(error) from error

        try:
            yield call
        finally:
            await connection.disconnect(nowait=True)

    async def _pooled(self, commands: Sequence[Sequence[Any]]) -> list[Any]:
        async with asyncio.timeout(_PATIENCE):
            connection = await self._pool.get_connection()  # type: ignore[no-untyped-call]
            try:
                return await _exchange(connection, commands)
            finally:
                await self._pool.release(connection)

    def _down(self, error: Exception) -> StoreDown:
        cause = str(error).rstrip(".") or type(error).__name__
        if isinstance(error, exceptions.AuthenticationError | exceptions.NoPermissionError):
            return StoreDown(f"Redis at {self.address} refused the login ({cause}). Check the password in redis.url.")
        if isinstance(error, exceptions.ResponseError):
            return StoreDown(f"Redis at {self.address} refused a command ({cause}). Check its memory, disk and log.")
        return StoreDown(f"Redis at {self.address} cannot be reached ({cause}). Start it, or correct redis.url.")


async def _exchange(connection: AbstractConnection, commands: Sequence[Sequence[Any]]) -> list[Any]:
    try:
        await connection.send_packed_command(connection.pack_commands(commands))
        return [await connection.read_response() for _ in commands]
    except BaseException:
        # Unread replies would be taken for the next user's.
        await connection.disconnect(nowait=True)
        raise
