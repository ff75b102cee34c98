"""Who is asked: a route of the policy, or the lack of one, applied to the people enrolled now."""

from dataclasses import dataclass

from msgspec.structs import replace

from sayso_approvals.model.asks import Route
from sayso_approvals.model.roster import LOCAL, OWNER, Person, Roster, handle_of
from sayso_base.errors import BadInput, Forbidden
from sayso_engine.model.callers import Caller
from sayso_engine.policy.route_rules import REQUESTER, RouteRule, table_of


@dataclass(frozen=True)
class Audience:
    """Who may answer an Ask, and who may not."""

    route: Route
    requester: str
    """The name of the person on the caller's token, whom its identity token names, or empty."""
    barred: tuple[str, ...]
    """The names that the Ask shows as barred."""
    requester_ids: tuple[str, ...] = ()
    """The ids of the requester and of whoever the caller names as one, as far as they are enrolled."""


def requester_of(caller: Caller, roster: Roster) -> Person | None:
    """The person on the caller's token, or whom its identity token names. The home's admin token is the owner's."""
    if caller.id == OWNER:
        return roster.named(OWNER)
    if caller.requester:
        return roster.known_as(caller.requester)
    return roster.people.get(caller.person_id)


def audience_of(
    rule: RouteRule | None,
    caller: Caller,
    named: str,
    roster: Roster,
    *,
    is_personal: bool = False,
    bars_workload: bool = False,
) -> Audience:
    """Who is asked about a caller's request under a route, or under none.

    `named` is one more person whom the caller wants barred. A caller can add nobody whom the route does not name.
    With `is_personal`, a route that names nobody asks the same people as no route would.
    With `bars_workload`, whoever set off a workload is barred whatever the route says.
    """
    requester = requester_of(caller, roster)
    owner = roster.named(OWNER)
    also_barred = roster.known_as(named)
    if named.strip() and also_barred is None:
        raise BadInput(f"The requester {named!r} is not enrolled, by name or alias. `sayso people` lists them.")
    behind_caller = requester
    if requester is None and caller.id == LOCAL:
        # The socket has no token, and is the owner's own.
        behind_caller = owner

    barred: dict[str, tuple[str, ...]] = {}
    if _bars_requester(rule, caller) or (bars_workload and caller.requester):
        own = requester
        if rule and rule.table.self_approval is False:
            own = behind_caller
        if own:
            barred[own.name] = own.handles
        elif caller.requester:
            barred[caller.requester] = (handle_of(caller.requester),)
    if also_barred:
        barred[also_barred.name] = also_barred.handles
    handles = tuple(handle for each in barred.values() for handle in each)
    names_groups = rule is not None and bool(rule.table.group or rule.table.require)
    if names_groups and owner and not owner.groups and owner not in (requester, also_barred):
        # It would only puzzle people to read that the owner may not answer for a group.
        barred.pop(owner.name, None)

    people: tuple[str, ...] = ()
    if rule and rule.table.group == REQUESTER:
        people = (_own_person(rule, caller, behind_caller).id,)
    elif (is_personal or rule is None) and caller.person_id:
        people = (caller.person_id,)
        if owner:
            people += (owner.id,)

    requester_name = requester.name if requester else caller.requester
    requester_ids = tuple(person.id for person in (requester, also_barred) if person)
    return Audience(_route(rule, people, handles), requester_name, tuple(barred), requester_ids)


def _bars_requester(rule: RouteRule | None, caller: Caller) -> bool:
    if caller.requester:
        return table_of(rule).bars_workload
    return table_of(rule).bars_requester


def _own_person(rule: RouteRule, caller: Caller, person: Person | None) -> Person:
    """The person behind the caller, for a route that asks them. Raises `Forbidden` if there is none."""
    if person:
        return person
    asks = f"In policy.toml, {rule.name} asks the requester"
    if caller.requester:
        raise Forbidden(f"{asks}, and nobody is enrolled as {caller.requester}. Give someone that alias.")
    raise Forbidden(f"{asks}, and the caller {caller.name} has no person. Use a token that was made with --person.")


def _route(rule: RouteRule | None, people: tuple[str, ...], barred: tuple[str, ...]) -> Route:
    """The policy's route as an Ask stores it. `people`, if there are any, take the place of its group."""
    if rule is None:
        return Route(people=people, barred=barred)
    table = rule.table
    group = ""
    if table.group and not people:
        group = table.group
    route = Route(
        name=rule.name,
        quorum=table.needed,
        require=tuple((table.require or {}).items()),
        group=group,
        people=people,
        barred=barred,
        channels=table.channels or (),
        dm=table.dm,
        remind=int(table.remind or 0),
    )
    if table.escalate:
        return replace(route, escalation=table.escalate.group, escalate_after=int(table.escalate.after))
    return route
