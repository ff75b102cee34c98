"""Rules that can match nothing are refused or warned of, and so are allow rules that cover everything."""

import pytest

from sayso.agents import cursor, gemini, opencode
from sayso.agents.registry import AGENTS
from sayso_base.errors import BadInput
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.policy import read_policy
from sayso_engine.policy.review.rule_warnings import check_new_rule, policy_warnings
from sayso_engine.policy.tool_names import KNOWN_TOOLS, TRANSLATED
from tests.support.engine.policies import permissions


@pytest.fixture
def warnings(tmp_path, catalog):
    def of(text):
        (tmp_path / "policy.toml").write_text(text)
        return policy_warnings(read_policy(tmp_path / "policy.toml", catalog))

    return of


@pytest.mark.parametrize(
    ("rule", "meant"),
    [
        ("make", "Bash(make *)"),
        ("ls", "Bash(ls *)"),
        ("docker-compose", "Bash(docker-compose *)"),
        ("git*", "Bash(git *)"),
        ("refund", "refund(*)"),
        ("WebSerch", "WebSearch"),
        ("run_shell_command", "Bash"),
        ("mcp_github_merge_pr", "mcp__github__merge_pr"),
        ("mcp__github__", "mcp__github__*"),
        ("Agnt(model:opus)", "Agent(model:opus)"),
        ("mcp__db(name:prod)", "mcp__db__TOOL(name:prod)"),
        ("TodoWrite(x)", "TodoWrite"),
        ("Cd(~/secrets)", "Read(~/secrets)"),
        ("Bash(command:rm *)", "Bash(rm *)"),
        ("Bash(git:* push)", "Bash(git * push)"),
        ("Bash(^git push.*)", "Bash(git push*)"),
        ("Bash(Bash(ls))", "Bash(ls)"),
        ("Read($HOME/notes/**)", "Read(~/notes/**)"),
        ("Read(file_path:a.txt)", "Read(a.txt)"),
        ('Edit("my notes")', "Edit(my notes)"),
        ("Read(*.{pem,key})", "Read(*.key)"),
        ("Read(./secrets:*)", "Read(./secrets*)"),
        ("WebFetch(domain:https://example.org/a)", "WebFetch(domain:example.org)"),
        ("WebFetch(domain:localhost:3000)", "WebFetch(domain:localhost)"),
    ],
)
def test_a_rule_that_can_match_nothing_is_refused_but_loads_with_a_warning(warnings, rule, meant):
    with pytest.raises(BadInput, match="can match nothing") as refusal:
        check_new_rule(rule, Level.DENY)
    assert meant in str(refusal.value)
    assert check_new_rule(meant, Level.DENY) is None
    listed, routed = warnings(permissions(deny=[rule]) + f"[[route]]\nmatch = ['{rule}']")
    assert listed.text.startswith(f"policy.toml: permissions.deny: '{rule}'")
    assert routed.text.startswith("policy.toml: route 1: ")
    assert meant in listed.cure


@pytest.mark.parametrize("rule", ["Bash(run_in_background:true)", "Bash(done)", "Bash(for f in *)"])
def test_some_rules_can_tighten_but_never_allow(rule):
    assert check_new_rule(rule, Level.ASK) is None
    with pytest.raises(BadInput, match="can match nothing"):
        check_new_rule(rule, Level.ALLOW)


@pytest.mark.parametrize(("rule", "cure"), [("send_invoice", "send_invoice(*)"), ("Read(/etc/**)", "Read(//etc/**)")])
def test_a_rule_that_may_be_meant_is_added_with_a_warning(rule, cure):
    assert cure in check_new_rule(rule, Level.DENY).cure


BROAD = [
    *["python *", "python3:*", "python*", ".venv/bin/python *", "python3.12 -c *", "python -m *", 'python -c ":*'],
    *["bash *", "sh -c *", "node -e *", "perl *", "eval *", "sudo *", "sudo -u web *", "npx *", "env *", "xargs *"],
    *["timeout *", "timeout 30 *", "uv *", "uv run *", "uv run python *", "ssh prod *", "docker exec *", "find *"],
    *["*", "* --version", "cd * && bash *", "CI=1 node *", "bash -c '*'"],
]
NARROW = [
    "find src -name '*.py'",
    *["python -m pytest *", "python scripts/build.py *", "python scripts/*", "python --version", "bash -n *"],
    *["bash deploy.sh", "sudo apt update *", "npx prettier *", "uv run pytest *", "npm run *", "npm test:*", "git *"],
    *["make *", "ls *", "cd * && make", "docker ps *", "CI=1 npm publish", "for f in a b; do make $f; done"],
]


@pytest.mark.parametrize("rule", ["*", "Bash", "mcp__*", "PowerShell(iex *)", *(f"Bash({each})" for each in BROAD)])
def test_an_allow_rule_that_covers_everything_is_warned_of(rule):
    assert "covers everything" in check_new_rule(rule, Level.ALLOW).text
    assert check_new_rule(rule, Level.DENY) is None


def test_ordinary_rules_raise_no_warning(warnings):
    rules = [f"Bash({each})" for each in NARROW]
    rules += ["Read", "Edit(/src/**)", "WebSearch", "Web*", "Skill(a:b)", "Task(Plan)", "mcp__github", "*__get_*"]
    rules += ["WebFetch(domain:*.example.org)", "Bash(command -v *)"]
    assert warnings(permissions(allow=rules, deny=rules)) == []


def test_a_warning_shows_no_secret(warnings):
    token = "ghp_" + "a1B2" * 9
    (warning,) = warnings(permissions(deny=[f"Bash(command:gh auth {token})"]))
    assert token not in warning.text + warning.cure


def test_the_tools_of_every_agent_are_known():
    for agent in AGENTS.values():
        assert KNOWN_TOOLS.issuperset((*agent.silent_tools, *agent.shell_tools))
    translations = {name: tool for name, (tool, _) in (cursor._TOOLS | gemini._TOOLS).items()}
    assert KNOWN_TOOLS.issuperset([*translations.values(), *opencode._TOOLS.values()])
    for name in translations.keys() & TRANSLATED.keys():
        assert TRANSLATED[name] == translations[name]
