"""Makes each place's message match the Ask as it is now.

Nothing here reacts to what happened. It compares what should be shown with the copies on record, does one send,
records it, and looks again. So replays, reordering and restarts are all the same case.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

from msgspec.structs import replace

from sayso_approvals.approvals import Approvals
from sayso_approvals.asks import Ask, Delivery, Reach
from sayso_approvals.backoff import through_outages
from sayso_approvals.changes import EVERYTHING, follow_changes
from sayso_approvals.channel_state import ChannelState, Copy
from sayso_approvals.errors import NotFound, StoreDown, Unreadable
from sayso_approvals.ledger import Reading
from sayso_approvals.lifecycle import Delivered
from sayso_approvals.times import DAY, HOUR
from sayso_channels.card import Card
from sayso_channels.failures import ChannelError, Permanent, RetryAfter
from sayso_channels.line import Line
from sayso_channels.options import ChannelSettings, Told
from sayso_channels.outbox import Outbox, Sent, Urgency
from sayso_channels.places import places_for, places_on

_log = logging.getLogger(__name__)
_NEWS = HOUR
"""For this long, the outcome of an Ask whose prompt never arrived is still worth posting."""
_PERSEVERANCE = DAY
_RESENDS = 2
_FRESH = "pending"


def _standing(copies: Sequence[Copy]) -> list[Copy]:
    """Without those that were lost and are to be sent again. After a few losses the sending stops."""
    losses = Counter((copy.place, copy.part) for copy in copies if copy.resend)
    kept = [copy for copy in copies if not copy.resend]
    # One loss stands for all the tries at a message, or each would get a follow-up of its own.
    tries = {(copy.place, copy.part): copy for copy in sorted(copies, key=lambda copy: copy.ref) if copy.resend}
    return kept + [copy for message, copy in tries.items() if losses[message] > _RESENDS]


@dataclass(frozen=True)
class _Setback:
    problem: str
    given_up_at: str = ""
    """What the Ask showed when the platform refused it for good. It is tried once more when that changes."""


class Reconciler:
    def __init__(self, approvals: Approvals, state: ChannelState, line: Line, outbox: Outbox, holder: str) -> None:
        self._holder = holder
        self._approvals = approvals
        self._state = state
        self._line = line
        self._outbox = outbox
        self._settings: ChannelSettings = line.adapter.settings
        self._edits = line.adapter.traits.edits
        self._to_look_at: dict[str, None] = {}
        self._stirred = asyncio.Event()
        self._setbacks: dict[str, dict[str, _Setback]] = {}
        self._running = False

    async def run(self) -> NoReturn:
        name = f"Channel {self._line.name}"
        self._running = True
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(follow_changes(self._approvals.store, name, self._note))
                await through_outages(name, self._keep_looking)
        finally:
            self._running = False

    def _note(self, ask_id: str) -> None:
        self._to_look_at[ask_id] = None
        self._stirred.set()

    async def _keep_looking(self) -> None:
        self._note(EVERYTHING)
        while True:
            await self._stirred.wait()
            self._stirred.clear()
            ids, self._to_look_at = self._to_look_at, {}
            if EVERYTHING in ids:
                del ids[EVERYTHING]
                ids |= dict.fromkeys([*await self._approvals.ledger.pending_ids(), *await self._state.unfinished()])
            for ask_id in ids:
                await self._look(ask_id)

    async def _look(self, ask_id: str) -> None:
        try:
            reading, copies = await self._read(ask_id)
            ask, work = reading.ask, self._work(reading, copies)
            if not ask.route.uses(self._line.name):
                return
            for place in work:
                urgency = Urgency.PROMPT if ask.pending and work[place] is None else Urgency.EDIT
                self._outbox.submit(place, ask_id, urgency, partial(self._send, ask_id, place), since=ask.created)
            if ask.pending and (delivery := self._delivery(reading, copies)) != ask.delivery(delivery.channel):
                await self._approvals.ledger.apply(ask_id, Delivered(delivery))
            elif not ask.pending and not work:
                await self._finish(ask_id, len(copies))
        except NotFound:
            await self._finish(ask_id, None)
        except Unreadable as error:
            _log.error("Channel %s must leave Ask %s alone. %s", self._line.name, ask_id, error)

    async def _read(self, ask_id: str) -> tuple[Reading, list[Copy]]:
        return await self._approvals.ledger.read(ask_id), await self._state.copies(ask_id)

    async def _finish(self, ask_id: str, copies: int | None) -> None:
        self._setbacks.pop(ask_id, None)
        await self._state.finish(ask_id, copies)

    def _shows(self, ask: Ask) -> str:
        """Changes exactly when a message about the Ask should."""
        voters = [vote.person_id for vote in ask.votes] if ask.pending and self._edits else []
        escalated = ["escalated"] if ask.pending and self._edits and ask.route.escalated else []
        return " ".join([ask.state, *voters, *escalated])

    def _work(self, reading: Reading, copies: Sequence[Copy]) -> dict[str, Copy | None]:
        """For each place that is behind: a copy that is out of date, or None where there is no card yet."""
        ask, shows = reading.ask, self._shows(reading.ask)
        age = reading.now - ask.closed if ask.closed else 0
        if age > _PERSEVERANCE or not self._settings.tells(Told.ASK if ask.pending else Told.OUTCOME):
            return {}
        standing = _standing(copies)
        cards = [copy for copy in standing if not copy.part]
        work: dict[str, Copy | None] = {}
        if age <= _NEWS:
            wanted = {*places_for(reading, self._line.name, self._settings)}
            wanted |= set() if ask.pending else {copy.place for copy in copies}
            refused = {place for place, each in self._setbacks.get(ask.id, {}).items() if each.given_up_at == shows}
            # With a part lost for good, the rest would only offer an Allow that cannot count.
            refused |= {copy.place for copy in standing if copy.part and copy.problem and ask.pending}
            work = dict.fromkeys(wanted - refused - {card.place for card in cards})
            # A leading part that was lost is sent again, even if the card's last message has gone out since.
            lost = {(copy.place, copy.part) for copy in copies} - {(copy.place, copy.part) for copy in standing}
            work |= {place: None for place, _ in lost if ask.pending and place in wanted - refused}
        owed = self._owed_reminders(reading, cards)
        return work | {card.place: card for card in cards if card.shows != shows or card in owed}

    def _owed_reminders(self, reading: Reading, cards: Sequence[Copy]) -> list[Copy]:
        """One card for each place that is behind on reminders, but not for people who have answered."""
        ask = reading.ask
        if not ask.pending or not ask.reminders:
            return []
        voted = replace(ask.route, barred=(*ask.route.barred, *(vote.person_id for vote in ask.votes)))
        places = places_on(voted, reading.roster, self._line.name, self._settings, paired_by=reading.now).keys()
        behind = places - {card.place for card in cards if card.reminders >= ask.reminders}
        return list({card.place: card for card in cards if card.place in behind and not card.problem}.values())

    def _delivery(self, reading: Reading, copies: Sequence[Copy]) -> Delivery:
        places = places_for(reading, self._line.name, self._settings) if self._settings.tells(Told.ASK) else {}
        problems = {place: each.problem for place, each in self._setbacks.get(reading.ask.id, {}).items()}
        arrived = {(copy.place, copy.part) for copy in copies if not copy.problem}
        # The cause to report is what stopped the latest try, not the loss that led to it.
        by_finality = sorted(copies, key=lambda copy: (not copy.resend, copy.ref))
        lost = {copy.place: copy.problem for copy in by_finality if (copy.place, copy.part) not in arrived}
        problems = lost | problems
        reached = {place for place, part in arrived if not part} - lost.keys()
        missed = [(places[place], problems[place]) for place in places if place in problems and place not in reached]
        return Delivery(
            channel=self._line.name,
            status=Reach.SENT if reached else Reach.FAILED if missed else Reach.WAITING if places else Reach.NOBODY,
            to=tuple(sorted({places[place] for place in reached if places.get(place)})),
            problem=" ".join(f"{f'To {who}: ' if who else ''}{problem}" for who, problem in missed[:1]),
        )

    async def _send(self, ask_id: str, place: str) -> Sent:
        """One send towards bringing a place up to date."""
        try:
            reading, copies = await self._read(ask_id)
        except (NotFound, Unreadable):
            return Sent.NOTHING
        work = self._work(reading, copies)
        if not self._running or place not in work:
            return Sent.NOTHING
        ask, stale = reading.ask, work[place]
        card = Card.on(self._line.adapter, ask)
        missing = sorted({*range(1, card.leading + 1)} - {c.part for c in _standing(copies) if c.place == place})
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
            return Sent.SOME if copy.part else Sent.ALL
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
            self._note(ask_id)

    async def _post(self, ask: Ask, card: Card, place: str, missing: list[int], lost: int) -> Copy:
        part = missing[0] if ask.pending and missing else 0
        message = card.part(part) if part else card.brief() if missing else card.last()
        shows = self._shows(ask)
        # Where messages can be edited, a card keeps one key for life. An attempt whose reply was lost may then be
        # handed back in place of this one, showing an older state: so only a fresh card is taken on trust.
        key = self._line.key(ask.id, place, part, lost, "" if self._edits else shows)
        ref = await self._line.post(place, message, key)
        shows = "" if self._edits and shows != _FRESH else shows
        return Copy(place=place, ref=ref, part=part, shows=shows, reminders=ask.reminders)

    async def _remind(self, ask: Ask, card: Card, copy: Copy) -> Copy:
        with suppress(Permanent):
            await self._line.post(copy.place, card.reminder(), self._line.key(ask.id, copy.place, ask.reminders))
        return replace(copy, reminders=ask.reminders)

    async def _refresh(self, ask: Ask, card: Card, copy: Copy, missing: list[int]) -> Copy:
        """Edit the copy. Failing that, take the buttons off it, and failing that, follow it up."""
        shows = self._shows(ask)
        edit = partial(self._line.update, copy.place, copy.ref)
        follow_up = partial(self._line.post, copy.place, key=self._line.key(ask.id, copy.place, copy.ref, shows))
        ways: list[Callable[[], Awaitable[object]]]
        if ask.pending:
            ways = [partial(edit, card.last())] if self._edits else []
        elif self._edits:
            full = card.brief() if missing else card.last()
            ways = [partial(edit, full), partial(edit, card.bare()), partial(follow_up, card.bare())]
        else:
            ways = [partial(follow_up, card.brief()), partial(follow_up, card.bare())]
        for way in ways:
            try:
                await way()
                break
            except Permanent:
                continue
        return replace(copy, shows=shows)

    async def _remember(self, reading: Reading, copy: Copy, before: Copy | None) -> None:
        """The message exists now. Starting the job over would send it twice, so this waits for Redis instead."""
        ask, now = reading.ask, reading.now
        while True:
            try:
                if not await self._state.remember_as_sender(ask, copy, now, holder=self._holder, before=before):
                    # Two senders overlapped, as when one was frozen past its lease. Either's edit may be the last.
                    unsure = replace(copy, shows="") if self._edits else copy
                    await self._state.remember(ask, unsure, now, announce=True)
                return
            except StoreDown:
                await asyncio.sleep(0.5)
