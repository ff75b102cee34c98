"""Compares an Ask with the copies on record, to find the places that are behind. No I/O."""

from collections import Counter
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from sayso_approvals.model.asks import Ask
from sayso_approvals.stores.channel_state import Copy
from sayso_approvals.stores.ledger import Reading
from sayso_base.times import DAY, HOUR
from sayso_channels.api.options import ChannelSettings, Told, TwoWaySettings
from sayso_channels.worker.chat_card import can_be_sent_again
from sayso_channels.worker.places import places_for, places_on

_NEWS = HOUR
"""For this long, the outcome of an Ask whose prompt never arrived is still worth posting."""
_PERSEVERANCE = DAY
"""For this long after an Ask closes, its messages are still brought up to date."""
_RESENDS = 2


def standing_of(copies: Sequence[Copy]) -> list[Copy]:
    """The copies, without those that were lost and are to be sent again. After a few losses the sending stops."""
    losses = Counter((copy.place, copy.part) for copy in copies if copy.resend)
    kept = [copy for copy in copies if not copy.resend]
    # One loss stands for all the tries at a message, or each would get a follow-up of its own.
    tries = {(copy.place, copy.part): copy for copy in sorted(copies, key=lambda copy: copy.ref) if copy.resend}
    return kept + [copy for message, copy in tries.items() if losses[message] > _RESENDS]


class Comparison:
    """For one channel. `edits` says whether its messages can be edited."""

    def __init__(self, name: str, settings: ChannelSettings, *, edits: bool) -> None:
        self._name = name
        self._settings = settings
        self._edits = edits

    def shows(self, ask: Ask) -> str:
        """A fingerprint of the Ask, which changes exactly when a message about it should."""
        words: list[str] = [ask.state]
        if ask.pending and self._edits:
            words += [vote.person_id for vote in ask.votes]
            if ask.places and ask.votes:
                words.append(f"{ask.places.filled}{list(ask.places.wanted)}")
            if isinstance(self._settings, TwoWaySettings):
                words += [f"{ticks.person_id}{list(ticks.picks)}" for ticks in ask.ticks if ticks.picks]
            if ask.route.escalated:
                words.append("escalated")
            if ask.retry and not ask.retry.is_waiting:
                words.append("left")
        elif ask.awaits_a_repeat and isinstance(self._settings, TwoWaySettings):
            words.append("again")
        return " ".join(words)

    def work(self, reading: Reading, copies: Sequence[Copy], refused: Collection[str]) -> dict[str, Copy | None]:
        """For each place that is behind: a copy that is out of date, or None where there is no card yet.

        The places in `refused` have turned down the card as it is now, for good.
        """
        ask = reading.ask
        age = 0
        if ask.closed:
            age = reading.now - ask.closed
        event = Told.ASK if ask.pending else Told.OUTCOME
        if age > _PERSEVERANCE or not self._settings.tells(event):
            return {}
        standing = standing_of(copies)
        work: dict[str, Copy | None] = {}
        if age <= _NEWS:
            work = dict.fromkeys(self._lacking(reading, copies, standing).difference(refused))
        shows = self.shows(ask)
        cards = [copy for copy in standing if not copy.part]
        owed = self._owed_reminders(reading, cards)
        return work | {card.place: card for card in cards if card.shows != shows or card in owed}

    def _lacking(self, reading: Reading, copies: Sequence[Copy], standing: Sequence[Copy]) -> set[str]:
        """The places that are to get the Ask's card, and lack some of it."""
        ask = reading.ask
        wanted = set(places_for(reading, self._name, self._settings))
        complete = {copy.place for copy in standing if not copy.part}
        if ask.pending:
            # With a part lost for good, the rest would only offer an Allow that cannot count.
            wanted -= {copy.place for copy in standing if copy.part and copy.problem}
            # A leading part that was lost is sent again, even if the card's last message has gone out since.
            standing_parts = {(copy.place, copy.part) for copy in standing}
            lost = [copy for copy in copies if (copy.place, copy.part) not in standing_parts]
            complete -= {copy.place for copy in lost if can_be_sent_again(copy, copies)}
        else:
            wanted |= {copy.place for copy in copies}
        return wanted - complete

    def _owed_reminders(self, reading: Reading, cards: Sequence[Copy]) -> list[Copy]:
        """One card for each place that is behind on reminders, but not for people who have done their part."""
        ask = reading.ask
        if not ask.pending or not ask.reminders:
            return []
        voters = []
        if not ask.awaits_a_repeat:
            voters = [vote.person_id for vote in ask.votes]
        route = replace(ask.route, barred=(*ask.route.barred, *voters))
        places = places_on(route, reading.roster, self._name, self._settings).keys()
        behind = places - {card.place for card in cards if card.reminders >= ask.reminders}
        by_place = {card.place: card for card in cards if card.place in behind and not card.problem}
        return list(by_place.values())
