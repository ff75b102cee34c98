"""Thousands of rules add little to a call. The work is counted in function calls, since time depends on the machine."""

import sys

import pytest

from sayso_engine.facts.local import LocalFacts
from sayso_engine.model.calls import Call
from sayso_engine.policy.policy import read_policy
from tests.support.engine.rule_mixes import as_permissions, as_routes, many_rules

LINE = "npm run build && grep -rn TODO services/svc12/src | head && curl -s https://docs.example.org/a -o a.html"


def as_lines(rules):
    """As many rules, each for a whole line."""
    return as_permissions([f"Bash(cd services/job-{n} && CI=1 npm run *)" for n in range(len(rules))])


def steps_of(work):
    work()
    steps = 0

    def count(_frame, event, _argument):
        nonlocal steps
        steps += event == "call"

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return steps


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("policy.toml", as_permissions),
        (".sayso.toml", as_permissions),
        ("policy.toml", as_routes),
        ("policy.toml", as_lines),
    ],
)
def test_five_thousand_rules_take_at_most_twice_the_steps_of_none(engine, catalog, tmp_path, name, written):
    call = Call(tool="Bash", input={"command": LINE}, cwd=str(tmp_path), home="/home/dev")

    def steps():
        policy = read_policy(tmp_path / "policy.toml", catalog)
        assert engine.judge(call, policy, {}, LocalFacts()).level == "allow"
        return steps_of(lambda: engine.judge(call, policy, {}, LocalFacts()))

    with_none = steps()
    (tmp_path / name).write_text(written(many_rules(5000)))
    assert steps() <= 2 * with_none
