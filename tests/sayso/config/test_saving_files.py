"""A running Sayso while a person saves its files."""

import asyncio

import pytest

from channel_contracts.waiting import until
from tests.support.engine.rule_mixes import as_permissions, many_rules
from tests.support.machine import table

HALF = '[permissions]\nask = ["Bash(make ship)"]\n'
WHOLE = HALF + 'deny = ["Bash(make wipe)"]\n'


async def verdict(machine, command="make wipe"):
    call = {"tool": "Bash", "input": {"command": command}, "cwd": str(machine.folder), "observe": True}
    return (await machine.http("POST", "/v1/calls", call))[1]["verdict"]


@pytest.mark.parametrize("name", ["home/policy.toml", ".sayso.toml"])
async def test_no_step_of_a_save_lets_a_denied_call_through(machine, name):
    file = machine.folder / name
    file.write_text(WHOLE)
    await machine.up()
    assert await verdict(machine) == "deny"
    file.unlink()
    assert await verdict(machine) == "deny"
    file.write_text("")
    assert await verdict(machine) == "deny"

    file.write_text(HALF)

    async def is_allowed():
        return await verdict(machine) == "allow"

    await until(is_allowed)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["home/policy.toml", ".sayso.toml"])
async def test_a_call_that_is_judged_in_a_worker_meets_the_old_rules_too(machine, name):
    file = machine.folder / name
    file.write_text(as_permissions(many_rules(5000)))
    await machine.up()
    assert await verdict(machine, "npm run job-0") == "deny"
    file.write_text(HALF)
    padding = "".join(f"echo {n}\n" for n in range(5000))
    call = {"tool": "Bash", "input": {"command": f"{padding}npm run job-0"}, "cwd": str(machine.folder)}
    judged = asyncio.create_task(machine.http("POST", "/v1/calls", call | {"observe": True}))
    # A worker can take over a second to start, so the save goes on for as long as the call does.
    while not judged.done():
        file.touch()
        await asyncio.wait([judged], timeout=0.1)
    _, reply, _ = judged.result()
    assert "permissions.deny" in reply["rules"]


@pytest.mark.slow
async def test_a_deleted_policy_is_reported_everywhere_and_outlives_a_restart(machine):
    machine.home.policy.write_text(WHOLE)
    up = await machine.up()
    await verdict(machine)
    machine.home.policy.unlink()
    assert await verdict(machine) == "deny"
    await up.says("policy.toml is missing")
    assert "policy.toml is missing" in (await machine.cli("status")).out
    assert "is missing" in (await machine.records("policy.refused"))[0]["reason"]

    await machine.crash()
    assert "policy.toml is missing" in (await machine.cli("doctor")).out
    assert (await machine.cli("check", "make wipe")).out.startswith("Deny")
    await machine.up()
    assert await verdict(machine) == "deny"
    assert (await machine.cli("permissions", "remove", "Bash(make wipe)")).code == 0
    assert await verdict(machine) == "allow"
    assert await verdict(machine, "make ship") == "ask"


@pytest.mark.slow
async def test_an_emptied_config_keeps_the_channels_and_removing_the_last_one_still_works(machine):
    channel = table("channels.desk", {"type": "terminal"})
    machine.home.config.write_text(channel)
    up = await machine.up(SAYSO_GATEWAY__LISTEN="off")

    async def channels():
        return [each["name"] for each in (await machine.admin("GET", "status"))["channels"]]

    machine.home.config.write_text("")
    await up.says("config.toml is empty|Channel desk has changed or gone")
    assert "Channel desk" not in up.err
    assert await channels() == ["desk"]

    machine.home.config.write_text(channel)
    assert (await machine.cli("channels", "remove", "desk")).code == 0
    await up.says("Channel desk has changed or gone")
