"""Which earlier answer, if any, stands in for an Ask that is about to be opened."""

from sayso_approvals.model.asks import Choice, Likeness
from sayso_approvals.model.drafts import Draft
from sayso_approvals.model.holds import Hold
from sayso_approvals.model.roster import Roster
from sayso_approvals.model.standing import Found
from sayso_engine.intake.assessment import Presentation
from sayso_engine.intake.store import EngineStore


async def earlier_answers(
    store: EngineStore, shown: Presentation, draft: Draft, roster: Roster, *, may_grant: bool
) -> list[Found]:
    """The answers that hold for the call: its refusal, a pass, a grant, and the refusal of one of its effects.

    That is their order, so a Deny of another spelling never undoes an Allow of this one. A grant for calls like it
    comes last: it was not given for this spelling, and must not undo a Deny of any.
    """
    names = [shown.refusal, *shown.passes_taken]
    if shown.retry:
        names.insert(1, shown.retry.name)
    former = ""
    if may_grant:
        names.append(shown.grant)
    if may_grant and shown.grant_of_format_1 not in ("", shown.grant):
        former = shown.grant_of_format_1
        names.append(former)
    names += shown.effect_refusals_met
    if may_grant and shown.like:
        names.append(shown.like.name)
    holding: list[Found] = []
    for found in await store.standing_answers(names):
        # This release too may have left a grant under that name, when less was found in the call.
        if found.name == former and found.answer.covers is not None:
            continue
        if found.answer.for_retry and found.answer.choice is Choice.DENY:
            # It is used up by being told, so it must not stay behind the refusal that says the same.
            holding.insert(0, found)
        elif _holds(found, draft, roster) and _is_alike(found, shown.like, draft):
            holding.append(found)
    return holding


async def pass_under(store: EngineStore, name: str, draft: Draft, roster: Roster) -> Found | None:
    """The pass with this name, if it stands in for the draft's Ask."""
    for found in await store.standing_answers([name]):
        if _holds(found, draft, roster):
            return found
    return None


def gets_past(found: Found, pause: Hold | None) -> bool:
    """Under a pause, the only Allow that stands is a pass from a person's answer since the pause began."""
    answer = found.answer
    if pause is None or answer.choice is Choice.DENY:
        return True
    return answer.grant is None and answer.given >= pause.at


def _holds(found: Found, draft: Draft, roster: Roster) -> bool:
    """An Allow stands in for an Ask only if those who gave it could allow that Ask now, and knew its stakes."""
    answer = found.answer
    if answer.choice is Choice.DENY:
        return True
    if not answer.has_weighed(draft.covers or ()):
        return False
    givers = set(answer.people)
    if answer.grant and not givers.issubset(roster.eligible(answer.grant.route)):
        return False
    return roster.suffice(givers, draft.route)


def _is_alike(found: Found, like: Likeness | None, draft: Draft) -> bool:
    """A grant for calls like one holds only on the same route, and with no finding that the first call lacked."""
    grant = found.answer.grant
    if grant is None or grant.like is None:
        return True
    if like is None or grant.route != draft.route:
        return False
    return set(like.rules).issubset(grant.like.rules)
