"""An Ask as one person sees it: its row in the queue, and its page."""

from sayso.server.api.access import Identity
from sayso.server.console import replies
from sayso.server.console.diffs import Diff
from sayso_approvals.model.asks import Ask, Cause, Kind, Vote
from sayso_approvals.model.excerpts import flagged_excerpts
from sayso_approvals.model.holds import Holds
from sayso_approvals.model.lifecycle import VoteResult
from sayso_approvals.model.records import ask_view
from sayso_approvals.model.roster import Person
from sayso_approvals.model.sessions import session_name
from sayso_approvals.stores.ledger import Reading
from sayso_base.text.visible import clip
from sayso_base.times import iso
from sayso_channels.cards import provenance, quorum, wording
from sayso_channels.cards.content import field_name, origin

_GLIMPSE = 160


def queue_row(reading: Reading, identity: Identity, holds: Holds) -> replies.QueueRow:
    """Enough of the Ask to choose it by, and of its session to head a group."""
    ask = reading.ask
    subject = ask.subject
    person = identity.person(reading.roster)
    held = None
    if hold := holds.over(ask.caller_id, ask.session, reading.roster):
        held = hold.kind
    name = ""
    if subject.artifact:
        name = subject.artifact.name
    return replies.QueueRow(
        id=ask.id,
        code=ask.code,
        state=ask.state,
        revision=ask.revision,
        deadline=iso(ask.deadline),
        title=subject.title,
        stakes=subject.stakes,
        denied_before=provenance.denied_before(subject),
        subject=name,
        glimpse=clip(subject.body[: 2 * _GLIMPSE].replace("\n", " "), _GLIMPSE),
        origin=clip(origin(subject, ask.caller), _GLIMPSE),
        votes=ask.counted,
        quorum=ask.route.quorum,
        kind=_kind(ask),
        caller=ask.caller,
        session=ask.session,
        session_name=session_name(ask.session),
        task=subject.task,
        may_steer=_may_steer(identity, reading),
        held=held,
        only_for=_only_for(person, reading),
        has_voted=_standing_vote(person, ask) is not None,
        answered_at_desk=ask.cause is Cause.DESK,
        stopped=ask.cause is Cause.STOP,
        resumed=ask.cause is Cause.RESUME,
        frozen=ask.cause is Cause.FREEZE,
    )


def ask_page(reading: Reading, identity: Identity, diff: Diff | None, grant_uses_left: int) -> replies.AskPage:
    """The whole Ask, with what this person may do about it."""
    ask = reading.ask
    person = identity.person(reading.roster)
    subject = ask.subject
    vote = _standing_vote(person, ask)
    own_vote = ""
    if vote and ask.pending:
        own_vote = f"Your Allow {wording.what_came_of(ask, vote, reading.roster)}"
    subject_label = ""
    if subject.artifact:
        subject_label = provenance.subject_label(subject.artifact)
    page = replies.AskPage(
        **ask_view(ask),
        origin=origin(subject, ask.caller),
        now=reading.now,
        diff=diff,
        denials=provenance.denial_lines(subject),
        subject_label=subject_label,
        about_file=provenance.file_line(subject),
        needs=quorum.needs(ask.route),
        next_step=quorum.next_step(ask),
        refusal=_refusal(person, reading),
        has_voted=vote is not None,
        own_vote=own_vote,
        is_relayed=bool(ask.desk),
        may_steer=_may_steer(identity, reading),
        grant_uses_left=grant_uses_left,
    )
    page.fields = subject.other_fields
    if not subject.tool:
        page.fields = [(field_name(name, subject), value) for name, value in subject.other_fields]
    if diff:
        # The diff has the lines that are replaced.
        page.excerpts = list(flagged_excerpts(subject))
    return page


def _kind(ask: Ask) -> Kind:
    if ask.subject.form and ask.subject.kind is Kind.REQUEST:
        return Kind.QUESTION
    return ask.subject.kind


def _standing_vote(person: Person | None, ask: Ask) -> Vote | None:
    """The person's vote, unless the Ask waits for one of its voters to repeat theirs."""
    if person is None or ask.awaits_a_repeat:
        return None
    return next((vote for vote in ask.votes if vote.person_id == person.id), None)


def _only_for(person: Person | None, reading: Reading) -> str:
    """Whom the Ask is for, in a word or two. Empty if this person may answer it."""
    route = reading.ask.route
    eligible = reading.roster.eligible(route)
    if person and person.id in eligible:
        return ""
    if route.private:
        return ", ".join(each.name for each in eligible.values()) or "someone else"
    if person and person.is_barred(route):
        return "others"
    return " or ".join(group for group, _ in route.require) or route.group or "others"


def _may_steer(identity: Identity, reading: Reading) -> bool:
    roster = reading.roster
    if identity.person(roster) is None or identity.caller.topics:
        return False
    return identity.steerer(roster).has(reading.ask.caller_id, roster)


def _refusal(person: Person | None, reading: Reading) -> str:
    """Why the person may not answer the Ask, or "" if they may."""
    ask = reading.ask
    whose = _only_for(person, reading)
    if not whose:
        return ""
    if ask.route.private:
        return f"Only {whose} can answer this, because it comes from their agent."
    if person and person.is_barred(ask.route):
        return wording.vote_reply(ask, VoteResult.BARRED, reading.roster)
    return wording.vote_reply(ask, VoteResult.INELIGIBLE, reading.roster)
