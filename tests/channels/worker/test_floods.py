"""What a flood of Asks does to a chat, to the people in it, and to other callers."""

import asyncio
from dataclasses import replace

import pytest

from channel_contracts.rigs.whatsapp import WhatsAppRig
from channel_contracts.stage import Stage
from sayso_approvals.model.asks import Choice, Route, State
from sayso_approvals.model.lifecycle import Cancelled
from sayso_channels import Action, Permanent

SHOWN = 8
"""The prompts that one session has open in a chat."""


@pytest.fixture
async def chat(slack_stage):
    slack_stage.worker = await slack_stage.start()
    slack_stage.ana = await slack_stage.enrol("ana")
    return slack_stage


async def prompts(chat, place=None):
    return [shown for shown in await chat.rig.shown(place or chat.ana.place) if shown.buttons]


async def settle(chat, worker, asks):
    """Until the worker has said how each Ask was delivered, and has nothing left to send."""
    for ask in asks:
        await chat.delivery(ask, "sent")
    await chat.until(lambda: not worker.queued)


async def cancel(chat, asks):
    for ask in reversed(asks):
        await chat.approvals.ledger.apply(ask.id, Cancelled())


def stall(worker):
    """No message goes out until the event is set, as in a chat that is slow."""
    opened = asyncio.Event()
    post = worker.adapter.post

    async def slow(*arguments):
        await opened.wait()
        return await post(*arguments)

    worker.adapter.post = slow
    return opened


async def test_a_flood_takes_a_few_prompts_and_one_summary(chat):
    await settle(chat, chat.worker, await chat.flood(SHOWN + 25))
    assert len(await prompts(chat)) == SHOWN
    summary = await chat.told(chat.ana.place, "25 more Asks are waiting")
    assert summary.buttons == ()
    assert len(await chat.rig.shown(chat.ana.place)) == len(["Paired", "summary"]) + SHOWN


async def test_a_handful_of_asks_gets_its_prompts_and_nothing_else(chat):
    await settle(chat, chat.worker, await chat.flood(5) + await chat.flood(5, session="second"))
    assert len(await prompts(chat)) == 10
    assert len(await chat.rig.shown(chat.ana.place)) == 11


async def test_a_reply_and_another_sessions_prompt_go_ahead_of_a_flood(chat):
    opened = stall(chat.worker)
    flood = await chat.flood(5)
    [other] = await chat.flood(1, session="other")
    await chat.until(lambda: chat.worker.queued == 6)
    await chat.rig.say(chat.ana, "help")
    await chat.until(lambda: chat.worker.queued == 7)
    opened.set()
    await settle(chat, chat.worker, [*flood, other])
    _paired, _under_way, second, third, *_ = await chat.rig.shown(chat.ana.place)
    assert "deny all" in second.text
    assert other.code in third.text


async def test_invented_sessions_neither_fill_the_chat_nor_hold_up_another_caller(chat):
    flood = [ask for number in range(49) for ask in await chat.flood(1, session=f"s{number}", caller="ci")]
    others = await chat.flood(5, session="", caller="deploys")
    await settle(chat, chat.worker, flood + others)
    assert len(await prompts(chat)) == 24 + 5
    [batch] = await chat.summary(chat.ana.place, 25)
    await chat.told(chat.ana.place, f"Batch {batch}: 25 · From 25 sessions of the caller ci")
    await chat.rig.say(chat.ana, "pending")
    await chat.told(chat.ana.place, "Page 1 of 6", *(ask.code for ask in others))


async def test_held_prompts_follow_as_earlier_ones_close_and_the_summary_ends(chat):
    flood = await chat.flood(SHOWN + 2)
    await chat.summary(chat.ana.place, 2)
    await chat.rig.tap(chat.ana, await chat.prompt(chat.ana.place, flood[0]), Action.ALLOW)
    await chat.told(chat.ana.place, flood[SHOWN].code, "Expires")
    counting = await chat.told(chat.ana.place, "1 more Ask is waiting")
    await chat.answer_elsewhere(flood[1])
    await chat.told(chat.ana.place, flood[SHOWN + 1].code, "Expires")
    assert (await chat.told(chat.ana.place, "No more Asks are held back")).ref == counting.ref


async def test_a_prompt_that_waits_only_for_other_people_makes_way(chat):
    flood = await chat.flood(SHOWN + 1, route=Route(quorum=2))
    await chat.summary(chat.ana.place, 1)
    await chat.rig.tap(chat.ana, await chat.prompt(chat.ana.place, flood[0]), Action.ALLOW)
    assert (await chat.told(chat.ana.place, flood[SHOWN].code, "Expires")).buttons


async def test_an_ask_that_was_only_summarised_expires_and_is_not_undeliverable(chat):
    await chat.flood(SHOWN + 1)
    await chat.summary(chat.ana.place, 1)
    # On a busy machine, a short one can run out before the worker has come to it.
    for timeout in (1000, 5000, 15_000):
        [held] = await chat.flood(1, timeout=timeout)
        if (closed := await chat.closed(held)).state is State.EXPIRED:
            break
    assert closed.state is State.EXPIRED
    assert closed.delivery(chat.name).to == ("ana (in a summary)",)
    assert await chat.about(chat.ana.place, held) == []


async def test_a_held_ask_is_not_delivered_where_its_summary_is_refused(chat):
    async def blocked(*_):
        raise Permanent("The bot is blocked.")

    chat.worker.adapter.post = blocked
    flood = await chat.flood(SHOWN + 1)
    assert (await chat.delivery(flood[-1], "failed")).problem == "To ana: The bot is blocked."


async def test_a_batch_denial_takes_only_that_sessions_summarised_asks_and_each_is_on_record(chat):
    flood = await chat.flood(SHOWN + 4)
    other = await chat.flood(5, session="other")
    batch, _ = await chat.summary(chat.ana.place, 5)
    chat.rig.throttle(3600)
    [late] = await chat.flood(1)
    await chat.delivery(late, "sent")
    await chat.rig.say(chat.ana, f"deny batch {batch.lower()} - a loop")
    for ask in flood[SHOWN:]:
        assert (await chat.closed(ask)).reason == "a loop"
    votes = await chat.records("vote")
    assert sorted(vote["code"] for vote in votes) == sorted(ask.code for ask in flood[SHOWN:])
    assert {vote["person"] for vote in votes} == {"ana"}
    assert {await chat.state(ask) for ask in [*flood[:SHOWN], *other, late]} == {State.PENDING}


async def test_in_a_room_a_batch_is_denied_only_by_those_who_may_answer_it(slack_stage):
    chat = slack_stage
    room = slack_stage.rig.room
    await chat.start(rooms=[room])
    ana = await chat.enrol("ana", groups=["ops"])
    bob = await chat.enrol("bob")
    flood = await chat.flood(SHOWN + 2, route=Route(group="ops", dm=False))
    [batch] = await chat.summary(room, 2)
    await chat.rig.say(await chat.rig.user("stranger"), f"deny batch {batch}", place=room)
    await chat.rig.say(bob, f"deny batch {batch}", place=room)
    await chat.told(room, "Denied 0", "2 more for other people")
    await chat.rig.say(bob, f"show {flood[SHOWN].code}", place=room)
    await chat.told(room, "is for other people to answer")
    await chat.rig.say(ana, f"deny batch {batch}")
    await chat.told(ana.place, "Nothing was decided. No summary here")
    await chat.rig.say(ana, f"allow {flood[SHOWN].code}")
    await chat.told(ana.place, "has not been shown to you")
    assert await chat.records("vote") == []

    await chat.rig.say(ana, f"show {flood[SHOWN].code}")
    await chat.told(ana.place, f"will be shown in room {room}")
    await chat.told(room, flood[SHOWN].code, "Expires")


async def test_nothing_typed_allows_a_batch(chat):
    flood = await chat.flood(SHOWN + 2)
    [batch] = await chat.summary(chat.ana.place, 2)
    summary = await chat.told(chat.ana.place, "2 more Asks")
    for text in (f"allow batch {batch}", f"allow {batch}", "allow all", "yes", f"yes {flood[-1].code}"):
        await chat.rig.say(chat.ana, text, reply_to=summary)
    await chat.quiet(chat.ana)
    assert await chat.records("vote") == []


async def test_a_new_sender_carries_on_with_the_same_prompts_and_summary(chat):
    # The held ones fall due first, so they are the first that a new sender hears of.
    shown = await chat.flood(SHOWN)
    held = await chat.flood(10, timeout=100_000)
    await settle(chat, chat.worker, shown + held)
    first = await chat.told(chat.ana.place, "10 more Asks")
    await chat.stop(chat.worker)
    await cancel(chat, held[:3])
    worker = await chat.start()
    await chat.summary(chat.ana.place, 7)
    assert len(await prompts(chat)) == SHOWN

    await chat.stop(worker)
    await cancel(chat, shown + held[3:])
    worker = await chat.start()
    assert (await chat.told(chat.ana.place, "No more Asks are held back", "10 cancelled")).ref == first.ref
    await chat.until(lambda: not worker.queued)
    assert len(await chat.rig.shown(chat.ana.place)) == len(["Paired", "summary"]) + SHOWN


async def test_asks_that_closed_while_no_worker_ran_do_not_flood_the_chat_either(chat):
    await chat.stop(chat.worker)
    await cancel(chat, await chat.flood(30))
    worker = await chat.start(healthy=False)
    opened = stall(worker)

    async def looked_at():
        return len(await worker._state.unfinished()) == SHOWN

    await chat.until(looked_at)
    opened.set()
    await chat.told(chat.ana.place, f"Closed without a prompt here: {30 - SHOWN} cancelled")
    await chat.until(lambda: not worker.queued)
    assert len(await chat.rig.shown(chat.ana.place)) == len(["Paired", "summary"]) + SHOWN


async def test_a_summary_that_was_deleted_is_posted_again(chat):
    flood = await chat.flood(SHOWN + 2)
    await chat.summary(chat.ana.place, 2)
    deleted = await chat.told(chat.ana.place, "2 more Asks")
    del chat.rig.messages[chat.ana.place][deleted.ref]
    await chat.answer_elsewhere(flood[-1], Choice.DENY)
    await chat.told(chat.ana.place, "1 more Ask is waiting")


async def test_a_summary_that_the_platform_loses_is_sent_again(approvals, tmp_path):
    async with Stage(WhatsAppRig(), approvals, tmp_path) as chat:
        worker = await chat.start()
        ana = await chat.enrol("ana")
        flood = await chat.flood(SHOWN + 1)
        await chat.summary(ana.place, 1)
        lost = await worker._state.floods.summary(ana.place)
        opened = stall(worker)
        assert await worker._inbox.undelivered(ana.place, lost.ref, "The phone is off.")
        assert "The phone is off." in (await chat.delivery(flood[-1], "failed")).problem
        opened.set()
        await chat.delivery(flood[-1], "sent")
        assert (await worker._state.floods.summary(ana.place)).ref != lost.ref


async def test_a_summary_fits_a_small_platform_and_keeps_the_callers_text_inert(chat):
    chat.worker.adapter.traits = replace(chat.traits, size=700)
    for number in range(12):
        await chat.flood(SHOWN + 1, session=f"<!channel> *{number}* \u202e" + "x" * 60)
    summary = await chat.told(chat.ana.place, "86 more Asks", "in smaller batches", "⟨U+202E⟩")
    assert len(summary.text) <= 700
    assert summary.live == ()
