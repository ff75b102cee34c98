"""Makes each place's message match the Ask as it is now.

Nothing here reacts to what happened. It compares what should be shown with the copies on record, does one send,
records it, and looks again. So replays, reordering and restarts are all the same case.

A copy is the record of one sent message. Its `part` is 0 for a card's last message, and from 1 for a leading part.
"""

import asyncio
import logging
from collections import Counter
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
from sayso_base.times import DAY, HOUR
from sayso_channels.api.failures import ChannelError, Permanent, RetryAfter
from sayso_channels.api.options import ChannelSettings, Told
from sayso_channels.cards.card import Card
from sayso_channels.worker.delivery import delivery_on
from sayso_channels.worker.floods import Floods, Sifted
from sayso_channels.worker.outbox import Outbox
from sayso_channels.worker.places import places_for, places_on
from sayso_channels.worker.send_order import Sent, Source, Urgency
from sayso_channels.worker.watched_adapter import WatchedAdapter

_log = logging.getLogger(__name__)
_NEWS = HOUR
"""For this long, the outcome of an Ask whose prompt never arrived is still worth posting."""
_PERSEVERANCE = DAY
"""For this long after an Ask closes, its messages are still brought up to date."""
_RESENDS = 2
_FRESH = "pending"
"""What a card shows before any vote or escalation."""
_BETWEEN_CHANGES = 20
"""How many Asks that can wait are looked at, before those that have just changed get their turn again."""


def _standing(copies: Sequence[Copy]) -> list[Copy]:
    """The copies, without those that were lost and are to be sent again. After a few losses the sending stops."""
    losses = Counter((copy.place, copy.part) for copy in copies if copy.resend)
    kept = [copy for copy in copies if not copy.resend]
    # One loss stands for all the tries at a message, or each would get a follow-up of its own.
    tries = {(copy.place, copy.part): copy for copy in sorted(copies, key=lambda copy: copy.ref) if copy.resend}
    return kept + [copy for message, copy in tries.items() if losses[message] > _RESENDS]


def _urgency(ask: Ask, stale: Copy | None, mark: Backlog | None) -> Urgency:
    if stale is not None or not ask.pending:
        return Urgency.EDIT
    if mark is Backlog.WANTED:
        return Urgency.REPLY
    return Urgency.PROMPT


def _missing_parts(card: Card, copies: Sequence[Copy], place: str) -> list[int]:
    """The card's leading parts that the place does not have yet, in order."""
    sent = {copy.part for copy in _standing(copies) if copy.place == place}
    return [part for part in range(1, card.leading + 1) if part not in sent]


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

    def _shows(self, ask: Ask) -> str:
        """A fingerprint of the Ask, which changes exactly when a message about it should."""
        words: list[str] = [ask.state]
        if ask.pending and self._edits:
            words += [vote.person_id for vote in ask.votes]
            if ask.route.escalated:
                words.append("escalated")
        return " ".join(words)

    def _work(self, reading: Reading, copies: Sequence[Copy]) -> dict[str, Copy | None]:
        """For each place that is behind: a copy that is out of date, or None where there is no card yet."""
        ask = reading.ask
        age = 0
        if ask.closed:
            age = reading.now - ask.closed
        event = Told.ASK if ask.pending else Told.OUTCOME
        if age > _PERSEVERANCE or not self._settings.tells(event):
            return {}
        standing = _standing(copies)
        work: dict[str, Copy | None] = {}
        if age <= _NEWS:
            work = dict.fromkeys(self._lacking(reading, copies, standing))
        shows = self._shows(ask)
        cards = [copy for copy in standing if not copy.part]
        owed = self._owed_reminders(reading, cards)
        return work | {card.place: card for card in cards if card.shows != shows or card in owed}

    def _lacking(self, reading: Reading, copies: Sequence[Copy], standing: Sequence[Copy]) -> set[str]:
        """The places that are to get the Ask's card, and lack some of it."""
        ask = reading.ask
        shows = self._shows(ask)
        wanted = set(places_for(reading, self._channel.name, self._settings))
        setbacks = self._setbacks.get(ask.id, {})
        refused = {place for place, setback in setbacks.items() if setback.given_up_at == shows}
        complete = {copy.place for copy in standing if not copy.part}
        if ask.pending:
            # With a part lost for good, the rest would only offer an Allow that cannot count.
            refused |= {copy.place for copy in standing if copy.part and copy.problem}
            # A leading part that was lost is sent again, even if the card's last message has gone out since.
            standing_parts = {(copy.place, copy.part) for copy in standing}
            complete -= {copy.place for copy in copies if (copy.place, copy.part) not in standing_parts}
        else:
            wanted |= {copy.place for copy in copies}
        return wanted - refused - complete

    def _owed_reminders(self, reading: Reading, cards: Sequence[Copy]) -> list[Copy]:
        """One card for each place that is behind on reminders, but not for people who have answered."""
        ask = reading.ask
        if not ask.pending or not ask.reminders:
            return []
        voters = [vote.person_id for vote in ask.votes]
        route = replace(ask.route, barred=(*ask.route.barred, *voters))
        places = places_on(route, reading.roster, self._channel.name, self._settings).keys()
        behind = places - {card.place for card in cards if card.reminders >= ask.reminders}
        by_place = {card.place: card for card in cards if card.place in behind and not card.problem}
        return list(by_place.values())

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
        card = Card.on(self._channel.adapter, ask)
        missing = _missing_parts(card, copies, place)
        self._under_way.add((ask_id, place))
        try:
            lost = sum(copy.resend for copy in copies if copy.place == place)
            if stale is None:
                copy = await self._post(ask, card, place, missing, lost)
            elif stale.shows != self._shows(ask):
                copy = await self._refresh(ask, card, stale, missing)
            else:
                copy = await self._remind(ask, card, stale)
            self._setbacks.get(ask_id, {}).pop(place, None)
            await self._remember(reading, copy, stale)
            if copy.part:
                return Sent.SOME
            return Sent.ALL
        except Permanent as error:
            self._setbacks.setdefault(ask_id, {})[place] = _Setback(str(error), self._shows(ask))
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

    async def _post(self, ask: Ask, card: Card, place: str, missing: list[int], lost: int) -> Copy:
        """Post the card's next message. `lost` counts the earlier ones that the platform took and then lost."""
        part = 0
        if not missing:
            message = card.last()
        elif ask.pending:
            part = missing[0]
            message = card.part(part)
        else:
            message = card.brief()
        shows = self._shows(ask)
        if self._edits:
            # Where messages can be edited, a card keeps one key for life. An attempt whose reply was lost may then be
            # handed back in place of this one, showing an older state: so only a fresh card is taken on trust.
            key = self._channel.key(ask.id, place, part, lost, "")
            if shows != _FRESH:
                shows = ""
        else:
            key = self._channel.key(ask.id, place, part, lost, shows)
        ref = await self._channel.post(place, message, key)
        return Copy(place=place, ref=ref, part=part, shows=shows, reminders=ask.reminders)

    async def _remind(self, ask: Ask, card: Card, copy: Copy) -> Copy:
        with suppress(Permanent):
            await self._channel.post(copy.place, card.reminder(), self._channel.key(ask.id, copy.place, ask.reminders))
        return replace(copy, reminders=ask.reminders)

    async def _refresh(self, ask: Ask, card: Card, copy: Copy, missing: list[int]) -> Copy:
        """Edit the copy. Failing that, take the buttons off it, and failing that, follow it up."""
        shows = self._shows(ask)
        edit = partial(self._channel.update, copy.place, copy.ref)
        follow_up = partial(self._channel.post, copy.place, key=self._channel.key(ask.id, copy.place, copy.ref, shows))
        ways: list[Callable[[], Awaitable[object]]] = []
        if self._edits and ask.pending:
            ways = [partial(edit, card.last())]
        elif self._edits:
            full = card.brief() if missing else card.last()
            ways = [partial(edit, full), partial(edit, card.bare()), partial(follow_up, card.bare())]
        elif not ask.pending:
            ways = [partial(follow_up, card.brief()), partial(follow_up, card.bare())]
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
