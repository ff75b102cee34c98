"""A flood of Asks fills no chat that people read, and a program still hears of each."""

from sayso_approvals.model.asks import Choice, State


async def test_a_flood_is_summarised_and_can_be_listed_seen_and_denied(chat):
    await chat.start()
    ana = await chat.enrol("ana")
    flood = await chat.flood(12)
    [batch] = await chat.summary(ana.place, 4)
    other = await chat.ask()
    await chat.prompt(ana.place, other)
    assert await chat.about(ana.place, flood[-1]) == []

    await chat.rig.say(ana, f"pending batch {batch}")
    await chat.told(ana.place, "Waiting for you: 4", f"{flood[-1].code}: git branch -D old-11")
    await chat.rig.say(ana, f"allow {flood[-1].code}")
    await chat.told(ana.place, "has not been shown to you")
    assert await chat.state(flood[-1]) is State.PENDING

    await chat.rig.say(ana, f"show {flood[-1].code}")
    await chat.told(ana.place, flood[-1].code, "git branch -D old-11", "Expires")
    await chat.until(lambda: chat.is_delivered_to(flood[-1], "ana"), "the prompt being recorded")
    await chat.rig.say(ana, f"allow {flood[-1].code}")
    assert (await chat.closed(flood[-1])).state is State.ALLOWED

    await chat.rig.say(ana, f"deny batch {batch}")
    await chat.told(ana.place, "Denied 3")
    await chat.told(ana.place, "No more Asks are held back", "3 denied")
    assert await chat.state(other) is State.PENDING
    assert [each for shown in await chat.rig.shown(ana.place) for each in shown.live] == []


async def test_a_notifier_gets_a_summary_of_a_flood_or_else_every_card(notifier):
    await notifier.start()
    flood = await notifier.flood(10)
    if not notifier.traits.summaries:
        for ask in flood:
            await notifier.prompt("", ask)
        return
    await notifier.summary("", 2)
    assert await notifier.about("", flood[-1]) == []
    await notifier.answer_elsewhere(flood[-1], Choice.DENY)
    await notifier.answer_elsewhere(flood[0], Choice.DENY)
    await notifier.told("", flood[-2].code, "Expires")
    await notifier.told("", "No more Asks are held back", "1 denied")
