"""Reading the audit stream, and recording what changes no other state."""

from collections.abc import AsyncGenerator
from typing import Any

import msgspec

from sayso_approvals.model.formats import FORMAT
from sayso_approvals.model.records import Record
from sayso_approvals.redis.encoding import check_format, load
from sayso_approvals.redis.replies import pairs, stream_entries
from sayso_approvals.redis.store import Plan, Store
from sayso_base.times import SECOND, iso

START = "0-0"
_BATCH = 500

Entry = dict[str, Any]
Stored = tuple[str, list[str]]
"""An entry of the stream, as Redis gives it."""


class Bookmark(msgspec.Struct, frozen=True):
    """Which archive is this namespace's, and the last record that is safe in it."""

    archive: str = ""
    seq: int = 0
    hash: str = ""
    position: str = START
    folder: str = ""

    @property
    def name(self) -> str:
        """The archive's id and the number of that record, as one word."""
        return f"{self.archive}.{self.seq}"


class Extent(msgspec.Struct, frozen=True):
    """How the records are shared between Redis and the archive."""

    bookmark: Bookmark
    backlog: int
    starts: str
    """The id of the oldest record in Redis if the archive has older ones, else empty."""
    starts_at: int | None = None
    """That record's date."""


class Audit:
    """The audit stream in Redis. A position in it is the id of an entry."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._key = store.keys.audit()

    async def record(self, record: Record) -> None:
        """Add a record. That of a call raises `Backlogged` while too many records await the archiver."""
        plan = Plan(intake=record.event == "call")
        plan.record(record)
        await self._store.commit(plan)

    async def extent(self) -> Extent:
        """Where the archive ends, and where the records in Redis start."""
        (stored, kept), length, oldest = await self._store.batch(
            ("HMGET", self._store.keys.archive(), "bookmark", "kept"),
            ("XLEN", self._key),
            ("XRANGE", self._key, "-", "+", "COUNT", 1),
        )
        bookmark = Bookmark()
        if stored:
            bookmark = load(stored, Bookmark)
        kept = int(kept or 0)
        backlog = max(0, length - kept)
        if oldest and bookmark.seq > kept:
            return Extent(bookmark, backlog, oldest[0][0], date_of(oldest[0]))
        return Extent(bookmark, backlog, "")

    async def holds(self, position: str) -> bool:
        """Whether the record at this position is still in Redis."""
        return bool(await self._store.call("XRANGE", self._key, position, position))

    async def position(self, *, back: int = 0) -> str:
        """The place in the stream that has `back` records after it."""
        upper = "+"
        left = back + 1
        while entries := await self._store.call("XREVRANGE", self._key, upper, "-", "COUNT", min(left, _BATCH)):
            oldest_id, _ = entries[-1]
            left -= len(entries)
            if not left:
                return str(oldest_id)
            upper = f"({oldest_id}"
        return START

    async def after(self, position: str, *, follow: bool = False) -> AsyncGenerator[list[Entry], None]:
        """Records in batches, oldest first. When following, an empty batch comes every few quiet seconds."""
        block = ("BLOCK", 3000) if follow else ()
        async with self._store.blocking_connection() as call:
            while True:
                reply = await call(("XREAD", "COUNT", _BATCH, *block, "STREAMS", self._key, position))
                entries = stream_entries(reply)
                yield [entry(each) for each in entries]
                if not follow and len(entries) < _BATCH:
                    return
                if entries:
                    position, _ = entries[-1]


def id_moment(entry_id: str) -> int:
    """The moment in an entry's id. After the clock was ahead, it is later than the entry's date."""
    return int(entry_id.partition("-")[0])


def date_of(stored: Stored) -> int:
    """When a record was made, by Redis's clock.

    While the id agrees with the stored date, the id counts, so that every release archives the record alike.
    """
    entry_id, flat = stored
    by_id = id_moment(entry_id)
    date = pairs(flat).get("at", "")
    if date.isdecimal() and int(date) < by_id - SECOND:
        return int(date)
    return by_id


def entry(stored: Stored) -> Entry:
    """A record with every field that it has. One that is not even JSON is kept as text, and holds up no other."""
    entry_id, flat = stored
    text = pairs(flat).get("record", " ".join(flat))
    try:
        fields = msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.DecodeError:
        fields = {}
    if isinstance(fields.get("format"), int):
        check_format(fields["format"])
    if "format" not in fields or not isinstance(fields.get("event"), str):
        fields = {"format": FORMAT, "event": "audit.damaged", "text": text}
    own = {"id": entry_id, "at": iso(date_of(stored))}
    # The id and the date come first, and no field of the record overrides them.
    return own | fields | own
