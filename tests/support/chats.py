"""Simulated Slack and Telegram, with the steps that tests over real processes take in them."""

from channel_contracts.rigs.slack import SlackRig
from channel_contracts.rigs.telegram import TelegramRig
from channel_contracts.waiting import until


class Chatting:
    """Mixed into a simulator, for tests over real processes."""

    async def shows(self, user, *words):
        async def found():
            return [each for each in await self.shown(user.place) if all(word in each.text for word in words)]

        return (await until(found, what=f"a message with {words}"))[-1]

    async def enrol(self, machine, name, **more):
        user = await self.user(name)
        minted = await machine.admin("POST", "pairing-codes", {"person": name, **more})
        await self.say(user, f"pair {minted['code']}")
        await self.shows(user, "Paired")
        return user


class Workspace(Chatting, SlackRig):
    pass


class Phone(Chatting, TelegramRig):
    pass
