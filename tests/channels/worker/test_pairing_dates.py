"""People hear of what happens after they pair, even if the clock was wrong when they did."""

import pytest
from msgspec.structs import replace

from sayso_approvals.model.lifecycle import Cancelled
from sayso_approvals.redis.store import Plan
from sayso_approvals.stores.notices import Notice
from sayso_base.times import DAY, MINUTE


@pytest.fixture
async def worker(slack_stage):
    return await slack_stage.start()


async def enrol_while_ahead(chat, name, ahead):
    """The pairing is dated so much later than it is made."""
    user = await chat.enrol(name)

    async def redate(roster, plan, now):
        person = roster.named(name)
        [account] = person.accounts
        chat.approvals.people.put(plan, replace(person, accounts=(replace(account, paired=now + ahead),)))

    await chat.approvals.people.amend(redate)
    return user


async def post_notice(chat, title):
    plan = Plan()
    chat.approvals.notices.post(plan, Notice(event="test", title=title, text=""))
    await chat.approvals.store.commit(plan)


async def test_someone_who_paired_while_the_clock_was_ahead_gets_notices(slack_stage, worker):
    ana = await enrol_while_ahead(slack_stage, "ana", 500 * DAY)
    await post_notice(slack_stage, "Some news")
    await slack_stage.told(ana.place, "Some news")


async def test_they_also_hear_of_an_ask_that_closed_before_its_prompt(slack_stage, worker):
    ana = await enrol_while_ahead(slack_stage, "ana", 500 * DAY)
    await slack_stage.stop(worker)
    ask = await slack_stage.ask()
    await slack_stage.approvals.ledger.apply(ask.id, Cancelled())
    await slack_stage.start()
    await slack_stage.told(ana.place, ask.code)


async def test_a_notice_from_just_before_a_pairing_is_not_sent_there(slack_stage, worker):
    bob = await slack_stage.enrol("bob")
    ana = await enrol_while_ahead(slack_stage, "ana", MINUTE)
    await post_notice(slack_stage, "Old news")
    await slack_stage.told(bob.place, "Old news")
    await slack_stage.until(lambda: not worker.queued)
    assert "Old news" not in slack_stage.read(await slack_stage.rig.shown(ana.place))
