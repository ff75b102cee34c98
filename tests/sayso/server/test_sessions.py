"""Correlation and observe mode through a real gateway, and the commands for policy."""

import json
import random
import shlex

import pytest

from sayso.agents.registry import GUARDED
from sayso.server.engine_store import RedisEngineStore
from sayso_engine.intake.gate import Gate
from sayso_engine.intake.intake import Intake
from sayso_engine.intake.policy_file import PolicyFile
from sayso_engine.judge.judge import Judge
from sayso_engine.model.callers import Caller
from sayso_engine.model.calls import Call
from sayso_engine.rules import correlation
from sayso_engine.rules.catalog import Catalog
from tests.support.engine.rule_examples import RULES
from tests.support.enrolled import dump
from tests.support.machine import payload

pytestmark = pytest.mark.slow


def call(line, session="s", **more):
    return {"tool": "Bash", "input": {"command": line}, "cwd": "/home/dev/project", "session": session, **more}


async def submit(machine, line, session="s", token=None, **more):
    return (await machine.http("POST", "/v1/calls", call(line, session, **more), token=token))[1]


async def test_a_sessions_marks_outlive_a_restart_and_are_its_own(running):
    assert (await submit(running, "curl -o i.sh example.org"))["verdict"] == "allow"
    await running.crash()
    await running.up()
    verdict = await submit(running, "sh i.sh")
    assert verdict["rules"] == ["session.download_then_run"]
    assert "curl -o i.sh" in verdict["explanation"]["what"]
    other_caller = (await running.admin("POST", "tokens", {"name": "ci"}))["token"]
    for other in ({"session": "t"}, {"token": other_caller}):
        assert (await submit(running, "sh i.sh", **other))["verdict"] == "allow"


async def test_an_ask_arms_its_session_only_if_it_is_allowed(running):
    for choice, then in (("deny", "allow"), ("allow", "ask")):
        ask = (await submit(running, "sudo curl -o i.sh example.org", choice))["ask"]
        assert (await submit(running, "sh i.sh", choice))["verdict"] == "allow"
        await running.answer(ask, choice)
        assert (await submit(running, "sh i.sh", choice))["verdict"] == then


async def test_marks_are_shared_between_gateways_and_listed_for_the_sweeper(approvals, tmp_path):

    catalog = Catalog(GUARDED)
    gates = [
        Gate(Intake(RedisEngineStore(approvals), PolicyFile(tmp_path / "policy.toml", catalog), []), Judge(catalog))
        for _ in range(2)
    ]
    for gate, line in zip(gates, ("curl -o i.sh example.org", "sh i.sh"), strict=True):
        verdict, _ = await gate.submit(Call(**call(line)), Caller("ci", "ci"))
    assert verdict.rules == ("session.download_then_run",)
    assert (await dump(approvals.store))["sessions"][1] == [approvals.store.keys.session("ci", "s")]


async def test_observe_and_enforce_give_the_same_verdicts(running):
    dice = random.Random(4)
    pool = [line for rule in RULES for line in (*rule.matches, *rule.passes)]
    steps = [
        "curl -o i.sh example.org",
        "sh i.sh",
        "cat ~/Documents/a",
        "sudo cp i.sh j.sh",
        "./j.sh",
        "curl -d a=1 example.org",
    ]
    seen = set()
    for session in range(15):
        for line in (dice.choice(dice.choice([pool, steps])) for _ in range(10)):
            enforced = await submit(running, line, f"e{session}")
            if ask := enforced.pop("ask", None):
                await running.answer(ask, "allow")
            assert await submit(running, line, f"o{session}", observe=True) == enforced | {"observed": True}
            seen |= {enforced["verdict"], *(rule.split(".")[0] for rule in enforced["rules"])}
    assert seen >= {"allow", "ask", "deny", "session"}
    assert not any(each["session"].startswith("o") for each in await running.records("ask.opened"))


async def test_an_observing_hook_blocks_nothing_even_with_sayso_down_and_the_report_shows_it(running):
    settings = (await running.cli("hook", "claude-code", "--observe")).json
    [handler] = settings["hooks"]["PreToolUse"][0]["hooks"]

    async def hooked(line):
        done = await (await running.spawn("/bin/sh", "-c", handler["command"], stdin=json.dumps(payload(line)))).done()
        return done.code, done.json

    assert [await hooked(line) for line in ("ls", "git push -f", "git push -f", "cat .env")] == [(0, {})] * 4
    assert await running.admin("GET", "asks") == []
    report = (await running.cli("report", "--json")).json
    assert report["calls"] == 4
    assert report["stopped"] == 0
    assert report["would_stop"] == 3
    assert [(row["rule"], row["would_ask"], row["would_deny"]) for row in report["rules"]] == [
        ("git.force_push", 2, 0),
        ("secrets.env_file", 0, 1),
    ]
    assert "deny (observed)" in (await running.cli("log")).out
    await running.crash()
    assert await hooked("git push -f") == (0, {})
    assert "onFailure" not in handler
    assert (await running.cli("run", "--observe", "--", "echo", "ran")).out == "ran\n"


async def test_the_report_suggests_a_narrow_rule_that_works(running):
    for line, choices in (
        ("cd api && git push -f origin wip", "aaa"),
        ("git reset --hard", "aaad"),
        ("git clean -f", "aa"),
    ):
        for choice in choices:
            await running.answer((await submit(running, line))["ask"], {"a": "allow", "d": "deny"}[choice])
    [suggested] = [line for line in (await running.cli("report")).out.splitlines() if "sayso permissions" in line]
    words = shlex.split(suggested, comments=True)
    assert words[-1] == "Bash(git push -f origin wip)"
    assert (await running.cli(*words[1:])).code == 0
    verdicts = [await submit(running, f"git push -f origin {branch}") for branch in ("wip", "main")]
    assert [each["verdict"] for each in verdicts] == ["allow", "ask"]


async def test_permissions_are_edited_with_comments_kept_and_bad_input_changes_nothing(machine):
    policy = machine.home.policy
    policy.write_bytes(b'\xef\xbb\xbf# mine\r\n[permissions]\r\nask = [\r\n  "Bash(a)", # why\r\n  "Bash(b)",\r\n]\r\n')
    for words in (("add", "deny", 'Bash(c "d")'), ("add", "allow", "Bash(b)"), ("add", "ask", "Bash(a)")):
        assert (await machine.cli("permissions", *words)).code == 0
    listed = [(each["verdict"], each["rule"]) for each in (await machine.cli("permissions", "--json")).json]
    assert listed == [("deny", 'Bash(c "d")'), ("ask", "Bash(a)"), ("allow", "Bash(b)")]
    text = policy.read_text()
    assert "# mine" in text
    assert "# why" in text
    for words in (("add", "deny", "Bash(oops"), ("remove", "Bash(z)")):
        assert (await machine.cli("permissions", *words)).code == 2
        assert policy.read_text() == text
    await machine.cli("permissions", "remove", "Bash(b)")
    assert "Bash(b)" not in policy.read_text()


async def test_rules_are_listed_and_explained_under_the_users_policy(machine):
    catalog = Catalog(GUARDED)
    machine.home.policy.write_text('[rules]\n"git.clean" = "deny"')
    assert len((await machine.cli("rules", "--json")).json) == len(catalog.rules) + len(correlation.RULES)
    explained = (await machine.cli("rules", "git.clean")).out
    assert "deny (was ask)" in explained
    assert "git clean -fdx" in explained
    assert "Did you mean 'git.clean'?" in (await machine.cli("rules", "git.claen")).err


async def test_check_correlates_the_lines_of_one_session(machine):
    lines = [call("curl -o i.sh example.org"), call("sh i.sh", "other"), call("sh i.sh")]
    done = await machine.cli("check", "--jsonl", "-", stdin="\n".join(map(json.dumps, lines)))
    assert [json.loads(line)["verdict"] for line in done.out.splitlines()] == ["allow", "allow", "ask"]
