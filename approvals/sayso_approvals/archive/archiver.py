"""Drains the audit stream into the archive: write, sync, move the bookmark, trim, in that order.

The files are the truth, and the bookmark in Redis may lag behind them. So after a crash, an outage or any other
surprise, the archiver starts over the same way: it lays the stream beside the files, and goes on from the first record
that they lack. It compares whole records, never ids alone, which a restored Redis can hand out again.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple, NoReturn, Self, TypeVar

from sayso_approvals.archive import chain, gaps
from sayso_approvals.archive.chain import Link
from sayso_approvals.archive.folder import Folder
from sayso_approvals.archive.gaps import Gap
from sayso_approvals.archive.signatures import Signer
from sayso_approvals.archive.timekeeper import Timekeeper
from sayso_approvals.archive.writer import Writer
from sayso_approvals.model.asks import Route
from sayso_approvals.model.records import Record
from sayso_approvals.redis.encoding import dump, load
from sayso_approvals.redis.refusals import Refusal
from sayso_approvals.redis.store import Plan, Store, moment
from sayso_approvals.stores.audit_stream import START, Bookmark, Stored, date_of, entry, id_moment
from sayso_approvals.stores.notices import Notice, Notices
from sayso_approvals.stores.presence import Health
from sayso_base.backoff import backoff
from sayso_base.errors import Conflict, SaysoError, StoreDown, Unreadable
from sayso_base.times import DAY, HOUR, SECOND, iso

T = TypeVar("T")

_log = logging.getLogger(__name__)
_BATCH = 500
_BLOCK_MS = 3000
_LAST_DRAIN = 2.0
"""Seconds that a cancelled archiver has for the records that are still waiting."""


@dataclass(frozen=True, kw_only=True)
class Duties:
    """An archiver's settings, from the `[audit]` table. Durations are milliseconds, except `linger`."""

    folder: Path
    retain: int | None = 400 * DAY
    window: int = 10_000
    notify: str = ""
    notify_every: int = HOUR
    abandon: str = ""
    linger: float = 0.5
    """Seconds to let records gather, so that they share a sync and a signature."""


class _Moved(Exception):
    """Redis is not as the archiver left it."""


class _Overlap(NamedTuple):
    """The last record past the bookmark that both the stream and the files have."""

    position: str
    """Its id in the stream."""
    distance: int
    """How many records past the bookmark it is."""
    seq: int


class Archiver:
    """The role that moves audit records from Redis to the archive's folder, and prunes both."""

    def __init__(
        self, store: Store, signer: Signer, duties: Duties, timer: Callable[[], float] = time.monotonic
    ) -> None:
        self._store = store
        self._stream = store.keys.audit()
        self._state = store.keys.archive()
        self._signer = signer
        self._duties = duties
        self._writer = Writer(Folder(duties.folder), signer, store.keys.namespace)
        self._time = Timekeeper(Folder(duties.folder), self._writer, timer)
        # One thread, so that a write which outlives its cancelled task ends before the next starts.
        self._thread = ThreadPoolExecutor(1, "archiver")
        self._script = files(__package__).joinpath("advance.lua").read_text("utf-8")
        self._bookmark = ""
        """The bookmark as Redis should hold it."""
        self._position = START
        """The stream's id for the last archived record."""
        self._kept = 0
        """How many archived records the stream still holds."""
        self._next_pruning = 0
        self._problem = ""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(OSError):
            await self._aside(self._time.save)
        await self._aside(self._writer.close)
        self._thread.shutdown()

    def health(self) -> Health:
        """What the role's heartbeat says: why it has stopped, if it has."""
        return Health(role="archiver", problem=self._problem)

    async def run(self) -> NoReturn:
        """Archive until cancelled. Whatever goes wrong is told through `health`, and tried again."""
        failures = 0
        try:
            while True:
                try:
                    await self._follow()
                except _Moved:
                    await asyncio.sleep(self._duties.linger)
                except (SaysoError, OSError) as error:
                    if not self._problem:
                        failures = 0
                    failures += 1
                    self._tell(self._explain(error))
                    await asyncio.sleep(backoff(failures, longest=2.0))
        except asyncio.CancelledError:
            with suppress(SaysoError, OSError, _Moved):
                async with asyncio.timeout(_LAST_DRAIN):
                    await self.resume()
                    await self.drain()
            raise

    async def resume(self) -> None:
        """Find where the files and the stream part. Raises Conflict if this is not the namespace's archive."""
        while True:
            with suppress(_Moved):
                return await self._resume()

    async def _resume(self) -> None:
        writer = self._writer
        await self._aside(writer.open)
        stored, kept = await self._store.call("HMGET", self._state, "bookmark", "kept")
        bookmark = None
        gap = None
        if stored:
            bookmark = load(stored, Bookmark)
            gap = await self._gap_at(bookmark)
        await self._aside(writer.establish)

        if bookmark and not gap:
            overlap = await self._overlap(bookmark)
            kept = int(kept or 0) + overlap.distance
        else:
            overlap = await self._overlap(Bookmark(archive=writer.archive))
            kept = overlap.distance
        if not gap and overlap.seq < writer.seq:
            gap = Gap.REWOUND
        await self._aside(partial(writer.mend, keep=gap is not None or bookmark is None))
        self._bookmark = stored or ""
        record = ""
        if gap:
            record = gaps.gap_record(gap, writer.seq, bookmark)
        await self._advance(overlap.position, kept, record)
        await self._start_timekeeper()
        if gap:
            _log.warning("The archive goes on after record %d, and records a gap. %s", writer.seq, gaps.REASONS[gap])

    async def _gap_at(self, bookmark: Bookmark) -> Gap | None:
        """Why the archive cannot simply go on from the bookmark. Raises Conflict if it may not go on at all."""
        compare = partial(gaps.mismatch, bookmark, self._writer, self._duties.folder, self._store.keys.namespace)
        if mismatch := await self._aside(compare):
            if self._duties.abandon.strip() != bookmark.name:
                raise Conflict(
                    f'{mismatch} If that is lost for good, set audit.abandon = "{bookmark.name}" and start again: '
                    "this folder then takes over, and records the gap."
                )
            return Gap.ABANDONED
        if bookmark.position != START and not await self._read(bookmark.position, bookmark.position):
            return Gap.TRIMMED
        return None

    async def _start_timekeeper(self) -> None:
        next_record = ("XRANGE", self._stream, f"({self._position}", "+", "COUNT", 1)
        clock, waiting = await self._store.batch(("TIME",), next_record)
        if waiting:
            first_waiting = date_of(waiting[0])
        else:
            first_waiting = moment(clock)
        await self._aside(partial(self._time.start, first_waiting))

    async def drain(self) -> None:
        """Archive all that the stream holds now."""
        while True:
            bookmark, entries, clock, length = await self._store.batch(
                ("HGET", self._state, "bookmark"),
                ("XRANGE", self._stream, self._position, "+", "COUNT", _BATCH + 1),
                ("TIME",),
                ("XLEN", self._stream),
            )
            if bookmark != self._bookmark:
                raise _Moved
            if self._position != START:
                # The range starts with the last archived record, which shows that the stream is still the same one.
                if not entries or entries[0][0] != self._position:
                    raise _Moved
                del entries[0]
            waiting = max(len(entries), length - self._kept)
            await self._aside(partial(self._time.read, moment(clock), waiting=waiting))
            if entries:
                await self._archive(entries)
            self._tell("")
            if len(entries) < _BATCH:
                return

    async def prune(self, now: int) -> None:
        """Delete the files that are past `retain`. The signed permission is in the archive before any file goes.

        Their age is taken from the earlier of `now` and the last reading of Redis's clock, less the leaps in doubt.
        """
        writer = self._writer
        retain = self._duties.retain
        history = self._time.history
        now = min(now, history.now)
        if retain is None or now <= retain:
            return
        names, through = await self._aside(lambda: writer.expired(now - retain, history.doubt))
        if not names:
            return
        about = {"archive": writer.archive, "through": through, "files": names, "before": iso(now - retain)}
        plan = Plan()
        plan.record(Record("audit.pruned", {**about, "proof": self._signer.let_prune(writer.archive, through)}))
        await self._commit(plan)
        await self.drain()
        await self._aside(lambda: writer.remove(names))
        await self._advance(self._position, self._kept)

    async def _follow(self) -> NoReturn:
        await self.resume()
        async with self._store.blocking_connection() as call:
            while True:
                await self.drain()
                await self._periodic_work()
                if await call(("XREAD", "COUNT", 1, "BLOCK", _BLOCK_MS, "STREAMS", self._stream, self._position)):
                    await asyncio.sleep(self._duties.linger)

    async def _periodic_work(self) -> None:
        clock, (told_at, told) = await self._store.batch(("TIME",), ("HMGET", self._state, "told_at", "told"))
        now = moment(clock)
        head = self._writer.head
        told_lately = 0 <= now - int(told_at or 0) < self._duties.notify_every
        if self._duties.notify and not told_lately and head and str(head.checkpoint) != told:
            await self._send_checkpoint(head, now)
        if self._time.running >= self._next_pruning:
            self._next_pruning = self._time.running + HOUR
            await self.prune(int(time.time() * SECOND))

    async def _send_checkpoint(self, head: Link, now: int) -> None:
        checkpoint = str(head.checkpoint)
        key = self._signer.public.text
        notice = Notice(
            event="audit.checkpoint",
            title=f"Audit checkpoint: {self._store.keys.namespace}, record {head.seq}",
            text="Keep this. With it, `sayso audit verify --checkpoint` shows that nothing up to "
            f"{iso(head.moment)} was changed or cut off. Public key: {key}",
            code=checkpoint,
            route=Route(channels=(self._duties.notify,)),
            data={"checkpoint": checkpoint, "archive": self._writer.archive, "seq": head.seq, "key": key},
        )
        plan = Plan()
        Notices(self._store).post(plan, notice)
        plan.write("HSET", self._state, "told_at", now, "told", checkpoint)
        await self._commit(plan)

    async def _overlap(self, known: Bookmark) -> _Overlap:
        overlap = _Overlap(known.position, 0, known.seq)
        links = self._writer.after(known.seq)
        while overlap.seq < self._writer.seq:
            entries = await self._read(f"({overlap.position}", "+")
            found = await self._aside(partial(_find, entries, links))
            if not found:
                break
            position, _ = entries[len(found) - 1]
            overlap = _Overlap(position, overlap.distance + len(found), found[-1])
            if len(found) < len(entries):
                break
        return overlap

    async def _archive(self, entries: Sequence[Stored]) -> None:
        def write() -> None:
            limit = self._time.history.filing_limit
            self._writer.append([(min(date_of(each), limit), chain.encode(entry(each))) for each in entries])

        await self._aside(write)
        await self._advance(entries[-1][0], self._kept + len(entries))

    async def _advance(self, position: str, kept: int, record: str = "") -> None:
        """Move the bookmark to `position`, add `record` to the stream if there is one, and trim the stream."""
        writer = self._writer
        own = writer.head.hash if writer.head else ""
        bookmark = dump(Bookmark(writer.archive, writer.seq, own, position, str(self._duties.folder)))
        # What was pruned from the files does not stay in Redis either.
        window = max(1, min(self._duties.window, writer.seq - writer.oldest + 1))
        while True:
            arguments = (self._bookmark, bookmark, position, kept, window, record)
            kept = await self._store.call("EVAL", self._script, 2, self._stream, self._state, *arguments)
            if kept < 0:
                raise _Moved
            self._bookmark = bookmark
            self._position = position
            self._kept = kept
            record = ""
            if kept <= window:
                return

    async def _commit(self, plan: Plan) -> None:
        plan.expect(Refusal.BOOKMARK, ("HGET", self._state, "bookmark"), self._bookmark)
        if await self._store.commit(plan):
            raise _Moved

    async def _read(self, first: str, last: str) -> list[Stored]:
        return list(await self._store.call("XRANGE", self._stream, first, last, "COUNT", _BATCH))

    async def _aside(self, work: Callable[[], T]) -> T:
        """Do blocking work on the archiver's thread."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _explain(self, error: Exception) -> str:
        if isinstance(error, OSError):
            return (
                f"{self._duties.folder} cannot be written ({error.strerror}). Nothing is trimmed from Redis meanwhile. "
                "Free some space or mend the folder, and the archiver catches up by itself."
            )
        if isinstance(error, Unreadable):
            return f"{error} Until then, nothing is archived or trimmed."
        if isinstance(error, StoreDown):
            return f"It is waiting for Redis. {error}"
        return str(error)

    def _tell(self, problem: str) -> None:
        """Set what `health` reports, and log it if it is news."""
        if problem and problem != self._problem:
            _log.error("The archiver has stopped. %s", problem)
        elif self._problem and not problem:
            _log.info("The archiver is working again.")
        self._problem = problem


def _find(entries: Sequence[Stored], links: Iterator[Link]) -> list[int]:
    """The `seq` of each entry, up to the first that the rest of the archive lacks."""
    found = []
    for each in entries:
        record = entry(each)
        # An archiver of an earlier release dates every record by its id.
        forms = chain.encode(record), chain.encode(record | {"at": iso(id_moment(each[0]))})
        seq = next((link.seq for link in links if link.id == each[0] and link.record in forms), None)
        if seq is None:
            break
        found.append(seq)
    return found
