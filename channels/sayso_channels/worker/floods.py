"""Keeps a flood of Asks from filling a chat: past the limits, prompts are held back and one summary stands for them.

The sender counts each chat's prompts in memory, from the Asks that it looks at anyway, and a new sender counts them
again. So an Ask that is not held costs no round trip. A held one is marked in Redis, for the inbox and the next
sender.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from sayso_approvals.model.asks import Ask
from sayso_approvals.stores.channel_state import Showing
from sayso_approvals.stores.flood_state import Backlog, FloodState
from sayso_approvals.stores.ledger import Reading
from sayso_channels.api.adapter import TwoWay
from sayso_channels.worker.backlog import ChatBacklog, Limits
from sayso_channels.worker.outbox import Outbox
from sayso_channels.worker.send_order import Source
from sayso_channels.worker.summaries import ChatSummary
from sayso_channels.worker.watched_adapter import WatchedAdapter

LIMITS = Limits()

_WITHHELD = (Backlog.HELD, Backlog.SUMMARISED, Backlog.COUNTED)


@dataclass(frozen=True)
class Sifted:
    """What became of one Ask in the places that have no message about it."""

    withheld: set[str] = field(default_factory=set)
    """The places where the Ask gets no message for now."""
    summarised: set[str] = field(default_factory=set)
    """The places where a summary has told people of the Ask."""
    problems: dict[str, str] = field(default_factory=dict)
    """Why the summary did not get through, by place."""


@dataclass(frozen=True)
class _Chat:
    backlog: ChatBacklog
    summary: ChatSummary


class Floods:
    """One sender's view of every chat, for as long as it has the lease."""

    def __init__(
        self,
        state: FloodState,
        channel: WatchedAdapter,
        outbox: Outbox,
        holder: str,
        *,
        look_now: Callable[[str], None],
        look_later: Callable[[Iterable[str]], None],
    ) -> None:
        self._state = state
        self._channel = channel
        self._outbox = outbox
        self._holder = holder
        self._look_now = look_now
        self._look_later = look_later
        self._applies = isinstance(channel.adapter, TwoWay) or channel.adapter.traits.summaries
        self._chats: dict[str, _Chat] = {}
        self._places: dict[str, set[str]] = {}
        """Where each Ask is counted or held."""
        self._unsettled: set[str] = set()
        """The places whose summary may be out of date since before this sender."""
        self._caught_up = False

    @property
    def ask_ids(self) -> list[str]:
        """The Asks that are counted or held anywhere."""
        return list(self._places)

    async def load(self) -> None:
        """Read the summaries that are on record."""
        for summary in await self._state.summaries():
            self._chat(summary.place).summary.adopt(summary)
            self._unsettled.add(summary.place)
        self._unsettled.update(await self._state.tallies())

    def catch_up(self) -> None:
        """Call when no Ask is left to look at. Until then, a summary would count only some of them."""
        if not self._caught_up:
            self._caught_up = True
            for chat in self._chats.values():
                chat.summary.activate()
        for place in self._unsettled:
            self._chat(place).summary.stir()
        self._unsettled.clear()

    def stop(self) -> None:
        """Leave the summaries to the next sender."""
        for chat in self._chats.values():
            chat.summary.is_active = False

    def lets_through(self, ask: Ask, showing: Showing, place: str) -> bool:
        """Whether a message about the Ask may be sent to the place now."""
        if not self._applies or place in showing.places:
            return True
        if ask.pending:
            return ask.id in self._chat(place).backlog.prompts.sources
        return showing.backlog.get(place) not in _WITHHELD

    async def sift(
        self, reading: Reading, showing: Showing, places: Mapping[str, str], busy: Collection[str]
    ) -> Sifted:
        """Count the Ask in its places, or hold it back there.

        `places` are those that should show it, with what each is called. In `busy` ones a send is under way.
        """
        sifted = Sifted()
        if not self._applies:
            return sifted
        ask = reading.ask
        for place in self._places.get(ask.id, set()) - places.keys():
            self._leave(ask.id, place, reading.now)
        if places:
            self._places[ask.id] = set(places)
        else:
            self._places.pop(ask.id, None)
        for place, name in places.items():
            if ask.pending:
                await self._sift_pending(reading, showing, place, name, sifted)
            elif place not in busy:
                await self._sift_closed(reading, showing, place, sifted)
        return sifted

    def forget(self, ask_id: str, now: int = 0) -> None:
        """Stop counting an Ask that needs no more messages."""
        for place in self._places.pop(ask_id, ()):
            self._leave(ask_id, place, now)

    async def _sift_pending(self, reading: Reading, showing: Showing, place: str, name: str, sifted: Sifted) -> None:
        ask = reading.ask
        chat = self._chat(place)
        mark = showing.backlog.get(place)
        is_shown = place in showing.places
        if is_shown and any(vote.person == name for vote in ask.votes):
            # The Ask waits for other people now, so this person can be shown their next.
            self._leave(ask.id, place, reading.now)
        elif is_shown or mark is Backlog.WANTED:
            self._release(ask.id, place)
            chat.backlog.prompts.add(ask.id, Source.of(ask))
        elif ask.id in chat.backlog.sources:
            sifted.withheld.add(place)
        elif not chat.backlog.prompts.admit(ask.id, Source.of(ask)):
            sifted.withheld.add(place)
            chat.backlog.hold(ask)
            self._stir(place)
        if is_shown or not (mark or place in sifted.withheld):
            return

        if mark in (None, Backlog.HELD):
            after = Backlog.HELD
            if chat.summary.stands:
                after = Backlog.SUMMARISED
            if after is not mark:
                await self._state.move(ask, place, mark, after, reading.now)
            mark = after
        if chat.summary.stands or (mark is Backlog.SUMMARISED and not chat.summary.is_lost):
            sifted.summarised.add(place)
        elif chat.summary.problem:
            sifted.problems[place] = chat.summary.problem

    async def _sift_closed(self, reading: Reading, showing: Showing, place: str, sifted: Sifted) -> None:
        ask = reading.ask
        backlog = self._chat(place).backlog
        mark = showing.backlog.get(place)
        if place in showing.places or mark is Backlog.WANTED:
            self._leave(ask.id, place, reading.now)
        elif mark is None and ask.id not in backlog.sources and backlog.outcomes.admit(ask.id, Source.of(ask)):
            self._vacate(ask.id, place, reading.now)
        else:
            sifted.withheld.add(place)
            # The Ask is tallied before it leaves, or the summary could end without it.
            if mark is not Backlog.COUNTED:
                await self._state.move(ask, place, mark, Backlog.COUNTED, reading.now)
            self._leave(ask.id, place, reading.now)
            self._stir(place)

    def _leave(self, ask_id: str, place: str, now: int) -> None:
        self._chat(place).backlog.outcomes.discard(ask_id)
        self._release(ask_id, place)
        self._vacate(ask_id, place, now)

    def _release(self, ask_id: str, place: str) -> None:
        chat = self._chats[place]
        if ask_id in chat.backlog.sources:
            chat.backlog.release(ask_id)
            chat.summary.drop(ask_id)

    def _vacate(self, ask_id: str, place: str, now: int) -> None:
        chat = self._chats[place]
        for promoted in chat.backlog.vacate(ask_id, now):
            chat.summary.drop(promoted)
            self._look_now(promoted)

    def _stir(self, place: str) -> None:
        if self._caught_up:
            self._chats[place].summary.stir()
        else:
            self._unsettled.add(place)

    def _chat(self, place: str) -> _Chat:
        if place not in self._chats:
            backlog = ChatBacklog(LIMITS)
            summary = ChatSummary(
                place,
                backlog,
                state=self._state,
                channel=self._channel,
                outbox=self._outbox,
                holder=self._holder,
                look_again=self._look_later,
            )
            if self._caught_up:
                summary.activate()
            self._chats[place] = _Chat(backlog, summary)
        return self._chats[place]
