"""One caller's heavy request holds up nobody else, and gets the answer that a light one would."""

import asyncio
import json

import pytest

from sayso.agents.api.wiring import Stage
from sayso.client import short_path
from tests.support.machine import payload

pytestmark = pytest.mark.slow

TOKEN = "ghp_" + "a1" * 18


def call(command, session):
    return {"tool": "Bash", "input": {"command": command}, "session": session, "cwd": "/work"}


def pipelines(count):
    return "".join(f"cat f{n} | sort > g{n}\n" for n in range(count))


def rows(count):
    return [{"id": n, "name": f"user {n}", "url": f"https://example.org/{n}"} for n in range(count)]


async def test_other_sessions_are_answered_while_a_long_command_is_judged(running):
    body = json.dumps(call(pipelines(8000), "heavy")).encode()
    with short_path(running.home.socket) as address:
        reader, writer = await asyncio.open_unix_connection(address)
    writer.write(b"POST /v1/calls HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
    await writer.drain()
    for _ in range(10):
        _, reply, _ = await running.http("POST", "/v1/calls", call("ls", "light"))
        assert reply["verdict"] == "allow"
    assert b" 200 " in await reader.read()
    writer.close()
    verdicts = [each for each in (await running.admin("GET", "log"))["records"] if "session" in each]
    assert [each["session"] for each in verdicts][:10] == ["light"] * 10


async def test_long_command_is_denied_asked_about_and_allowed_as_a_short_one_is(running):
    padding = pipelines(500)
    hook = await running.hook(payload(padding + "cat .env"))
    assert "secrets.env_file" in (await hook.done()).decision[1]
    assert (await (await running.hook(payload(padding))).done()).json == {}

    hook = await running.hook(payload(padding + "git push --force"))
    ask = await running.pending()
    assert ask["flagged"] == ["git push --force"]
    await running.answer(ask, "allow")
    assert (await hook.done()).decision[0] == "allow"


async def test_megabytes_of_rows_come_back_whole_with_their_secrets_masked(running):
    table = rows(60_000)
    sent = payload(name="PostToolUse-mcp__fs__read_text_file")
    sent["tool_response"] = [*table, {"note": TOKEN, "password": "x7Kq9-2mPz41"}]
    done = await (await running.hook(sent, stage=Stage.RESULT)).done()
    replaced = done.json["hookSpecificOutput"]["updatedToolOutput"]
    assert replaced == [*table, {"note": "[masked]", "password": "[masked]"}]


async def test_large_content_seals_and_asks_go_through_the_api(running):
    text = "An ordinary line.\n" * 30_000
    _, screened, _ = await running.http("POST", "/v1/content", {"text": text + TOKEN})
    assert screened["text"] == text + "[masked]"
    assert screened["changed"]
    _, screened, _ = await running.http("POST", "/v1/content", {"text": text})
    assert screened["text"] == text
    assert not screened["changed"]

    _, sealed, _ = await running.http("POST", "/v1/seals", {"kind": "tool_result", "text": text})
    _, verified, _ = await running.http("POST", "/v1/seals/verify", {"text": sealed["block"]})
    assert verified["valid"]

    _, ask, _ = await running.http("POST", "/v1/asks", {"title": "Apply?", "detail": text + TOKEN})
    assert ask["detail"] == text + "[masked]"
    status, problem, _ = await running.http("POST", "/v1/asks", {"titel": "Apply?", "detail": text})
    assert status == 400
    assert "title" in problem["detail"]


async def test_large_request_repeated_under_its_key_finds_the_same_ask(running):
    sent = call(pipelines(500) + "git push --force", "s1")
    _, first, _ = await running.http("POST", "/v1/calls", sent, Idempotency_Key="k")
    _, second, _ = await running.http("POST", "/v1/calls", sent, Idempotency_Key="k")
    assert first["ask"]["id"] == second["ask"]["id"]


async def test_call_too_large_for_anyone_to_read_is_denied_and_not_asked_about(running):
    given = {"file_path": "/work/big.txt", "content": "a line\n" * 200_000}
    _, reply, _ = await running.http("POST", "/v1/calls", {"tool": "Write", "input": given, "cwd": "/work"})
    assert reply["verdict"] == "allow"
    _, reply, _ = await running.http("POST", "/v1/calls", {"tool": "Write", "input": given, "min_verdict": "ask"})
    assert reply["verdict"] == "deny"
    assert "over the 1 MiB" in reply["explanation"]["what"]
    assert [each["verdict"] for each in await running.records("call")] == ["allow", "deny"]
