"""Finding out how a Redis is set up, without writing to it."""

from contextlib import suppress

from msgspec import Struct

from sayso_approvals.redis.store import Store
from sayso_base.errors import StoreDown


class ServerFacts(Struct, frozen=True, kw_only=True):
    """A server's settings and state. None is for what it would not tell.

    A managed Redis often refuses CONFIG, and trims INFO.
    """

    version: str
    is_replica: bool
    appends: bool | None
    fsync: str | None
    snapshots: bool | None
    failed_to_save: bool
    eviction: str | None
    memory_used: int
    memory_limit: int
    """0 for no limit."""
    has_another_key: bool
    """The namespace was set up with a key that is not this store's."""


async def server_facts(store: Store) -> ServerFacts:
    """Ask the store's Redis about itself."""
    text, fingerprint = await store.batch(("INFO",), ("GET", store.keys.fingerprint()))
    info = {}
    for line in text.splitlines():
        name, _, value = line.partition(":")
        info[name] = value
    appends = None
    if "aof_enabled" in info:
        appends = info["aof_enabled"] == "1"
    save = await _setting(store, "save")
    snapshots = None
    if save is not None:
        snapshots = bool(save)
    return ServerFacts(
        version=info.get("redis_version", "0"),
        is_replica=info.get("role") == "slave",
        appends=appends,
        fsync=await _setting(store, "appendfsync"),
        snapshots=snapshots,
        failed_to_save="err" in (info.get("aof_last_write_status"), info.get("rdb_last_bgsave_status")),
        eviction=info.get("maxmemory_policy") or await _setting(store, "maxmemory-policy"),
        memory_used=int(info.get("used_memory", 0)),
        memory_limit=int(info.get("maxmemory", 0)),
        has_another_key=fingerprint not in (None, store.keyring.fingerprint),
    )


async def _setting(store: Store, name: str) -> str | None:
    with suppress(StoreDown, IndexError):
        return str((await store.call("CONFIG", "GET", name))[1])
    return None
