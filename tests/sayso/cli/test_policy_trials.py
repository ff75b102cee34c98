"""`sayso policy test`, on a file outside any home."""

import tomllib

import pytest

from sayso.config.policy_edits import keep_asks_open, set_permission, set_posture
from sayso_base.times import HOUR
from sayso_engine.model.agents import NO_AGENTS
from sayso_engine.model.verdicts import Level
from sayso_engine.rules.catalog import Catalog
from tests.support.engine.policies import policy_of
from tests.support.gateways import cli, gateway_on

POLICY = """
unrouted = "deny"

[[route]]
match = ["topic:prod-*", "Bash(terraform apply*)", "mcp__prod__*"]
require = { sre = 1, security = 1 }
timeout = "30m"

[[route]]
match = "topic:staging"
callers = "ci"
group = "devs"
channels = ["team"]
"""
TESTS = """
# Production takes two.
[[test]]
topic = "prod-eu"
verdict = "ask"
quorum = 2
route = 1
require = { Security = 1, sre = 1 }
self_approval = false
timeout = 1800
receipt_ttl = "1h"

[[test]]
topic = "staging"
caller = "ci"
verdict = "ask"
group = "Devs"
channels = "team"

[[test]]
topic = "staging"
verdict = "deny"

[[test]]
command = "cd infra && terraform apply"
verdict = "ask"
quorum = 2

[[test]]
command = "git push --force"
verdict = "ask"
rule = "git.*"
route = 0

[[test]]
command = "./deploy.sh"
verdict = "allow"

[[test]]
tool = "mcp__prod__restart"
input = { service = "web" }
verdict = "ask"
route = 1
"""


@pytest.fixture
def file(at_home, monkeypatch, tmp_path):
    """In a checkout, on a machine that has no home."""
    monkeypatch.setenv("SAYSO_HOME", str(tmp_path / "no-home"))
    monkeypatch.chdir(tmp_path)
    yield tmp_path / "policy.toml"
    assert not (tmp_path / "no-home").exists()


async def run(file, text, *more):
    file.write_text(text)
    return await cli("policy", "test", file.name, *more)


async def test_tests_that_hold_pass_whatever_else_is_on_the_disk(file):
    file.with_name("deploy.sh").write_text("#!/bin/sh\nterraform apply\n")
    file.with_name(".sayso.toml").write_text('[permissions]\ndeny = ["Bash(git push *)"]\n')
    done = await run(file, POLICY + TESTS)
    assert done.out == "policy.toml: 7 passed, 0 failed\n"
    assert done.code == 0


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ('topic = "prd-eu"; verdict = "ask"', "verdict: expected ask, found deny\n  No route takes"),
        ('topic = "prd-eu"; verdict = "deny"; quorum = 1', "quorum: expected 1, found none"),
        ('topic = "prod-eu"; verdict = "ask"; quorum = 3', "quorum: expected 3, found 2"),
        ('topic = "prod-eu"; verdict = "ask"; route = 0', "route: expected none, found 1"),
        ('topic = "prod-eu"; verdict = "ask"; group = "sre"', "group: expected sre, found none"),
        ('topic = "prod-eu"; verdict = "ask"; require = { sre = 2 }', "{ sre = 2 }, found { sre = 1, security = 1 }"),
        ('topic = "prod-eu"; verdict = "ask"; self_approval = true', "expected true, found false"),
        ('topic = "prod-eu"; verdict = "ask"; timeout = "1h"', "timeout: expected 1h, found 30m"),
        ('topic = "prod-eu"; verdict = "ask"; receipt_ttl = "5m"', "receipt_ttl: expected 5m, found 1h"),
        ('topic = "prod-eu"; verdict = "ask"; channels = "team"', "channels: expected team, found all"),
        (
            'name = "Looking"; command = "ls"; verdict = "deny"',
            "failed: Looking\n  verdict: expected deny, found allow",
        ),
        ('command = "git push -f"; verdict = "ask"; rule = "infra.*"', "expected infra.*, found git.force_push"),
        ('tool = "Bash"; verdict = "deny"', "expected deny, found an error"),
    ],
)
async def test_a_failure_says_what_was_expected_and_what_was_found(file, keys, told):
    passing = '[[test]]\ntopic = ""\nverdict = "deny"\n'
    done = await run(file, f"{POLICY}[[test]]\n{keys}\n{passing}".replace("; ", "\n"))
    assert done.code == 1
    assert done.out.startswith("Test 1 failed")
    assert told in done.out
    assert done.out.endswith("1 passed, 1 failed\n")


async def test_json_has_each_failure(file):
    done = await run(file, '[[test]]\ncommand = "ls"\nverdict = "ask"', "--json")
    [failure] = done.json["failures"]
    assert failure["differences"] == [{"key": "verdict", "expected": "ask", "found": "allow"}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (POLICY, "has no tests"),
        ("", "has no tests"),
        ("[[test]", "not valid TOML"),
        ('[[tests]]; topic = "a"', "Did you mean 'test'"),
        ('[[test]]; topic = "a"', "missing key `verdict`"),
        ('[[test]]; verdict = "ask"', "one of `topic`, `command` and `tool`"),
        ('[[test]]; topic = "a"; command = "ls"; verdict = "ask"', "one of `topic`, `command` and `tool`"),
        ('[[test]]; command = " "; verdict = "allow"', "test 1: its command or tool is empty"),
        ('[[test]]; topic = "a"; verdict = "ask"; qourum = 2', "Did you mean 'quorum'"),
    ],
)
async def test_a_file_with_nothing_to_run_does_not_pass(file, text, cause):
    file.with_suffix(".last-good.toml").write_text(POLICY + TESTS)
    done = await run(file, text.replace("; ", "\n"))
    assert done.code == 2
    assert cause in done.err


@pytest.mark.parametrize(("words", "cause"), [([], "Name the file"), (["gone.toml"], "cannot be read")])
async def test_a_missing_file_does_not_pass(file, words, cause):
    done = await cli("policy", "test", *words)
    assert done.code == 2
    assert cause in done.err


async def test_a_gateway_loads_a_policy_with_tests_under_the_version_that_it_has_without(at_home, approvals):
    async with gateway_on(at_home, approvals, POLICY + TESTS):
        _, ask, _ = await at_home.http("POST", "/v1/asks", {"title": "Go?", "topic": "prod-eu"})
    assert ask["policy"] == policy_of(POLICY, Catalog(NO_AGENTS)).version


async def test_edits_keep_the_tests_where_they_stand(at_home):
    home = at_home.home
    last_route = '# The last route.\n[[route]]\nmatch = "topic:docs"\n[route.require]\nwriters = 1\n'
    text = f'{POLICY}{TESTS}\n{last_route}\n[[test]]\ntopic = "docs"\nverdict = "ask"\n'
    home.policy.write_text(text)
    home.policy.with_suffix(".last-good.toml").write_text(text)
    set_permission(home, "Bash(make wipe)", Level.DENY)
    set_posture(home, "unsafe_prompt", "warn")
    keep_asks_open(home, HOUR)
    edited = home.policy.read_text()
    assert tomllib.loads(edited)["test"] == tomllib.loads(text)["test"]
    assert text in edited
    assert "8 passed" in (await cli("policy", "test")).out
