"""Whether there are people to answer, and whether each route can gather its quorum."""

from collections.abc import Iterable, Iterator, Sequence

from sayso.cli.doctor.checks import Check, failure, ok, skipped, warning
from sayso.cli.doctor.installation import Installation
from sayso_approvals.model.asks import Route
from sayso_approvals.model.roster import OWNER, Person, Role, Roster, Token
from sayso_channels.api.options import TwoWaySettings
from sayso_engine.intake.audience import audience_of
from sayso_engine.model.callers import Caller
from sayso_engine.policy.route_rules import REQUESTER, RouteRule

_NOBODY = Caller("", "")


def approvers(found: Installation) -> Iterator[Check]:
    if found.roster is None:
        yield skipped("approvers", found.why_unseen)
        return
    roster, pair = found.roster, "Run `sayso pair NAME`, and send the code to the bot."
    able = roster.eligible(Route()).values()
    in_chat = [person for person in able if _chats(found, person, Route())]
    if in_chat:
        yield ok("approvers", f"In chat: {_names(in_chat)}.")
    elif any(_needs_no_chat(roster, person) for person in able):
        yield warning("approvers", "Nobody is paired, so Asks cannot be answered in chat.", pair)
    else:
        yield failure("approvers", "Nobody can answer, so every Ask ends as a deny.", pair)
    if stranded := [person for person in able if person.accounts and person not in in_chat]:
        text = f"Paired only on a channel that is gone or renamed: {_names(stranded)}."
        yield warning("approvers", text, "Pair them again, or give the channel its old name back.")


def routes(found: Installation) -> Iterator[Check]:
    if found.why_not_here or not found.policy:
        yield skipped("routes", found.why_not_here or "It takes a policy that loads.")
        return
    for rule in found.policy.routes:
        is_personal = rule.table.group == REQUESTER
        route = Route(channels=rule.table.channels or (), dm=rule.table.dm)
        checks = list(_places(found, rule, route))
        if found.roster is None:
            checks.append(skipped(rule.name, f"Its people were not counted. {found.why_unseen}"))
        else:
            tokens = _callers(rule, list(found.policy.routes), found.roster)
            checks += (_requesters if is_personal else _quorum)(found, found.roster, rule, tokens)
        yield from checks or [ok(rule.name, f"Its quorum of {rule.table.quorum} can be met.")]


def _places(found: Installation, rule: RouteRule, route: Route) -> Iterator[Check]:
    known = found.config.channel_names if found.config else []
    if missing := [name for name in route.channels if name not in known]:
        yield failure(rule.name, f"config.toml has no channel {', '.join(missing)}.", "Add it, or correct `channels`.")
    elif not route.dm and not any(route.uses(name) and _has_rooms(found, name) for name in known):
        text = "It has dm = false, and none of its channels has rooms, so nobody gets a prompt."
        yield failure(rule.name, text, "Give a channel `rooms`, or take out dm = false.")


def _quorum(found: Installation, roster: Roster, rule: RouteRule, tokens: Sequence[Token]) -> Iterator[Check]:
    route = audience_of(rule, _NOBODY, "", roster).route
    admitted = roster.ever_eligible(route)
    able = {key: p for key, p in admitted.items() if _chats(found, p, route) or _needs_no_chat(roster, p)}
    enrol = f"`sayso pair NAME{f' --group {route.group}' if route.group else ''}`"
    more = f"Enrol more people with {enrol}" + (", or lower `quorum`." if route.quorum > 1 else ".")
    if len(able) < route.quorum:
        text = f"Its quorum is {route.quorum}, and those who can allow are: {_names(able.values())}."
        if elsewhere := [person for key, person in admitted.items() if key not in able]:
            text += f" Not paired on a channel that it uses: {_names(elsewhere)}."
        yield failure(rule.name, text, more)
        return
    barred = {token.person_id for token in tokens if rule.table.bars_requester} & able.keys()
    if barred and len(able) == route.quorum:
        who = _names(able[key] for key in barred)
        text = f"Its quorum of {route.quorum} cannot be met when the requester, who is barred, is one of: {who}."
        yield failure(rule.name, text, f"Enrol one more person with {enrol}, or set self_approval = true.")
        return
    first = roster.eligible(route).keys() & able.keys()
    if route.escalation and len(first) - bool(barred & first) < route.quorum:
        text = f"The group {route.group} can be too small for its quorum, which then takes {route.escalation}."
        yield warning(rule.name, text, more)
    elif route.escalation and first == able.keys():
        cure = f"Add someone with `sayso people edit NAME --group {route.escalation}`."
        yield warning(rule.name, f"Escalating to {route.escalation} adds nobody.", cure)
    prompted = [person for person in able.values() if _is_prompted(found, person, route)]
    if len(prompted) < route.quorum:
        text = f"Its quorum is {route.quorum}, and its prompts reach in chat: {_names(prompted)}."
        yield warning(rule.name, text, "Pair the others on a channel that shows its prompts.")


def _requesters(found: Installation, roster: Roster, rule: RouteRule, tokens: Sequence[Token]) -> Iterator[Check]:
    route = Route(channels=rule.table.channels or ())
    if bare := sorted(token.name for token in tokens if not token.person_id):
        text = f"It asks the requester, and these callers have no person: {', '.join(bare)}."
        yield failure(rule.name, text, "Make their tokens again with --person, or narrow its `callers`.")
    people = {token.person_id: roster.people[token.person_id] for token in tokens if token.person_id}
    if mute := [p for p in people.values() if not (_chats(found, p, route) or _needs_no_chat(roster, p))]:
        text = f"It asks the requester, and these cannot answer: {_names(mute)}."
        yield failure(rule.name, text, "Pair them on a channel that it uses, with `sayso pair NAME`.")


def _callers(rule: RouteRule, rules: Sequence[RouteRule], roster: Roster) -> list[Token]:
    """The tokens whose Asks can take this route."""
    before = [each for each in rules[: rule.number - 1] if each.table.match is None]
    takes_topics = rule.table.match is None or bool(rule.topics)
    return [
        token
        for token in roster.tokens.values()
        if token.role is not Role.AUDITOR and rule.serves(token.name) and (takes_topics or not token.topics)
        if not any(each.serves(token.name) for each in before)
    ]


def _chats(found: Installation, person: Person, route: Route) -> list[str]:
    """The channels on which a person's Allow would count."""
    if found.config and not found.is_guest:
        types = {name: channel.settings.type for name, channel in found.channels.items()}
        known = {name: types.get(name) for name in found.config.channel_names}
    elif found.status:
        known = {each["name"]: each["type"] for each in found.status["channels"]}
    else:
        known = {}
    paired = (each.channel for each in person.accounts if known.get(each.channel, "") in (each.platform, None))
    return [name for name in paired if route.uses(name)]


def _is_prompted(found: Installation, person: Person, route: Route) -> bool:
    return any(route.dm or _has_rooms(found, name) for name in _chats(found, person, route))


def _has_rooms(found: Installation, name: str) -> bool:
    """One whose table does not load here gets the benefit of the doubt."""
    channel = found.channels.get(name)
    return not channel or (isinstance(channel.settings, TwoWaySettings) and bool(channel.settings.rooms))


def _needs_no_chat(roster: Roster, person: Person) -> bool:
    return person.name == OWNER or any(t.person_id == person.id and t.role.answers for t in roster.tokens.values())


def _names(people: Iterable[Person]) -> str:
    names = sorted(person.name for person in people)
    return (", ".join(names[:8]) or "nobody") + (f" and {len(names) - 8} more" if len(names) > 8 else "")
