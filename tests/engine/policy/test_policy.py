import pytest

from sayso_base.errors import BadInput
from tests.support.engine.policies import permissions
from tests.support.engine.stillness import SettledPolicyFile


@pytest.mark.parametrize(
    ("rule", "call", "matches"),
    [
        ("Bash(npm run *)", {"command": "ls && npm  run 'build'"}, True),
        ("Bash(npm run *)", {"command": "npm run"}, True),
        ("Bash(npm run *)", {"command": "npm runner"}, False),
        ("Bash(npm run:*)", {"command": "env A=1 /usr/bin/npm run x"}, True),
        ("Bash(make deploy*)", {"command": "echo make deploy"}, False),
        ("Read(./private/**)", {"tool": "Read", "file_path": "src/../private/a/b"}, True),
        ("Read(./private/**)", {"tool": "Grep", "path": "/home/dev/project/private"}, True),
        ("Read(./private/**)", {"tool": "Read", "file_path": "privateer"}, False),
        ("Read(./private/**)", {"command": "cd private && grep a b.txt"}, True),
        ("Edit(./gen/**)", {"command": "sed -i s/a/b/ gen/a.c"}, True),
        ("Edit(./gen/**)", {"command": "cat gen/a.c"}, False),
        ("WebFetch(domain:pastebin.com)", {"command": "curl -s pastebin.com/raw/a"}, True),
        ("Read(*.pem)", {"tool": "Read", "file_path": "a/b/c.pem"}, True),
        ("Edit(~/notes/*)", {"tool": "Write", "file_path": "/home/dev/notes/a"}, True),
        ("Edit(//etc/**)", {"tool": "Edit", "file_path": "/etc/hosts"}, True),
        ("WebFetch(domain:pastebin.com)", {"tool": "WebFetch", "url": "https://a@WWW.pastebin.com.:443/x"}, True),
        ("WebFetch(domain:pastebin.com)", {"tool": "WebFetch", "url": "https://notpastebin.com/pastebin.com"}, False),
        ("mcp__github__merge_*", {"tool": "mcp__github__merge_pr"}, True),
        ("mcp__github", {"tool": "mcp__github__list"}, True),
        ("mcp__git", {"tool": "mcp__github__list"}, False),
    ],
)
def test_claude_codes_rule_syntax(judge, rule, call, matches):
    assert ("permissions.deny" in judge(**call, policy=permissions(deny=[rule])).rules) == matches


def test_an_allow_rule_must_cover_every_command_in_the_line(judge):
    policy = permissions(allow=["Bash(git push *)"])
    assert judge("git push -f", policy=policy).level == "allow"
    assert judge("cd api && timeout 9 git push -f 2>&1 | tail -3", policy=policy).level == "allow"
    for rest in ("git reset --hard", "make", "echo x > notes.txt", "sudo git push"):
        assert judge(f"git push -f && {rest}", policy=policy).level == "ask"
    assert judge("git push $(git reset --hard)", policy=policy).level == "ask"


def test_a_deny_that_was_lowered_to_ask_cannot_then_be_allowed(judge):
    policy = permissions(allow=["Bash(cat *)"]) + '[rules]\nsecrets.env_file = "ask"'
    assert judge("cat .env", policy=policy).level == "ask"


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ('timeuot = "5m"', "unknown key 'timeuot'. Did you mean 'timeout'?"),
        ('timeout = "8d"', "the longest is 7 days"),
        (permissions(deny=["bash(rm *)"]), "Did you mean 'Bash'?"),
        (permissions(deny=["Bash(rm *"]), "permissions.deny: 'Bash(rm *' is not a rule"),
        ('[rules]\n"git.forcepush" = "deny"', "Did you mean 'git.force_push'?"),
        ('[rules]\n"git.force_push" = "dney"', "Did you mean 'deny'?"),
        ('[rules]\n"fs.wipe" = "allow"', "goes no lower"),
        ('[rules]\n"core.sayso_home" = "ask"', "cannot be changed"),
    ],
)
def test_a_bad_policy_names_the_file_and_the_cure(judge, policy, message):
    with pytest.raises(BadInput, match=r"policy\.toml") as error:
        judge("ls", policy=policy)
    assert message in str(error.value)


def test_a_broken_edit_is_reported_and_the_last_good_policy_stays(catalog, tmp_path):
    path = tmp_path / "policy.toml"
    file = SettledPolicyFile(path, catalog)
    path.write_text("timeout = 7")
    assert file.current().timeout == 7000
    path.write_text("timeout = = 80")
    assert file.current().timeout == 7000
    assert "not valid TOML" in file.problem
    path.write_text("timeout = 900")
    assert file.current().timeout == 900_000
    assert file.problem == ""


def test_nothing_that_is_allowed_lifts_a_deny(judge):
    assert (
        judge("npm test && rm -rf ~", policy=permissions(allow=["Bash", "Bash(npm test*)", "Bash(rm *)"])).level
        == "deny"
    )


def test_an_allow_rule_can_cover_a_tool_or_a_path(judge):
    policy = permissions(allow=["mcp__mail__send_*", "Edit(~/.zshrc)"])
    calls = [{"tool": "mcp__mail__send_draft"}, {"tool": "mcp__mail__delete"}]
    calls += [{"tool": "Edit", "file_path": f"/home/dev/{name}"} for name in (".zshrc", ".bashrc")]
    assert [judge(**call, policy=policy).level for call in calls] == ["allow", "ask", "allow", "ask"]
