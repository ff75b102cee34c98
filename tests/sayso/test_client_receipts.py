"""The client's subjects, receipts and lists, against a real gateway."""

import asyncio
import hashlib

import pytest

from sayso import AsyncClient, Client, Denied, Unreachable
from sayso import client as client_module
from tests.support.older_gateways import older_gateway


async def allowed(machine, asking):
    task = asyncio.create_task(asking)
    await machine.answer(await machine.pending(), "allow")
    return await task


async def test_an_allowed_file_gives_a_receipt_that_is_spent_once(served, tmp_path):
    plan = tmp_path / "plan.txt"
    plan.write_bytes(b"+ one bucket")
    client = AsyncClient()
    metadata = {"order": 7, "note": "007", "rush": None}
    answer = await allowed(served, asyncio.to_thread(Client().ask, "Ship?", file=plan, topic="eu", metadata=metadata))
    assert answer.subject == f"sha256:{hashlib.sha256(b'+ one bucket').hexdigest()}"
    assert answer.metadata == metadata
    assert answer.receipt not in repr(answer)
    assert answer in {await client.get(answer.id)}

    unmet = ({"file": b"+ two"}, {"file": plan, "topic": "us"}, {"file": plan, "min_approvers": 2}, {"subject": ""})
    for demands in unmet:
        with pytest.raises(Denied):
            await client.spend(answer.receipt, **demands)
    with pytest.raises(TypeError, match="either `subject` or `file`"):
        await client.spend(answer.receipt)
    claims = await asyncio.to_thread(Client().spend, answer.receipt, file=str(plan), topic="e*", shown=True)
    assert claims["approvers"] == ["owner"]
    with pytest.raises(Denied, match="spent"):
        await client.spend(answer.receipt, subject=answer.subject)


async def test_a_subject_that_is_not_there_is_never_left_out(served):
    for given in ({"subject": ""}, {"subject": None}, {"file": ""}, {"file": None}, {"file": b""}):
        with pytest.raises(Denied, match="empty"):
            await AsyncClient().ask("Ship?", wait=False, **given)


async def test_a_large_file_gets_more_time_than_other_requests(served, monkeypatch):
    sent = []
    patience_for = client_module._patience_for
    monkeypatch.setattr(client_module, "_patience_for", lambda *both: sent.append(patience_for(*both)))
    for content in (b"small", b"\0" * 8 * 1024 * 1024):
        answer = await asyncio.to_thread(Client().ask, "Ship?", file=content, wait=False)
        assert answer.subject.endswith(hashlib.sha256(content).hexdigest())
    assert sent == [15, 75]


async def test_a_caller_lists_its_own_asks_across_pages(served, monkeypatch):
    monkeypatch.setattr(client_module, "_LONGEST_PAGE", 2)
    client = AsyncClient()
    first = await allowed(served, client.ask("Ship?", subject="v1", topic="eu"))
    others = [await client.ask(f"Go {number}?", wait=False) for number in range(4)]
    listed = await asyncio.to_thread(Client().asks)
    assert sorted(each.id for each in listed) == sorted(each.id for each in [first, *others])
    assert await client.asks(limit=3) == listed[:3]
    assert await client.asks(state="allowed") == [first]
    assert await client.asks(topic="e*") == [first]


async def test_an_older_gateway_is_named_and_its_allow_is_no_success(served):
    async with older_gateway(served) as older:
        client = AsyncClient(older.url)
        for call in (client.ask("Ship?", subject="v1"), client.asks(), client.spend("r", subject="v1")):
            with pytest.raises(Denied, match="older Sayso"):
                await call
        assert await allowed(served, client.ask("Ship?", metadata={}))
        older.serves = {"GET"}
        with pytest.raises(Unreachable, match="gave no receipt"):
            await allowed(served, client.ask("Ship?", subject="v1"))
