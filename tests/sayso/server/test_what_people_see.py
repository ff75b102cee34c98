"""Through a running Sayso and an agent's hook: what reaches chat and the terminal, and what the agent is told."""

import pytest

from tests.support.machine import payload

pytestmark = pytest.mark.slow

REAL = "host: db\npassword: old-value-1\ntimeout: 30\n"


@pytest.fixture
def project(machine):
    folder = machine.folder / "project"
    (folder / ".git").mkdir(parents=True)
    (folder / "db.yml").write_text(REAL)
    return folder


def write(project, content):
    tool_input = {"file_path": str(project / "db.yml"), "content": content}
    return payload(name="PreToolUse-Write") | {"cwd": str(project), "tool_input": tool_input}


async def test_chat_and_the_terminal_show_a_scripts_flagged_lines(machine, slack, project):
    (project / "x.sh").write_text("make\ngit push --force origin main\n")
    await machine.up()
    ana = await slack.enrol(machine, "ana")
    await machine.hook(payload("bash x.sh") | {"cwd": str(project)})
    card = await slack.shows(ana, "bash x.sh")
    assert "Flagged in the script x.sh:\ngit push --force origin main" in card.text
    assert "Flagged in the script x.sh:\n  │ git push --force origin main" in (await machine.cli("queue")).out


async def test_chat_shows_that_a_write_changes_a_secret_and_what_it_replaces(machine, slack, project):
    machine.home.policy.write_text('[permissions]\nask = ["Write"]\n')
    await machine.up()
    ana = await slack.enrol(machine, "ana")
    await machine.hook(write(project, "host: db\npassword: new-value-2\n"))
    card = await slack.shows(ana, "db.yml")
    assert "It changes the secret after “password”." in card.text
    assert "\n-password: [masked]\n-timeout: 30\n+password: [masked]⟨changed⟩" in card.text
    assert "-value-" not in card.text


async def test_an_agent_that_writes_the_mask_back_is_told_how_to_edit_around_the_secret(machine, project):
    await machine.up()
    hook = await machine.hook(write(project, REAL.replace("old-value-1", "[masked]")))
    done = await hook.done()
    assert "guardrail.masked_write" in done.out
    decision, reason = done.decision
    assert decision == "deny"
    assert "db.yml has a secret after `password`" in reason
    assert "Edit around the secret" in reason
