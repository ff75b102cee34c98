"""Decides what each tap, reaction and typed message means, and who may mean it."""

import time
from contextlib import suppress
from dataclasses import replace

from msgspec import structs

from sayso_approvals.model.asks import Choice
from sayso_approvals.model.lifecycle import VoteResult
from sayso_approvals.model.roster import Account, Person
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.channel_state import ChannelState, Copy, Showing
from sayso_approvals.stores.ledger import Reading
from sayso_approvals.stores.signins import LINK_LIFE, SignIn
from sayso_base.errors import NotFound
from sayso_base.text.visible import clip
from sayso_base.times import SECOND, spell_duration
from sayso_channels.api.failures import retryable_if_down
from sayso_channels.api.inbound import Inbound, Reaction, Tap, Typed
from sayso_channels.api.messages import Action, Block, Message, Style
from sayso_channels.cards import listings, wording
from sayso_channels.cards.card import Card, read_button
from sayso_channels.worker import grammar
from sayso_channels.worker.grammar import Answer, Command, DenyBatch, Listing, Pair, Revoke, Show, Word
from sayso_channels.worker.outbox import Outbox
from sayso_channels.worker.pairing import burn_codes, pair
from sayso_channels.worker.places import direct_chat, places_for
from sayso_channels.worker.queue_commands import QueueCommands
from sayso_channels.worker.send_order import Urgency
from sayso_channels.worker.watched_adapter import WatchedAdapter

_GONE = "Sayso has no such Ask, so nothing was decided. An Ask is kept for 7 days after it closes."
_USUAL_GRANT = None
"""As the length of a vote's grant: whatever the Ask offers by default."""


class ChannelInbox:
    """The `Inbox` that a channel's adapter is handed. That protocol documents the public methods."""

    def __init__(self, approvals: Approvals, state: ChannelState, channel: WatchedAdapter, outbox: Outbox) -> None:
        self._approvals = approvals
        self._ledger = approvals.ledger
        self._state = state
        self._channel = channel
        self._outbox = outbox
        self._traits = channel.adapter.traits
        self._queue = QueueCommands(approvals, state, channel)

    def listening(self) -> None:
        self._channel.note_listening()

    async def open_prompts(self) -> list[tuple[str, str]]:
        copies: list[Copy] = []
        with retryable_if_down():
            for ask_id in await self._ledger.pending_ids():
                copies += await self._state.copies(ask_id)
        return [(copy.place, copy.ref) for copy in copies if not copy.part]

    async def undelivered(self, place: str, ref: str, problem: str, *, resend: bool = False) -> bool:
        problem = self._channel.scrub(problem)
        if not resend or self._channel.failures.problem_in(place):
            self._channel.note_lost(place, ref, problem)
        with retryable_if_down(), suppress(NotFound):
            ask_id = await self._state.ask_shown_by(place, ref) or ""
            for copy in await self._state.copies(ask_id):
                if copy.place == place and copy.ref == ref:
                    reading = await self._ledger.read(ask_id)
                    lost = structs.replace(copy, problem=problem, resend=resend)
                    await self._state.remember(reading.ask, lost, reading.now, announce=True)
                    return True
        with retryable_if_down():
            return await self._state.floods.report_lost(place, ref, problem)

    async def receive(self, event: Inbound) -> str:
        with retryable_if_down():
            if await self._state.has_seen(event.id):
                return ""
            reply = await self._handle(event)
            # The mark follows the commit: a crash between the two repeats a vote, which cannot count twice.
            if reply is None or not await self._state.mark_seen(event.id):
                return ""
        if not (isinstance(event, Tap) and self._traits.toasts):
            self._say(event, reply)
        return reply

    async def _handle(self, event: Inbound) -> str | None:
        """The reply, or None for an event that was no business of ours."""
        try:
            match event:
                case Tap():
                    return await self._tapped(event)
                case Reaction():
                    return await self._reacted(event)
                case Typed():
                    return await self._typed(event)
        except NotFound:
            if not isinstance(event, Reaction):
                return _GONE
        return None

    async def _tapped(self, tap: Tap) -> str:
        pressed = read_button(tap.data)
        shown = await self._state.ask_shown_by(tap.place, tap.ref)
        # Some platforms let a client send any data from any message.
        if pressed is None or shown not in (None, pressed.ask_id):
            return "That is not this message's button, so nothing was decided."
        try:
            if pressed.action is Action.GRANT:
                reading = await self._vote(tap, pressed.ask_id, Choice.ALLOW, tap.reason, grant=_USUAL_GRANT)
            elif pressed.action is Action.ALLOW:
                reading = await self._vote(tap, pressed.ask_id, Choice.ALLOW, tap.reason)
            else:
                reading = await self._vote(tap, pressed.ask_id, Choice.DENY, tap.reason)
        except NotFound:
            self._retire(tap)
            raise
        # A card that is not on record is put there, so that it is kept up to date from now on.
        if shown is None and tap.ref and self._traits.edits and tap.place in self._places(reading):
            await self._state.remember(reading.ask, Copy(place=tap.place, ref=tap.ref), reading.now, announce=True)
        return self._brief_reply(reading, toast=self._traits.toasts)

    async def _reacted(self, reaction: Reaction) -> str | None:
        ask_id = await self._state.ask_shown_by(reaction.place, reaction.ref)
        if ask_id is None:
            return None
        choice = Choice.DENY
        if reaction.action is Action.ALLOW:
            choice = Choice.ALLOW
        reading = await self._vote(reaction, ask_id, choice)
        return self._brief_reply(reading, toast=False)

    def _brief_reply(self, reading: Reading, *, toast: bool) -> str:
        """The reply to a tap or a reaction. A vote that the card will show needs no message of its own."""
        result = reading.vote_result
        is_on_card = result is VoteResult.DECIDED or (result is VoteResult.COUNTED and self._traits.edits)
        if is_on_card and not toast:
            return ""
        return wording.vote_reply(reading.ask, result)

    async def _typed(self, typed: Typed) -> str | None:
        command = grammar.parse(typed.text)
        account = self._account(typed)
        if not typed.direct:
            warning = await burn_codes(self._approvals.pairing, account, typed.text, command)
            if warning:
                return warning
            if isinstance(command, Pair) or command in (None, Word.LOGIN):
                return None
        if isinstance(command, Pair):
            return await pair(self._approvals.pairing, account, command.code)

        roster = await self._approvals.people.roster()
        person = roster.holder(account)
        replied_to = None
        if typed.reply_to:
            replied_to = await self._state.ask_shown_by(typed.place, typed.reply_to)
        if isinstance(command, Answer) and (replied_to or command.code):
            reply = await self._answer(typed, command, replied_to)
            if person:
                return reply or ""
            if reply:
                return ""  # The event is dealt with, but a stranger is never replied to.
            return None
        if person is None or not (typed.direct or replied_to or _is_for_the_bot(command)):
            return None
        return await self._carry_out(command, typed, person)

    async def _carry_out(self, command: Command | None, typed: Typed, person: Person) -> str:
        """Do what an enrolled person typed, other than pairing or answering one Ask. Returns the reply."""
        account = self._account(typed)
        match command:
            case Word.DENY_ALL:
                return await self._queue.deny_all(account, person)
            case DenyBatch():
                return await self._queue.deny_batch(account, person, command)
            case Show(code):
                return await self._queue.show(account, person, code)
            case Word.PENDING:
                return self._privately(typed, person, await self._queue.listing(account, person, Listing()))
            case Listing():
                return self._privately(typed, person, await self._queue.listing(account, person, command))
            case Word.GRANTS:
                grants = await self._approvals.grants.live(seen_by=person.id)
                return self._privately(typed, person, listings.of_grants(grants, round(time.time() * SECOND)))
            case Word.LOGIN:
                return await self._login(typed, person)
            case Revoke(grant_id):
                return await self._revoke(grant_id, person)
            case Answer():
                advice = "Nothing was decided: reply to the prompt itself, or name its code."
                return f"{advice}\n{await self._queue.listing(account, person, Listing())}"
            case Word.MUDDLED_ALLOW:
                return f"Nothing was decided: an allow cannot have anything after it but a time.\n{grammar.HELP}"
            case _:
                return grammar.HELP

    def _privately(self, typed: Typed, person: Person, text: str) -> str:
        """The reply that gives `text` to the person alone. In a room it is "", and the text goes to their chat."""
        if typed.direct:
            return text
        self._say(replace(typed, place=direct_chat(person, self._account(typed)), reply_to=""), text)
        return ""

    async def _login(self, typed: Typed, person: Person) -> str:
        site = self._channel.adapter.context.site
        if not site.url:
            return "The console has no address. Ask whoever runs Sayso to set gateway.public_url."
        signin = SignIn(person_id=person.id, account=self._account(typed), via=self._channel.name)
        link = await self._approvals.signins.mint(site.url, signin, person)
        text = f"This link signs you in as {person.name}. It works once, within {spell_duration(LINK_LIFE)}."
        if not site.is_public:
            text += " Open it on Sayso's own machine, as gateway.public_url is not set."
        self._reply(typed, Message(blocks=(Block(Style.TEXT, text), Block(Style.LINK, link.url)), summary="Sign in"))
        return ""

    async def _revoke(self, grant_id: str, person: Person) -> str:
        try:
            await self._approvals.grants.revoke(grant_id, by=person.name, seen_by=person.id)
        except NotFound as error:
            return str(error)
        return f"Revoked {grant_id}. That call will be asked about again."

    async def _answer(self, typed: Typed, answer: Answer, replied_to: str | None) -> str | None:
        """Vote on the Ask that the answer names by its code, or on `replied_to`, whose prompt it is a reply to."""
        ask_id = replied_to
        if answer.code:
            try:
                ask_id = await self._ledger.id_for(answer.code)
            except NotFound:
                if not typed.direct and not replied_to:
                    return None
                if not replied_to or answer.choice is Choice.ALLOW:
                    return f"No Ask has the code {answer.code}, so nothing was decided.\n{grammar.HELP}"
                # What looked like a code is the first word of the reason.
                answer = replace(answer, reason=answer.rest)
        if ask_id is None or replied_to not in (None, ask_id):
            return f"Nothing was decided: you replied to one prompt and named another.\n{grammar.HELP}"
        reading = await self._vote(typed, ask_id, answer.choice, answer.reason, answer.grant)
        if reading.vote_result is VoteResult.UNSEEN:
            showing = await self._state.showing(ask_id)
            if await self._is_held(typed, reading, showing):
                return wording.held_back(reading.ask)
        return wording.vote_reply(reading.ask, reading.vote_result)

    async def _vote(
        self, event: Inbound, ask_id: str, choice: Choice, reason: str = "", grant: int | None = 0
    ) -> Reading:
        account = self._account(event)
        return await self._ledger.vote(
            ask_id,
            lambda roster: roster.holder(account),
            choice,
            channel=self._channel.name,
            account=event.account,
            reason=reason,
            shown_whole=choice is Choice.DENY or await self._shown_whole(ask_id, event),
            grant=grant,
        )

    async def _shown_whole(self, ask_id: str, event: Inbound) -> bool:
        """Whether every part of the Ask's card has reached the chat that the event came from."""
        reading = await self._ledger.read(ask_id)
        showing = await self._state.showing(ask_id)
        if await self._is_held(event, reading, showing):
            return False
        card = Card.on(self._channel.adapter, reading.ask)
        here = [copy for copy in showing.copies if copy.place == event.place]
        # The last message may be missing from the record, if its worker died just after sending it.
        needed = {*range(1, card.leading + 1), *(copy.part for copy in here)}
        arrived = {copy.part for copy in here if not copy.problem}
        return card.whole and needed <= arrived

    async def _is_held(self, event: Inbound, reading: Reading, showing: Showing) -> bool:
        """Whether the person answered an Ask whose prompt a flood has kept from them.

        Only a typed code can do that, since a tap or a reaction is made on the prompt itself.
        """
        return isinstance(event, Typed) and await self._queue.is_held_from(self._account(event), reading, showing)

    def _account(self, event: Inbound) -> Account:
        platform = self._channel.adapter.settings.type
        return Account(channel=self._channel.name, platform=platform, id=event.account, place=event.place)

    def _places(self, reading: Reading) -> dict[str, str]:
        return places_for(reading, self._channel.name, self._channel.adapter.settings)

    def _say(self, event: Inbound, text: str) -> None:
        if not text:
            return
        while self._channel.adapter.measure(_plain(text)) > self._traits.size:
            text = clip(text, len(text) * 3 // 4)
        self._reply(event, _plain(text))

    def _reply(self, event: Inbound, message: Message) -> None:
        key = self._channel.key("reply", event.id)
        self._outbox.send_once(event.place, key, Urgency.REPLY, lambda: self._channel.reply(event, message, key))

    def _retire(self, tap: Tap) -> None:
        """Take the buttons off a message whose Ask is no longer kept."""
        if tap.ref and self._traits.edits:
            gone = _plain("This Ask is no longer kept.")
            self._outbox.send_once(
                tap.place, f"retire {tap.ref}", Urgency.EDIT, lambda: self._channel.update(tap.place, tap.ref, gone)
            )


def _is_for_the_bot(command: Command | None) -> bool:
    """Whether a command counts in a room. People talk there, and a bare "no" or "help" is seldom meant for the bot."""
    if isinstance(command, Revoke | Show | Listing | DenyBatch):
        return True
    return command in (Word.DENY_ALL, Word.PENDING, Word.GRANTS)


def _plain(text: str) -> Message:
    return Message(blocks=(Block(Style.TEXT, text),), summary=clip(text.partition("\n")[0], 100))
