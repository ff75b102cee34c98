"""Results that are too large, are not UTF-8, or hold half a surrogate pair, at the installed hook and the proxy."""

import json
import os
import signal
import sys

import pytest
from aiohttp import web

from sayso import AsyncClient, Denied
from sayso.agents.api.wiring import Stage
from sayso.agents.hooks.command import install_forwarder
from tests.support.agents.hook_messages import SECRET, assert_withheld, cursors, recorded, results
from tests.support.agents.mcp_wire import call, request, text
from tests.support.http_servers import serving
from tests.support.machine import payload
from tests.support.outages import raw_result

pytestmark = pytest.mark.slow

SPOILERS = {"too large": b"x " * 9 * 2**20, "not UTF-8": b"\xff\xfe"}
SERVER = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    said = {"large": b"x " * 9 * 2**20, "binary": b"\\xff", "half": rb"\\ud83d"}[message["params"]["name"]]
    answer = {"jsonrpc": "2.0", "id": message["id"], "result": {"content": [{"type": "text", "text": sys.argv[1]}]}}
    sys.stdout.buffer.write(json.dumps(answer).encode().replace(b"SPOILT", said) + b"\\n")
    sys.stdout.flush()
"""
TEXT = f"{SECRET} SPOILT"


def spoilt(body, how):
    return json.dumps(body).encode().replace(b"SPOILT", SPOILERS[how], 1)


async def to_each(machine, how):
    return {agent: await raw_result(machine, agent, spoilt(body, how)) for agent, body in results(TEXT).items()}


async def assert_replaced_for_claude(machine, how):
    for name in ("PostToolUse-Read", "PostToolUse-mcp__fs__read_text_file"):
        done = await raw_result(machine, "claude-code", spoilt(recorded(f"claude-code/{name}", TEXT), how))
        assert "withheld" in json.dumps(done.json["hookSpecificOutput"]["updatedToolOutput"])
        assert SECRET not in done.out

    failed = recorded("claude-code/PostToolUseFailure-Bash") | {"error": TEXT}
    await raw_result(machine, "claude-code", spoilt(failed, how))
    batch = json.dumps({"tool_calls": [{"tool_use_id": failed["tool_use_id"]}]}).encode()
    assert (await raw_result(machine, "claude-code", batch, Stage.BATCH)).json["continue"] is False

    from_cursor = cursors("postToolUse", tool_name="MCP:read", tool_input={}, tool_output=TEXT)
    done = await raw_result(machine, "claude-code", spoilt(from_cursor, how))
    assert done.json["updated_mcp_tool_output"]["isError"] is True


@pytest.mark.parametrize("how", SPOILERS)
async def test_with_sayso_down_any_result_is_replaced(machine, how):
    install_forwarder(machine.home)
    assert_withheld(await to_each(machine, how), "sayso up")
    await assert_replaced_for_claude(machine, how)


async def test_a_result_over_the_limit_is_replaced(running):
    assert_withheld(await to_each(running, "too large"), "16 MiB")
    await assert_replaced_for_claude(running, "too large")


async def test_a_result_that_is_not_utf8_is_screened_and_replaced(running):
    replies = await to_each(running, "not UTF-8")
    for done in replies.values():
        assert SECRET not in done.out + done.err
        assert "[masked]" in done.out
    assert "[masked]" in replies["claude-code"].json["hookSpecificOutput"]["updatedToolOutput"]["stdout"]


async def test_the_proxy_replaces_what_it_cannot_screen_and_screens_the_rest(running, proxy):
    wire = await proxy(server=("--", sys.executable, "-S", "-c", SERVER, TEXT))
    assert "16 MiB" in text(await wire.ask(call(1, "large")))
    for name in ("binary", "half"):
        answer = await wire.ask(request(name, "tools/call", name=name, arguments={"cut": "\ud83d"}))
        assert answer["result"]["content"][0]["text"].endswith("[masked] \ufffd")
    running.sayso.signal(signal.SIGINT)
    await running.sayso.done()
    assert "sayso up" in text(await wire.ask(call(2, "binary")))


async def test_a_remote_servers_result_that_is_not_utf8_is_screened(running, proxy):
    async def server(_):
        answer = {"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": "a SPOILT"}]}}
        return web.Response(body=spoilt(answer, "not UTF-8"), content_type="application/json")

    async with serving(server) as url:
        wire = await proxy(server=("--url", url))
        assert (await wire.ask(call(1, "read")))["result"]["content"][0]["text"] == "a \ufffd\ufffd"


async def test_half_a_surrogate_pair_is_judged_at_every_door(running, monkeypatch):
    assert (await (await running.hook(payload("echo \ud83d"))).done()).json == {}
    assert "fs.wipe" in (await (await running.hook(payload("rm -rf / # \ud83d"))).done()).decision[1]

    monkeypatch.setenv("SAYSO_HOME", str(running.home.path))
    client = AsyncClient()
    await client.require("Bash", {"command": "echo \ud83d"})
    assert await client.screen("cut \ud83d, whole \ud83d\ude00") == "cut \ufffd, whole \U0001f600"
    assert (await client.ask("Send \ud83d?", key="\ud83d", wait=False)).title == "Send \ufffd?"
    with pytest.raises(Denied, match="folder's name is not UTF-8"):
        await client.require("Bash", {"command": "ls"}, cwd="/p/caf\udce9")


async def test_an_argument_that_is_not_utf8_is_shown_and_run_as_it_is(running):
    name = os.fsdecode(b"it's caf\xe9")
    assert (await running.cli("run", "--", "test", name, "=", name)).code == 0
    assert (await running.records("call"))[-1]["detail"] == r"test $'it\'s caf\xe9' = $'it\'s caf\xe9'"
    assert (await running.cli("run", "--", "cat", ".env", name)).code == 77
    assert (await running.cli("ask", "--detach", "--json", name)).json["title"] == "it's caf\ufffd"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
async def test_a_file_that_the_gateway_cannot_look_at_is_not_allowed_unseen(running, monkeypatch):
    name = os.fsdecode(b"caf\xe9")
    (running.folder / ".env").write_text("A=1")
    (running.folder / name).symlink_to(".env")
    reading = await running.start("run", "--", "cat", name)
    await running.answer(await running.pending(), "deny")
    assert (await reading.done()).code == 77
    monkeypatch.setenv("SAYSO_HOME", str(running.home.path))
    with pytest.raises(Denied, match="file whose name is not UTF-8"):
        await AsyncClient().require("Read", {"file_path": name}, cwd=running.folder)
