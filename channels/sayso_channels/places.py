"""Where on a channel a route's messages belong."""

import sys

from sayso_approvals.asks import Route, State
from sayso_approvals.ledger import Reading
from sayso_approvals.roster import Account, Person, Roster
from sayso_channels.options import ChannelSettings, TwoWaySettings


def direct_chat(person: Person, account: Account) -> str:
    """Where the person paired this account."""
    return next(each.place for each in person.accounts if each.identity == account.identity)


def places_for(reading: Reading, name: str, settings: ChannelSettings) -> dict[str, str]:
    """Where an Ask belongs on one channel, and what to call each place."""
    if reading.ask.state is State.DENIED and not reading.ask.votes:
        return {}  # nobody was to be asked
    return places_on(reading.ask.route, reading.roster, name, settings, paired_by=reading.ask.closed or sys.maxsize)


def all_places(roster: Roster, name: str, settings: ChannelSettings) -> dict[str, str]:
    """Every place that some Ask could belong in, and what to call each."""
    return places_on(Route(), roster, name, settings, paired_by=sys.maxsize)


def places_on(route: Route, roster: Roster, name: str, settings: ChannelSettings, *, paired_by: int) -> dict[str, str]:
    if not route.uses(name):
        return {}
    if not isinstance(settings, TwoWaySettings):
        return {"": ""}
    direct = {
        account.place: person.name
        for person in (roster.eligible(route).values() if route.dm else ())
        for account in person.accounts
        if (account.channel, account.platform) == (name, settings.type) and account.paired <= paired_by
    }
    return direct | {str(room): f"room {room}" for room in settings.rooms}
