"""Two releases can share a Redis, unless one stores a newer format."""

import json

import pytest
from msgspec.structs import replace

from sayso_approvals.model.asks import Choice, State
from sayso_approvals.model.lifecycle import Attached
from sayso_approvals.stores.channel_state import ChannelState, Copy
from sayso_approvals.stores.people import Edit
from sayso_base.errors import Unreadable
from tests.support.enrolled import enrol, open_ask, vote


async def as_a_later_release(store, key, field, change):
    value = json.loads(await store.call("HGET", key, field))
    change(value)
    await store.call("HSET", key, field, json.dumps(value))
    await store.call("SET", store.keys.enrolment(), f"moved {key}")


async def test_an_asks_unknown_fields_are_kept_at_every_depth(approvals):
    store = approvals.store
    await enrol(approvals, "ana")
    await enrol(approvals, "bo")
    ask = await open_ask(approvals, quorum=2)
    await vote(approvals, ask, "ana", Choice.ALLOW)

    def extend(value):
        value["colour"] = "red"
        value["route"]["weights"] = [1, 2]
        value["votes"][0]["device"] = {"kind": "phone"}

    await as_a_later_release(store, store.keys.ask(ask.id), "ask", extend)
    assert (await vote(approvals, ask, "bo", Choice.ALLOW)).ask.state is State.ALLOWED
    kept = json.loads(await store.call("HGET", store.keys.ask(ask.id), "ask"))
    assert kept["colour"] == "red"
    assert kept["route"]["weights"] == [1, 2]
    assert kept["state"] == "allowed"
    assert [each.get("device") for each in kept["votes"]] == [{"kind": "phone"}, None]


async def test_the_count_of_waits_keeps_its_stored_name(approvals):
    await enrol(approvals, "ana")
    ask = await open_ask(approvals)
    await approvals.ledger.apply(ask.id, Attached())
    stored = json.loads(await approvals.store.call("HGET", approvals.store.keys.ask(ask.id), "ask"))
    assert stored["attachment"] == 1
    assert "waits_begun" not in stored
    assert (await approvals.ledger.get(ask.id)).waits_begun == 1


async def test_a_persons_unknown_fields_are_kept(approvals):
    store = approvals.store
    ana = await enrol(approvals, "ana")

    def extend(value):
        value["email"] = "ana@example.org"
        value["accounts"][0]["locale"] = "pt"

    await as_a_later_release(store, store.keys.people(), ana.id, extend)
    await approvals.people.edit("ana", Edit(add_groups=("sre",)), by="test")
    await enrol(approvals, "ana", channel="other")
    kept = json.loads(await store.call("HGET", store.keys.people(), ana.id))
    assert kept["email"] == "ana@example.org"
    assert kept["groups"] == ["sre"]
    assert [each.get("locale") for each in kept["accounts"]] == ["pt", None]


async def test_a_copys_unknown_fields_are_kept(approvals):
    store = approvals.store
    ask = await open_ask(approvals)
    copy = Copy(place="dm", ref="1")
    state = ChannelState(store, "chat")
    key = store.keys.copies("chat", ask.id)
    await state.remember(ask, copy, ask.created)
    await as_a_later_release(store, key, "dm 1", lambda value: value.update(pinned=True))
    await state.remember(ask, replace(copy, shows="allowed"), ask.created)
    kept = json.loads(await store.call("HGET", key, "dm 1"))
    assert kept["pinned"] is True
    assert kept["shows"] == "allowed"


async def test_a_namespace_in_a_newer_format_is_refused_at_the_start(approvals):
    await approvals.store.call("SET", approvals.store.keys.format(), 2)
    with pytest.raises(Unreadable, match=r"format 2, and this Sayso reads format 1\. Upgrade"):
        await approvals.store.join()
