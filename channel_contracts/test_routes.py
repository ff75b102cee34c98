"""Quorums, grants, reminders and notices work on every channel."""

from sayso_approvals.model.asks import Offer, Route
from sayso_approvals.redis.store import Plan
from sayso_approvals.stores.notices import Notice
from sayso_base.times import HOUR
from sayso_channels import Action, Controls


async def test_a_grant_is_explained_then_given_listed_and_revoked(chat):
    await chat.start()
    ana = await chat.enrol("ana")
    ask = await chat.ask(offer=Offer(name="call", uses=20, longest=8 * HOUR))
    prompt = await chat.prompt(ana.place, ask)
    assert "this exact call, in this folder, for this caller, up to 20 more times" in chat.read([prompt])
    if chat.traits.controls is Controls.BUTTONS:
        assert Action.GRANT in prompt.buttons
        await chat.rig.tap(ana, prompt, Action.GRANT)
    else:
        await chat.rig.say(ana, f"allow {ask.code} for 1h")
    assert (await chat.closed(ask)).granted == HOUR
    await chat.settled(ana.place, ask, "Allowed by ana", "Granted for 1h")
    await chat.rig.say(ana, "grants")
    await chat.told(ana.place, f"{ask.code}: git push --force", "20 left")
    await chat.rig.say(ana, f"revoke {ask.code}")
    await chat.told(ana.place, f"Revoked {ask.code}")
    assert not await chat.approvals.grants.live()


async def test_a_quorum_shows_its_progress(chat):
    await chat.start()
    ana = await chat.enrol("ana")
    ask = await chat.ask(route=Route(quorum=2))
    await chat.rig.tap(ana, await chat.prompt(ana.place, ask), Action.ALLOW)
    await chat.told(ana.place, ask.code, "1 of 2: ana")
    await chat.answer_elsewhere(ask)
    await chat.settled(ana.place, ask, "Allowed by ana, owner")


async def test_reminders_and_notices_arrive(stage):
    await stage.start()
    place = await stage.audience()
    ask = await stage.ask(route=Route(remind=700))
    assert not (await stage.told(place, "Reminder: Force-push", ask.code)).buttons
    await stage.answer_elsewhere(ask)
    notice = Notice(event="caller.limited", title="Too many", text="*ci* <b> @here", code="7:ab_c")
    plan = Plan()
    stage.approvals.notices.post(plan, notice)
    await stage.approvals.store.commit(plan)
    assert not (await stage.told(place, "Too many", "*ci* <b> @here", "7:ab_c")).live
