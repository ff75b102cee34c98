import tomllib

import pytest

from sayso.config.policy_edits import set_permission, set_posture
from sayso_engine.model.verdicts import Level

POLICY = """\
[permissions]
deny = [
    "Bash(one)",  # since the outage
    "Bash(two)",
]
allow = ["Bash(ls)"]

# About the gates
[guardrails]
invalid_hooks = "warn"  # for now

# About prod
[[route]]
match = ["topic:prod"]
"""


@pytest.mark.parametrize("level", [Level.ASK, Level.ALLOW])
def test_comments_stay_with_what_they_are_about(machine, level):
    home = machine.home
    home.policy.write_text(POLICY)
    set_permission(home, "Bash(one)", level)
    set_posture(home, "invalid_skills", "enforce")
    text = home.policy.read_text()
    for kept in ('"Bash(one)", # since the outage\n', "# About the gates\n[guardrails]", "# About prod\n[[route]]"):
        assert kept in text
    policy = tomllib.loads(text)
    assert policy["permissions"]["deny"] == ["Bash(two)"]
    assert policy["permissions"][level][-1] == "Bash(one)"
    assert policy["guardrails"] == {"invalid_hooks": "warn", "invalid_skills": "enforce"}
