import pytest
from msgspec.structs import replace

from sayso_approvals.model.asks import Ask, Choice, Delivery, Reach, Route, State, Subject
from sayso_approvals.model.lifecycle import (
    Attached,
    Cancelled,
    Delivered,
    Dropped,
    Opened,
    Ticked,
    Voted,
    VoteResult,
    step,
)
from sayso_approvals.model.roster import Person

ASK = Ask(
    id="a",
    code="K7M2Q",
    subject=Subject(title="t"),
    route=Route(),
    caller="c",
    caller_id="c",
    digest="d",
    created=0,
    deadline=1000,
)
TWO = replace(ASK, route=Route(quorum=2))


def voted(name, choice=Choice.ALLOW, eligible=("ana", "bo", "cy"), **more):
    return Voted(Person(id=name, name=name), frozenset(eligible), choice, "chat", **more)


def after(ask, *events, now=1):
    for event in events:
        ask, effects = step(ask, event, now)
    return ask, effects


@pytest.mark.parametrize(("now", "state"), [(999, State.ALLOWED), (1000, State.EXPIRED)])
def test_an_allow_counts_only_before_the_deadline(now, state):
    assert after(ASK, voted("ana"), now=now)[0].state is state


def test_a_person_counts_once_towards_a_quorum():
    ask, effects = after(TWO, voted("ana"), voted("ana"))
    assert ask.state == State.PENDING
    assert effects[-1] == VoteResult.REPEATED
    assert after(ask, voted("bo"))[0].state is State.ALLOWED


def test_one_deny_closes_it_even_from_someone_who_allowed():
    ask, _ = after(TWO, voted("ana"), voted("ana", Choice.DENY, reason="second thoughts"))
    assert ask.state == State.DENIED
    assert ask.reason == "second thoughts"
    assert len(ask.votes) == 1


def test_a_removed_persons_vote_stops_counting():
    ask, _ = after(TWO, voted("ana"), voted("bo", eligible=("bo", "cy")))
    assert ask.state == State.PENDING
    assert [vote.person for vote in ask.votes] == ["bo"]


def test_too_few_people_make_it_undeliverable_at_once():
    assert after(TWO, Opened(frozenset({"ana"})))[0].state is State.UNDELIVERABLE


@pytest.mark.parametrize(
    ("reaches", "state"),
    [
        ((), State.EXPIRED),
        ((Reach.NOBODY,), State.EXPIRED),
        ((Reach.FAILED, Reach.SENT), State.EXPIRED),
        ((Reach.FAILED, Reach.NOBODY), State.UNDELIVERABLE),
        ((Reach.WAITING,), State.UNDELIVERABLE),
    ],
)
def test_silence_is_undeliverable_only_if_channels_were_tried_and_none_got_through(reaches, state):
    ask, _ = after(ASK, Ticked(), *(Delivered(Delivery(channel=str(n), status=r)) for n, r in enumerate(reaches)))
    assert ask.pending
    assert after(ask, Ticked(), now=1000)[0].state is state


def test_a_caller_who_stays_away_cancels_and_one_who_returns_does_not():
    dropped, _ = after(ASK, Attached(), Dropped(1, 100))
    assert after(dropped, Ticked(), now=101)[0].state is State.CANCELLED
    returned, _ = after(dropped, Attached(), Dropped(1, 100))
    assert after(returned, Ticked(), now=999)[0].pending


def test_a_detached_ask_needs_no_waiter():
    ask, _ = after(replace(ASK, detached=True), Attached(), Dropped(0, 100))
    assert after(ask, Ticked(), now=999)[0].pending


@pytest.mark.parametrize("event", [voted("bo"), Cancelled(), Ticked(), Attached(), Delivered(Delivery(channel="c"))])
def test_nothing_changes_a_closed_ask(event):
    denied, _ = after(ASK, voted("ana", Choice.DENY))
    assert after(denied, event, now=5000)[0] == denied
