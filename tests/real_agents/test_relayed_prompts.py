"""With `--relay-prompts`, the agent's own permission prompt is answered in chat."""

import pytest

from sayso_channels import Action
from tests.support.agents.real_agents import COMMAND
from tests.support.agents.sandboxes import bubblewrap
from tests.support.machine import table

pytestmark = [
    pytest.mark.agents,
    pytest.mark.timeout(900),
    pytest.mark.parametrize("agent", ["claude-code", "codex"], indirect=True),
]


async def first_card(machine, slack, agent):
    await machine.up()
    ana = await slack.enrol(machine, "ana")
    await agent.protect("--relay-prompts")
    await agent.start(prompting=True)
    await agent.called()
    card = await slack.shows(ana, "Approval needed", COMMAND, agent.name)
    assert not agent.ran
    return ana, card


async def test_a_prompt_allowed_in_chat_runs(machine, slack, agent):
    ana, card = await first_card(machine, slack, agent)
    await slack.tap(ana, card, Action.ALLOW)
    told = await agent.finish()
    assert agent.ran, told


async def test_a_prompt_denied_in_chat_does_not_run_and_the_model_reads_why(machine, slack, agent):
    ana, card = await first_card(machine, slack, agent)
    await slack.deny_with_reason(ana, card, "no markers today")
    told = await agent.finish()
    assert not agent.ran
    assert "no markers today" in told


async def test_a_call_that_a_person_has_just_allowed_is_not_asked_twice(machine, slack, agent):
    machine.home.policy.write_text(table("permissions", {"ask": ["Bash(touch *)"]}))
    ana, card = await first_card(machine, slack, agent)
    await slack.tap(ana, card, Action.ALLOW)
    told = await agent.finish()
    assert agent.ran, told
    assert [each["state"] for each in await machine.records("ask.closed")] == ["allowed"]


async def test_a_prompt_stays_with_the_agent_unless_it_is_relayed(machine, agent):
    await machine.up()
    await agent.protect()
    told = await agent.run(prompting=True)
    assert not agent.ran
    assert "approval" in told
    assert await machine.records("ask.closed") == []


async def test_the_prompt_for_a_sandboxed_command_still_comes_and_shows_the_original(machine, agent):
    agent.add_to_path(bubblewrap())
    await machine.up()
    await agent.protect("--relay-prompts", "--sandbox")
    await agent.start(prompting=True)
    await agent.called()
    ask = await machine.pending()
    assert ask["detail"] == COMMAND
    assert agent.ran is False
    await machine.answer(ask, "allow")
    told = await agent.finish()
    assert agent.ran, told
