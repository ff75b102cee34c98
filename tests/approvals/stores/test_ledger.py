import asyncio
import random
from collections import Counter

import pytest

from channel_contracts.waiting import until
from sayso_approvals.jobs.sweeper import Sweeper
from sayso_approvals.jobs.waiters import Waiters
from sayso_approvals.model.asks import KEPT, Choice, State
from sayso_approvals.model.lifecycle import Attached, Cancelled, VoteResult
from sayso_approvals.redis import store as store_module
from sayso_approvals.redis.change_stream import EVERYTHING, follow_changes
from sayso_approvals.redis.refusals import Refusal
from sayso_approvals.redis.store import Plan
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.pending_limits import PendingLimits
from sayso_base.errors import KeyReused, OverLimit, Unreadable
from tests.support.enrolled import dump, enrol, open_ask, records, vote

ROUNDS = 1000


async def closings(approvals):
    closed = await records(approvals, "ask.closed")
    assert set(Counter(each["ask"] for each in closed).values()) == {1}
    assert len(closed) == ROUNDS
    return {each["ask"]: each for each in closed}


async def test_allow_racing_deny_closes_each_ask_once(approvals):
    await enrol(approvals, "ana")
    await enrol(approvals, "bo")
    dice = random.Random(1)
    winners = {}
    for _ in range(ROUNDS):
        ask = await open_ask(approvals)
        ballots = dice.sample([("ana", Choice.ALLOW), ("bo", Choice.DENY)], 2)
        readings = await asyncio.gather(*(vote(approvals, ask, *ballot) for ballot in ballots))
        assert {reading.vote_result for reading in readings} == {VoteResult.DECIDED, VoteResult.CLOSED}
        assert readings[0].ask == readings[1].ask
        winners[ask.id] = readings[0].ask.state
    assert {ask: record["state"] for ask, record in (await closings(approvals)).items()} == winners
    assert set(winners.values()) == {State.ALLOWED, State.DENIED}


async def test_allow_racing_the_deadline_closes_each_ask_once(approvals):
    await enrol(approvals, "ana")
    sweeper = Sweeper(approvals.store, approvals.ledger)
    timeout = 3
    told = {}
    for _ in range(ROUNDS):
        ask = await open_ask(approvals, timeout=timeout)
        reading, _ = await asyncio.gather(vote(approvals, ask, "ana", Choice.ALLOW), sweeper.sweep())
        told[ask.id] = reading.ask.state
        assert (reading.vote_result is VoteResult.DECIDED) == (reading.ask.state is State.ALLOWED)
        assert all(each.at < ask.deadline for each in reading.ask.votes)
        # Steer the deadline towards the moment of the commit, however fast this machine is.
        timeout = max(1, timeout + (-1 if reading.ask.state is State.ALLOWED else 1))
    assert {ask: record["state"] for ask, record in (await closings(approvals)).items()} == told
    assert set(told.values()) == {State.ALLOWED, State.EXPIRED}


async def test_a_removal_between_read_and_commit_voids_the_vote(approvals, monkeypatch):
    await enrol(approvals, "ana")
    ask = await open_ask(approvals)
    commit = approvals.store.commit

    async def overtaken(plan):
        monkeypatch.undo()
        await approvals.people.remove("ana", by="test")
        return await commit(plan)

    monkeypatch.setattr(approvals.store, "commit", overtaken)
    reading = await vote(approvals, ask, "ana", Choice.ALLOW)
    assert reading.vote_result == VoteResult.STRANGER
    assert reading.ask.state == State.PENDING


@pytest.mark.parametrize("refusal", Refusal)
async def test_a_refused_commit_names_its_check_and_writes_nothing(approvals, refusal):
    store = approvals.store
    key = store.keys.memory("chat", "cursor")
    plan = Plan()
    plan.expect(refusal, ("GET", key), "old")
    plan.write("SET", key, "new")
    assert await store.commit(plan) is refusal
    assert await store.call("GET", key) is None

    await store.call("SET", key, "old")
    assert await store.commit(plan) is None
    assert await store.call("GET", key) == "new"


async def test_the_sweeper_closes_what_is_due_with_nobody_looking(approvals):
    await enrol(approvals, "ana")
    due = await open_ask(approvals, timeout=50)
    later = await open_ask(approvals)
    sweepers = [asyncio.create_task(Sweeper(approvals.store, approvals.ledger).run()) for _ in range(2)]
    [closed] = await until(lambda: records(approvals, "ask.closed"))
    for each in sweepers:
        each.cancel()
    assert closed["ask"] == due.id
    assert closed["state"] == "expired"
    assert await approvals.ledger.pending_ids() == [later.id]


async def test_a_key_finds_its_ask_again_and_refuses_another_request(approvals):
    await enrol(approvals, "ana")
    assert len({ask.id for ask in await asyncio.gather(*(open_ask(approvals, key="k") for _ in range(5)))}) == 1
    with pytest.raises(KeyReused):
        await open_ask(approvals, key="k", digest="other")


async def test_pending_limits_are_refused_by_name_and_freed_on_closing(approvals):
    approvals = Approvals(approvals.store, PendingLimits(pending_per_caller=2, pending_per_session=1))
    await enrol(approvals, "ana")
    first = await open_ask(approvals, session="s")
    with pytest.raises(OverLimit, match="pending_per_session"):
        await open_ask(approvals, session="s")
    await open_ask(approvals)
    with pytest.raises(OverLimit, match="pending_per_caller"):
        await open_ask(approvals)
    await approvals.ledger.apply(first.id, Cancelled())
    assert (await open_ask(approvals, session="s")).pending


async def test_all_but_enrolment_and_pending_asks_expires_or_is_trimmed(approvals):
    await enrol(approvals, "ana")
    await approvals.pairing.mint("bo", by="test")
    ask = await open_ask(approvals, key="k", session="s", channels=["chat"])
    pending = await open_ask(approvals)
    await vote(approvals, ask, "ana", Choice.ALLOW)
    stored = await dump(approvals.store)
    assert {key for key, (ttl, _) in stored.items() if ttl < 0} == {
        "people",
        "answers",
        "enrolment",
        "audit",
        "changes",
        "due",
        f"ask:{pending.id}",
        f"code:{pending.code}",
    }
    assert KEPT - 60_000 < stored[f"ask:{ask.id}"][0] <= KEPT


async def test_data_in_a_newer_format_is_refused(approvals):
    await enrol(approvals, "ana")
    ask = await open_ask(approvals)
    key = approvals.store.keys.ask(ask.id)
    stored = await approvals.store.call("HGET", key, "ask")
    await approvals.store.call("HSET", key, "ask", stored.replace('"format":1', '"format":2'))
    with pytest.raises(Unreadable, match=r"format 2.*Upgrade"):
        await vote(approvals, ask, "ana", Choice.ALLOW)


async def test_a_reader_that_was_trimmed_past_looks_at_everything(approvals):
    seen = []
    await approvals.store.commit(Plan(changes=["first"]))
    reader = asyncio.create_task(follow_changes(approvals.store, "test", seen.append))
    await until(lambda: seen == [EVERYTHING])
    await approvals.store.commit(Plan(changes=["x"] * (store_module.CHANGES_CAP + 500)))
    await until(lambda: seen.count(EVERYTHING) == 2)
    reader.cancel()


async def test_many_waiters_share_a_few_connections_and_a_dropped_one_abandons_its_ask(approvals):
    await enrol(approvals, "ana")
    waiters = Waiters(approvals.store, approvals.ledger)
    reader = asyncio.create_task(waiters.run())
    asks = [await open_ask(approvals) for _ in range(100)]
    waits = [asyncio.create_task(waiters.wait(ask, seconds=60, grace=1)) for ask in asks]

    async def attached():
        return all([(await approvals.ledger.get(ask.id)).waits_begun for ask in asks])

    await until(attached)
    assert (await approvals.store.call("CLIENT", "LIST")).count("\n") < 25
    for ask in asks[1:]:
        await vote(approvals, ask, "ana", Choice.ALLOW)
    assert {ask.state for ask in await asyncio.gather(*waits[1:])} == {State.ALLOWED}

    async def abandoned():
        return (await approvals.ledger.get(asks[0].id)).state is State.CANCELLED

    waits[0].cancel()
    await until(abandoned)
    reader.cancel()


async def test_a_caller_who_left_while_the_gateway_was_down_is_given_up_on(approvals):
    await enrol(approvals, "ana")
    waited = await open_ask(approvals)
    never_waited = await open_ask(approvals)
    await approvals.ledger.apply(waited.id, Attached())
    await Waiters(approvals.store, approvals.ledger).presume_gone(0)
    assert [ask.id for ask in await approvals.ledger.pending()] == [never_waited.id]
