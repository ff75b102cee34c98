"""The main job, over real processes: an agent's risky call waits for a Slack button."""

import os
import re
import signal

from channel_contracts.rigs.slack import SlackRig
from channel_contracts.waiting import until
from sayso_channels import Action
from tests.support.machine import payload, table

FORCE_PUSH = payload("git push --force")


async def test_allow_then_deny_with_a_reason_then_silence(machine, slack):
    up = await machine.up("--verbose")
    assert "sayso pair" in up.err
    ana = await slack.user("ana")
    pairing = (await machine.cli("pair", "ana")).out.strip()
    await slack.say(ana, pairing)
    await slack.shows(ana, "Paired")

    hook = await machine.hook(FORCE_PUSH)
    card = await slack.shows(ana, "Approval needed", "git push --force", "claude-code", "/home/dev/project")
    assert hook.alive
    await slack.tap(ana, card, Action.ALLOW)
    assert (await hook.done()).decision[0] == "allow"
    allowed = await slack.shows(ana, "Allowed by ana at")
    assert allowed.ref == card.ref
    assert allowed.buttons == ()
    assert re.search(r"Allowed by ana at \d\d:\d\d:\d\d", allowed.text)

    hook = await machine.hook(FORCE_PUSH)
    await slack.deny_with_reason(ana, await slack.shows(ana, "Approval needed"), "open a pull request instead")
    decision, reason = (await hook.done()).decision
    assert decision == "deny"
    assert "Denied by ana" in reason
    assert "open a pull request instead" in reason
    await slack.shows(ana, "Denied by ana", "open a pull request instead")

    machine.home.policy.write_text('timeout = "2s"')
    decision, reason = (await (await machine.hook(payload("git push --force origin main"))).done()).decision
    assert decision == "deny"
    assert "Expired" in reason
    assert (await slack.shows(ana, "Expired", "It did not run")).buttons == ()

    log = (await machine.cli("log", "--json")).out
    assert re.findall(r'"ask.closed".*?"state": "(\w+)"', log) == ["allowed", "denied", "expired"]
    up.signal(signal.SIGINT)
    assert (await up.done()).code == 0
    assert machine.redis_pid is None
    logs = up.err + log + (machine.home.redis / "redis.log").read_text()
    secrets = [*slack.credentials, pairing.split()[1], machine.home.admin_token.read_text().strip()]
    assert [secret for secret in secrets if secret in logs] == []


async def test_ignored_denied_and_undeliverable_are_three_outcomes(machine, slack):
    await machine.up()
    ana = await slack.enrol(machine, "ana")
    ignored = await machine.cli("ask", "Ignored?", "--timeout", "2s")

    waiting = await machine.start("ask", "Refused?")
    await slack.tap(ana, await slack.shows(ana, "Approval needed: Refused?"), Action.DENY)
    denied = await waiting.done()
    await slack.shows(ana, "Denied: Refused?")

    slack.fail(100)
    lost = await machine.cli("ask", "Lost?", "--timeout", "3s")
    slack.recover()

    assert [(done.code, done.out.split()[0]) for done in (ignored, denied, lost)] == [
        (3, "Expired:"),
        (1, "Denied"),
        (4, "Undeliverable:"),
    ]
    assert "Sent on team to ana" in ignored.err
    assert "Not delivered on team" in lost.err
    await slack.shows(ana, "Expired: Ignored?")
    await slack.shows(ana, "Undeliverable: Lost?")
    assert [each["state"] for each in await machine.records("ask.closed")] == ["expired", "denied", "undeliverable"]


async def test_after_a_sleep_past_the_deadline_the_caller_is_denied_and_the_card_says_expired(machine, slack):
    machine.home.policy.write_text('timeout = "3s"')
    up = await machine.up()
    ana = await slack.enrol(machine, "ana")
    hook = await machine.hook(FORCE_PUSH)
    card = await slack.shows(ana, "Approval needed")
    await until(lambda: machine.records("ask.delivery"))
    groups = [up.process.pid, hook.process.pid, machine.redis_pid]
    for group in groups:
        os.killpg(group, signal.SIGSTOP)
    # The tap waits in the socket, unacknowledged, for the three seconds that take us past the deadline.
    assert not await slack.tap(ana, card, Action.ALLOW)
    for group in groups:
        os.killpg(group, signal.SIGCONT)
    decision, reason = (await hook.done()).decision
    assert decision == "deny"
    assert "Expired" in reason
    await slack.shows(ana, "⌛ Expired")


async def test_a_tap_counts_though_the_line_is_cut_before_its_acknowledgement(machine, slack):
    up = await machine.up()
    ana = await slack.enrol(machine, "ana")
    hook = await machine.hook(FORCE_PUSH)
    card = await slack.shows(ana, "Approval needed")
    # The worker wakes to find the tap, and the end of the socket right behind it.
    up.signal(signal.SIGSTOP)
    assert not await slack.tap(ana, card, Action.ALLOW)
    await slack.disconnect()
    up.signal(signal.SIGCONT)
    assert (await hook.done()).decision[0] == "allow"
    await slack.shows(ana, "Allowed by ana")
    assert "Traceback" not in up.err


async def test_a_secret_is_masked_in_chat_logs_and_redis(machine, slack):
    up = await machine.up("--verbose")
    ana = await slack.enrol(machine, "ana")
    command = "API_TOKEN=dummy-value-123 ./deploy.sh"
    assert (await (await machine.hook(payload(command))).done()).json == {}
    await machine.hook(payload(f"{command} && git push -f"))
    await slack.shows(ana, "API_TOKEN=[masked] ./deploy.sh && git push -f")
    stored = b"".join(file.read_bytes() for file in machine.home.redis.glob("appendonlydir/*"))
    assert stored.count(b"API_TOKEN=[masked] ./deploy.sh") >= 2
    assert "dummy-value" not in str(slack.messages) + up.err + (await machine.cli("log")).out + repr(stored)
    assert machine.home.key.read_text().strip().encode() not in stored


async def test_a_failing_channel_shows_in_status_and_stops_no_other(machine, slack):
    other = SlackRig()
    await other.start()
    try:
        broken = other.config() | {"bot_token": "xoxb-mistyped"}
        machine.configure(table("channels.team", slack.config()), table("channels.broken", broken))
        up = await machine.up()
        ana = await slack.enrol(machine, "ana")
        waiting = await machine.start("ask", "Deploy?")
        await slack.tap(ana, await slack.shows(ana, "Approval needed"), Action.ALLOW)
        assert (await waiting.done()).code == 0

        async def healths():
            return {each["name"]: each["healthy"] for each in (await machine.admin("GET", "status"))["channels"]}

        await until(lambda: _equals(healths(), {"team": True, "broken": False}))
        status = await machine.cli("status")
        assert status.code == 0
        assert "failing: Slack refused the bot_token (invalid_auth). Copy a fresh one" in status.out
        assert "mistyped" not in status.out + up.err
    finally:
        await other.stop()


async def _equals(awaitable, expected):
    return await awaitable == expected


async def test_a_fleet_of_separate_roles_does_the_same_job(machine, slack, redis_url, tmp_path):
    shared = table("redis", {"url": redis_url, "namespace": tmp_path.name[-30:]}), table("secrets", {"key": "s" * 32})
    machine.configure(*shared, table("channels.team", slack.config()), listen="127.0.0.1:0")
    admin = (await machine.cli("token", "create", "root", "--role", "admin", "--person", "ana")).out.strip()
    gateway = await machine.serve("serve", "gateway")
    await machine.serve("serve", "sweeper")
    await machine.serve("serve", "channel", "team")
    remote = {"SAYSO_URL": (await gateway.says(r"http://\S+"))[0], "SAYSO_HOME": str(tmp_path / "elsewhere")}

    ana = await slack.user("ana")
    await slack.say(ana, (await machine.cli("pair", "ana", **remote, SAYSO_TOKEN=admin)).out)
    await slack.shows(ana, "Paired")
    caller = (await machine.cli("token", "create", "ci", "--json", **remote, SAYSO_TOKEN=admin)).json["token"]
    waiting = await machine.start("run", "--ask", "--", "touch", "marker", **remote, SAYSO_TOKEN=caller)
    await slack.tap(ana, await slack.shows(ana, "Approval needed", "touch marker", "token ci"), Action.ALLOW)
    assert (await waiting.done()).code == 0
    assert (tmp_path / "marker").exists()

    assert "no `owner` in a fleet" in (await machine.cli("pair", **remote, SAYSO_TOKEN=admin)).err
    stranger = await machine.cli("serve", "sweeper", SAYSO_SECRETS__KEY="t" * 32)
    assert stranger.code == 1
    assert "another secrets.key" in stranger.err
