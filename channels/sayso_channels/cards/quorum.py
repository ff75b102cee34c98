"""What Sayso says about who must allow an Ask, and about how far that has come."""

from sayso_approvals.model.asks import Ask, Choice, Route, Vote
from sayso_approvals.model.places import places_of
from sayso_approvals.model.quorums import spell_require
from sayso_approvals.model.roster import Roster


def needs(route: Route) -> str:
    """Such as `Needs 1 from sre and 1 from security`. Empty if any one person will do."""
    if route.require:
        return f"Needs {spell_require(route.require)}"
    if route.group:
        return f"Needs {route.quorum} from {route.group}"
    if route.quorum > 1:
        return f"Needs {route.quorum} people"
    return ""


def groups_of(route: Route) -> list[str]:
    """The groups whose people may answer now. There are none if the route names people, or admits everyone."""
    groups = [group for group, _ in route.require]
    if route.group:
        groups.append(route.group)
    if groups and route.escalated and route.escalation:
        groups.append(route.escalation)
    return groups


def progress(ask: Ask) -> str:
    """The votes so far on an Ask that needs a quorum."""
    count = f"{ask.counted} of {ask.route.quorum}"
    if names := ", ".join(vote.person for vote in _allows(ask)):
        return f"{count}: {names}"
    return f"{count} needed"


def next_step(ask: Ask) -> str:
    """What a quorum across groups waits for, once someone has allowed. Empty for any other Ask."""
    if not (ask.pending and ask.places and ask.votes):
        return ""
    return spell_next_step(ask.code, ask.places.wanted)


def spell_next_step(code: str, wanted: tuple[str, ...]) -> str:
    """`next_step` for an open Ask with an Allow, by the groups that are still wanted."""
    if wanted:
        return f"Still wanted: someone from {' or '.join(wanted)}."
    return f"A change of groups has filled all places. One who allowed {code} must press Allow again."


def fills_no_place(ask: Ask, vote: Vote, roster: Roster) -> bool:
    """Whether the Allows before this one had taken every place that its giver could fill."""
    require = ask.route.require
    if not require:
        return False
    allows = _allows(ask)
    earlier = [each.person_id for each in allows[: allows.index(vote)]]
    with_it = places_of(require, [*earlier, vote.person_id], roster.memberships)
    return with_it.filled == places_of(require, earlier, roster.memberships).filled


def _allows(ask: Ask) -> list[Vote]:
    return [vote for vote in ask.votes if vote.choice is Choice.ALLOW]
