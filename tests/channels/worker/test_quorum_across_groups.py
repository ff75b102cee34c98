"""People are told how far a route's `require` is met, and what it waits for."""

import pytest

from channel_contracts.rigs.slack import SlackRig
from channel_contracts.rigs.whatsapp import WhatsAppRig
from channel_contracts.stage import Stage
from sayso.ask_text import describe
from sayso_approvals.model.asks import State
from sayso_approvals.model.records import ask_view
from sayso_approvals.stores.people import Edit
from sayso_channels import Action
from tests.support.sample_asks import ACROSS_GROUPS


@pytest.fixture(params=[SlackRig, WhatsAppRig], ids=["edits", "no edits"])
async def chat(request, approvals, tmp_path):
    async with Stage(request.param(), approvals, tmp_path) as stage:
        await stage.start()
        yield stage
    assert not stage.rig.rejected


async def test_an_allow_that_fills_no_place_is_told_so_until_a_change_of_groups_makes_it_count(chat):
    ana = await chat.enrol("ana", groups=["sre"])
    bo = await chat.enrol("bo", groups=["sre"])
    await chat.enrol("cy", groups=["security"])
    di = await chat.enrol("di")
    ask = await chat.ask(route=ACROSS_GROUPS)
    await chat.rig.say(di, f"allow {ask.code}")
    await chat.told(di.place, "it needs someone from sre or security. Nothing was decided.")

    prompt = await chat.prompt(ana.place, ask)
    assert "Needs 1 from sre and 1 from security" in chat.read([prompt])
    await chat.rig.tap(ana, prompt, Action.ALLOW)
    await chat.told(ana.place, "1 of 2: ana", "Still wanted: someone from security.")
    await chat.rig.tap(bo, await chat.prompt(bo.place, ask), Action.ALLOW)
    await chat.told(bo.place, "fills no further place (1 of 2: ana, bo). Still wanted: someone from security.")
    in_a_terminal = describe(ask_view(await chat.approvals.ledger.get(ask.id)))
    assert "(1 of 2: ana, bo)\n  Still wanted: someone from security.\n" in in_a_terminal

    await chat.approvals.people.edit("bo", Edit(add_groups=("security",)), by="test")
    again = await chat.told(ana.place, "2 of 2: ana, bo", "must press Allow again")
    await chat.rig.tap(ana, again, Action.ALLOW)
    assert (await chat.closed(ask)).state is State.ALLOWED
