import asyncio
import time

import pytest

from channel_contracts.waiting import until
from sayso_channels import RetryAfter, Traits
from sayso_channels.worker.outbox import Outbox
from sayso_channels.worker.send_order import Sent, Urgency


@pytest.fixture
async def outbox():
    outbox = Outbox(Traits(size=1, pace=0.05, burst=2))
    outbox.sent = {}
    task = asyncio.create_task(outbox.run())
    yield outbox
    task.cancel()


def submit(outbox, place, key, urgency=Urgency.PROMPT, error=None):
    async def work():
        if error:
            raise error
        outbox.sent[key] = time.monotonic()
        return Sent.ALL

    outbox.submit(place, key, urgency, work, since=time.monotonic())


async def test_a_rate_limited_chat_holds_up_no_other(outbox):
    submit(outbox, "slow", "limited", error=RetryAfter(3600))
    submit(outbox, "slow", "behind it")
    submit(outbox, "other", "free")
    assert list(await until(lambda: outbox.sent)) == ["free"]


async def test_new_prompts_go_before_edits(outbox):
    submit(outbox, "chat", "edit", Urgency.EDIT)
    submit(outbox, "chat", "prompt")
    await until(lambda: len(outbox.sent) == 2)
    assert list(outbox.sent) == ["prompt", "edit"]


async def test_sends_past_the_burst_keep_to_the_pace(outbox):
    for number in range(6):
        submit(outbox, "chat", number)
    await until(lambda: len(outbox.sent) == 6)
    assert outbox.sent[5] - outbox.sent[0] >= 4 * 0.05
