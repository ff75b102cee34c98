"""Damage in the home: Sayso mends what it safely can, and otherwise names the cause."""

import math
import os
import signal
import socket
from contextlib import suppress
from types import SimpleNamespace

import pytest

from channel_contracts.waiting import until
from sayso.client import Connection, Unreachable
from tests.support.machine import Machine, payload
from tests.support.outages import age_outage
from tests.support.start_checks import names, refused

pytestmark = pytest.mark.slow

DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "binary": lambda path: path.write_bytes(b"\xff\xfe\0\x80" * 16),
    "zeros": lambda path: path.write_bytes(bytes(65)),
    "huge": lambda path: path.write_bytes(b"a" * 5_000_000),
    "a folder": lambda path: (path / "inner").mkdir(parents=True),
}
RENEWED = ("instance", "admin.token", "gateway.lock", "gateway.sock", "hook.py", "python", "lib/sayso_forwarder.py")


async def hooked(machine, seconds=60):
    return await (await machine.hook(payload("ls"), seconds)).done()


async def stop(machine):
    machine.sayso.signal(signal.SIGINT)
    await machine.sayso.done()


@pytest.mark.parametrize("damage", DAMAGE)
async def test_damaged_files_that_nothing_depends_on_are_made_anew(machine, damage):
    for name in (*RENEWED, "lib/heartbeat", "redis/redis.pid", "redis/redis.log"):
        (machine.home.path / name).parent.mkdir(exist_ok=True)
        DAMAGE[damage](machine.home.path / name)
    await machine.up()
    assert (await hooked(machine)).json == {}
    assert await names(machine) == ["owner"]
    assert len((machine.home.path / "instance").read_text().strip()) == 32


async def test_a_damaged_instance_does_not_stop_up(machine):
    DAMAGE["binary"](machine.home.path / "instance")
    await machine.up()
    assert (await hooked(machine)).json == {}


async def test_a_lost_key_is_named_and_never_replaced(running):
    await running.admin("POST", "pairing-codes", {"person": "ana"})
    await stop(running)
    key = running.home.key.rename(running.folder / "backup")
    refused(await running.cli("up"), "secret.key is missing", "backup")
    assert not running.home.key.exists()
    for damage in ("empty", "binary", "zeros"):
        DAMAGE[damage](running.home.key)
        before = running.home.key.read_bytes()
        refused(await running.cli("up"), "secret.key is damaged", "backup")
        assert running.home.key.read_bytes() == before
    assert "secret.key is damaged" in (await running.cli("doctor")).out
    key.replace(running.home.key)
    await running.up()
    assert await names(running) == ["ana", "owner"]


async def test_a_damaged_token_or_connection_is_named(running):
    DAMAGE["binary"](running.home.admin_token)
    refused(await running.cli("status"), "admin.token is damaged")
    for damage in ("empty", "binary"):
        DAMAGE[damage](running.home.path / "connection")
        done = await hooked(running)
        assert done.code == 2
        assert "sayso connect" in done.err


async def test_a_deleted_socket_is_put_back_and_its_waiters_stay(running):
    waiting = await running.hook(payload("git push -f"))
    ask = await running.pending()
    running.home.socket.unlink()
    assert (await hooked(running)).json == {}
    assert running.home.socket.stat().st_mode & 0o777 == 0o600
    await running.answer(ask, "allow")
    assert (await waiting.done()).decision[0] == "allow"


async def test_a_running_sayso_that_cannot_be_reached_is_not_said_to_be_stopped(running):
    os.kill(running.sayso.process.pid, signal.SIGSTOP)
    age_outage(running)
    with suppress(BlockingIOError):
        for _ in range(2000):
            with socket.socket(socket.AF_UNIX) as caller:
                caller.setblocking(False)
                caller.connect(str(running.home.socket))
    assert "too busy or stuck" in (await hooked(running)).err
    refused(await running.cli("status"), "too busy or stuck")

    running.home.socket.unlink()
    assert "running, but its socket is gone" in (await hooked(running)).err
    refused(await running.cli("status"), "its socket is gone")
    assert "its socket is gone" in (await running.cli("doctor")).out


async def test_a_missing_home_and_a_forbidden_socket_are_named(machine, monkeypatch):
    refused(await machine.cli("status", SAYSO_HOME=str(machine.folder / "typo")), "does not exist", "SAYSO_HOME")
    refused(await machine.cli("ask", "Go?", SAYSO_HOME=str(machine.home.config)), "not a folder")

    from sayso.agents.forwarder.forwarder import Attempt
    from sayso.agents.forwarder.outages import LocalOutage

    # The tests may run as root, whom no mode keeps out.
    def forbid(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Connection, "_connect", forbid)
    with pytest.raises(Unreachable, match="may not open"):
        Connection(home=machine.home.path).request("GET", "/readyz")
    attempt = Attempt(SimpleNamespace(connect=forbid), "", b"", math.inf)
    machine.home.heartbeat.parent.mkdir()
    machine.home.heartbeat.touch()
    monkeypatch.chdir(machine.home.path)
    outage = LocalOutage(math.inf)
    assert not outage.is_worth_waiting(attempt)
    assert "may not open" in outage.explain(attempt)


async def test_a_full_disk_is_named_and_sayso_carries_on_once_there_is_room(small_disk, redis_program):
    disk, mounted = small_disk
    if not mounted:
        pytest.skip("This system cannot mount a small disk.")
    machine = Machine(disk.parent, redis_program, home="disk/home")
    filler = disk / "filler"

    def fill():
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(300_000))

    async def is_denied():
        done = await hooked(machine, seconds=2)
        return done.out != "{}" and done

    try:
        await machine.up()
        fill()
        denied = await until(is_denied, 60)
        assert "is full" in denied.out + denied.err
        refused(await machine.cli("status"), "is full")
        assert "is full" in (await machine.cli("doctor")).out
        filler.unlink()
        await ready(machine)
        assert (await hooked(machine)).json == {}

        await stop(machine)
        fill()
        refused(await machine.cli("up"), "is full")
        assert "free some space" in (await hooked(machine)).err
        assert not list(machine.home.path.glob("**/.new-*"))
        machine.assert_no_traceback()
    finally:
        await machine.close()


async def ready(machine):
    async def is_ready():
        status, _, _ = await machine.http("GET", "/readyz")
        return status == 200

    return await until(is_ready)
