"""The proxy between the official client and real servers."""

import asyncio
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from shutil import which

import pytest

from channel_contracts.servers import free_port, installed
from channel_contracts.waiting import until
from tests.support.checkout import SUPPORT
from tests.support.machine import SAYSO

pytestmark = pytest.mark.slow

NOTES = (sys.executable, str(SUPPORT / "agents" / "mcp_server.py"))
FILESYSTEM = "2026.8.31"
REVISIONS = {"legacy": "2025-11-25", "auto": "2026-07-28"}


@asynccontextmanager
async def connected(machine, *words, env=None, **options):
    from mcp import Client, StdioServerParameters

    proxy = StdioServerParameters(
        command=SAYSO, args=["mcp", *words], env=machine.env | (env or {}), cwd=machine.folder
    )
    async with Client(proxy, **options) as client:
        yield client


async def answered(machine, call, choice, reason=""):
    calling = asyncio.create_task(call)
    await machine.answer(await machine.pending(), choice, reason)
    return await calling


async def gates_the_notes(machine, client, mode, *, streams=True):
    assert client.protocol_version == REVISIONS[mode]
    assert "write" in [tool.name for tool in (await client.list_tools()).tools]
    denied = await answered(machine, client.call_tool("write", {"file": f"no-{mode}"}), "deny", "not today")
    assert denied.is_error is True
    assert "not today" in denied.content[0].text
    seen = []

    async def on_progress(progress, total, message):
        seen.append(progress)

    allowed = await answered(
        machine, client.call_tool("write", {"file": f"é-{mode}"}, progress_callback=on_progress), "allow"
    )
    assert allowed.content[0].text == "written"
    await until(lambda: len(seen) >= (3 if streams else 1))
    assert seen == sorted(set(seen))
    assert [file.name for file in machine.folder.glob(f"*-{mode}")] == [f"é-{mode}"]


async def serve_notes(machine, port, replies):
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    server = await machine.spawn(*NOTES, str(port), replies)
    await until(listening, 40)
    return server


@pytest.fixture
async def gated(machine):
    machine.home.policy.write_text('[permissions]\nask = ["mcp__notes__write", "mcp__filesystem__write_file"]')
    await machine.up()
    return machine


async def test_a_stdio_server_is_gated_in_the_newest_revision_and_never_sees_the_token(gated):
    env = {"SAYSO_TOKEN": (await gated.admin("POST", "tokens", {"name": "ci", "role": "caller"}))["token"], "KEPT": "1"}
    env["SAYSO_TOKEN_FILE"] = "token"
    async with connected(gated, "--name", "notes", "--", *NOTES, env=env) as client:
        await gates_the_notes(gated, client, "auto")
        for name, value in (("SAYSO_TOKEN", "unset"), ("SAYSO_TOKEN_FILE", "unset"), ("KEPT", "1")):
            assert (await client.call_tool("variable", {"name": name})).content[0].text == value


@pytest.mark.parametrize(("mode", "replies"), [("auto", "events"), ("legacy", "events"), ("legacy", "json")])
async def test_an_http_server_is_gated_and_gets_headers_and_cancels(gated, mode, replies):
    port = free_port()
    await serve_notes(gated, port, replies)
    words = ("--name", "notes", "--url", f"http://127.0.0.1:{port}/mcp", "--header", "X-Team: a ${TEAM}")
    async with connected(gated, *words, env={"TEAM": "b"}, mode=mode) as client:
        await gates_the_notes(gated, client, mode, streams=replies == "events")
        assert (await client.call_tool("header", {"name": "x-team"})).content[0].text == "a b"
        lingering = asyncio.create_task(client.call_tool("linger"))
        await until((gated.folder / "began").exists)
        lingering.cancel()
        await until((gated.folder / "stopped").exists)


async def test_a_session_outlives_a_restart_of_a_server_that_redirects(gated):
    port = free_port()
    first = await serve_notes(gated, port, "events")
    async with connected(gated, "--name", "notes", "--url", f"http://127.0.0.1:{port}/mcp/", mode="legacy") as client:
        before = await client.call_tool("header", {"name": "mcp-protocol-version"})
        first.process.kill()
        await first.done()
        await serve_notes(gated, port, "json")
        after = await client.call_tool("header", {"name": "mcp-protocol-version"})
    assert before.content[0].text == REVISIONS["legacy"]
    assert after.content[0].text == REVISIONS["legacy"]


@pytest.mark.agents
async def test_the_real_filesystem_server_writes_only_what_is_allowed(gated):
    from mcp import types

    def install(folder):
        folder.mkdir()
        package = f"@modelcontextprotocol/server-filesystem@{FILESYSTEM}"
        subprocess.run(
            ["npm", "install", "--ignore-scripts", "--prefix", folder, package], check=True, capture_output=True
        )

    program = installed(f"server-filesystem-{FILESYSTEM}", install) / "node_modules/.bin/mcp-server-filesystem"
    root = gated.folder / "root"
    root.mkdir()

    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri())])

    async with connected(gated, "--", which("node"), str(program), list_roots_callback=roots) as client:

        async def has_the_root():
            return str(root) in (await client.call_tool("list_allowed_directories")).content[0].text

        await until(has_the_root)
        for choice in ("deny", "allow"):
            call = client.call_tool("write_file", {"path": str(root / choice), "content": "x" * 200_000})
            assert (await answered(gated, call, choice)).is_error == (choice == "deny")
        assert [file.name for file in root.iterdir()] == ["allow"]
        assert (await client.call_tool("read_text_file", {"path": str(root / "allow")})).content[
            0
        ].text == "x" * 200_000
