"""Keeps one message in a flooded chat true to the Asks that are held back there."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial

from sayso_approvals.stores.flood_state import Batch, FloodState, Summary
from sayso_base.codes import new_id
from sayso_base.errors import StoreDown
from sayso_base.times import SECOND
from sayso_channels.api.failures import ChannelError, Permanent, RetryAfter
from sayso_channels.api.messages import Message
from sayso_channels.cards import summary_text
from sayso_channels.worker.backlog import ChatBacklog
from sayso_channels.worker.batches import batches_of
from sayso_channels.worker.outbox import Outbox
from sayso_channels.worker.send_order import Sent, Urgency
from sayso_channels.worker.watched_adapter import WatchedAdapter

_SETTLING = 0.5
"""A flood is given this long to arrive before it is first counted."""
_SHARE = 5
"""A summary takes at most one in this many of a chat's sends."""
_LONGEST_GAP = 600.0


class ChatSummary:
    """One chat's summary, through any number of floods."""

    def __init__(
        self,
        place: str,
        backlog: ChatBacklog,
        *,
        state: FloodState,
        channel: WatchedAdapter,
        outbox: Outbox,
        holder: str,
        look_again: Callable[[Iterable[str]], None],
    ) -> None:
        """`look_again` is given the held Asks when the summary starts or stops getting through."""
        self._place = place
        self._backlog = backlog
        self._state = state
        self._channel = channel
        self._outbox = outbox
        self._holder = holder
        self._look_again = look_again
        self._edits = channel.adapter.traits.edits
        self._sent: Summary | None = None
        self._covered: set[str] = set()
        """The Asks that the sent summary counts, and that are still held."""
        self._key = new_id()
        self._posts = 0
        self._last_try = 0.0
        self._first_stirred = 0.0
        self._refused = False
        self.problem = ""
        """Why the latest try did not get through."""
        self.is_active = False
        """Off until the backlog is complete, and again once the lease is lost."""

    @property
    def stands(self) -> bool:
        """Whether the chat shows a summary that can be kept up to date."""
        return self._sent is not None and not self.problem

    @property
    def is_lost(self) -> bool:
        """Whether the platform took the summary, and then said that it did not arrive."""
        return self._sent is not None and bool(self._sent.problem)

    def adopt(self, stored: Summary) -> None:
        """Take up what Redis has: an earlier sender's summary, or the news that this one's was lost."""
        if self.is_active and not (stored.problem and self._sent and self._sent.ref == stored.ref):
            return
        self._sent = stored
        self._covered = {ask_id for batch in stored.batches for ask_id in batch.asks}
        self.problem = stored.problem

    def activate(self) -> None:
        """Start sending, now that every pending Ask has been looked at."""
        self.is_active = True
        self._covered &= self._backlog.sources.keys()

    def drop(self, ask_id: str) -> None:
        """Note that an Ask is no longer held."""
        self._covered.discard(ask_id)
        self.stir()

    def stir(self) -> None:
        """Have the message brought up to date, as soon as that is not too often."""
        if self.is_active:
            self._first_stirred = self._first_stirred or time.monotonic()
            self._outbox.submit(self._place, "summary", Urgency.PROMPT, self._send, since=0, due=self._due())

    def _due(self) -> float:
        gap = max(1.0, _SHARE * self._outbox.pace)
        # Each new message makes a phone ring, so they come ever more seldom for as long as the last one is of use.
        is_repeat = not self._edits and self._covered
        if self._backlog.held and (self._refused or self.is_lost or is_repeat):
            gap = min(gap * 2 ** min(self._posts, 10), _LONGEST_GAP)
        return max(self._last_try + gap, self._first_stirred + _SETTLING)

    async def _send(self) -> Sent:
        if not self.is_active:
            return Sent.NOTHING
        if time.monotonic() < self._due():
            self.stir()
            return Sent.NOTHING
        stood = self.stands
        earlier_problem = self.problem
        try:
            if self._backlog.held:
                return await self._update()
            return await self._end()
        except Permanent as error:
            self.problem = str(error)
            self._refused = True
            self.stir()
            return Sent.ALL
        except ChannelError as error:
            # A summary that stands is none the worse for an edit that must wait.
            if not (self.stands and isinstance(error, RetryAfter)):
                self.problem = str(error)
            raise
        finally:
            if self.stands != stood or self.problem != earlier_problem:
                self._look_again(self._backlog.sources)

    async def _update(self) -> Sent:
        adapter = self._channel.adapter
        batches = batches_of(self._backlog.held, adapter.context.sign)
        counted = set(self._backlog.sources)
        if self.stands and self._has_told(batches, counted):
            return Sent.NOTHING
        was_in_doubt = bool(self.problem)
        message = summary_text.waiting(batches, adapter, _now())
        ref = await self._show(message)
        if was_in_doubt and self._edits and (self._sent is None or self._sent.ref != ref):
            # The platform may have handed back an earlier try, whose reply was lost.
            with suppress(Permanent):
                await self._channel.update(self._place, ref, message)
        self._key = new_id()
        self._sent = Summary(place=self._place, ref=ref, batches=batches)
        self._covered = counted & self._backlog.sources.keys()
        self.problem = ""
        self._refused = False
        await _recorded(partial(self._state.save, self._sent, holder=self._holder))
        return Sent.ALL

    def _has_told(self, batches: tuple[Batch, ...], counted: set[str]) -> bool:
        """Whether the sent summary will do.

        One that can be edited is kept exact. Any other is sent again only for Asks that it did not count.
        """
        if self._edits:
            return self._sent is not None and self._sent.batches == batches
        return counted <= self._covered

    async def _end(self) -> Sent:
        tally = (await self._state.tallies()).get(self._place, Counter())
        has_news = bool(self._sent or tally)
        if has_news:
            with suppress(Permanent):
                await self._show(summary_text.ended(tally, self._channel.adapter, _now()))
            await _recorded(partial(self._state.end, self._place, tally, holder=self._holder))
        self._key = new_id()
        self._sent = None
        self._covered = set()
        self._posts = 0
        self._first_stirred = 0.0
        self._refused = False
        self.problem = ""
        if has_news:
            return Sent.ALL
        return Sent.NOTHING

    async def _show(self, message: Message) -> str:
        """Edit the summary, or failing that post it anew. Returns its ref."""
        self._last_try = time.monotonic()
        if self._edits and self._sent and not self.is_lost:
            with suppress(Permanent):
                await self._channel.update(self._place, self._sent.ref, message)
                return self._sent.ref
        self._posts += 1
        return await self._channel.post(self._place, message, self._channel.key("summary", self._key, message.event))


async def _recorded(write: Callable[[], Awaitable[None]]) -> None:
    """Record a message that was sent, waiting for Redis if need be. Starting the job over would send it twice."""
    while True:
        try:
            return await write()
        except StoreDown:
            await asyncio.sleep(0.5)


def _now() -> int:
    return round(time.time() * SECOND)
