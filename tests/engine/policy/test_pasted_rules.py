"""Rules from Claude Code's settings load, and match the calls that they match there."""

import pytest

from sayso_base.errors import BadInput
from tests.support.engine.policies import permissions

EVERY_CALL_NEEDS_A_RULE = '[guardrails]\nunpermitted_tools = "enforce"\n'
CASES = [
    ("Skill(deploy)", "Skill", {"skill": "deploy", "args": "prod"}, True),
    ("Skill(deploy)", "Skill", {"skill": "/deploy"}, True),
    ("Skill(deploy)", "Skill", {"skill": "deploy-docs"}, False),
    ("Skill(deploy)", "Skill", {"skill": "review", "args": "deploy"}, False),
    ("Skill(deploy)", "skill", {"name": "deploy"}, True),
    ("Skill(deploy *)", "Skill", {"skill": "deploy"}, True),
    ("Skill(deploy:*)", "Skill", {"skill": "deploy", "args": "prod"}, True),
    ("Skill(tools:*)", "Skill", {"skill": "tools:lint"}, True),
    ("Skill(tools:lint)", "Skill", {"skill": "tools:lint"}, True),
    ("Skill(*)", "Skill", {"skill": "any"}, True),
    ("SlashCommand(/review:*)", "SlashCommand", {"command": "/review 12"}, True),
    ("SlashCommand(/review:*)", "Skill", {"skill": "review", "args": "12"}, True),
    ("SlashCommand(/review)", "SlashCommand", {"command": "/review 12"}, False),
    ("SlashCommand:/review", "SlashCommand", {"command": "/review"}, True),
    ("Agent(Plan)", "Agent", {"subagent_type": "Plan", "prompt": "x"}, True),
    ("Agent(Plan)", "Agent", {"subagent_type": "Explore", "prompt": "Plan"}, False),
    ("Agent(Plan)", "Task", {"subagent_type": "Plan"}, True),
    ("Agent(general-purpose)", "Agent", {"prompt": "x"}, True),
    ("Task(Explore)", "Agent", {"subagent_type": "Explore"}, True),
    ("Task", "Agent", {"subagent_type": "Explore"}, True),
    ("WebSearch", "WebSearch", {"query": "x"}, True),
    ("mcp__notes", "mcp__notes__list", {}, True),
    ("mcp__notes__*", "mcp__notes__list", {}, True),
    ("mcp__notes__list(*)", "mcp__notes__list", {}, True),
    ("Bash(npm test:*)", "Monitor", {"command": "npm test --watch"}, True),
    ("Bash(timeout:*)", "Bash", {"command": "make", "timeout": 5}, False),
    ("PowerShell(Get-ChildItem *)", "PowerShell", {"command": "gci C:\\src"}, True),
    ("PowerShell(git commit:*)", "PowerShell", {"command": "GIT commit -m 'a; b'"}, True),
    ("PowerShell(Remove-Item *)", "PowerShell", {"command": "Write-Host 'a; Remove-Item b'"}, False),
    ("PowerShell(make *)", "Bash", {"command": "make"}, False),
    ("Read(//srv/data/**)", "Read", {"file_path": "/srv/data/a"}, True),
    ("LS(./docs/**)", "LS", {"path": "docs/api"}, True),
    ("LS(./docs/**)", "LS", {"path": "src"}, False),
    ("LS(./docs/**)", "Read", {"file_path": "docs/a.md"}, False),
    ("refund(*)", "refund", {}, True),
]


@pytest.mark.parametrize(("rule", "tool", "given", "matches"), CASES)
def test_a_pasted_rule_denies_and_allows_the_same_calls(judge, rule, tool, given, matches):
    denied = judge(tool=tool, policy=permissions(deny=[rule]), **given)
    assert ("permissions.deny" in denied.rules) == matches
    allowed = judge(tool=tool, policy=permissions(allow=[rule]) + EVERY_CALL_NEEDS_A_RULE, **given)
    assert ("guardrail.unpermitted_tools" not in allowed.rules) == matches


@pytest.mark.parametrize(
    ("rule", "tool", "given", "matches"),
    [
        ("Agent(model:opus)", "Agent", {"model": "opus"}, True),
        ("Agent(model:opus)", "Agent", {"model": "haiku"}, False),
        ("Agent(isolation:*)", "Agent", {"model": "opus"}, False),
        ("Bash(run_in_background:true)", "Bash", {"command": "make", "run_in_background": True}, True),
        ("Bash(run_in_background:true)", "Bash", {"command": "make"}, False),
        ("mcp__db__list(database:prod*)", "mcp__db__list", {"database": "prod-eu"}, True),
    ],
)
def test_a_rule_about_one_field_only_tightens(judge, rule, tool, given, matches):
    assert ("permissions.deny" in judge(tool=tool, policy=permissions(deny=[rule]), **given).rules) == matches
    assert judge(tool=tool, policy=permissions(allow=[rule]) + EVERY_CALL_NEEDS_A_RULE, **given).level == "ask"


@pytest.mark.parametrize(("tool", "given"), [("LS", {"path": "private"}), ("Glob", {"pattern": "private/*.md"})])
def test_a_read_rule_also_stops_the_tools_that_list_files(judge, tool, given):
    assert judge(tool=tool, policy=permissions(deny=["Read(./private/**)"]), **given).level == "deny"


@pytest.mark.parametrize("line", ["dir a\\; del b", "gci | % { ri $_ }", "$x = Remove-Item b", "dir (rm b)"])
def test_each_command_of_a_powershell_line_is_compared(judge, line):
    denied = judge(line, tool="PowerShell", policy=permissions(deny=["PowerShell(Remove-Item *)"]))
    assert "permissions.deny" in denied.rules
    policy = permissions(allow=["PowerShell(Get-ChildItem *)"]) + EVERY_CALL_NEEDS_A_RULE
    assert "guardrail.unpermitted_tools" in judge(line, tool="PowerShell", policy=policy).rules


def test_rules_that_sayso_cannot_apply_still_load(judge):
    policy = permissions(deny=["Cd(~/secrets)", "TodoWrite(x)", "Read(!sample.env)", "ls", "make", "WebSearch(a b)"])
    assert judge("ls", policy=policy).level == "allow"


@pytest.mark.parametrize(
    ("rule", "cure"),
    [
        ("Bsh(rm *)", "Did you mean 'Bash'?"),
        ("Bsh(rm:*)", "Did you mean 'Bash'?"),
        ("make(deploy)", "Bash(make deploy)"),
        ("make deploy", "Bash(make deploy)"),
        ("Shell(ls)", "Write Bash(ls)."),
    ],
)
def test_a_pattern_for_no_known_tool_does_not_load(judge, rule, cure):
    with pytest.raises(BadInput) as error:
        judge("ls", policy=permissions(deny=[rule]))
    assert cure in str(error.value)
