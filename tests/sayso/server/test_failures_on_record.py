"""A call or a result that is refused before it has a verdict is on record like any other Deny."""

import json

import pytest

from channel_contracts.servers import free_port
from channel_contracts.waiting import until
from tests.support.machine import payload, table
from tests.support.redises import Redis

pytestmark = pytest.mark.slow

HOOK = "/v1/hooks/claude-code"


async def failures(machine, event="call"):
    return [each for each in await machine.records(event) if each["rules"] == ["error.gateway"]]


async def test_payloads_that_cannot_be_read_are_on_record(running):
    await running.http("POST", HOOK, b"{not json")
    await running.http("POST", f"{HOOK}?observe=1", {"hook_event_name": "Nonsense"})
    await running.http("POST", f"{HOOK}?on=result", b"[" * 1000)
    await running.http("POST", "/v1/calls", {"tool": "Bash"})
    await running.http("POST", "/v1/calls", {"tool": "Bash", "input": {"command": "ls"}, "timeout": "soon"})

    garbled, observed, shapeless, untimed = await failures(running)
    assert garbled.items() >= {"verdict": "deny", "caller": "local", "agent": "claude-code"}.items()
    assert "not JSON" in garbled["reason"]
    assert observed["observed"]
    assert "`input`" in shapeless["reason"]
    assert untimed["detail"] == "ls"
    assert len(await failures(running, "content")) == 1

    log = await running.cli("log")
    assert log.out.count("error.gateway") == 5
    assert "not JSON" in log.out
    assert (await running.cli("report")).code == 0


async def test_unknown_tokens_are_on_record_but_cannot_fill_it(running):
    for _ in range(30):
        _, reply, _ = await running.http("POST", HOOK, payload("ls"), token="sayso_revoked")
        assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    listed = await failures(running)
    assert len(listed) == 10
    assert "unknown or revoked" in listed[0]["reason"]
    counted = await until(lambda: running.records("denials.unlisted"))
    assert 0 < counted[0]["count"] <= 20


async def test_denial_while_redis_is_down_is_recorded_when_it_is_back_once_for_all_retries(machine, redis_program):
    port = free_port()
    redis = Redis(redis_program, machine.folder / "redis", "appendonly yes", "appendfsync always", port=port)
    try:
        machine.configure(table("redis", {"url": f"redis://127.0.0.1:{port}"}))
        await machine.up()
        redis.kill()
        await machine.http("POST", HOOK, payload("echo given up"), Idempotency_Key="a")
        await machine.http("POST", HOOK, payload("echo given up"), Idempotency_Key="a")
        redis.start()
        [record] = await until(lambda: failures(machine))
    finally:
        redis.kill()
    assert record["detail"] == "echo given up"
    assert record["denied_at"] < record["at"]


@pytest.mark.parametrize("path", [HOOK, "/v1/calls"])
async def test_half_an_emoji_is_no_reason_to_refuse_a_call(running, path):
    command = "echo '\ud83d' && cat .env"
    sent = payload(command) if path == HOOK else {"tool": "Bash", "input": {"command": command}}
    _, reply, _ = await running.http("POST", path, sent)
    assert "secrets.env_file" in json.dumps(reply)


async def test_result_that_is_not_utf8_is_replaced_by_what_was_screened(running):
    sent = json.dumps(payload(name="PostToolUse-Bash")).encode().replace(b"hello world", b"caf\xe9 au lait")
    _, reply, _ = await running.http("POST", f"{HOOK}?on=result", sent)
    assert reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"] == "caf\ufffd au lait"
