"""Fixtures that the tests of several parts of `sayso` share."""

import asyncio
import shutil
import subprocess

import pytest

from tests.support.agents.mcp_wire import SERVER, Wire
from tests.support.gateways import gateway_on
from tests.support.machine import SAYSO


@pytest.fixture
async def proxy(machine):
    machine.home.policy.write_text('[permissions]\nask = ["mcp__s__risky"]\ndeny = ["mcp__s__banned"]')
    started = []

    async def start(*flags, server=SERVER):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        words = (SAYSO, "mcp", "--name", "s", *flags, *server)
        started.append(await asyncio.create_subprocess_exec(*words, env=machine.env, cwd=machine.folder, **pipes))
        return Wire(started[-1], machine.folder)

    yield start
    for process in started:
        process.stdin.close()
        assert b"Traceback" not in await process.stderr.read()
        await process.wait()


@pytest.fixture
def at_home(machine, monkeypatch):
    """A machine whose home this process has."""
    for name in ("SAYSO_URL", "SAYSO_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "SAYSO_HOME"):
        monkeypatch.setenv(name, machine.env[name])
    return machine


@pytest.fixture
async def served(at_home, approvals):
    """A machine whose gateway runs in this process, which has the machine's home. The topic `prod` takes two people."""
    async with gateway_on(at_home, approvals, '[[route]]\nmatch = ["topic:prod"]\nquorum = 2\n'):
        yield at_home


@pytest.fixture
def small_disk(tmp_path):
    """A folder on a disk of its own, where this user may mount one."""
    disk = tmp_path / "disk"
    disk.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", disk]
    mounted = shutil.which("mount") and not subprocess.run(command, capture_output=True, check=False).returncode
    yield disk, mounted
    if mounted:
        subprocess.run(["umount", "--lazy", disk], check=True)
