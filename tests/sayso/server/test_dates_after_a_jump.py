"""What people read after the clock was 500 days ahead for a moment."""

import json
import time
from datetime import datetime

import pytest

from channel_contracts.waiting import until
from sayso_base.times import DAY, HOUR, iso
from tests.support.archives import KEY, on_disk, write
from tests.support.clocks import Clock, needs_jumps, redis_under
from tests.support.console_tabs import signed_in
from tests.support.consoles import serve_console
from tests.support.machine import payload, table

pytestmark = pytest.mark.slow


def is_now(text):
    return abs(datetime.fromisoformat(text).timestamp() - time.time()) < 600


@pytest.fixture
def clock(machine, redis_program):
    """The machine is configured to use a Redis that follows it."""
    clock = Clock(machine.folder / "clock")
    with redis_under(clock, redis_program, machine.folder / "redis") as server:
        machine.configure(table("redis", {"url": f"redis://127.0.0.1:{server.port}"}), table("secrets", {"key": KEY}))
        yield clock


@needs_jumps
async def test_the_log_the_report_and_the_console_have_the_right_dates_again(machine, clock):
    async def call(command):
        await (await machine.hook(payload(command))).done()
        await until(lambda: any(each.get("detail") == command for each in on_disk(machine.home.audit)))

    async def logged(*flags):
        done = await machine.cli("log", "--json", "--agent", "claude-code", *flags)
        return [json.loads(line)["detail"] for line in done.out.splitlines()]

    await serve_console(machine, PYTHONPATH=str(clock.folder))
    await call("echo before")
    clock.set(500 * DAY)
    await call("echo during")
    clock.set(-2 * HOUR)
    await call("echo behind")
    clock.set(0)
    await call("echo after")

    soon = iso(int(time.time() * 1000) + HOUR)
    assert await logged() == ["echo before", "echo during", "echo behind", "echo after"]
    assert await logged("--since", "1h", "--until", soon) == ["echo before", "echo after"]
    assert await logged("--since", soon) == ["echo during"]
    assert is_now((await machine.records("call"))[-1]["at"])
    assert (await machine.cli("report", "--json", "--since", "1h")).json["calls"] == 3
    proof = (await machine.cli("audit", "verify", "--json")).json
    assert proof["ok"]
    assert proof["first"] == 1
    assert is_now(proof["until"])
    assert is_now((await machine.cli("audit", "checkpoint", "--json")).json["at"])

    tab = await signed_in(machine)
    page = (await tab.send("GET", "/console/api/activity?span=1h&agents=claude-code")).json
    assert [each["record"]["detail"] for each in page["records"]] == ["echo after", "echo during", "echo before"]
    assert sum(bar["allow"] for bar in page["charts"]["verdicts"]) == 2


async def test_since_finds_records_in_a_file_that_is_named_for_an_earlier_day(machine):
    now = int(time.time() * 1000)
    batches = [[(now - 60 * DAY, {"number": 0})], [(now - 59 * DAY, {"number": 1, "at": iso(now)})], [(now, {})]]
    write(machine.home.audit, batches)
    done = await machine.cli("log", "--json", "--since", "1h")
    assert [json.loads(line).get("number") for line in done.out.splitlines()] == [1, None]
