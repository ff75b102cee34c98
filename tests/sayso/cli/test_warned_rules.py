"""Rules that match nothing or cover everything, as `permissions add`, `status` and the doctor tell of them."""

import pytest

from tests.support.engine.policies import permissions

pytestmark = pytest.mark.slow


async def test_a_dead_rule_is_refused_and_a_broad_one_is_added_with_a_warning(machine):
    refused = await machine.cli("permissions", "add", "deny", "make")
    assert refused.code == 2
    assert "Bash(make *)" in refused.err
    assert not machine.home.policy.exists()

    added = await machine.cli("permissions", "add", "allow", "Bash(python *)")
    assert added.code == 0
    assert "covers everything" in added.err
    assert "Bash(python *)" in machine.home.policy.read_text()


async def test_a_rule_that_replaces_another_says_so(machine):
    machine.home.policy.write_text(permissions(deny=["Bash(make deploy)"]))
    moved = await machine.cli("permissions", "add", "allow", "Bash(make deploy)")
    assert "That replaces the same rule under deny." in moved.err


async def test_rules_that_are_in_files_already_are_warnings_in_status_and_the_doctor(machine):
    routes = '[[route]]\nmatch = ["terraform"]\n'
    machine.home.policy.write_text(permissions(deny=["make"], allow=["Bash(sudo *)"]) + routes)
    (machine.folder / ".sayso.toml").write_text(permissions(ask=["helm"]))
    expected = ["Bash(make *)", "'Bash(sudo *)' covers everything", "Bash(terraform *)", "Bash(helm *)"]

    down = await machine.cli("status")
    assert down.code == 5
    await machine.serve("up")
    status = await machine.cli("status")
    assert status.code == 0
    checks = (await machine.cli("doctor", "--json")).json["checks"]
    warned = [each for each in checks if each["subject"] == "policy" and each["state"] == "warning"]
    assert len(warned) == len(expected)
    for text, check in zip(expected, warned, strict=True):
        assert text in down.err
        assert text in status.out
        assert text in check["text"] + check["cure"]
