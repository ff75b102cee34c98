import pytest

from channel_contracts.rigs.slack import SlackRig
from channel_contracts.rigs.telegram import TelegramRig
from channel_contracts.stage import Stage
from channel_contracts.waiting import until
from tests.support.machine import Machine, table


@pytest.fixture
async def machine(tmp_path, redis_program):
    machine = Machine(tmp_path, redis_program)
    yield machine
    await machine.close()
    machine.assert_no_traceback()


@pytest.fixture
async def running(machine):
    """A machine with `sayso up` running, and no channels."""
    await machine.up()
    return machine


class Chatting:
    """Mixed into a simulator, for tests over real processes."""

    async def shows(self, user, *words):
        async def found():
            return [each for each in await self.shown(user.place) if all(word in each.text for word in words)]

        return (await until(found, what=f"a message with {words}"))[-1]

    async def enrol(self, machine, name, **more):
        user, minted = await self.user(name), await machine.admin("POST", "pairing-codes", {"person": name, **more})
        await self.say(user, f"pair {minted['code']}")
        await self.shows(user, "Paired")
        return user


class Workspace(Chatting, SlackRig):
    pass


class Phone(Chatting, TelegramRig):
    pass


@pytest.fixture
async def phone():
    """A simulated Telegram, which nothing is configured to use yet."""
    await (rig := Phone()).start()
    yield rig
    await rig.stop()
    assert not rig.rejected


@pytest.fixture
async def slack(machine):
    """A simulated Slack, which the machine is configured to use as the channel `team`."""
    workspace = Workspace()
    await workspace.start()
    machine.configure(table("channels.team", workspace.config()))
    yield workspace
    await workspace.stop()
    assert not workspace.rejected


@pytest.fixture
async def slack_stage(approvals, tmp_path):
    """A Slack worker in this process."""
    async with Stage(SlackRig(), approvals, tmp_path) as stage:
        yield stage
    assert not stage.rig.rejected
