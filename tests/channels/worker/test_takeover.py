"""A sender that was frozen in mid-send wakes up after another has taken over and finished the Ask."""

import asyncio

import pytest

from sayso_approvals.model.asks import Choice, Route
from sayso_channels import Retryable


class Pause:
    """Holds up one call of a method, before it runs."""

    def __init__(self, owner, name, then=None):
        self.reached = asyncio.Event()
        self.released = asyncio.Event()
        self.done = asyncio.Event()
        method = getattr(owner, name)

        async def paused(*arguments, **options):
            setattr(owner, name, method)
            self.reached.set()
            await self.released.wait()
            result = await method(*arguments, **options)
            self.done.set()
            if then:
                raise then
            return result

        setattr(owner, name, paused)

    async def release(self):
        self.released.set()
        await self.done.wait()


async def depose(chat, old):
    new = await chat.start(healthy=False)
    store = chat.approvals.store
    await store.call("SET", store.keys.lease(chat.name), new._instance, "KEEPTTL")
    await chat.until(lambda: old.health().standby and not new.health().standby)
    return new


async def finished(chat, worker):
    async def nothing_left():
        return not await worker._state.unfinished() and not worker._reconciler._to_look_at and not worker.queued

    await chat.until(nothing_left)


async def test_a_prompt_that_a_deposed_sender_posts_late_still_shows_the_outcome(slack_stage):
    chat = slack_stage
    old = await slack_stage.start()
    ana = await chat.enrol("ana")
    posting = Pause(old.adapter, "post")
    ask = await chat.ask()
    await posting.reached.wait()
    new = await depose(chat, old)
    await chat.answer_elsewhere(ask)
    await chat.settled(ana.place, ask, "Allowed by owner")
    await finished(chat, new)
    await posting.release()
    await chat.settled(ana.place, ask, "Allowed by owner")
    assert len(await chat.about(ana.place, ask)) == 2


@pytest.mark.parametrize("mishap", ["its reply is lost", "it is recorded first"])
async def test_an_edit_that_a_deposed_sender_makes_late_does_not_bring_the_buttons_back(slack_stage, mishap):
    chat = slack_stage
    old = await slack_stage.start()
    ana = await chat.enrol("ana")
    ask = await chat.ask(route=Route(quorum=2))
    await chat.prompt(ana.place, ask)
    editing = Pause(old.adapter, "update", Retryable("No reply.") if mishap == "its reply is lost" else None)
    await chat.answer_elsewhere(ask)
    await editing.reached.wait()
    new = await depose(chat, old)
    await chat.told(ana.place, "1 of 2")
    await chat.until(lambda: not new.queued)

    recording = Pause(new._reconciler, "_remember")
    await chat.answer_elsewhere(ask, Choice.DENY)
    await recording.reached.wait()
    if mishap == "its reply is lost":
        await recording.release()
        await finished(chat, new)
    await editing.release()
    await chat.until(lambda: not old.queued)
    await recording.release()
    await chat.settled(ana.place, ask, "Denied by owner")
