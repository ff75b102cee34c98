"""What Sayso says about an Ask's state and about a vote, wherever it says it."""

from sayso_approvals.model.asks import Ask, Choice, Offer, Route, State
from sayso_approvals.model.lifecycle import VoteResult
from sayso_base.text.visible import reveal_line
from sayso_base.times import HOUR, clock, spell_duration

HEADINGS = {
    State.PENDING: "Approval needed",
    State.ALLOWED: "✅ Allowed",
    State.DENIED: "⛔ Denied",
    State.EXPIRED: "⌛ Expired",
    State.UNDELIVERABLE: "📭 Undeliverable",
    State.CANCELLED: "🚫 Cancelled",
}

STRANGER = "You are not enrolled, so nothing was decided. Ask whoever runs Sayso for a pairing code."


def outcome(ask: Ask) -> str:
    """How a closed Ask ended, by whom and when."""
    when = clock(ask.deadline if ask.state is State.EXPIRED else ask.closed, seen_from=ask.created)
    reason = reveal_line(ask.reason)
    stopped = "It did not run." if ask.subject.tool else "It was not allowed."
    match ask.state:
        case State.ALLOWED:
            return f"Allowed by {_voters(ask, Choice.ALLOW)} at {when}." + _granted(ask)
        case State.DENIED:
            return f"Denied{f' by {who}' if (who := _voters(ask, Choice.DENY)) else ''} at {when}." + (
                f" Reason: {reason}" if reason else ""
            )
        case _:
            return f"{ask.state.capitalize()} at {when}. {stopped} {reason}"


def progress(ask: Ask) -> str:
    """The votes so far, where one is not enough."""
    names = _voters(ask, Choice.ALLOW)
    return f"{len(ask.votes)} of {ask.route.quorum}" + (f": {names}" if names else " needed")


def vote_reply(ask: Ask, result: VoteResult | None) -> str:
    match result:
        case VoteResult.DECIDED:
            return f"{ask.code}: {outcome(ask)}"
        case VoteResult.COUNTED:
            return f"{ask.code}: your Allow is counted ({progress(ask)})."
        case VoteResult.REPEATED:
            return f"{ask.code}: you have allowed this already, and each person counts once ({progress(ask)})."
        case VoteResult.CLOSED:
            return f"{ask.code} was already closed, so this changed nothing. {outcome(ask)}"
        case VoteResult.BARRED:
            return f"{ask.code} is your own request, so someone else must answer it."
        case VoteResult.INELIGIBLE:
            return f"{ask.code} is for other people to answer{_who(ask.route)}. Nothing was decided."
        case VoteResult.ELSEWHERE:
            return f"{ask.code} can be allowed only on {' or '.join(ask.route.channels)}. Nothing was decided."
        case VoteResult.NO_GRANT:
            limit = f"for {spell_duration(ask.offer.longest)} at most" if ask.offer else "only once"
            return f"{ask.code} can be allowed {limit}. Nothing was decided."
        case VoteResult.UNSEEN:
            return f"{ask.code} has not been shown whole here, so here it can only be denied. {read_whole(ask)}"
        case VoteResult.STRANGER | None:
            return STRANGER


def held_back(ask: Ask) -> str:
    """The answer to an Allow for an Ask whose prompt a flood has kept from the person."""
    return f"Nothing was decided: {ask.code} has not been shown to you yet. To see it, send: show {ask.code}"


def grant_label(offer: Offer) -> str:
    return f"Allow for {'1 hour' if offer.usual == HOUR else spell_duration(offer.usual)}"


def grant_terms(ask: Ask, offer: Offer) -> str:
    whose = "caller and session" if ask.session else "caller"
    return (
        f"{grant_label(offer)} (reply: allow {ask.code} for {spell_duration(offer.usual)}) also covers this exact "
        f"call, in this folder, for this {whose}, {_times(offer)}."
    )


def _granted(ask: Ask) -> str:
    if not (ask.granted and ask.offer):
        return ""
    until = clock(ask.closed + ask.granted, seen_from=ask.created)
    return f" Granted for {spell_duration(ask.granted)}, until {until}, {_times(ask.offer)}."


def _times(offer: Offer) -> str:
    return f"up to {offer.uses} more time{'s' * (offer.uses > 1)}"


def _who(route: Route) -> str:
    groups = [group for group in (route.group, route.escalation * route.escalated) if group]
    return f": it needs someone from {' or '.join(groups)}" if route.group else ""


def read_whole(ask: Ask) -> str:
    return f"Read all of it with: sayso queue {ask.code}"


def _voters(ask: Ask, choice: Choice) -> str:
    return ", ".join(vote.person for vote in ask.votes if vote.choice is choice)
