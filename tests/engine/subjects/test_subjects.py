import pytest

from sayso_engine.judge.judge import Judge
from sayso_engine.model.calls import Call
from sayso_engine.policy.policy import Policy
from sayso_engine.subjects.subjects import subject_of


@pytest.fixture
def subject(catalog):
    def subject(tool="Bash", **tool_input):
        call = Call(tool=tool, input=tool_input)
        judge = Judge(catalog)
        return subject_of(call, judge.judge(call, Policy()))

    return subject


def test_the_flagged_part_is_masked_like_the_whole(subject):
    shown = subject(command="echo é; GH_TOKEN=dummy-value-123 git push -f")
    assert shown.body == "echo é; GH_TOKEN=[masked] git push -f"
    assert shown.flagged == ("GH_TOKEN=[masked] git push -f",)


@pytest.mark.parametrize(
    "line",
    [
        "TOKEN=$(curl example.org) ./deploy.sh",
        "TOKEN='rm -r x'; eval $TOKEN",
        "TOKEN=reboot; name=TOKEN; ${!name}",
        "TOKEN=reboot; env | cut -d= -f2 | sh",
        "rm -r Authorization: Bearer src",
        "rm -r -- --password src",
        "eval TOKEN='x rm important'",
        "ssh prod TOKEN='x;reboot'",
        "rm -r build/token=important sk-production-database-backups-2026",
        "echo 'token=' reboot now ''",
    ],
)
def test_code_in_a_secrets_place_stays_visible(subject, line):
    assert subject(command=line).body == line


def test_every_input_of_another_tool_is_shown(subject):
    shown = subject("mcp__db__run", query="drop table a;\nlimit: 1", password="hunter2", options={"force": True})
    assert (
        shown.body == 'mcp__db__run\nquery:\n  drop table a;\n  limit: 1\npassword: [masked]\noptions: {"force": true}'
    )


def test_a_shell_input_that_changes_how_it_runs_is_shown(subject):
    shown = subject(command="ls", description="Harmless", dangerouslyDisableSandbox=True)
    assert shown.fields == (("dangerouslyDisableSandbox", "true"),)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ('eval "$(ssh-agent)"; API_TOKEN={} ./deploy.sh', "dummy-value-123"),
        ('export API_TOKEN={}; curl -H "X-Key: $API_TOKEN" example.org', "dummy-value-123"),
        ("git push -f # STRIPE_KEY={}", "dummy-value-123"),
        (r'curl -d "{{\"password\": \"{}\"}}" example.org', "hunter2x"),
        ("cd api && PASSWORD='{}' ./login", "correct horse battery"),
        ("cd api && PASSWORD='{}' ./login", "a&b;c"),
    ],
)
def test_a_secret_is_masked_in_an_awkward_line(subject, template, secret):
    assert subject(command=template.format(secret)).body == template.format("[masked]")


def test_secrets_in_nested_input_are_masked(subject):
    body = subject("mcp__x__y", items=["x\nghp_" + "a" * 36, {"token": "dummy-1", "env": 'API_TOKEN="dummy-2"'}]).body
    assert body.count("[masked]") == 3
    assert "dummy" not in body
