"""A freeze, from the order to the Asks that it denies."""

import asyncio

import pytest

from sayso_approvals.model.asks import Cause, Choice, Route, State, Subject
from sayso_approvals.model.holds import HoldKind
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.presence import Health
from sayso_approvals.stores.steering import Actor
from sayso_base.errors import BadInput, Conflict, Forbidden, NotFound, StoreDown
from sayso_base.text.masking import mask
from sayso_base.times import DAY, HOUR
from tests.support.enrolled import enrol, open_ask, records, vote
from tests.support.freezes import ADMIN, beat, freeze_that_has_ended


@pytest.fixture(autouse=True)
async def ana(approvals):
    return await enrol(approvals, "ana")


async def ask_on(approvals, topic, **more):
    return await open_ask(approvals, subject=Subject(title="Deploy?", topic=topic), **more)


async def notice_count(approvals):
    return await approvals.store.call("XLEN", approvals.store.keys.notices())


async def test_open_asks_close_at_once_and_new_ones_are_denied_with_the_reason(approvals):
    early = await ask_on(approvals, "prod-eu")
    others = [await ask_on(approvals, topic) for topic in ("staging", "")]
    change = await approvals.freezes.freeze(ADMIN, " PROD-* ", reason="Year end, password=hunter2hunter2")
    assert change.message.endswith("Open Asks denied: 1.")
    assert set(await approvals.ledger.pending_ids()) == {each.id for each in others}

    for ask in (await approvals.ledger.get(early.id), await ask_on(approvals, "Prod-US ")):
        assert ask.state is State.DENIED
        assert ask.cause is Cause.FREEZE
        assert ask.reason.startswith("root froze prod-*: Year end")
        assert "hunter2" not in ask.reason
    [record] = await records(approvals, "hold.set")
    assert {"kind": "freeze", "topics": "prod-*", "by": "root", "until": None}.items() <= record.items()
    assert "hunter2" not in record["reason"]


async def test_a_job_asks_again_under_its_key_once_the_freeze_is_lifted(approvals):
    early = await ask_on(approvals, "prod", key="run-1")
    await approvals.freezes.freeze(ADMIN, "prod")
    assert (await ask_on(approvals, "prod", key="run-1")).cause is Cause.FREEZE
    await approvals.freezes.unfreeze(ADMIN, "Prod")
    again = await ask_on(approvals, "prod", key="run-1")
    assert (await vote(approvals, again, "ana", Choice.ALLOW)).ask.state is State.ALLOWED
    assert (await approvals.ledger.get(early.id)).state is State.DENIED


async def test_a_key_brings_back_no_earlier_allow_while_the_freeze_stands(approvals):
    early = await ask_on(approvals, "prod", key="run-1")
    await vote(approvals, early, "ana", Choice.ALLOW)
    await approvals.freezes.freeze(ADMIN, "prod")
    assert (await ask_on(approvals, "prod", key="run-1")).cause is Cause.FREEZE
    await approvals.freezes.unfreeze(ADMIN, "prod")
    assert (await ask_on(approvals, "prod", key="run-1")).id == early.id


async def test_the_freeze_is_the_reason_even_where_too_few_could_answer(approvals):
    await approvals.freezes.freeze(ADMIN, "prod")
    assert (await ask_on(approvals, "prod", route=Route(quorum=9))).cause is Cause.FREEZE


async def test_masking_takes_no_topic_out_of_a_freeze(approvals):
    topic = mask("token=abc12345-prod")
    assert "prod" not in topic
    await ask_on(approvals, topic)
    assert (await approvals.freezes.freeze(ADMIN, "*-prod")).message.endswith("Open Asks denied: 1.")
    assert (await ask_on(approvals, topic)).cause is Cause.FREEZE
    assert (await ask_on(approvals, f"{topic} staging*")).pending


async def test_a_vote_that_was_worked_out_before_the_freeze_does_not_allow(approvals, monkeypatch):
    ask = await ask_on(approvals, "prod")
    commit = approvals.store.commit

    async def die_after(plan):
        await commit(plan)
        raise StoreDown("The gateway dies before it closes any Ask.")

    async def freeze_before(plan):
        monkeypatch.setattr(approvals.store, "commit", die_after)
        with pytest.raises(StoreDown):
            await Approvals(approvals.store).freezes.freeze(ADMIN, "prod")
        monkeypatch.setattr(approvals.store, "commit", commit)
        return await commit(plan)

    monkeypatch.setattr(approvals.store, "commit", freeze_before)
    closed = (await vote(approvals, ask, "ana", Choice.ALLOW)).ask
    assert closed.state is State.DENIED
    assert closed.cause is Cause.FREEZE


async def test_beside_an_older_worker_the_open_asks_close_before_the_freeze_begins(approvals):
    await ask_on(approvals, "prod")
    await beat(approvals.store, Health(role="channel", channel="chat"))
    assert (await approvals.freezes.freeze(ADMIN, "prod")).message.endswith("Open Asks denied: 1.")
    events = [each["event"] async for page in approvals.audit.after("0-0") for each in page]
    assert events[-2:] == ["ask.closed", "hold.set"]


async def test_a_freeze_is_refused_beside_an_older_gateway_and_can_still_be_lifted(approvals):
    await approvals.freezes.freeze(ADMIN, "staging")
    ask = await ask_on(approvals, "prod")
    await beat(approvals.store, Health(role="gateway"))
    with pytest.raises(Conflict, match=r"Nothing was frozen.* old-host .* Upgrade Sayso"):
        await approvals.freezes.freeze(ADMIN, "prod")
    assert (await approvals.ledger.get(ask.id)).pending
    await approvals.freezes.unfreeze(ADMIN, "staging")
    assert await approvals.freezes.standing() == []


async def test_only_an_admins_unfreeze_lifts_it(approvals, ana):
    approver = Actor(name="ana", channel="chat", person_id=ana.id)
    with pytest.raises(Forbidden):
        await approvals.freezes.freeze(approver, "prod")
    await approvals.freezes.freeze(ADMIN, "prod")
    with pytest.raises(Forbidden):
        await approvals.freezes.unfreeze(approver, "prod")
    await approvals.steering.hold(ADMIN, HoldKind.STOP, None)
    assert (await approvals.steering.resume(ADMIN, None)).message == "Resumed all."
    for actor in (ADMIN, approver):
        assert (await approvals.steering.resume(actor, None)).message == "Nothing is paused or stopped."
    assert (await ask_on(approvals, "prod")).cause is Cause.FREEZE


async def test_freezing_again_replaces_the_end_and_the_reason(approvals):
    first = await approvals.freezes.freeze(ADMIN, "prod", length=HOUR, reason="Lunch")
    assert first.hold.until == first.hold.at + HOUR
    assert "replaces" in (await approvals.freezes.freeze(ADMIN, "prod", reason="Incident")).message
    [hold] = await approvals.freezes.standing()
    assert hold.sentence == "root froze prod: Incident."


async def test_unfreeze_says_what_stays_frozen(approvals):
    with pytest.raises(NotFound, match="Nothing is frozen"):
        await approvals.freezes.unfreeze(ADMIN, "prod-eu")
    for glob in ("prod-*", "*-eu", "staging"):
        await approvals.freezes.freeze(ADMIN, glob)
    with pytest.raises(NotFound) as refusal:
        await approvals.freezes.unfreeze(ADMIN, "prod-us")
    listed, covering = str(refusal.value).split("Another freeze still applies: ")
    assert all(glob in listed for glob in ("prod-*", "*-eu", "staging"))
    assert covering == "root froze prod-*."
    lifted = await approvals.freezes.unfreeze(ADMIN, "prod-*")
    assert lifted.message == "Lifted the freeze of prod-*. Another freeze still applies: root froze *-eu."
    assert (await ask_on(approvals, "prod-eu")).cause is Cause.FREEZE
    assert (await ask_on(approvals, "prod-us")).pending


async def test_it_ends_with_no_sweeper_and_several_sweepers_tell_of_that_once(approvals):
    await approvals.freezes.freeze(ADMIN, "staging", length=HOUR)
    await freeze_that_has_ended(approvals, "prod")
    assert (await ask_on(approvals, "prod")).pending
    told = await notice_count(approvals)
    await asyncio.gather(*(Approvals(approvals.store).freezes.lift_ended() for _ in range(4)))
    [record] = await records(approvals, "hold.lifted")
    assert record["topics"] == "prod"
    assert record["expired"]
    assert await notice_count(approvals) == told + 1
    assert [hold.scope.topics for hold in (await approvals.holds.holds()).all] == ["staging"]


async def test_an_end_that_no_sweeper_saw_is_recorded_before_the_next_freeze(approvals):
    await freeze_that_has_ended(approvals, "prod")
    assert "replaces" not in (await approvals.freezes.freeze(ADMIN, "prod")).message
    assert len(await records(approvals, "hold.lifted")) == 1
    assert (await ask_on(approvals, "prod")).cause is Cause.FREEZE


@pytest.mark.parametrize("order", [{"length": 367 * DAY}, {"reason": "x" * 1001}])
async def test_a_bad_order_freezes_nothing(approvals, order):
    with pytest.raises(BadInput):
        await approvals.freezes.freeze(ADMIN, "prod", **order)
    assert await approvals.freezes.standing() == []
