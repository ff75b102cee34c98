"""What a person can do about the Asks that wait for them: list them, see one, or deny many. None of it allows."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from sayso_approvals.model.asks import Ask, Choice
from sayso_approvals.model.lifecycle import VoteResult
from sayso_approvals.model.roster import Account, Person
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.channel_state import ChannelState, Showing
from sayso_approvals.stores.flood_state import Batch
from sayso_approvals.stores.ledger import Reading
from sayso_base.errors import NotFound, Unreadable
from sayso_channels.cards import listings, wording
from sayso_channels.worker.hearing.grammar import DenyBatch, Listing
from sayso_channels.worker.places import direct_chat, places_for
from sayso_channels.worker.watched_adapter import WatchedAdapter

_TOGETHER = 50
_CODES_NAMED = 20


class QueueCommands:
    """Each method takes the account that typed, with the place where it did, and returns the reply."""

    def __init__(self, approvals: Approvals, state: ChannelState, channel: WatchedAdapter) -> None:
        self._approvals = approvals
        self._ledger = approvals.ledger
        self._state = state
        self._channel = channel

    async def listing(self, account: Account, person: Person, wanted: Listing) -> str:
        """A page of all that waits for the person, or of one batch."""
        if not wanted.batch:
            return listings.of_asks(await self._for_person(person, await self._ledger.pending()), wanted.page)
        batch = await self._batch(account, person, wanted.batch)
        if batch is None:
            return _no_batch(wanted.batch)
        asks = await self._for_person(person, await self._pending_in(batch))
        if not asks:
            return f"Nothing in batch {batch.id} is waiting for you."
        return listings.of_asks(asks, wanted.page, batch.id)

    async def questions(self, person: Person) -> list[Ask]:
        """The questions that wait for the person, turns that have ended among them."""
        return [ask for ask in await self._for_person(person, await self._ledger.pending()) if ask.subject.form]

    async def show(self, account: Account, person: Person, reading: Reading) -> str:
        """Have an Ask's prompt sent next. If it will come to this chat, the prompt is the only reply."""
        ask = reading.ask
        code = ask.code
        if person.id not in reading.roster.eligible(ask.route):
            if person.is_barred(ask.route):
                return f"{code} is for other people to answer."
            return wording.for_others(ask)
        if not ask.pending:
            return f"{code}: {wording.outcome(ask)}"
        places = self._read_by(account, person, reading)
        if not places:
            return f"{code} is not shown on this channel. {wording.read_whole(ask)}"
        place, name = next(iter(places.items()))
        if place == account.place:
            where = "here"
        elif place == direct_chat(person, account):
            where = "in your direct chat"
        else:
            where = f"in {name}"
        if place in _shown_in(await self._state.showing(ask.id)):
            return f"{code} has its prompt {where} already. Answer it there, or by its code."
        await self._state.floods.want(ask, [place], reading.now)
        if place == account.place:
            return ""
        return f"{code} will be shown {where}."

    async def is_held_from(self, account: Account, reading: Reading, showing: Showing) -> bool:
        """Whether a flood has kept the Ask's prompt from this person, who may know its code from a list."""
        person = reading.roster.holder(account)
        if person is None:
            return False
        places = self._read_by(account, person, reading).keys()
        if places & _shown_in(showing):
            return False
        if places & showing.backlog.keys():
            return True
        # The sender may not have come to it yet.
        return any([await self._state.floods.summary(place) for place in places])

    async def deny_all(self, account: Account, person: Person, *, direct: bool) -> str:
        """Deny all that waits for the person on this channel. From a room, that leaves their private Asks."""
        theirs = await self._for_person(person, await self._ledger.pending())
        codes = await self._deny(account, _answerable(theirs, direct=direct), "")
        if not codes and direct:
            return listings.of_asks([])
        if not codes:
            return "Nothing that can be answered here is waiting for you."
        named = ", ".join(codes[:_CODES_NAMED])
        if more := codes[_CODES_NAMED:]:
            named += f" and {len(more)} more"
        return f"Denied {len(codes)}: {named}"

    async def deny_batch(self, account: Account, person: Person, denial: DenyBatch, *, direct: bool) -> str:
        """Deny the Asks that a summary counted in one batch, and none that has come since."""
        batch = await self._batch(account, person, denial.batch)
        if batch is None:
            return f"Nothing was decided. {_no_batch(denial.batch)}"
        pending = _answerable(await self._pending_in(batch), direct=direct)
        theirs = await self._for_person(person, pending)
        codes = await self._deny(account, theirs, denial.reason)
        said = f"Denied {len(codes)} in batch {batch.id}."
        if others := len(pending) - len(theirs):
            said += f" It has {others} more for other people to answer."
        return f"{said} Asks that its summary did not count are left as they were. To list them, send: pending"

    async def _deny(self, account: Account, asks: Sequence[Ask], reason: str) -> list[str]:
        """Cast a Deny vote on each Ask. Returns the codes of those that this closed, in the order given."""
        denied = set()

        async def deny(ask: Ask) -> None:
            reading = await self._ledger.vote(
                ask.id,
                lambda roster: roster.holder(account),
                Choice.DENY,
                channel=self._channel.name,
                account=account.id,
                reason=reason,
            )
            if reading.vote_result is VoteResult.DECIDED:
                denied.add(ask.id)

        # The oldest have the prompts. Closing those first would bring up held ones that are about to be denied.
        newest_first = asks[::-1]
        for start in range(0, len(asks), _TOGETHER):
            await asyncio.gather(*map(deny, newest_first[start : start + _TOGETHER]))
        return [ask.code for ask in asks if ask.id in denied]

    async def _batch(self, account: Account, person: Person, batch_id: str) -> Batch | None:
        """Find a batch in the summary of the chat where the person typed, or else of their direct chat."""
        for place in dict.fromkeys([account.place, direct_chat(person, account)]):
            summary = await self._state.floods.summary(place)
            if summary is None or summary.problem:
                continue
            for batch in summary.batches:
                if batch.id == batch_id:
                    return batch
        return None

    async def _pending_in(self, batch: Batch) -> list[Ask]:
        asks = []

        async def read(ask_id: str) -> None:
            with suppress(NotFound, Unreadable):
                asks.append(await self._ledger.get(ask_id))

        for start in range(0, len(batch.asks), _TOGETHER):
            await asyncio.gather(*map(read, batch.asks[start : start + _TOGETHER]))
        return sorted((ask for ask in asks if ask.pending), key=lambda ask: ask.created)

    async def _for_person(self, person: Person, asks: Sequence[Ask]) -> list[Ask]:
        roster = await self._approvals.people.roster()
        return [ask for ask in asks if ask.route.uses(self._channel.name) and person.id in roster.eligible(ask.route)]

    def _read_by(self, account: Account, person: Person, reading: Reading) -> dict[str, str]:
        """The Ask's places that this person is known to read, this chat first. If there are none, its rooms."""
        places = places_for(reading, self._channel.name, self._channel.adapter.settings)
        known = [place for place in (account.place, direct_chat(person, account)) if place in places]
        rooms = [str(room) for room in self._channel.adapter.settings.rooms if str(room) in places]
        return {place: places[place] for place in known or rooms}


def _answerable(asks: Sequence[Ask], *, direct: bool) -> list[Ask]:
    return [ask for ask in asks if direct or not ask.route.private]


def _shown_in(showing: Showing) -> set[str]:
    return {copy.place for copy in showing.copies if not copy.part and not copy.problem}


def _no_batch(batch_id: str) -> str:
    return f"No summary here has a batch {batch_id}. To list what waits for you, send: pending"
