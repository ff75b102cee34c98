"""An Ask ends with its caller's token, and with its requester."""

import asyncio

import pytest

from sayso_approvals.jobs.sweeper import Sweeper
from sayso_approvals.model.asks import Choice, Route, State
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.audit_stream import START
from sayso_approvals.stores.presence import Health
from sayso_approvals.stores.removals import Removals
from sayso_base.errors import NotFound
from tests.support.enrolled import enrol, open_ask, records, vote
from tests.support.freezes import beat


@pytest.fixture
async def token(approvals):
    await enrol(approvals, "bo")
    _, token = await approvals.tokens.create("ci", person="ana", by="test")
    return token


async def closings(approvals):
    """From the log, since to read an Ask would close it."""
    return [(each["code"], each["state"], each["reason"]) for each in await records(approvals, "ask.closed")]


async def test_a_revocation_cancels_that_tokens_asks_and_no_others(approvals, token):
    ask = await open_ask(approvals, caller_id=token.id)
    _, other = await approvals.tokens.create("other", by="test")
    await open_ask(approvals, caller_id=other.id)
    await open_ask(approvals, caller_id="local")
    await Removals(approvals).revoke_token("CI", by="test")
    assert await closings(approvals) == [(ask.code, "cancelled", "The token ci was revoked.")]


async def test_a_removal_cancels_what_they_requested_and_not_what_they_could_answer(approvals, token):
    ask = await open_ask(approvals, requester_ids=(token.person_id,))
    await open_ask(approvals, route=Route(people=(token.person_id, (await enrol(approvals, "cy")).id)))
    await Removals(approvals).remove_person("ana", by="test")
    assert await closings(approvals) == [(ask.code, "cancelled", "Its requester was removed.")]


async def test_an_ask_of_format_1_knows_its_requester_by_the_token_or_the_bar(approvals, token):
    ana = (await approvals.people.roster()).named("ana")
    by_token = await open_ask(approvals, caller_id=token.id, requester="ana")
    by_bar = await open_ask(approvals, route=Route(barred=ana.handles))
    await open_ask(approvals, route=Route(barred=("name:github:stranger",)))
    await Removals(approvals).remove_person("ana", by="test")
    assert {code for code, _, _ in await closings(approvals)} == {by_token.code, by_bar.code}


async def test_the_sweeper_cancels_what_another_gateway_left_open(approvals, token):
    ask = await open_ask(approvals, caller_id=token.id)
    sweeper = Sweeper(approvals.store, approvals.ledger)
    await sweeper.sweep()
    await approvals.tokens.revoke("ci", by="test")
    assert await closings(approvals) == []
    await sweeper.sweep()
    assert await closings(approvals) == [(ask.code, "cancelled", "The token ci was revoked.")]


@pytest.mark.parametrize("gone", ["token", "requester"])
async def test_a_vote_that_is_overtaken_before_its_commit_does_not_allow(approvals, token, monkeypatch, gone):
    if gone == "token":
        ask = await open_ask(approvals, caller_id=token.id)
    else:
        ask = await open_ask(approvals, requester_ids=(token.person_id,))
    commit = approvals.store.commit
    elsewhere = Approvals(approvals.store)

    async def overtaken(plan):
        monkeypatch.setattr(approvals.store, "commit", commit)
        if gone == "token":
            await elsewhere.tokens.revoke("ci", by="test")
        else:
            await elsewhere.people.remove("ana", by="test")
        return await commit(plan)

    monkeypatch.setattr(approvals.store, "commit", overtaken)
    reading = await vote(approvals, ask, "bo", Choice.ALLOW)
    assert reading.ask.state is State.CANCELLED
    assert reading.vote_result == "closed"
    assert await records(approvals, "vote") == []


@pytest.mark.parametrize(("removal", "name"), [(Removals.revoke_token, "ci"), (Removals.remove_person, "ana")])
async def test_beside_a_worker_of_format_1_the_asks_close_first(approvals, token, removal, name):
    """It would count a tap that came between the two commits."""
    await beat(approvals.store, Health(role="channel", channel="chat"))
    await open_ask(approvals, caller_id=token.id)
    with pytest.raises(NotFound):
        await removal(Removals(approvals), "nobody", by="test")
    assert await closings(approvals) == []

    await removal(Removals(approvals), name, by="test")
    events = [each["event"] async for page in approvals.audit.after(START) for each in page]
    assert events.index("ask.closed") < events.index("token.revoked")


async def test_beside_a_worker_of_format_1_a_token_made_meanwhile_keeps_its_ask(approvals, token, monkeypatch):
    await beat(approvals.store, Health(role="channel", channel="chat"))
    running = approvals.presence.running

    async def overtaken():
        _, newer = await approvals.tokens.create("newer", by="test")
        await open_ask(approvals, caller_id=newer.id)
        return await running()

    monkeypatch.setattr(approvals.presence, "running", overtaken)
    await Removals(approvals).revoke_token("ci", by="test")
    assert await closings(approvals) == []


async def test_an_ask_that_is_opened_as_its_token_goes_is_not_left_open(approvals, token):
    opening = [open_ask(approvals, caller_id=token.id) for _ in range(10)]
    await asyncio.gather(*opening[:5], Removals(approvals).revoke_token("ci", by="test"), *opening[5:])
    assert [state for _, state, _ in await closings(approvals)] == ["cancelled"] * 10
