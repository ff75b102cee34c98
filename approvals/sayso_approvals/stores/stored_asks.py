"""An Ask as Redis holds it.

A role of format 1 knows of no questions, no private routes and no `require`. It would close a question on a bare Allow,
post a private Ask in a room, and let anyone fill a group's place. So such an Ask's `route` is stored as one that leads
nowhere and admits nobody, with the real route beside it. That role can still read it, keep its time, and cancel it.
It would drop the votes of people whom that route does not admit, so those on an open `require` Ask lie beside it too.
"""

from msgspec import Struct
from msgspec.structs import replace

from sayso_approvals.model.asks import NOWHERE, Ask, Route, Vote
from sayso_approvals.redis.encoding import dump, load, redump, stored_fields


class _Beside(Struct):
    real_route: Route
    real_votes: tuple[Vote, ...] = ()


def load_ask(body: str, subject: str) -> Ask:
    """The Ask from its two stored texts. Raises `Unreadable`."""
    ask = load(body, Ask, subject=subject)
    if ask.route.people != NOWHERE.people:
        return ask
    beside = load(body, _Beside)
    route = replace(beside.real_route, escalated=ask.route.escalated)
    return replace(ask, route=route, votes=ask.votes or beside.real_votes)


def dump_ask(ask: Ask) -> str:
    """The text to store for a new Ask, without its subject, which can be large and never changes."""
    return dump(_fields(ask))


def redump_ask(ask: Ask, before: Ask, body: str) -> str:
    """`dump_ask`, for an Ask that was loaded from `body` as `before`."""
    return redump(_fields(ask), _fields(before), body)


def _fields(ask: Ask) -> dict[str, object]:
    fields = stored_fields(ask)
    del fields["subject"]
    if ask.subject.form or ask.route.private or ask.route.require:
        fields["route"] = _decoy(ask.route)
        fields["real_route"] = ask.route
    if ask.route.require:
        fields["real_votes"] = ask.votes
        if ask.pending:
            fields["votes"] = ()
    return fields


def _decoy(route: Route) -> Route:
    """It keeps the route's times, so that a sweeper of format 1 agrees on when the Ask is due."""
    decoy = replace(NOWHERE, remind=route.remind, escalate_after=route.escalate_after, escalated=route.escalated)
    if route.escalation:
        return replace(decoy, escalation=NOWHERE.people[0])
    return decoy
