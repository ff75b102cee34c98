"""A channel that fails to send is unhealthy until a send succeeds."""

import sys
import time
from types import SimpleNamespace

import pytest

from channel_contracts.rigs.telegram import TelegramRig
from channel_contracts.rigs.webhook import WebhookRig
from channel_contracts.rigs.whatsapp import WhatsAppRig
from channel_contracts.stage import Stage
from sayso_approvals.jobs.health_alerts import HealthAlerts
from sayso_approvals.model.asks import Choice, Route
from sayso_approvals.stores.channel_state import ChannelState
from sayso_approvals.stores.presence import channel_problem
from sayso_channels import Retryable


@pytest.fixture
async def chat(approvals, tmp_path):
    """Telegram, with ana, who has blocked the bot since her first prompt, and bob."""
    async with Stage(TelegramRig(), approvals, tmp_path) as chat:
        chat.worker = await chat.start()
        chat.ana = await chat.enrol("ana", groups=["ana"])
        chat.bob = await chat.enrol("bob", groups=["bob"])
        chat.first = await chat.ask(route=Route(group="ana"))
        await chat.prompt(chat.ana.place, chat.first)
        chat.rig.blocked.add(chat.ana.place)
        chat.second = await chat.ask(route=Route(group="ana"))
        await chat.delivery(chat.second, "failed")
        yield chat


@pytest.fixture
def quick_probes(monkeypatch):
    for name in ("_GLANCE", "_AFTER_START", "_FIRST_GAP"):
        monkeypatch.setattr(f"sayso_channels.worker.probes.{name}", 0.05)


@pytest.fixture(autouse=True)
def quick_glances(monkeypatch):
    monkeypatch.setattr("sayso_channels.worker.send_failures._GLANCE", 0.1)


async def deny(chat, ask):
    """Returns once the worker has done all that it will about the Ask."""
    await chat.approvals.ledger.vote(ask.id, lambda roster: roster.named("ana"), Choice.DENY, channel="cli")

    async def is_finished():
        return ask.id not in await ChannelState(chat.approvals.store, chat.name).unfinished()

    await chat.until(is_finished)


async def connected(chat):
    worker = await chat.start(healthy=False)
    await chat.until(lambda: not worker.health().standby and worker.health().problem != "Connecting.")
    return worker


async def test_quiet_hours_do_not_heal_a_channel(chat, monkeypatch):
    later = SimpleNamespace(monotonic=lambda: time.monotonic() + 86_400, time=lambda: time.time() + 86_400)
    for name, module in list(sys.modules.items()):
        if name.startswith("sayso_channels.") and getattr(module, "time", None) is time:
            monkeypatch.setattr(module, "time", later)
    await chat.quiet(chat.bob)
    assert "blocked by the user" in chat.worker.health().problem


async def test_a_restart_does_not_heal_a_channel(chat):
    await deny(chat, chat.second)
    await chat.stop(chat.worker)
    worker = await connected(chat)
    assert "blocked by the user" in worker.health().problem


async def test_the_standby_knows_of_a_failure_before_it_takes_over(chat):
    standby = await chat.start(healthy=False)
    await chat.until(lambda: "To ana: Telegram refused" in standby.health().problem)
    assert standby.health().standby
    assert standby.unready == ""


async def test_hearing_and_a_success_in_another_chat_do_not_hide_a_failure(chat):
    await chat.quiet(chat.bob)
    await chat.prompt(chat.bob.place, await chat.ask(route=Route(group="bob")))
    assert "blocked by the user" in chat.worker.health().problem


async def test_an_edit_that_succeeds_does_not_hide_that_prompts_fail(chat):
    chat.rig.blocked.clear()
    await deny(chat, chat.first)
    await chat.told(chat.ana.place, chat.first.code, "Denied")
    assert "blocked by the user" in chat.worker.health().problem


async def test_a_reply_that_gets_through_heals_it_for_good(chat):
    chat.rig.blocked.clear()
    await chat.quiet(chat.ana)
    await chat.until(lambda: not chat.worker.health().problem)
    await chat.stop(chat.worker)
    assert (await connected(chat)).health().problem == ""


async def test_a_blocked_chat_stops_counting_when_its_person_is_removed(chat):
    await chat.approvals.people.remove("ana", by="test")
    await chat.until(lambda: not chat.worker.health().problem)


async def test_a_dead_platform_still_counts_when_the_person_is_removed(chat):
    async def down(*_):
        raise Retryable("Telegram is down.")

    chat.worker.adapter.post = down
    await chat.delivery(await chat.ask(route=Route(group="ana")), "failed")
    await chat.approvals.people.remove("ana", by="test")

    async def forgot_the_chat():
        return list(await chat.worker._state.failures()) == ["*"]

    await chat.until(forgot_the_chat)
    assert chat.worker.health().problem == "Telegram is down."


async def test_a_chat_that_recovers_is_found_with_no_ask_and_told_once(quick_probes, chat):
    tried = len(chat.rig.attempts)
    await chat.until(lambda: len(chat.rig.attempts) >= tried + 2)
    assert "blocked by the user" in chat.worker.health().problem
    chat.rig.blocked.clear()
    await chat.until(lambda: not chat.worker.health().problem)
    await chat.quiet(chat.ana)
    assert chat.read(await chat.rig.shown(chat.ana.place)).count("Sayso can reach this chat again") == 1
    assert "reach this chat" not in chat.read(await chat.rig.shown(chat.bob.place))


async def test_a_webhook_that_recovers_is_found_with_no_ask(quick_probes, approvals, tmp_path):
    async with Stage(WebhookRig(), approvals, tmp_path) as stage:
        worker = await stage.start()
        stage.rig.refuse(3)
        await stage.delivery(await stage.ask(), "failed")
        await stage.told("", "Sayso can reach this chat again")
        await stage.until(lambda: not worker.health().problem)


async def test_a_platform_that_takes_messages_and_loses_them_is_not_healed_by_taking_one(
    approvals, tmp_path, monkeypatch
):
    async with Stage(WhatsAppRig(), approvals, tmp_path) as chat:
        worker = await chat.start()
        ana = await chat.enrol("ana")
        await worker._inbox.undelivered(ana.place, "wamid.lost", "The number is gone.")
        await chat.prompt(ana.place, await chat.ask())
        assert "The number is gone." in worker.health().problem
        monkeypatch.setattr("sayso_channels.worker.send_failures._LATE_REPORT", 0)
        await chat.until(lambda: not worker.health().problem)


async def test_one_blocked_chat_does_not_keep_the_others_from_hearing_that_a_channel_died(chat):
    async def is_reported():
        return "To ana" in channel_problem(chat.name, await chat.approvals.presence.running())

    await chat.until(is_reported)
    await HealthAlerts(chat.approvals, [chat.name, "team"], grace=0).look()
    await chat.told(chat.bob.place, "Channel team is not working")
