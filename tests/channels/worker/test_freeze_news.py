"""Who hears of a freeze, and of the Asks that it denies."""

from channel_contracts.rigs.webhook import WebhookRig
from channel_contracts.stage import Stage
from sayso_approvals.model.asks import Cause
from tests.support.freezes import ADMIN, freeze_that_has_ended


async def test_chats_hear_of_it_an_open_card_says_why_and_a_refused_ask_prompts_nobody(telegram):
    freezes = telegram.approvals.freezes
    owner = telegram.owner
    early = await telegram.ask(topic="prod-eu")
    await telegram.prompt(owner.place, early)
    await freezes.freeze(ADMIN, "prod-*", reason="Year end")
    await telegram.settled(owner.place, early, "Frozen", "root froze prod-*: Year end.")
    await telegram.rig.say(owner, "resume all")
    await telegram.told(owner.place, "Nothing is paused or stopped")
    refused = await telegram.ask(topic="prod-eu")
    assert refused.cause is Cause.FREEZE

    await freezes.unfreeze(ADMIN, "prod-*")
    later = await telegram.ask(topic="prod-eu")
    for place in (owner.place, str(telegram.rig.room)):
        await telegram.told(place, "prod-* is frozen", "Year end")
        await telegram.told(place, "The freeze of prod-* has ended", "root lifted it")
        await telegram.prompt(place, later)
        assert await telegram.about(place, refused) == []


async def test_a_webhook_that_wants_only_outcomes_gets_the_news_and_the_open_asks_denial(approvals, tmp_path):
    async with Stage(WebhookRig(), approvals, tmp_path) as stage:
        await stage.start(events=["outcome"])
        early = await stage.ask(topic="prod")
        await stage.ask(topic="staging")
        await approvals.freezes.freeze(ADMIN, "prod", reason="Year end")
        await freeze_that_has_ended(approvals, "billing")
        await approvals.freezes.lift_ended()
        await stage.told("", "The freeze of billing has ended", "Its time is over")
        await stage.told("", early.code, "Year end")

    def sent(kind):
        return [event["data"] for event in stage.rig.events.values() if event["type"] == kind]

    assert {"topics": "prod", "by": "root", "reason": "Year end", "until": None}.items() <= sent("freeze.began")[
        0
    ].items()
    assert [each["expired"] for each in sent("freeze.ended")] == [True]
    assert [each["frozen"] for each in sent("ask.denied")] == [True]
