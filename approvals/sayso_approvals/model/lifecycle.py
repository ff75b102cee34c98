"""Every transition of an Ask: `step(ask, event, now) -> (ask, effects)`. No Redis, no clock.

    pending ── enough people allow ──────────────────────────► allowed
            ── one person denies ────────────────────────────► denied
            ── opened where nobody is to be asked ───────────► denied
            ── the deadline ─────────────────────────────────► expired
            ── the clock goes back to before its start ──────► expired
            ── the deadline, and no channel got through ─────► undeliverable
            ── opened with too few people for the quorum ────► undeliverable
            ── the caller cancels, or stays away ────────────► cancelled

Time is applied before every event. So an overdue Ask closes whatever happens to it next, and that event then meets
a closed Ask. Nothing changes a closed Ask. Time also brings reminders and escalation, which never move the deadline.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import assert_never

from msgspec.structs import replace

from sayso_approvals.model.asks import CLI, MOST_REMINDERS, Ask, Choice, Delivery, Reach, State, Vote
from sayso_approvals.model.records import Record, ask_record, whole_record
from sayso_approvals.model.roster import Person
from sayso_base.times import spell_duration, went_back


@dataclass(frozen=True)
class Opened:
    """The Ask has just been made."""

    eligible: frozenset[str]
    """Ids of those who may answer, counting those whom escalation adds."""
    unaskable: str = ""
    """Why nobody may be asked, if that is so."""


@dataclass(frozen=True)
class Reviewed:
    """Enrolment was looked at. This comes before every other event."""

    eligible: frozenset[str]
    """Ids of those who may answer now. Earlier votes by anyone else no longer count."""


@dataclass(frozen=True)
class Voted:
    """Someone answered. Whether the answer counts is decided here."""

    person: Person | None
    """None for a stranger."""
    eligible: frozenset[str]
    choice: Choice
    channel: str
    account: str = ""
    reason: str = ""
    shown_whole: bool = True
    grant: int = 0
    via: str = ""
    """For a vote in the console, the channel on which its sign-in was made. The route must admit that one."""


@dataclass(frozen=True)
class Delivered:
    """A channel's worker says how far the prompt got."""

    delivery: Delivery


@dataclass(frozen=True)
class Attached:
    """The caller began a wait."""


@dataclass(frozen=True)
class Dropped:
    """The caller's end of a wait went away."""

    waits_begun: int
    """The Ask's count when this wait began."""
    grace: int
    """How long the caller has to come back."""


@dataclass(frozen=True)
class Cancelled:
    """The caller withdrew the Ask."""


@dataclass(frozen=True)
class Ticked:
    """Nothing happened but time."""


_Happening = Opened | Reviewed | Delivered | Attached | Dropped | Cancelled | Ticked
Event = _Happening | Voted


class VoteResult(StrEnum):
    """What became of a vote."""

    DECIDED = "decided"
    COUNTED = "counted"
    REPEATED = "repeated"
    CLOSED = "closed"
    STRANGER = "stranger"
    BARRED = "barred"
    INELIGIBLE = "ineligible"
    UNSEEN = "unseen"
    """An Allow from someone who was not shown the whole call."""
    ELSEWHERE = "elsewhere"
    """An Allow on a channel that the route does not use."""
    NO_GRANT = "no_grant"
    """A grant was wanted where none, or only a shorter one, is offered."""


Effect = Record | VoteResult
_Step = tuple[Ask, list[Effect]]


def step(ask: Ask, event: Event, now: int) -> _Step:
    """The Ask after an event at `now`, with the records to write and, for a vote, what became of it."""
    aged, first = _age(ask, now)
    if isinstance(event, Voted):
        after, then = _vote(aged, event, now)
    else:
        after, then = _apply(aged, event, now)
    if after is not ask and _seen(after) != _seen(ask):
        after = replace(after, revision=ask.revision + 1)
    return after, first + then


def _seen(ask: Ask) -> object:
    """The parts of an Ask that can change, and that people or the caller can see."""
    return ask.state, ask.votes, ask.deliveries, ask.route.escalated, ask.reminders


def _age(ask: Ask, now: int) -> _Step:
    if ask.pending and went_back(ask.created, now):
        return _close(ask, State.EXPIRED, "Redis's clock was set back while it was open. Ask again.", now)
    if not ask.pending or now < ask.due:
        return ask, []
    if now >= ask.ends:
        return _run_out(ask, now)
    effects: list[Effect] = []
    if now >= ask.reminds:
        # Reminders that fell due while nothing ran are told as one.
        ask = replace(ask, reminders=min((now - ask.created) // ask.route.remind, MOST_REMINDERS))
        effects.append(ask_record("ask.reminded", ask, reminders=ask.reminders))
    if now >= ask.escalates:
        ask, more = _escalate(ask, "time")
        effects += more
    return ask, effects


def _escalate(ask: Ask, cause: str) -> _Step:
    ask = replace(ask, route=replace(ask.route, escalated=True))
    return ask, [ask_record("ask.escalated", ask, group=ask.route.escalation, cause=cause)]


def _run_out(ask: Ask, now: int) -> _Step:
    if ask.ends < ask.deadline:
        return _close(ask, State.CANCELLED, "The caller went away.", now)
    tried = [each for each in ask.deliveries if each.status is not Reach.NOBODY]
    if tried and all(each.status is not Reach.SENT for each in tried):
        causes = "; ".join(f"{each.channel}: {each.problem or 'its worker reported no delivery'}" for each in tried)
        return _close(ask, State.UNDELIVERABLE, f"No channel could show the prompt ({causes}).", now)
    waited = spell_duration(ask.deadline - ask.created)
    if ask.votes:
        return _close(ask, State.EXPIRED, f"Only {len(ask.votes)} of {ask.route.quorum} allowed within {waited}.", now)
    return _close(ask, State.EXPIRED, f"Nobody answered within {waited}.", now)


def _apply(ask: Ask, event: _Happening, now: int) -> _Step:
    if not ask.pending:
        return ask, []
    match event:
        case Opened(eligible, unaskable):
            opened = whole_record("ask.opened", ask)
            if unaskable:
                closed, effects = _close(ask, State.DENIED, unaskable, now)
                return closed, [opened, *effects]
            if len(eligible) >= ask.route.quorum:
                return ask, [opened]
            closed, effects = _close(ask, State.UNDELIVERABLE, _too_few(ask, len(eligible)), now)
            return closed, [opened, *effects]
        case Reviewed(eligible):
            return _review(ask, eligible)
        case Delivered(delivery) if delivery != ask.delivery(delivery.channel):
            by_channel = {each.channel: each for each in (*ask.deliveries, delivery)}
            ask = replace(ask, deliveries=tuple(by_channel.values()))
            return ask, [ask_record("ask.delivery", ask, delivery=delivery)]
        case Attached() if not ask.detached:
            return replace(ask, waits_begun=ask.waits_begun + 1, abandon_at=0), []
        case Dropped(waits_begun, grace) if not ask.detached and waits_begun == ask.waits_begun:
            return replace(ask, abandon_at=now + grace), []
        case Cancelled():
            return _close(ask, State.CANCELLED, "The caller withdrew it.", now)
        case Delivered() | Attached() | Dropped() | Ticked():
            return ask, []
    assert_never(event)


def _too_few(ask: Ask, count: int) -> str:
    groups = " or ".join(group for group in (ask.route.group, ask.route.escalation) if group)
    among = ""
    if groups:
        among += f" in {groups}"
    if ask.barred:
        among += f", not counting {', '.join(ask.barred)}"
    return f"It needs {ask.route.quorum} to allow, and {count} can{among}. Enrol people with `sayso pair`."


def _review(ask: Ask, eligible: frozenset[str]) -> _Step:
    effects: list[Effect] = [
        ask_record("vote.dropped", ask, person=vote.person, person_id=vote.person_id)
        for vote in ask.votes
        if vote.person_id not in eligible
    ]
    if effects:
        ask = replace(ask, votes=tuple(vote for vote in ask.votes if vote.person_id in eligible))
    if ask.route.escalation and not ask.route.escalated and len(eligible) < ask.route.quorum:
        ask, more = _escalate(ask, "too_few")
        effects += more
    return ask, effects


def _vote(ask: Ask, event: Voted, now: int) -> _Step:
    person = event.person
    name = person.name if person else None
    who = {"person": name, "channel": event.channel, "account": event.account}

    def refuse(vote_result: VoteResult) -> _Step:
        return ask, [ask_record("vote.refused", ask, **who, choice=event.choice, cause=vote_result), vote_result]

    if person is None:
        return refuse(VoteResult.STRANGER)
    if person.id not in event.eligible:
        if person.is_barred(ask.route):
            return refuse(VoteResult.BARRED)
        return refuse(VoteResult.INELIGIBLE)
    if not ask.pending:
        return refuse(VoteResult.CLOSED)
    standing = [vote for vote in ask.votes if vote.person_id in event.eligible]
    if event.choice is Choice.ALLOW:
        if any(vote.person_id == person.id for vote in standing):
            return refuse(VoteResult.REPEATED)
        channel = event.via or event.channel
        if channel != CLI and not ask.route.uses(channel):
            return refuse(VoteResult.ELSEWHERE)
        if not event.shown_whole:
            return refuse(VoteResult.UNSEEN)
    longest_grant = 0
    if ask.offer and event.choice is Choice.ALLOW:
        longest_grant = ask.offer.longest
    if event.grant > longest_grant:
        return refuse(VoteResult.NO_GRANT)

    vote = Vote(
        person_id=person.id,
        person=person.name,
        choice=event.choice,
        channel=event.channel,
        at=now,
        reason=event.reason,
        account=event.account,
        grant=event.grant,
    )
    others = [each for each in standing if each.person_id != person.id]
    voted = replace(ask, votes=(*others, vote))
    record = ask_record("vote", voted, **who, person_id=person.id, choice=event.choice, reason=event.reason)
    if event.choice is Choice.ALLOW and len(voted.votes) < ask.route.quorum:
        return voted, [record, VoteResult.COUNTED]
    if event.choice is Choice.ALLOW:
        closed, effects = _close(voted, State.ALLOWED, event.reason, now)
    else:
        closed, effects = _close(voted, State.DENIED, event.reason, now)
    return closed, [record, *effects, VoteResult.DECIDED]


def _close(ask: Ask, state: State, reason: str, now: int) -> _Step:
    closed = replace(ask, state=state, reason=reason, closed=now, abandon_at=0)
    return closed, [whole_record("ask.closed", closed)]
