"""Callers ride out a restart, and fail at once when Sayso is not coming back."""

import asyncio
import json
import os
import shutil
import signal
import socket
import sys
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from channel_contracts.waiting import until
from sayso import AsyncClient, Client, Unreachable
from sayso.agents.api.wiring import Stage
from sayso.agents.hooks.command import hook_command, install_forwarder
from sayso.agents.registry import AGENTS
from sayso.server.autostart import service
from tests.support.agents.hook_messages import NO_OPINION, SECRET, results
from tests.support.agents.mcp_wire import call, request
from tests.support.agents.sandboxes import bubblewrap
from tests.support.http_servers import serving
from tests.support.machine import SAYSO, Machine, payload
from tests.support.outages import age_outage, has_failed_once, telling_hook, telling_python
from tests.support.service_units import changes

pytestmark = pytest.mark.slow

REQUIRE = "import copied; copied.Client().require('Bash', {'command': 'ls'}); print('allowed')"
OPENCODE = r"""
import { Sayso } from "./sayso.mjs"
const plugin = await Sayso({ directory: "/p" })
const call = { tool: "bash", sessionID: "s", args: { command: "echo \ud83d" } }
await plugin["tool.execute.before"](call, { args: call.args })
const result = { output: `\ud83d ${process.argv[1]}` }
await plugin["tool.execute.after"](call, result)
console.log(result.output)
"""


async def stop(machine, number):
    machine.sayso.signal(number)
    await machine.sayso.done()


async def copy_client(machine):
    (machine.folder / "copied.py").write_text((await machine.cli("client")).out)


async def assert_fails_at_once(machine, advice):
    hooked = await (await telling_hook(machine, payload("ls"))).done()
    assert advice in hooked.out + hooked.err
    assert hooked.out != "{}"
    assert "pausing" not in hooked.err
    required = await (await telling_python(machine, f"import sys; sys.tracebacklimit = 0; {REQUIRE}")).done()
    assert required.code == 1
    assert "pausing" not in required.err


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["a crash", "a service restart"])
async def test_calls_and_results_ride_out_a_restart_and_are_recorded_once(running, number):
    await copy_client(running)
    await stop(running, number)
    calls = {name: await telling_hook(running, each.probe("ls", "/p"), name) for name, each in AGENTS.items()}
    result = await telling_hook(running, results(f"key {SECRET}")["claude-code"], stage=Stage.RESULT)
    asked = await telling_hook(running, payload("git push -f"))
    client = await telling_python(running, REQUIRE)
    await has_failed_once(*calls.values(), result, asked, client)

    await running.up()
    assert {name: json.loads((await hook.done()).out or "null") for name, hook in calls.items()} == NO_OPINION
    assert (await result.done()).json["hookSpecificOutput"]["updatedToolOutput"]["stdout"].startswith("key ")
    assert (await client.done()).out == "allowed\n"
    await running.answer(await running.pending(), "allow")
    assert (await asked.done()).decision[0] == "allow"
    assert len(await running.records("call")) == len(calls) + 1
    assert len(await running.records("content")) == 1
    assert len(await running.records("ask.closed")) == 1


async def test_the_proxy_and_the_commands_ride_out_a_restart(running, proxy):
    wire = await proxy()
    await wire.ask(request(1, "ping"))
    await stop(running, signal.SIGTERM)
    met = []

    def hang_up(_, writer):
        met.append(writer)
        writer.close()

    # The proxy's call is seen to meet the outage. The commands start during it.
    async with await asyncio.start_unix_server(hang_up, running.home.socket):
        wire.send(call(2, "harmless"))
        await until(lambda: met)
    ran = await running.start("run", "--", "echo", "ran")
    asked = await running.start("ask", "Deploy?")
    await running.up()
    assert (await wire.next())["result"] == {}
    assert (await ran.done()).out == "ran\n"
    await running.answer(await running.pending(), "allow")
    assert (await asked.done()).code == 0


async def test_opencodes_plugin_rides_out_a_restart_and_passes_on_half_a_surrogate_pair(running):
    if not (node := shutil.which("node")):
        pytest.skip("Node.js is not installed.")
    await running.cli("protect", "opencode")
    shutil.copy(running.folder / ".config/opencode/plugins/sayso.js", running.folder / "sayso.mjs")
    await stop(running, signal.SIGKILL)
    met = []
    running.home.socket.unlink()
    async with await asyncio.start_unix_server(lambda _, writer: met.append(writer.close()), running.home.socket):
        agent = await running.spawn(node, "--input-type=module", "-e", OPENCODE, SECRET)
        await until(lambda: met)
    await running.up()
    assert (await agent.done()).out.startswith("\ufffd [masked]")


async def test_a_call_that_is_cancelled_during_an_outage_troubles_nobody(running, proxy):
    wire = await proxy()
    await stop(running, signal.SIGTERM)
    await wire.ask([request(1, "ping")])
    wire.send(call(2, "risky"))
    await wire.ask(request(3, "ping"))
    wire.send(request(None, "notifications/cancelled", requestId=2))
    await wire.ask(request(4, "ping"))
    await running.up()
    assert (await wire.ask(call(5, "harmless")))["result"] == {}
    assert await running.records("ask.closed") == []
    assert await wire.calls() == [call(5, "harmless")]


async def test_a_hook_rides_out_the_private_rediss_restart(running, redis_program):
    # While its program is held back, Redis cannot start again.
    await stop(running, signal.SIGINT)
    programs = running.folder / "programs"
    programs.mkdir()
    (programs / "redis-server").write_text(
        f'#!/bin/sh\nwhile [ -e "$HOME/held" ]; do sleep 0.05; done\nexec "{redis_program}" "$@"\n'
    )
    (programs / "redis-server").chmod(0o700)
    await running.up(PATH=f"{programs}:/usr/bin:/bin")
    held = running.folder / "held"
    held.touch()
    os.kill(running.redis_pid, signal.SIGKILL)
    hook = await telling_hook(running, payload("ls"))
    await has_failed_once(hook)
    await copy_client(running)
    short = await (await running.hook(payload("ls"), seconds=2)).done()
    held.unlink()
    assert (await hook.done()).json == {}
    assert "private Redis does not answer" in short.decision[1]


async def test_nobody_waits_for_a_sayso_that_was_never_started_was_stopped_or_is_long_gone(machine):
    install_forwarder(machine.home)
    await copy_client(machine)
    await assert_fails_at_once(machine, "sayso up")
    for number in (signal.SIGINT, signal.SIGHUP):
        await machine.up()
        await stop(machine, number)
        await assert_fails_at_once(machine, "sayso up")
    await machine.up()
    await machine.crash()
    for seconds in (20, -3600):
        age_outage(machine, seconds)
        await assert_fails_at_once(machine, "sayso up")


async def test_a_wait_ends_with_the_outages_first_seconds_or_the_hooks_limit_and_an_observer_never_waits(running):
    await running.crash()
    observed = await (await telling_hook(running, payload("ls"), observe=True)).done()
    assert observed.out == "{}"
    assert "pausing" not in observed.err
    limited = await (await running.hook(results("x")["claude-code"], 2, stage=Stage.RESULT)).done()
    assert "sayso up" in limited.json["hookSpecificOutput"]["updatedToolOutput"]["stdout"]

    age_outage(running, 0)
    hook = await telling_hook(running, payload("ls"), seconds=600)
    await has_failed_once(hook)
    assert hook.alive
    age_outage(running, 20)
    assert (await hook.done()).code == 2


async def test_nobody_waits_for_a_redis_that_has_long_been_refusing(running):
    await copy_client(running)
    reader, writer = await asyncio.open_unix_connection(running.home.redis / "redis.sock")
    writer.write(b"CONFIG SET maxmemory 1\r\n")
    assert await reader.readline() == b"+OK\r\n"
    writer.close()

    async def is_denied_at_once():
        age_outage(running)
        done = await (await telling_hook(running, payload("ls"), seconds=2)).done()
        return "pausing" not in done.err

    await until(is_denied_at_once)
    await assert_fails_at_once(running, "Check its memory")


@pytest.mark.parametrize("command", ["stop", "uninstall"])
async def test_nobody_waits_for_a_service_that_was_stopped(user, command):
    up = await user.up()
    (user.folder / "pid").write_text(f"{up.process.pid}\n")
    await asyncio.to_thread(service.install, user.home)
    await stop(user, signal.SIGTERM)
    assert user.home.heartbeat.exists()
    getattr(service, command)(user.home)
    assert not user.home.heartbeat.exists()
    assert changes(user)[-1].startswith("--user stop" if command == "stop" else "--user disable --now")


@pytest.mark.skipif(sys.platform != "linux", reason="it needs bubblewrap")
async def test_a_hook_inside_the_sandbox_tells_a_restart_from_a_stop(running):
    project = running.folder / "project"
    project.mkdir()
    line = hook_command(running.home, "claude-code", 60)
    path = f"{running.env['PATH']}:{bubblewrap()}"

    async def sandboxed():
        words = ("/bin/sh", "-c", 'cd "$0"; exec "$@"', project, SAYSO, "sandbox", "--", "/bin/sh", "-c", line)
        return await running.spawn(*words, stdin=json.dumps(payload("ls")), PATH=path)

    await stop(running, signal.SIGTERM)
    met = []
    async with await asyncio.start_unix_server(lambda _, writer: met.append(writer.close()), running.home.socket):
        hook = await sandboxed()
        await until(lambda: len(met) > 1)
    await running.up()
    assert (await hook.done()).json == {}
    await stop(running, signal.SIGINT)
    assert "Sayso is not running" in (await (await sandboxed()).done()).err


class Balancer:
    """A reverse proxy before the machine's gateway."""

    def __init__(self, machine):
        self._machine = machine
        self.is_failing = False
        self.replies_to_lose = 0

    async def handle(self, request):
        if self.is_failing:
            return web.Response(status=502, text="Bad Gateway")
        key = request.headers["Idempotency-Key"]
        status, body, _ = await self._machine.http("POST", request.path_qs, await request.read(), Idempotency_Key=key)
        if self.replies_to_lose:
            self.replies_to_lose -= 1
            return web.Response(status=502, text="Bad Gateway")
        return web.Response(status=status, text=json.dumps(body) + "\n", headers={"Sayso-Hook": "1"})


@asynccontextmanager
async def laptop_behind(balancer, folder, redis_program):
    laptop = Machine(folder / "laptop", redis_program)
    install_forwarder(laptop.home)
    await copy_client(laptop)
    async with serving(balancer.handle) as url:
        (laptop.home.path / "connection").write_text(f"{url}\na-token\n\n")
        try:
            yield laptop
        finally:
            await laptop.close()


async def test_a_joined_machine_rides_out_each_short_outage_of_a_fleet_but_no_long_one(running, redis_program):
    balancer = Balancer(running)
    async with laptop_behind(balancer, running.folder, redis_program) as laptop:
        for _ in range(2):
            balancer.is_failing = True
            hook = await telling_hook(laptop, payload("ls"))
            client = await telling_python(laptop, REQUIRE)
            await has_failed_once(hook, client)
            balancer.is_failing = False
            assert (await hook.done()).json == {}
            assert (await client.done()).out == "allowed\n"

            balancer.is_failing = True
            await (await laptop.hook(payload("ls"), seconds=2)).done()
            age_outage(laptop)
            await assert_fails_at_once(laptop, "HTTP 502")
            balancer.is_failing = False
            assert (await (await laptop.hook(payload("ls"))).done()).json == {}


async def test_a_call_whose_reply_was_lost_is_recorded_once(running, redis_program):
    for _ in range(2):
        _, verdict, _ = await running.http(
            "POST", "/v1/calls", {"tool": "Read", "input": {"file_path": "/p/a"}}, Idempotency_Key="k"
        )
        assert verdict["verdict"] == "allow"
    assert len(await running.records("call")) == 1
    _, verdict, _ = await running.http(
        "POST", "/v1/calls", {"tool": "Read", "input": {"file_path": "/p/.env"}}, Idempotency_Key="k"
    )
    assert verdict["verdict"] == "deny"

    balancer = Balancer(running)
    async with laptop_behind(balancer, running.folder, redis_program) as laptop:
        balancer.replies_to_lose = 2
        assert (await (await laptop.hook(payload("ls"))).done()).json == {}
    assert len(await running.records("call")) == 3


async def test_a_client_waits_for_a_url_only_once_it_has_found_a_gateway_there(machine, monkeypatch):
    monkeypatch.setenv("SAYSO_HOME", str(machine.folder / "no home"))
    machine.configure(listen="127.0.0.1:0")
    address = (await (await machine.up()).says(r"http://(127.0.0.1:\d+)"))[1]
    token = (await machine.admin("POST", "tokens", {"name": "app"}))["token"]
    client = AsyncClient(f"http://{address}", token)
    await client.require("Bash", {"command": "ls"})
    await stop(machine, signal.SIGTERM)
    requiring = asyncio.create_task(client.require("Bash", {"command": "ls"}))
    with pytest.raises(Unreachable):
        await AsyncClient(f"http://{address}", token).require("Bash", {"command": "ls"})
    machine.configure(listen=address)
    await machine.up()
    assert await requiring is None


async def test_a_client_gives_the_gateway_longer_for_a_large_text(running, monkeypatch):
    monkeypatch.setenv("SAYSO_HOME", str(running.home.path))
    limits = []
    set_limit = socket.socket.settimeout

    def noting(link, seconds):
        limits.append(seconds)
        set_limit(link, seconds)

    monkeypatch.setattr(socket.socket, "settimeout", noting)
    Client().screen("a few words")
    assert max(filter(None, limits)) < 60
    Client().screen("many words " * 1000)
    assert limits[-1] >= 60
