"""Who is asked: a route of the policy, or the lack of one, applied to the people enrolled now."""

from dataclasses import dataclass

from sayso_approvals.model.asks import Route
from sayso_approvals.model.roster import LOCAL, OWNER, Person, Roster
from sayso_base.errors import BadInput, Forbidden
from sayso_engine.model.callers import Caller
from sayso_engine.policy.route_rules import REQUESTER, RouteRule


@dataclass(frozen=True)
class Audience:
    route: Route
    requester: str
    barred: tuple[str, ...]
    """By name."""


def requester_of(caller: Caller, roster: Roster) -> Person | None:
    """The person on the caller's token. The home's admin token is the owner's."""
    return roster.named(OWNER) if caller.id == OWNER else roster.people.get(caller.person_id)


def audience_of(
    rule: RouteRule | None, caller: Caller, named: str, roster: Roster, *, is_personal: bool = False
) -> Audience:
    """`named` is one more person whom the caller wants barred. It can add nobody whom the route does not name.

    With `is_personal`, a route that names nobody asks the same people as no route would.
    """
    requester, owner, also = requester_of(caller, roster), roster.named(OWNER), roster.known_as(named)
    if named.strip() and also is None:
        raise BadInput(f"The requester {named!r} is not enrolled, by name or alias. `sayso people` lists them.")
    # The socket has no token, and is the owner's own.
    behind = requester or (owner if caller.id == LOCAL else None)
    own = behind if rule and rule.table.self_approval is False else requester
    barred = {each.name: each for each in (own if rule and rule.table.bars_requester else None, also) if each}
    handles = tuple(handle for each in barred.values() for handle in each.handles)
    if rule and rule.table.group and owner and not owner.groups and owner not in (requester, also):
        # It would only puzzle people to read that the owner may not answer for a group.
        barred.pop(owner.name, None)
    people: tuple[str, ...] = ()
    if (is_personal or rule is None) and caller.person_id:
        people = (caller.person_id, owner.id) if owner else (caller.person_id,)
    if rule is None:
        route = Route(people=people, barred=handles)
    else:
        table = rule.table
        if table.group == REQUESTER:
            if behind is None:
                raise Forbidden(
                    f"In policy.toml, {rule.name} asks the requester, and the caller {caller.name} has no person. "
                    "Use a token that was made with --person."
                )
            people = (behind.id,)
        route = Route(
            name=rule.name,
            quorum=table.quorum,
            group="" if people else table.group or "",
            people=people,
            barred=handles,
            channels=table.channels or (),
            dm=table.dm,
            remind=int(table.remind or 0),
            escalation=table.escalate.group if table.escalate else "",
            escalate_after=int(table.escalate.after) if table.escalate else 0,
        )
    return Audience(route, requester.name if requester else "", tuple(barred))
