"""The card of an Ask whose token is revoked."""

from tests.support.enrolled import open_ask


async def test_the_card_loses_its_buttons_and_says_why(telegram, approvals):
    _, token = await approvals.tokens.create("ci", by="test")
    ask = await open_ask(approvals, caller_id=token.id, channels=[telegram.name])
    await telegram.prompt(telegram.owner.place, ask)
    await approvals.tokens.revoke("ci", by="test")
    for place in (telegram.owner.place, telegram.rig.room):
        await telegram.settled(place, ask, "Cancelled", "The token ci was revoked.")
