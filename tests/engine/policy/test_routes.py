import pytest

from sayso_base.errors import BadInput
from sayso_engine.facts.local import LocalFacts
from sayso_engine.judge.judge import Judge
from sayso_engine.model.calls import Call
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.policy import read_policy

ROUTES = """
[permissions]
allow = ["Bash(terraform *)", "Bash(make *)", "Bash(kubectl *)"]

[[route]]
match = ["Bash(make docs*)", "rule:caller.*"]
group = "writers"

[[route]]
match = ["Bash(terraform apply*)", "rule:infra.*", "mcp__prod__*", "Bash(ssh prod*)"]
group = "sre"
quorum = 2

[[route]]
match = "Bash(make release*)"
callers = ["ci-*"]
group = "leads"
"""
REST = '[[route]]\ngroup = "devs"\n'


@pytest.fixture
def policy(tmp_path, catalog):
    def read(text):
        (tmp_path / "policy.toml").write_text(text)
        return read_policy(tmp_path / "policy.toml", catalog, ["team"])

    return read


@pytest.fixture
def route(policy, catalog, tmp_path):
    def route_of(command, more="", caller="local", tool="Bash", **call):
        call = Call(tool=tool, input={"command": command} if tool == "Bash" else {}, cwd=str(tmp_path), **call)
        verdict = Judge(catalog).judge(call, policy(ROUTES + more), facts=LocalFacts(), caller=caller)
        return verdict.route if verdict.level == "ask" else verdict.level.value

    return route_of


@pytest.mark.parametrize(
    ("command", "alone", "with_catch_all"),
    [
        ("ls", "allow", "allow"),
        ("terraform apply", 2, 2),
        ("cd infra && terraform init && terraform apply | tee log", 2, 2),
        ("sudo terraform apply", 2, 2),
        ("sh -c 'terraform apply'", 2, 2),
        ("kubectl delete namespace prod", 2, 2),
        ("terraform apply; kubectl delete namespace prod", 2, 2),
        ("git push --force", 0, 4),
        ("terraform apply && git push --force", 2, "deny"),
        ("make docs && terraform apply", "deny", "deny"),
        ("make docs $(terraform apply)", "deny", "deny"),
        ("sh -c 'make docs; terraform apply'", "deny", "deny"),
        ("ssh prod 'make docs; reboot'", "deny", "deny"),
        ("terraform apply; rm -rf /", "deny", "deny"),
        ("for verb in plan apply; do terraform $verb; done", 2, 2),
        ("/opt/terraform ap$REST", 2, 2),
        ('for verb in apply plan; do terraform "$verb"; done', 2, 2),
        ("for verb in init plan; do terraform $verb; done", "allow", "allow"),
        ("terraform plan $FLAGS", "allow", "allow"),
        ("make $TARGET; terraform apply", "deny", "deny"),
        ("echo terraform apply", "allow", "allow"),
        ("terraform apply; ((", 2, "deny"),
        ("make docs; terraform apply; ((", "deny", "deny"),
    ],
)
def test_each_simple_command_takes_its_first_route(route, command, alone, with_catch_all):
    assert route(command) == alone
    assert route(command, REST) == with_catch_all


def test_a_route_reaches_into_a_script(route, tmp_path):
    (tmp_path / "deploy.sh").write_text("#!/bin/sh\necho start\nterraform apply\n")
    assert route("./deploy.sh", REST) == 2


def test_a_route_for_other_callers_is_passed_over(route):
    assert [route("make release", caller=name) for name in ("CI-main", "laptop")] == [3, "allow"]


def test_a_variable_cannot_pick_the_milder_of_two_routes(route):
    assert [route("make $TARGET", caller=name) for name in ("laptop", "ci-main")] == [1, "deny"]


def test_a_route_can_name_an_mcp_tool(route):
    assert [route("", REST, tool=f"mcp__{server}__list") for server in ("prod", "dev")] == [2, "allow"]


def test_a_caller_cannot_pick_a_route_by_asking_for_an_ask(route):
    assert [route(line, REST, min_verdict=Level.ASK) for line in ("terraform apply", "git push -f", "ls")] == [2, 4, 1]


def test_a_conflict_says_to_split_the_line(policy, catalog):
    call = Call(tool="Bash", input={"command": "make docs && terraform apply"})
    verdict = Judge(catalog).judge(call, policy(ROUTES))
    assert verdict.rules[0] == "route.conflict"
    assert "routes 1 and 2" in verdict.explanation.what
    assert "Split it" in verdict.explanation.suggested_action


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("qourum = 2", "Did you mean 'quorum'"),
        ("quorum = 0", "at least 1"),
        ("match = []", "match is empty"),
        ('match = ["rule:infre.*"]', "no rule fits"),
        ('match = ["topics:x"]', "is no pattern"),
        ('match = ["bash(ls)"]', "Did you mean 'Bash'"),
        ('group = ""', "cannot name a group"),
        ('group = "@requester"\nquorum = 2', "is one person"),
        ('channels = ["teem"]', "Did you mean 'team'"),
        ('timeout = "8d"', "7 days"),
        ('remind = "10m"', "shorter than the timeout"),
        ('escalate = { after = "1m", group = "leads" }', "adds nobody"),
        ('group = "a"\nescalate = { after = "1m", grup = "leads" }', "Did you mean 'group'"),
        ("[[route]]", "never reached"),
    ],
)
def test_a_route_that_cannot_work_is_refused_with_its_cause(policy, keys, cause):
    with pytest.raises(BadInput, match=cause):
        policy(f"[[route]]\n{keys}\n")


def test_the_version_follows_the_settings_and_not_the_comments(policy):
    first, commented, changed = (policy(text).version for text in (ROUTES, f"# ours\n{ROUTES}", ROUTES + REST))
    assert first == commented != changed
