"""What is peculiar to Matrix, against a real Synapse."""

import json
import shutil
import stat
from dataclasses import replace

import pytest
import vodozemac

from channel_contracts.rigs import matrix_synapse as synapse
from channel_contracts.rigs.matrix import PASSWORD, MatrixRig
from channel_contracts.stage import Stage
from sayso_approvals.model.asks import State
from sayso_base.errors import BadInput
from sayso_base.settings import shape
from sayso_channels import Action
from sayso_channels.platforms.matrix import events, timeline
from sayso_channels.platforms.matrix.settings import MatrixSettings

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "channel"


@pytest.fixture
async def chat(approvals, folder):
    async with Stage(MatrixRig(), approvals, folder) as stage:
        yield stage
    assert not stage.rig.rejected


async def prompted(chat):
    await chat.start()
    ana = await chat.enrol("ana")
    ask = await chat.ask()
    return ana, ask, await chat.prompt(ana.place, ask)


def signed_by(thing, key, user):
    [(key_id, public)] = key["keys"].items()
    bare = {name: value for name, value in thing.items() if name not in ("signatures", "unsigned")}
    signature = vodozemac.Ed25519Signature.from_base64(thing["signatures"][user][key_id])
    canonical = json.dumps(bare, sort_keys=True, separators=(",", ":")).encode()
    vodozemac.Ed25519PublicKey.from_base64(public).verify_signature(canonical, signature)


def verified_identity(chat, login):
    """The bot's master key and its one device, once the chain of signatures between them has been checked."""
    bot = chat.rig.bot
    seen = synapse.call("POST", "keys/query", {"device_keys": {bot: []}}, login=login)
    master = seen["master_keys"][bot]
    signer = seen["self_signing_keys"][bot]
    [device] = seen["device_keys"][bot].values()
    signed_by(signer, master, bot)
    signed_by(device, signer, bot)
    return master["keys"], device["device_id"]


async def test_others_see_one_cross_signed_device_across_restarts_and_its_secrets_are_private(chat, folder):
    eve = synapse.register("eve", PASSWORD)
    worker = await chat.start()
    before = verified_identity(chat, eve)
    await chat.stop(worker)
    await chat.start()
    assert verified_identity(chat, eve) == before
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}
    assert modes == {"session.json": 0o600, "store.db": 0o600, "cross-signing.json": 0o600}


async def test_the_homeserver_cannot_read_a_direct_chat_and_a_new_phone_can(chat):
    await chat.start()
    ana = await chat.enrol("ana")
    phone = chat.rig.readers[ana.place] = chat.rig.phone(synapse.log_in(ana.id, PASSWORD))
    await phone.publish_keys()
    ask = await chat.ask()
    await chat.rig.say(ana, "yes", reply_to=await chat.prompt(ana.place, ask))
    await chat.settled(ana.place, ask, "Allowed by ana")
    stored = json.dumps(phone.call("GET", f"rooms/{ana.place}/messages?dir=b&limit=100"))
    assert "m.room.encrypted" in stored
    assert "m.room.message" not in stored
    assert "git push" not in stored


@pytest.mark.parametrize("lost", ["store", "folder"])
async def test_after_a_lost_store_the_bot_is_a_new_signed_device_and_asks_for_what_it_cannot_read(chat, folder, lost):
    ana, ask, _ = await prompted(chat)
    login = chat.rig.phones[ana.id].login
    master, device = verified_identity(chat, login)
    await chat.stop(*chat.workers)
    await chat.rig.say(ana, f"allow {ask.code}")
    if lost == "store":
        (folder / "store.db").unlink()
    else:
        synapse.call("POST", "logout", {}, login={"access_token": chat.rig.credentials[-1]})
        shutil.rmtree(folder)
    await chat.start()
    await chat.told(ana.place, "could not decrypt", "Send it again")
    assert await chat.state(ask) is State.PENDING
    new_master, new_device = verified_identity(chat, login)
    assert new_device != device
    assert (new_master == master) == (lost == "store")
    await chat.rig.say(ana, f"allow {ask.code}")
    await chat.settled(ana.place, ask, "Allowed by ana")


async def test_an_access_token_works_until_its_store_is_lost(chat, folder):
    keys = {"password": None, "access_token": chat.rig.bot_login["access_token"]}
    await chat.stop(await chat.start(**keys))
    assert verified_identity(chat, chat.rig.bot_login)[1] == chat.rig.bot_login["device_id"]
    assert keys["access_token"] not in (folder / "session.json").read_text()
    shutil.rmtree(folder)
    worker = await chat.start(healthy=False, **keys)
    await chat.until(lambda: "Get a token from a new login" in worker.health().problem)


async def test_a_session_that_is_logged_out_is_replaced(chat):
    await chat.start()
    synapse.call("POST", "logout", {}, login={"access_token": chat.rig.credentials[-1]})
    await chat.rig.disconnect()
    await chat.until(lambda: len(chat.rig.credentials) == 3 and not next(iter(chat.workers)).health().problem)
    await chat.enrol("ana")


async def test_an_answer_buried_under_chatter_and_junk_is_found(chat, monkeypatch):
    monkeypatch.setattr(timeline, "PAGE", 3)
    ana, ask, _ = await prompted(chat)
    await chat.stop(*chat.workers)
    phone = chat.rig.phones[ana.id]
    phone.call("PUT", f"rooms/{ana.place}/send/m.room.encrypted/junk", {"algorithm": ["none"], "ciphertext": 7})
    phone.call("PUT", "sendToDevice/m.room.encrypted/junk", {"messages": {chat.rig.bot: {"*": {"algorithm": 7}}}})
    await chat.rig.say(ana, f"deny {ask.code} said first")
    await chat.rig.say(ana, f"allow {ask.code}")
    for number in range(7):
        odd = {"msgtype": "m.text", "body": "", "m.relates_to": {"m.in_reply_to": number}}
        phone.call("PUT", f"rooms/{ana.place}/send/m.room.message/{number}", odd)
    await chat.start()
    closed = await chat.closed(ask)
    assert closed.state == State.DENIED
    assert closed.reason == "said first"


async def test_what_was_said_before_the_bot_was_invited_decides_nothing(chat):
    ana, ask, _ = await prompted(chat)
    phone = chat.rig.phones[ana.id]
    room = phone.call("POST", "createRoom", {})["room_id"]
    chat.rig.readers[room] = phone
    await chat.rig.say(ana, f"allow {ask.code}", place=room)
    phone.call("POST", f"rooms/{room}/invite", {"user_id": chat.rig.bot})
    await chat.rig.say(ana, "help", place=room)
    await chat.told(room, "let it go ahead")
    assert await chat.state(ask) is State.PENDING


async def test_a_direct_chat_that_gains_a_third_member_gets_no_prompt_and_pairs_nobody(chat):
    await chat.start()
    ana = await chat.enrol("ana")
    eve = synapse.register("eve", PASSWORD)
    phone = chat.rig.phones[ana.id]
    phone.call("POST", f"rooms/{ana.place}/invite", {"user_id": eve["user_id"]})
    ask = await chat.ask()
    assert "no longer just that person and the bot" in (await chat.delivery(ask, "failed")).problem
    await chat.rig.say(ana, "pending")
    await chat.told(ana.place, "Others can read this room")
    assert await chat.about(ana.place, ask) == []

    bo = await chat.rig.user("bo", encrypted=False)
    chat.rig.phones[bo.id].call("POST", f"rooms/{bo.place}/invite", {"user_id": eve["user_id"]})
    await chat.rig.say(bo, f"pair {await chat.code('bo')}")
    await chat.told(bo.place, "Others can read this room")
    assert (await chat.approvals.people.roster()).named("bo").accounts == ()

    synapse.call("POST", f"join/{ana.place}", {}, login=eve)
    phone.call("POST", f"rooms/{ana.place}/leave", {})
    assert "no longer just that person and the bot" in (await chat.delivery(await chat.ask(), "failed")).problem


async def test_an_old_style_reply_is_read_without_its_quote(chat):
    ana, ask, prompt = await prompted(chat)
    await chat.rig.say(ana, f"> <{chat.rig.bot}> Approval needed\n> yes\n>\n\nno > not today", reply_to=prompt)
    closed = await chat.closed(ask)
    assert closed.state == State.DENIED
    assert closed.reason == "> not today"


async def test_only_a_persons_tick_allows_and_the_bots_reactions_go_when_the_ask_closes(chat):
    ana, ask, prompt = await prompted(chat)

    async def offered():
        return await chat.about(ana.place, ask) == [replace(prompt, buttons=(Action.ALLOW, Action.DENY))]

    await chat.until(offered)
    await chat.rig.react(ana, prompt, "👀")
    await chat.quiet(ana)
    assert await chat.state(ask) == State.PENDING
    assert await chat.records("vote.refused") == []
    await chat.stop(*chat.workers)
    await chat.start()
    await chat.rig.react(ana, prompt, "✅\ufe0f")
    await chat.settled(ana.place, ask, "Allowed by ana")
    left = chat.rig.phones[ana.id].call("GET", f"rooms/{ana.place}/messages?dir=b&limit=100")["chunk"]
    assert {each["sender"] for each in left if each["type"] == "m.reaction" and each["content"]} == {ana.id}


async def test_throttled_reactions_hold_up_neither_a_prompt_nor_its_answer(chat):
    await chat.start()
    ana = await chat.enrol("ana")
    chat.rig.is_send = lambda request: "/send/m.reaction/" in request.path
    chat.rig.throttle(600)
    await chat.prompt(ana.place, await chat.ask())
    ask = await chat.ask()
    prompt = await chat.prompt(ana.place, ask)
    await chat.rig.tap(ana, prompt, Action.ALLOW)
    await chat.settled(ana.place, ask, "Allowed by ana")
    assert prompt.buttons == ()


@pytest.mark.parametrize(("falling_back", "meant"), [(True, "$root"), (False, "$latest")])
def test_a_message_in_a_thread_answers_its_root_unless_it_is_a_true_reply(falling_back, meant):
    relation = {"rel_type": "m.thread", "event_id": "$root", "m.in_reply_to": {"event_id": "$latest"}}
    content = {"msgtype": "m.text", "body": "yes", "m.relates_to": relation | {"is_falling_back": falling_back}}
    assert events.said({"type": "m.room.message", "content": content}).reply_to == meant


@pytest.mark.parametrize(
    ("keys", "cure"),
    [
        ({"user": "sayso"}, "whole id"),
        ({"url": "example.org"}, "https://"),
        ({"password": None}, "either password or access_token"),
        ({"access_token": "t"}, "either password or access_token"),
        ({"rooms": ["#ops:example.org"]}, "starts with !"),
    ],
)
def test_a_mistaken_config_is_told_its_cure(keys, cure):
    good = {"type": "matrix", "url": "https://example.org", "user": "@sayso:example.org", "password": "p"}
    with pytest.raises(BadInput, match=cure):
        shape(good | keys, MatrixSettings, source="config.toml")
