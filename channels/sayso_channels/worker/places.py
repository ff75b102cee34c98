"""Where on a channel a route's messages belong."""

from collections.abc import Collection

from sayso_approvals.model.asks import Route, State
from sayso_approvals.model.roster import Account, Person, Roster
from sayso_approvals.stores.ledger import Reading
from sayso_base.times import went_back
from sayso_channels.api.options import ChannelSettings, TwoWaySettings


def direct_chat(person: Person, account: Account) -> str:
    """Where the person paired this account."""
    return next(each.place for each in person.accounts if each.identity == account.identity)


def places_for(reading: Reading, name: str, settings: ChannelSettings) -> dict[str, str]:
    """Where an Ask belongs on one channel, and what to call each place."""
    ask = reading.ask
    if ask.state is State.DENIED and not ask.votes:
        return {}  # nobody was to be asked
    latecomers = paired_after(ask.closed, reading.roster, now=reading.now) if ask.closed else []
    return places_on(ask.route, reading.roster, name, settings, without=latecomers)


def all_places(roster: Roster, name: str, settings: ChannelSettings) -> dict[str, str]:
    """Every place that some Ask could belong in, and what to call each."""
    return places_on(Route(), roster, name, settings)


def paired_after(moment: int, roster: Roster, *, now: int) -> list[Account]:
    """The accounts to which what happened at that moment is no news.

    A pairing that is dated in the future was made while the clock was ahead, and counts as an old one.
    """
    accounts = (account for person in roster.people.values() for account in person.accounts)
    return [account for account in accounts if account.paired > moment and not went_back(account.paired, now)]


def places_on(
    route: Route, roster: Roster, name: str, settings: ChannelSettings, *, without: Collection[Account] = ()
) -> dict[str, str]:
    """Where a route leads on one channel, and what to call each place. The accounts in `without` are left out."""
    if not route.uses(name):
        return {}
    if not isinstance(settings, TwoWaySettings):
        return {"": ""}
    direct = {
        account.place: person.name
        for person in (roster.eligible(route).values() if route.dm else ())
        for account in person.accounts
        if (account.channel, account.platform) == (name, settings.type) and account not in without
    }
    return direct | {str(room): f"room {room}" for room in settings.rooms}
