"""The macOS profile, as text, and what the engine makes of a sandboxed command."""

import json
import re

import pytest

from sayso.agents.registry import SANDBOX_PATHS
from sayso.config.sandbox_settings import SandboxSettings
from sayso.sandbox.policy import Policy, Request
from sayso.sandbox.seatbelt import profile
from sayso_base.errors import BadInput
from sayso_base.settings import shape

STRING = r'"(?:[^"\\]|\\.)*"'


def rules_for(tmp_path, name="project", network=True):
    (tmp_path / name / ".git").mkdir(parents=True)
    (tmp_path / ".ssh").mkdir()
    request = Request(str(tmp_path / name), str(tmp_path / ".sayso"), str(tmp_path), [], SANDBOX_PATHS)
    request.network = network
    request.environ = {"PATH": ""}
    return profile(Policy(request), "/private/tmp/own").splitlines()


def test_profile_denies_after_it_allows_since_the_last_rule_decides(tmp_path):
    rules = [rule.replace(str(tmp_path), "~") for rule in rules_for(tmp_path)]
    expected = [
        "(deny network-outbound (remote unix-socket))",
        '(allow file-write* network-bind network-outbound (subpath "~/project"))',
        '(allow file-write* network-bind network-outbound (subpath "/private/tmp/own"))',
        '(deny file-write* (subpath "~/project/.claude/settings.json"))',
        '(deny file-write* (subpath "~/project/.git/hooks"))',
        '(deny file-write* (literal "~/project/.claude"))',
        '(deny file-read* file-write* network-outbound (subpath "~/.sayso"))',
        '(deny file-read* file-write* network-outbound (subpath "~/.ssh"))',
        '(allow file-read* (subpath "~/.sayso/hook.py"))',
        '(allow network-outbound (literal "~/.sayso/gateway.sock"))',
    ]
    assert [rule for rule in rules if rule in expected] == expected


def test_profile_without_network_keeps_the_caller_socket(tmp_path):
    rules = rules_for(tmp_path, network=False)
    assert "(deny network*)" in rules
    assert rules[-1] == f'(allow network-outbound (literal "{tmp_path}/.sayso/gateway.sock"))'


@pytest.mark.parametrize("name", ['a")) (allow default) ("', "ends in \\", "two\nlines", "é ; #|"])
def test_a_folders_name_stays_text_in_the_profile(tmp_path, name):
    rules = rules_for(tmp_path, name)
    allowed = next(rule for rule in rules if "network-bind" in rule)
    assert re.sub(STRING, "PATH", allowed) == "(allow file-write* network-bind network-outbound (subpath PATH))"
    assert json.loads(re.search(STRING, allowed)[0]) == str(tmp_path / name)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [({"mode": "on"}, "mode"), ({"writable": ["build"]}, "must start with"), ({"hidden": [""]}, "empty")],
)
def test_bad_settings_are_refused(keys, cause):
    with pytest.raises(BadInput, match=cause):
        shape(keys, SandboxSettings, source="config.toml")


async def test_engine_judges_the_command_inside(machine):
    starts = ["sandbox --", "sandbox --no-network --mode required", "run --sandbox --requester ana --"]
    calls = [{"tool": "Bash", "input": {"command": f"sayso {each} git push -f origin main"}} for each in starts]
    done = await machine.cli("check", "--jsonl", "-", stdin="\n".join(map(json.dumps, calls)))
    assert ["force_push" in line for line in done.out.splitlines()] == [True] * 3
