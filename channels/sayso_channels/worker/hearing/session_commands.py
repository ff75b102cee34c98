"""What a person can do about their own sessions from chat: list, pause, stop and resume them, and be away.

A platform can deliver a message twice, or hours late. These commands name no Ask, and would then act on whatever
runs by that time. So one that is old does nothing, and a `resume` lifts no hold that was set after it was sent.
"""

from contextlib import suppress
from dataclasses import dataclass

from sayso_approvals.model.asks import KEPT, Ask
from sayso_approvals.model.holds import HoldKind
from sayso_approvals.model.roster import Person
from sayso_approvals.model.sessions import ALL, Session, SessionState
from sayso_approvals.redis.store import moment
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.channel_state import ChannelState
from sayso_approvals.stores.steering import Actor
from sayso_base.errors import BadInput, Conflict, Forbidden, NotFound
from sayso_base.text.masking import mask
from sayso_base.text.visible import quoted, reveal
from sayso_base.times import MINUTE, SECOND, spell_duration
from sayso_channels.api.inbound import Typed
from sayso_channels.cards import listings
from sayso_channels.worker.hearing.grammar import Order, Steer

_OLDEST = 10 * MINUTE
_CLOCKS_DIFFER = 5 * SECOND


@dataclass(frozen=True)
class Steered:
    """The reply to `pause`, `stop` or `resume`."""

    text: str
    is_done: bool = False
    """Otherwise nothing was done, and the text may list the person's sessions."""


class SessionCommands:
    """Nobody is an admin in chat, so each person steers only the sessions that are theirs."""

    def __init__(self, approvals: Approvals, state: ChannelState, channel: str) -> None:
        self._approvals = approvals
        self._steering = approvals.steering
        self._state = state
        self._channel = channel

    async def listing(self, person: Person) -> str:
        """The person's sessions of the last day."""
        actor = self._actor(person)
        sessions = await self._steering.sessions(actor)
        text = listings.of_sessions(sessions, await self._steering.holds_on_all(actor), await self._now())
        if await self._approvals.absences.is_away(person.id):
            text += "\nYou are away. To end that, send: back"
        return text

    async def leave(self, typed: Typed, person: Person) -> str:
        """Mark the person as away."""
        if refusal := await self._too_old(await self._sent(typed), "away"):
            return refusal
        await self._approvals.absences.leave(person, self._channel)
        return (
            "You are away. When an agent's turn ends you get its last message, and can reply with the next "
            "instruction. To end this, type at the desk, or send: back"
        )

    async def come_back(self, typed: Typed, person: Person) -> str:
        """End the person's absence."""
        if refusal := await self._too_old(await self._sent(typed), "back"):
            return refusal
        if await self._approvals.absences.come_back(person, self._channel):
            return "You are back. Turns that end are no longer sent to you."
        return "You were not away, so nothing changed."

    async def is_named(self, person: Person, steer: Steer) -> bool:
        """Whether it is more than talk in a room: it names a session of the person's, or is `all` and no more."""
        if steer.name.lower() == ALL:
            return not steer.reason
        try:
            with suppress(Conflict):
                await self._steering.find(self._actor(person), steer.name)
        except NotFound:
            return False
        return True

    async def steer(self, typed: Typed, person: Person, steer: Steer, card: Ask | None) -> Steered:
        """Pause, stop or resume. `card` is the Ask whose card the command is a reply to."""
        actor = self._actor(person)
        sent = await self._sent(typed)
        if refusal := await self._too_old(sent, steer.order):
            return Steered(refusal)
        try:
            session, reason = await self._target(actor, steer, card)
            if steer.order is Order.RESUME:
                await self._check_no_newer_hold(actor, session, sent)
                steered = await self._steering.resume(actor, session)
            else:
                steered = await self._steering.hold(actor, HoldKind(steer.order), session, reason)
        except NotFound as error:
            return Steered(f"Nothing was done. {reveal(str(error))}\n{await self.listing(person)}")
        except (BadInput, Conflict, Forbidden) as error:
            return Steered(reveal(str(error)))
        return Steered(reveal(steered.message), is_done=True)

    async def _target(self, actor: Actor, steer: Steer, card: Ask | None) -> tuple[Session | None, str]:
        """The session that is meant, or None for all, and the reason. Raises `NotFound` if that is in doubt."""
        if steer.name.lower() == ALL:
            return None, steer.reason
        reason = steer.reason
        if steer.name:
            try:
                return await self._steering.find(actor, steer.name), reason
            except NotFound:
                if card is None or steer.order is Order.RESUME:
                    raise NotFound(f"You have no session called {quoted(mask(steer.name), 40)}.") from None
            # What looked like a name is the first word of the reason.
            reason = steer.rest
        sessions = await self._steering.sessions(actor)
        if card:
            meant = [each for each in sessions if each.caller_id == card.caller_id and each.id == card.session]
            doubt = f"{card.code} is from no session of yours."
        else:
            meant = [each for each in sessions if each.activity is not SessionState.ENDED]
            doubt = f"Name a session, or send: {steer.order} all"
        if len(meant) != 1:
            raise NotFound(doubt)
        return meant[0], reason

    async def _check_no_newer_hold(self, actor: Actor, session: Session | None, sent: int) -> None:
        """Raise `Conflict` if a hold that a resume would lift was set after the resume was sent."""
        for hold in await self._steering.holds_to_resume(actor, session):
            if hold.at > sent:
                raise Conflict(f"Nothing was resumed: since you sent that, {hold.sentence} To lift it, send it again.")

    async def _sent(self, typed: Typed) -> int:
        """The latest that the message can have been sent: by the platform's word, or when it was first heard."""
        name = f"heard:{typed.id}"
        heard = await self._state.recall(name)
        if heard is None:
            heard = str(await self._now())
            await self._state.keep(name, heard, KEPT)
        if not typed.sent:
            return int(heard)
        return min(int(heard), round(typed.sent * SECOND) + _CLOCKS_DIFFER)

    async def _too_old(self, sent: int, verb: str) -> str:
        age = await self._now() - sent
        if age <= _OLDEST:
            return ""
        return f"Your “{verb}” took {spell_duration(age)} to arrive, so nothing was done. Send it again if need be."

    async def _now(self) -> int:
        return moment(await self._approvals.store.call("TIME"))

    def _actor(self, person: Person) -> Actor:
        return Actor(name=person.name, channel=self._channel, person_id=person.id)
