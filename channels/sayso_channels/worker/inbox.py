"""Decides what each tap, reaction and typed message means, and who may mean it."""

import time
from contextlib import suppress
from dataclasses import replace

from msgspec import structs

from sayso_approvals.model.asks import Choice
from sayso_approvals.model.lifecycle import VoteResult
from sayso_approvals.model.roster import Account, Person
from sayso_approvals.stores.approvals import Approvals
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
from sayso_channels.worker import pairing as enrolling
from sayso_channels.worker.grammar import Answer, DenyBatch, Listing, Pair, Revoke, Show, Word
from sayso_channels.worker.outbox import Outbox
from sayso_channels.worker.places import direct_chat, places_for
from sayso_channels.worker.queue_commands import QueueCommands
from sayso_channels.worker.send_order import Urgency
from sayso_channels.worker.watched_adapter import WatchedAdapter

_GONE = "Sayso has no such Ask, so nothing was decided. An Ask is kept for 7 days after it closes."


class ChannelInbox:
    def __init__(self, approvals: Approvals, state: ChannelState, channel: WatchedAdapter, outbox: Outbox) -> None:
        self._approvals = approvals
        self._ledger = approvals.ledger
        self._state = state
        self._channel = channel
        self._outbox = outbox
        self._traits = channel.adapter.traits
        self._queue = QueueCommands(approvals, state, channel)

    def listening(self) -> None:
        self._channel.hears()

    async def open_prompts(self) -> list[tuple[str, str]]:
        with retryable_if_down():
            copies = [copy for ask in await self._ledger.pending_ids() for copy in await self._state.copies(ask)]
        return [(copy.place, copy.ref) for copy in copies if not copy.part]

    async def undelivered(self, place: str, ref: str, problem: str, *, resend: bool = False) -> bool:
        problem = self._channel.scrub(problem)
        if not resend or self._channel.failures.problem_in(place):
            self._channel.lost(place, ref, problem)
        with retryable_if_down(), suppress(NotFound):
            ask_id = await self._state.ask_shown_by(place, ref) or ""
            for copy in await self._state.copies(ask_id):
                if (copy.place, copy.ref) == (place, ref):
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
            return None if isinstance(event, Reaction) else _GONE
        return None

    async def _tapped(self, tap: Tap) -> str:
        button = read_button(tap.data)
        shown = await self._state.ask_shown_by(tap.place, tap.ref)
        # Some platforms let a client send any data from any message.
        if button is None or shown not in (None, button[1]):
            return "That is not this message's button, so nothing was decided."
        action, ask_id = button
        choice = Choice.DENY if action is Action.DENY else Choice.ALLOW
        try:
            reading = await self._vote(tap, ask_id, choice, tap.reason, None if action is Action.GRANT else 0)
        except NotFound:
            self._retire(tap)
            raise
        if shown is None and tap.ref and self._traits.edits and tap.place in self._places(reading):
            await self._state.remember(reading.ask, Copy(place=tap.place, ref=tap.ref), reading.now, announce=True)
        return self._brief_reply(reading, toast=self._traits.toasts)

    async def _reacted(self, reaction: Reaction) -> str | None:
        ask_id = await self._state.ask_shown_by(reaction.place, reaction.ref)
        if ask_id is None:
            return None
        choice = Choice.ALLOW if reaction.action is Action.ALLOW else Choice.DENY
        return self._brief_reply(await self._vote(reaction, ask_id, choice), toast=False)

    def _brief_reply(self, reading: Reading, *, toast: bool) -> str:
        """A tap that counted needs no message of its own, as the card will show it."""
        on_card = reading.vote_result is VoteResult.DECIDED or (
            reading.vote_result is VoteResult.COUNTED and self._traits.edits
        )
        return "" if on_card and not toast else wording.vote_reply(reading.ask, reading.vote_result)

    async def _typed(self, typed: Typed) -> str | None:
        command, pairing, account = grammar.parse(typed.text), self._approvals.pairing, self._account(typed)
        if not typed.direct and (warning := await enrolling.burn_codes(pairing, account, typed.text, command)):
            return warning
        if isinstance(command, Pair):
            return await enrolling.pair(pairing, account, command.code) if typed.direct else None
        if command in (None, Word.LOGIN) and not typed.direct:
            return None

        person = (await self._approvals.people.roster()).holder(self._account(typed))
        prompt = await self._state.ask_shown_by(typed.place, typed.reply_to) if typed.reply_to else None
        if isinstance(command, Answer) and (prompt or command.code):
            reply = await self._answer(typed, command, prompt)
            return (reply or "") if person else ("" if reply else None)
        # People talk in rooms, and a bare "no" or "help" there is seldom meant for the bot.
        has_argument = isinstance(command, Revoke | Show | Listing | DenyBatch)
        is_for_bot = has_argument or command in (Word.DENY_ALL, Word.PENDING, Word.GRANTS)
        if person is None or not (typed.direct or prompt or is_for_bot):
            return None
        match command:
            case Word.DENY_ALL:
                return await self._queue.deny_all(account, person)
            case DenyBatch():
                return await self._queue.deny_batch(account, person, command)
            case Show(code):
                return await self._queue.show(account, person, code)
            case Word.PENDING | Listing():
                wanted = command if isinstance(command, Listing) else Listing()
                return self._privately(typed, person, await self._queue.listing(account, person, wanted))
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
        """What is asked for in a room goes to the person's direct chat."""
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
        text += "" if site.is_public else " Open it on Sayso's own machine, as gateway.public_url is not set."
        self._reply(typed, Message(blocks=(Block(Style.TEXT, text), Block(Style.LINK, link.url)), summary="Sign in"))
        return ""

    async def _revoke(self, grant_id: str, person: Person) -> str:
        try:
            await self._approvals.grants.revoke(grant_id, by=person.name, seen_by=person.id)
        except NotFound as error:
            return str(error)
        return f"Revoked {grant_id}. That call will be asked about again."

    async def _answer(self, typed: Typed, answer: Answer, prompt: str | None) -> str | None:
        try:
            named = await self._ledger.id_for(answer.code) if answer.code else prompt
        except NotFound:
            if not prompt or answer.choice is Choice.ALLOW:
                unknown = f"No Ask has the code {answer.code}, so nothing was decided.\n{grammar.HELP}"
                return unknown if typed.direct or prompt else None
            named, answer = prompt, replace(answer, reason=answer.rest)
        if named is None or prompt not in (None, named):
            return f"Nothing was decided: you replied to one prompt and named another.\n{grammar.HELP}"
        reading = await self._vote(typed, named, answer.choice, answer.reason, answer.grant)
        if reading.vote_result is VoteResult.UNSEEN and await self._is_held(
            typed, reading, await self._state.showing(named)
        ):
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
        reading = await self._ledger.read(ask_id)
        showing = await self._state.showing(ask_id)
        if await self._is_held(event, reading, showing):
            return False
        card = Card.on(self._channel.adapter, reading.ask)
        here = [copy for copy in showing.copies if copy.place == event.place]
        # The last message may be missing from the record, if its worker died just after sending it.
        needed = {*range(1, card.leading + 1), *(copy.part for copy in here)}
        return card.whole and needed <= {copy.part for copy in here if not copy.problem}

    async def _is_held(self, event: Inbound, reading: Reading, showing: Showing) -> bool:
        """A tap or a reaction is made on the prompt itself, and only a code can be typed without one."""
        return isinstance(event, Typed) and await self._queue.is_held_from(self._account(event), reading, showing)

    def _account(self, event: Inbound) -> Account:
        platform = self._channel.adapter.settings.type
        return Account(channel=self._channel.name, platform=platform, id=event.account, place=event.place)

    def _places(self, reading: Reading) -> dict[str, str]:
        return places_for(reading, self._channel.name, self._channel.adapter.settings)

    def _say(self, event: Inbound, text: str) -> None:
        if not text:
            return
        while self._channel.adapter.measure(message := _plain(text)) > self._traits.size:
            text = clip(text, len(text) * 3 // 4)
        self._reply(event, message)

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


def _plain(text: str) -> Message:
    return Message(blocks=(Block(Style.TEXT, text),), summary=clip(text.partition("\n")[0], 100))
