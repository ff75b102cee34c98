"""The queue: one stream of what changes in it, and each Ask in full."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from aiohttp import web

from sayso.server.api.access import APPROVERS, Access, Identity
from sayso.server.console.diffs import diff_of
from sayso.server.console.page_text import shown
from sayso.server.gateway.answers import may_read
from sayso.server.http.wire import encode, reply
from sayso.server.monitor import Monitor
from sayso_approvals.model.asks import Ask
from sayso_approvals.model.excerpts import flagged_excerpts
from sayso_approvals.model.lifecycle import VoteResult
from sayso_approvals.model.records import ask_view
from sayso_approvals.redis.change_stream import EVERYTHING, follow_changes
from sayso_approvals.redis.store import moment
from sayso_approvals.stores.approvals import Approvals
from sayso_approvals.stores.ledger import Reading
from sayso_base.errors import Forbidden, NotFound, SaysoError, Unreadable
from sayso_base.text.visible import clip
from sayso_base.times import iso
from sayso_channels.cards import wording
from sayso_channels.cards.content import origin

_HEARTBEAT = 5.0
_GLIMPSE = 160


@dataclass(eq=False)
class _Stream:
    stale: set[str] = field(default_factory=lambda: {EVERYTHING})
    listed: set[str] = field(default_factory=set)
    """The Asks that its page takes to be pending."""
    bell: asyncio.Event = field(default_factory=asyncio.Event)


class QueueRoutes:
    def __init__(self, access: Access, approvals: Approvals, monitor: Monitor) -> None:
        self._access = access
        self._monitor = monitor
        self._store = approvals.store
        self._ledger = approvals.ledger
        self._streams: set[_Stream] = set()
        self._wanted = asyncio.Event()
        self._is_over = False

    def routes(self) -> list[web.RouteDef]:
        stream = web.get("/console/api/queue", self._stream, allow_head=False)
        return [stream, web.get("/console/api/asks/{code}", self._ask)]

    async def run(self) -> None:
        """One reader of `changes` serves every stream, from when the first is opened."""
        await self._wanted.wait()
        await follow_changes(self._store, "The console", self._ring)

    async def end_streams(self, _: web.Application) -> None:
        self._is_over = True
        self._ring(EVERYTHING)

    def _ring(self, ask_id: str) -> None:
        for stream in self._streams:
            stream.stale.add(ask_id)
            stream.bell.set()

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        """Server-sent events. The first has the whole queue, and each later one only the Asks that changed."""
        identity, stream = await self._access.admit(request, APPROVERS), _Stream()
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
        await response.prepare(request)
        self._streams.add(stream)
        self._wanted.set()
        try:
            # The page opens another stream, and is then told why this one ended.
            with self._monitor.uncounted(), suppress(SaysoError, ConnectionError):
                while not self._is_over:
                    await response.write(b"data: " + encode(shown(await self._news(stream, identity))) + b"\n")
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_HEARTBEAT):
                            await stream.bell.wait()
                    identity = await self._access.admit(request, APPROVERS)
        finally:
            self._streams.discard(stream)
        return response

    async def _news(self, stream: _Stream, identity: Identity) -> dict[str, Any]:
        stream.bell.clear()
        stale, stream.stale = stream.stale, set()
        if EVERYTHING in stale:
            stale = {*await self._ledger.pending_ids(), *stream.listed}
        asks: list[Ask] = []
        gone: list[str] = []
        for ask_id in stale:
            was_listed = ask_id in stream.listed
            stream.listed.discard(ask_id)
            if (ask := await self._readable(ask_id, identity)) is None:
                gone += [ask_id] * was_listed
            elif ask.pending or was_listed:
                asks.append(ask)
                stream.listed.update([ask_id] * ask.pending)
        rows = [_row(ask) for ask in sorted(asks, key=lambda ask: ask.created)]
        return {"now": moment(await self._store.call("TIME")), "asks": rows, "gone": gone}

    async def _readable(self, ask_id: str, identity: Identity) -> Ask | None:
        try:
            reading = await self._ledger.read(ask_id)
        except (NotFound, Unreadable):
            return None
        return reading.ask if may_read(identity, reading.ask, reading.roster) else None

    async def _ask(self, request: web.Request) -> web.Response:
        identity = await self._access.admit(request, APPROVERS)
        reading = await self._ledger.read(await self._ledger.id_for(request.match_info["code"]))
        ask = reading.ask
        if not may_read(identity, ask, reading.roster):
            raise Forbidden(f"{ask.code} is for other people to answer.")
        diff = await asyncio.to_thread(diff_of, ask.subject)
        view = ask_view(ask)
        if diff:
            # The diff has the lines that are replaced.
            view["excerpts"] = msgspec.to_builtins(flagged_excerpts(ask.subject))
        return reply(
            view
            | {"fields": ask.subject.fields, "origin": origin(ask.subject, ask.caller), "now": reading.now}
            | {"diff": diff, **_standing(identity, reading)}
        )


def _row(ask: Ask) -> dict[str, Any]:
    subject = ask.subject
    return {
        "id": ask.id,
        "code": ask.code,
        "state": ask.state,
        "revision": ask.revision,
        "deadline": iso(ask.deadline),
        "title": subject.title,
        "glimpse": clip(subject.body[: 2 * _GLIMPSE].replace("\n", " "), _GLIMPSE),
        "origin": clip(origin(subject, ask.caller), _GLIMPSE),
        "votes": len(ask.votes),
        "quorum": ask.route.quorum,
    }


def _standing(identity: Identity, reading: Reading) -> dict[str, object]:
    """Only for the page to offer the right buttons: each vote is checked when it is cast."""
    ask, holder = reading.ask, identity.person(reading.roster)
    person = holder.id if holder else ""
    refusal = VoteResult.BARRED if holder and holder.is_barred(ask.route) else VoteResult.INELIGIBLE
    return {
        "refusal": "" if person in reading.roster.eligible(ask.route) else wording.vote_reply(ask, refusal),
        "has_voted": any(vote.person_id == person for vote in ask.votes),
    }
