"""Where on a channel a route's messages belong."""

from collections.abc import Collection

from sayso_approvals.model.asks import Ask, Cause, Route, State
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
    if _was_never_open(ask):
        return {}
    latecomers: list[Account] = []
    if ask.closed:
        latecomers = paired_after(ask.closed, reading.roster, now=reading.now)
    return places_on(ask.route, reading.roster, name, settings, without=latecomers)


def _was_never_open(ask: Ask) -> bool:
    """Whether it was denied as it was made, since nobody was to be asked, or a stop or a freeze stood."""
    if ask.cause in (Cause.STOP, Cause.FREEZE):
        return ask.closed == ask.created
    return ask.state is State.DENIED and not ask.votes


def all_places(roster: Roster, name: str, settings: ChannelSettings) -> dict[str, str]:
    """Every place that some Ask could belong in, and what to call each."""
    return places_on(Route(), roster, name, settings)


def paired_after(moment: int, roster: Roster, *, now: int) -> list[Account]:
    """The accounts that were paired after a moment, and so are not told of what happened then.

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
        if route.private:
            return {}
        return {"": ""}  # a notifier has one place, with no name
    places = {}
    if route.dm:
        for person in roster.eligible(route).values():
            for account in person.accounts:
                is_here = account.channel == name and account.platform == settings.type
                if is_here and account not in without:
                    places[account.place] = person.name
    if route.private:
        return places
    for room in settings.rooms:
        places[str(room)] = f"room {room}"
    return places
