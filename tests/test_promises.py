"""The nine promises, one test each."""

import asyncio
import os
import signal

import pytest

from channel_contracts.waiting import until
from sayso.agents.registry import GUARDED
from sayso.server.engine_store import RedisEngineStore
from sayso_approvals.model.asks import Choice, State
from sayso_approvals.model.lifecycle import VoteResult
from sayso_approvals.redis.store import moment
from sayso_base.errors import StoreDown
from sayso_channels import Action
from sayso_engine.intake.gate import Gate
from sayso_engine.intake.intake import Intake
from sayso_engine.intake.policy_file import PolicyFile
from sayso_engine.judge.judge import Judge
from sayso_engine.model.callers import Caller
from sayso_engine.model.calls import Call
from sayso_engine.policy.policy import read_policy
from sayso_engine.rules.catalog import Catalog
from tests.support.enrolled import enrol, open_ask, records, vote
from tests.support.machine import payload
from tests.support.outages import age_outage


async def test_no_failure_becomes_an_allow(running):
    async def hooked(body):
        return await (await running.hook(body)).done()

    harmless = payload("ls")
    assert (await hooked(harmless)).json == {}
    for bad, cause in [
        ("", "empty"),
        ("{not json", "not JSON"),
        ("[]", "not a PreToolUse payload"),
        (harmless | {"tool_input": {"command": ["ls"]}}, "needs `input.command`"),
        (harmless | {"tool_input": "ls"}, "cannot be read"),
        (payload("x" * 300_000), "256 KiB"),
    ]:
        decision, reason = (await hooked(bad)).decision
        assert decision == "deny", reason
        assert cause in reason, reason

    os.kill(running.redis_pid, signal.SIGSTOP)
    age_outage(running)
    decision, reason = (await hooked(harmless)).decision
    assert decision == "deny"
    assert "Redis" in reason

    await running.crash()
    down = await hooked(harmless)
    assert down.code == 2
    assert down.out == ""
    assert "sayso up" in down.err
    for broken in ("raise SystemExit(0)", "print('hello')", "import os; os.kill(os.getpid(), 9)"):
        running.home.hook.write_text(broken)
        blocked = await hooked(harmless)
        assert blocked.code == 2
        assert blocked.out == ""
        assert "blocked" in blocked.err


def test_deny_beats_ask_beats_allow(tmp_path):
    file = tmp_path / "policy.toml"
    file.write_text(
        '[permissions]\nallow = ["Bash"]\nask = ["Bash(make deploy*)", "Bash(npm *)"]\ndeny = ["Bash(npm publish)"]'
    )
    catalog = Catalog(GUARDED)
    expected = {
        "git push -f": "allow",
        "make deploy": "ask",
        "npm publish": "deny",
        "make deploy && rm -rf ~": "deny",
        "rm -rf ~; make deploy": "deny",
    }
    calls = {line: Call(tool="Bash", input={"command": line}) for line in expected}
    assert {
        line: Judge(catalog).judge(call, read_policy(file, catalog)).level for line, call in calls.items()
    } == expected


async def test_only_enrolled_people_answer(slack_stage):
    chat = slack_stage
    room = slack_stage.rig.room
    await chat.start(rooms=[room])
    member = await chat.rig.user("eve")
    ask = await chat.ask()
    prompt = await chat.prompt(room, ask)
    await chat.rig.tap(member, prompt, Action.ALLOW)
    await chat.rig.say(member, "yes", reply_to=prompt)
    # The same user id, from another organisation in a shared room.
    await chat.rig.tap(await chat.enrol("ana"), prompt, Action.ALLOW, team="T0OTHER")
    assert await chat.state(ask) is State.PENDING
    assert [each["cause"] for each in await chat.records("vote.refused")] == ["stranger"] * 3


async def test_an_ask_closes_once_and_no_allow_counts_at_its_deadline(approvals, monkeypatch):
    await enrol(approvals, "ana")
    ask = await open_ask(approvals)
    readings = await asyncio.gather(*(vote(approvals, ask, "ana", choice) for choice in [*Choice] * 5))
    assert [reading.vote_result for reading in readings].count(VoteResult.DECIDED) == 1
    assert len(await records(approvals, "ask.closed")) == 1

    # No sweeper runs, and the voter stalls between reading the Ask in time and committing too late.
    ask = await open_ask(approvals, timeout=500)
    commit = approvals.store.commit

    async def is_late():
        return moment(await approvals.store.call("TIME")) >= ask.deadline

    async def stalled(plan):
        await until(is_late)
        return await commit(plan)

    monkeypatch.setattr(approvals.store, "commit", stalled)
    late = await vote(approvals, ask, "ana", Choice.ALLOW)
    assert late.ask.state == State.EXPIRED
    assert late.vote_result == VoteResult.CLOSED
    assert late.ask.votes == ()


async def test_people_see_what_will_run(machine, slack):
    await machine.up()
    ana = await slack.enrol(machine, "ana")
    steps = "; ".join(f"echo step {number:03}" for number in range(80))
    line = f"DB_PASSWORD=hunter2hunter2 ./check <!channel; {steps}; echo a{chr(0xA0) * 300}; rm -r ~/scratch"
    long_one = await machine.hook(payload(line))
    short_one = await machine.hook(payload("git push -f"))
    card = await slack.shows(ana, "rm -r ~/scratch")
    assert f"DB_PASSWORD=[masked] ./check <!channel; {steps}; echo a⟨U+00A0 ×300⟩; rm -r ~/scratch" in card.text
    assert "The flagged part:\nrm -r ~/scratch" in card.text
    assert card.live == ()

    await slack.tap(ana, await slack.shows(ana, "git push -f"), Action.ALLOW)
    assert (await short_one.done()).decision[0] == "allow"
    assert long_one.alive
    assert "scratch" in (await machine.pending())["detail"]


async def test_messages_tell_the_truth(slack_stage, monkeypatch):
    chat = slack_stage
    room = slack_stage.rig.room
    await chat.start(rooms=[room])
    ana = await chat.enrol("ana")
    bo = await chat.enrol("bo")
    ask = await chat.ask()
    prompts = [await chat.prompt(place, ask) for place in (ana.place, bo.place, room)]

    async def down(_plan):
        raise StoreDown("Redis is down.")

    with monkeypatch.context() as patch:
        patch.setattr(chat.approvals.store, "commit", down)
        assert not await chat.rig.tap(ana, prompts[0], Action.ALLOW)
    assert [(await chat.about(each.place, ask)) for each in prompts] == [[each] for each in prompts]

    await chat.rig.tap(bo, prompts[1], Action.DENY)
    for prompt in prompts:
        assert (await chat.settled(prompt.place, ask, "Denied by bo")).ref == prompt.ref


async def test_a_restart_loses_nothing(machine, slack):
    await machine.up()
    ana = await slack.enrol(machine, "ana")
    hook = await machine.hook(payload("git push --force"))
    command = await machine.start("ask", "Deploy?")
    cards = [await slack.shows(ana, words) for words in ("git push --force", "Deploy?")]

    async def both_recorded():
        asks = await machine.admin("GET", "asks")
        return asks if [ask["deliveries"][0]["status"] for ask in asks] == ["sent", "sent"] else None

    before = await until(both_recorded)
    await machine.crash()
    await machine.up()
    await until(lambda: len(slack.sockets) == 2)
    assert await machine.admin("GET", "asks") == before
    assert hook.alive is True
    assert command.alive is True

    for card in cards:
        assert await slack.tap(ana, card, Action.ALLOW)
    assert (await hook.done()).decision[0] == "allow"
    assert (await command.done()).code == 0
    for words in ("git push --force", "Deploy?"):
        await slack.shows(ana, words, "Allowed by ana")
    assert len(await slack.shown(ana.place)) == 3
    assert [len(await machine.records(event)) for event in ("ask.opened", "ask.closed")] == [2, 2]


async def test_callers_cannot_approve(running):
    token = (await running.admin("POST", "tokens", {"name": "ci", "person": "owner"}))["token"]
    for caller, other in ((None, token), (token, None)):
        _, ask, _ = await running.http("POST", "/v1/asks", {"title": "Deploy?"}, token=caller)
        for path, body in [
            (f"asks/{ask['id']}/votes", {"choice": "allow"}),
            ("pairing-codes", {}),
            ("tokens", {"name": "mine", "role": "admin", "person": "owner"}),
        ]:
            assert (await running.http("POST", f"/v1/admin/{path}", body, token=caller))[0] == 403
        for method in ("GET", "DELETE"):
            assert (await running.http(method, f"/v1/asks/{ask['id']}", token=other))[0] == 404
        assert (await running.http("GET", f"/v1/asks/{ask['id']}", token=caller))[1]["state"] == "pending"
    # On one machine an agent is the same user as Sayso, so the rules must stand in for the token.
    for line in (f"sayso allow {ask['code']}", f"cat {running.home.admin_token}"):
        assert (await (await running.hook(payload(line))).done()).decision[0] == "deny"


async def test_everything_is_on_record(approvals, tmp_path):
    catalog = Catalog(GUARDED)
    gate = Gate(Intake(RedisEngineStore(approvals), PolicyFile(tmp_path / "policy.toml", catalog), []), Judge(catalog))

    async def submit(command):
        return await gate.submit(Call(tool="Bash", input={"command": command}), Caller("ci", "ci"))

    await enrol(approvals, "ana")
    for command in ("ls", "rm -rf /"):
        await submit(command)
    _, ask = await submit("git push -f")
    calls = [(each["verdict"], each["detail"]) for each in await records(approvals, "call")]
    assert calls == [("allow", "ls"), ("deny", "rm -rf /")]
    assert [each["ask"] for each in await records(approvals, "ask.opened")] == [ask.id]

    await approvals.store.call("SET", approvals.store.keys.audit(), "no longer a stream")
    for unrecordable in (submit("ls"), vote(approvals, ask, "ana", Choice.ALLOW), enrol(approvals, "bo")):
        with pytest.raises(StoreDown):
            await unrecordable
    assert (await approvals.ledger.get(ask.id)).pending
    assert (await approvals.people.roster()).named("bo") is None
