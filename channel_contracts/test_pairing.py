"""On every two-way channel, a code sent in a direct chat enrols one account, once."""

import pytest


async def accounts(chat, name):
    return (await chat.approvals.people.roster()).named(name).accounts


async def test_the_right_code_pairs_in_any_letter_case(chat):
    await chat.start()
    ana = await chat.rig.user("ana")
    await chat.rig.say(ana, f"PAIR {(await chat.code('ana')).lower()}")
    await chat.told(ana.place, "Paired", "ana")
    [account] = await accounts(chat, "ana")
    assert ana.id in account.id
    assert account.place == ana.place


async def test_a_wrong_used_or_expired_code_pairs_nobody(chat):
    await chat.start()
    ana = await chat.rig.user("ana")
    used = await chat.code("ana")
    expired = await chat.code("ana", life=1)
    await chat.rig.say(ana, f"pair {used}")
    await chat.told(ana.place, "Paired")
    for number, code in enumerate(("AAAAA-22222", used, expired)):
        other = await chat.rig.user(f"other{number}")
        await chat.rig.say(other, f"pair {code}")
        await chat.told(other.place, "wrong, used or expired")
    assert len(await accounts(chat, "ana")) == 1


async def test_a_code_posted_in_a_room_is_burnt(chat):
    if not chat.rig.room:
        pytest.skip("the platform has no rooms")
    await chat.start(rooms=[chat.rig.room])
    ana = await chat.rig.user("ana")
    code = await chat.code("ana")
    await chat.rig.say(ana, f"pair {code}", place=chat.rig.room)
    await chat.told(chat.rig.room, "no longer works")
    await chat.rig.say(ana, f"pair {code}")
    await chat.told(ana.place, "wrong, used or expired")
    assert await accounts(chat, "ana") == ()


async def test_a_strangers_chatter_gets_no_reply(chat):
    await chat.start()
    eve = await chat.rig.user("eve")
    for text in ("hello", "help", "pending", "deny all"):
        await chat.rig.say(eve, text)
    await chat.rig.say(eve, "pair AAAAA-22222")
    await chat.told(eve.place, "wrong, used or expired")
    assert len(await chat.rig.shown(eve.place)) == 1
