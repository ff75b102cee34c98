"""The card of an Ask whose token is revoked, or whose requester is removed."""

from tests.support.enrolled import enrol, open_ask


async def test_the_card_loses_its_buttons_and_says_why(telegram, approvals):
    _, token = await approvals.tokens.create("ci", by="test")
    ask = await open_ask(approvals, caller_id=token.id, channels=[telegram.name])
    await telegram.prompt(telegram.owner.place, ask)
    await approvals.tokens.revoke("ci", by="test")
    for place in (telegram.owner.place, telegram.rig.room):
        await telegram.settled(place, ask, "Cancelled", "The token ci was revoked.")


async def test_the_card_says_that_its_requester_was_removed(telegram, approvals):
    leaver = await enrol(approvals, "leaver")
    ask = await open_ask(approvals, requester_ids=(leaver.id,), channels=[telegram.name])
    await telegram.prompt(telegram.owner.place, ask)
    await approvals.people.remove("leaver", by="test")
    await telegram.settled(telegram.owner.place, ask, "Cancelled", "Its requester was removed.")
