"""Makes each place's message match the Ask as it is now.

Nothing here reacts to what happened. It compares what should be shown with the copies on record, does one send,
records it, and looks again. So replays, reordering and restarts are all the same case.

A copy is the record of one sent message. Its `part` is 0 for a card's last message, and `chat_card` numbers the rest.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NoReturn

from msgspec.structs import replace

from sayso_approvals.model.asks import Ask, Delivery
from sayso_approvals.model.lifecycle import Delivered
from sayso_approvals.redis.change_stream import EVERYTHING, follow_changes
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.channel_state import ChannelState, Copy, Showing
from sayso_approvals.stores.flood_state import Backlog
from sayso_approvals.stores.ledger import Reading
from sayso_base.backoff import through_outages
from sayso_base.errors import NotFound, StoreDown, Unreadable
from sayso_channels.api.failures import ChannelError, Permanent, RetryAfter
from sayso_channels.api.options import ChannelSettings, Told
from sayso_channels.cards.card import Card
from sayso_channels.worker.chat_card import ChatCard, file_refusal
from sayso_channels.worker.comparison import Comparison, standing_of
from sayso_channels.worker.delivery import delivery_on
from sayso_channels.worker.floods import Floods, Sifted
from sayso_channels.worker.outbox import Outbox
from sayso_channels.worker.places import places_for
from sayso_channels.worker.send_order import Sent, Source, Urgency
from sayso_channels.worker.watched_adapter import WatchedAdapter

_log = logging.getLogger(__name__)
_FRESH = "pending"
"""What a card shows before any vote or escalation."""
_BETWEEN_CHANGES = 20
"""How many Asks that can wait are looked at, before those that have just changed get their turn again."""


def _urgency(ask: Ask, stale: Copy | None, mark: Backlog | None) -> Urgency:
    if stale is not None or not ask.pending:
        return Urgency.EDIT
    if mark is Backlog.WANTED:
        return Urgency.REPLY
    return Urgency.PROMPT


@dataclass(frozen=True)
class _Setback:
    """Why the latest send about one Ask to one place failed."""

    problem: str
    given_up_at: str = ""
    """What the Ask showed when the platform refused it for good. It is tried once more when that changes."""


class Reconciler:
    """Follows the Asks as they change, and queues a send for each place that is behind. A duty of the sender."""

    def __init__(
        self, approvals: Approvals, state: ChannelState, channel: WatchedAdapter, outbox: Outbox, holder: str
    ) -> None:
        self._holder = holder
        self._approvals = approvals
        self._state = state
        self._channel = channel
        self._outbox = outbox
        self._settings: ChannelSettings = channel.adapter.settings
        self._edits = channel.adapter.traits.edits
        self._comparison = Comparison(channel.name, self._settings, edits=self._edits)
        self._to_look_at: dict[str, None] = {}
        self._to_look_at_later: dict[str, None] = {}
        self._stirred = asyncio.Event()
        self._setbacks: dict[str, dict[str, _Setback]] = {}
        self._under_way: set[tuple[str, str]] = set()
        """The Ask and place of each send."""
        self._running = False

    async def run(self) -> NoReturn:
        name = f"Channel {self._channel.name}"
        self._floods = Floods(
            self._state.floods,
            self._channel,
            self._outbox,
            self._holder,
            look_now=self._note,
            look_later=self._note_later,
        )
        self._running = True
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(follow_changes(self._approvals.store, name, self._note))
                await through_outages(name, self._keep_looking)
        finally:
            self._running = False
            self._floods.stop()

    def _note(self, ask_id: str) -> None:
        self._to_look_at[ask_id] = None
        self._stirred.set()

    def _note_later(self, ask_ids: Iterable[str]) -> None:
        self._to_look_at_later |= dict.fromkeys(ask_ids)
        self._stirred.set()

    async def _keep_looking(self) -> None:
        self._note(EVERYTHING)
        while True:
            if not self._to_look_at_later:
                await self._stirred.wait()
            self._stirred.clear()
            ids = self._to_look_at
            self._to_look_at = {}
            if EVERYTHING in ids:
                del ids[EVERYTHING]
                ids = dict.fromkeys(await self._survey()) | ids
            for ask_id in list(islice(self._to_look_at_later, _BETWEEN_CHANGES)):
                del self._to_look_at_later[ask_id]
                ids[ask_id] = None
            for ask_id in ids:
                await self._look(ask_id)
            if not self._to_look_at_later:
                self._floods.catch_up()

    async def _survey(self) -> list[str]:
        """Note every Ask that may need work. Returns those with messages, which say how full each chat is."""
        await self._floods.load()
        pending = await self._approvals.ledger.pending_ids()
        everything = dict.fromkeys([*pending, *await self._state.unfinished(), *self._floods.ask_ids])
        shown = await self._state.with_copies(list(everything))
        for ask_id in shown:
            del everything[ask_id]
        self._note_later(everything)
        return shown

    async def _look(self, ask_id: str) -> None:
        try:
            reading, showing = await self._read(ask_id)
            ask = reading.ask
            if not ask.route.uses(self._channel.name):
                return
            work = self._work(reading, showing.copies)
            sifted = await self._sift(reading, showing, work)
            work = {place: stale for place, stale in work.items() if place not in sifted.withheld}
            for place, stale in work.items():
                urgency = _urgency(ask, stale, showing.backlog.get(place))
                send = partial(self._send, ask_id, place)
                self._outbox.submit(place, ask_id, urgency, send, since=ask.created, source=Source.of(ask))
            if ask.pending:
                delivery = self._delivery(reading, showing.copies, sifted)
                if delivery != ask.delivery(delivery.channel):
                    await self._approvals.ledger.apply(ask_id, Delivered(delivery))
            elif not work:
                await self._finish(ask_id, len(showing.copies))
        except NotFound:
            await self._finish(ask_id, None)
        except Unreadable as error:
            self._floods.forget(ask_id)
            _log.error("Channel %s must leave Ask %s alone. %s", self._channel.name, ask_id, error)

    async def _read(self, ask_id: str) -> tuple[Reading, Showing]:
        return await self._approvals.ledger.read(ask_id), await self._state.showing(ask_id)

    async def _sift(self, reading: Reading, showing: Showing, work: Iterable[str]) -> Sifted:
        ask = reading.ask
        if ask.pending:
            places = self._prompted(reading)
        else:
            places = dict.fromkeys([*work, *showing.backlog], "")
        busy = [place for place in places if (ask.id, place) in self._under_way]
        return await self._floods.sift(reading, showing, places, busy)

    def _prompted(self, reading: Reading) -> dict[str, str]:
        """The places that are to get the Ask's prompt, and what to call each."""
        if not self._settings.tells(Told.ASK):
            return {}
        return places_for(reading, self._channel.name, self._settings)

    async def _finish(self, ask_id: str, copies: int | None) -> None:
        self._setbacks.pop(ask_id, None)
        self._floods.forget(ask_id)
        await self._state.finish(ask_id, copies)

    def _work(self, reading: Reading, copies: Sequence[Copy]) -> dict[str, Copy | None]:
        shows = self._comparison.shows(reading.ask)
        setbacks = self._setbacks.get(reading.ask.id, {})
        refused = [place for place, setback in setbacks.items() if setback.given_up_at == shows]
        return self._comparison.work(reading, copies, refused)

    def _delivery(self, reading: Reading, copies: Sequence[Copy], sifted: Sifted) -> Delivery:
        setbacks = self._setbacks.get(reading.ask.id, {})
        failures = {place: setback.problem for place, setback in setbacks.items()}
        return delivery_on(self._channel.name, self._prompted(reading), copies, sifted, failures)

    async def _send(self, ask_id: str, place: str) -> Sent:
        """One send towards bringing a place up to date."""
        try:
            reading, showing = await self._read(ask_id)
        except (NotFound, Unreadable):
            return Sent.NOTHING
        copies = showing.copies
        work = self._work(reading, copies)
        if not self._running or place not in work or not self._floods.lets_through(reading.ask, showing, place):
            return Sent.NOTHING
        ask = reading.ask
        stale = work[place]
        here = ChatCard(self._channel.adapter, ask, copies, place)
        missing = here.missing(standing_of(copies))
        self._under_way.add((ask_id, place))
        try:
            lost = sum(copy.resend for copy in copies if copy.place == place)
            if stale is None:
                copy = await self._post(reading, here, place, missing, lost)
            elif stale.shows != self._comparison.shows(ask):
                copy = await self._refresh(reading, here, stale, missing)
            else:
                copy = await self._remind(ask, here.card, stale)
            self._setbacks.get(ask_id, {}).pop(place, None)
            await self._remember(reading, copy, stale)
            if copy.part:
                return Sent.SOME
            return Sent.ALL
        except Permanent as error:
            self._setbacks.setdefault(ask_id, {})[place] = _Setback(str(error), self._comparison.shows(ask))
            return Sent.ALL
        except ChannelError as error:
            self._setbacks.setdefault(ask_id, {})[place] = _Setback(str(error))
            if stale and self._edits and not isinstance(error, RetryAfter):
                # The edit may have landed all the same, and another sender would not know to repeat its own.
                await self._remember(reading, stale, stale)
            raise
        finally:
            self._under_way.discard((ask_id, place))
            self._note(ask_id)

    async def _post(self, reading: Reading, here: ChatCard, place: str, missing: list[int], lost: int) -> Copy:
        """Post the card's next message. `lost` counts the earlier ones that the platform took and then lost."""
        ask = reading.ask
        part = 0
        if not missing:
            message = here.card.last(self._reader(reading, place))
        elif ask.pending:
            part = missing[0]
            message = here.message(part)
        else:
            message = here.card.brief()
        shows = self._comparison.shows(ask)
        if self._edits:
            # Where messages can be edited, a card keeps one key for life. An attempt whose reply was lost may then be
            # handed back in place of this one, showing an older state: so only a fresh card is taken on trust.
            key = self._channel.key(ask.id, place, part, lost, "")
            if shows != _FRESH:
                shows = ""
        else:
            key = self._channel.key(ask.id, place, part, lost, shows)
        try:
            ref = await self._channel.post(place, message, key)
        except Permanent:
            if message.file is None:
                raise
            return file_refusal(place)
        return Copy(place=place, ref=ref, part=part, shows=shows, reminders=ask.reminders)

    def _reader(self, reading: Reading, place: str) -> str:
        """What the place is called, which for a direct chat is its person's name. It matters only for ticks."""
        if not reading.ask.ticks:
            return ""
        return self._prompted(reading).get(place, "")

    async def _remind(self, ask: Ask, card: Card, copy: Copy) -> Copy:
        with suppress(Permanent):
            await self._channel.post(copy.place, card.reminder(), self._channel.key(ask.id, copy.place, ask.reminders))
        return replace(copy, reminders=ask.reminders)

    async def _refresh(self, reading: Reading, here: ChatCard, copy: Copy, missing: list[int]) -> Copy:
        """Edit the copy. Failing that, take the buttons off it, and failing that, follow it up."""
        ask = reading.ask
        card = here.card
        shows = self._comparison.shows(ask)
        edit = partial(self._channel.update, copy.place, copy.ref)
        follow_up = partial(self._channel.post, copy.place, key=self._channel.key(ask.id, copy.place, copy.ref, shows))
        ways: list[Callable[[], Awaitable[object]]] = []
        if self._edits and ask.pending and not here.is_from_format_1:
            ways = [partial(edit, card.last(self._reader(reading, copy.place)))]
        elif self._edits and not ask.pending:
            full = card.brief() if missing else card.last()
            ways = [partial(edit, full), partial(edit, card.bare()), partial(follow_up, card.bare())]
        elif not ask.pending:
            ways = [partial(follow_up, card.brief()), partial(follow_up, card.bare())]
        elif ask.awaits_a_repeat:
            # The card cannot be made to say so, and a button that was pressed may not work twice.
            ways = [partial(follow_up, card.last())]
        for way in ways:
            try:
                await way()
                break
            except Permanent:
                continue
        return replace(copy, shows=shows)

    async def _remember(self, reading: Reading, copy: Copy, before: Copy | None) -> None:
        """Record a sent message, waiting for Redis if need be. Starting the job over would send it twice."""
        ask = reading.ask
        now = reading.now
        while True:
            try:
                if not await self._state.remember_as_sender(ask, copy, now, holder=self._holder, before=before):
                    # Two senders overlapped, as when one was frozen past its lease. Either's edit may be the last.
                    unsure = copy
                    if self._edits:
                        unsure = replace(copy, shows="")
                    await self._state.remember(ask, unsure, now, announce=True)
                return
            except StoreDown:
                await asyncio.sleep(0.5)
