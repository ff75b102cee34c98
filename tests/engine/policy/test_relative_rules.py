"""Where a rule's relative path starts."""

import pytest

from sayso.config.home import Home
from sayso.config.trust_edits import trust
from sayso_engine.facts.local import LocalFacts
from sayso_engine.facts.trust_file import TrustFile
from sayso_engine.model.calls import Call
from sayso_engine.policy.policy import read_policy


@pytest.fixture
def root(tmp_path):
    for folder in (".git", "sub/deep"):
        (tmp_path / "repo" / folder).mkdir(parents=True)
    return tmp_path / "repo"


@pytest.fixture
def verdict(engine, catalog, tmp_path):
    def verdict(cwd, path, tool="Read"):
        call = Call(tool=tool, input={"file_path": str(path)}, cwd=str(cwd), home="/home/dev")
        facts = LocalFacts(TrustFile(tmp_path / "trusted.json"))
        return engine.judge(call, read_policy(tmp_path / "policy.toml", catalog), {}, facts)

    return verdict


@pytest.mark.parametrize("rule", ["./private/**", "private/*", "/private", "*.txt"])
@pytest.mark.parametrize("cwd", ["sub", "sub/deep"])
def test_a_projects_rule_starts_at_its_own_folder(root, verdict, rule, cwd):
    (root / "sub/.sayso.toml").write_text(f'[permissions]\ndeny = ["Read({rule})"]')
    assert verdict(root / cwd, root / "sub/private/a.txt").level == "deny"
    assert verdict(root / cwd, root / "private/a.txt").level == "allow"


def test_a_projects_rule_holds_in_each_spelling_of_its_folder(root, verdict, tmp_path):
    (root / "sub/.sayso.toml").write_text('[permissions]\ndeny = ["Read(./private/**)"]')
    link = tmp_path / "li[n]k"
    link.symlink_to(root)
    assert verdict(link / "sub", "private/a").level == "deny"
    assert verdict(link / "sub", root / "sub/private/a").level == "deny"


def test_a_trusted_project_allows_only_in_its_own_folder(root, verdict, tmp_path):
    (tmp_path / "policy.toml").write_text('[guardrails]\nunpermitted_tools = "enforce"')
    (root / "sub/.sayso.toml").write_text('[permissions]\nallow = ["Edit(./gen/**)"]')
    trust(Home(tmp_path), root / "sub")
    assert verdict(root / "sub", root / "sub/gen/a", "Write").level == "allow"
    assert verdict(root / "sub", root / "gen/a", "Write").level == "ask"


@pytest.mark.parametrize("level", ["deny", "ask"])
def test_your_own_deny_or_ask_starts_at_the_workspace_and_at_the_current_folder(root, verdict, tmp_path, level):
    (tmp_path / "policy.toml").write_text(f'[permissions]\n{level} = ["Read(./private/**)"]')
    assert verdict(root / "sub", "private/a").level == level
    assert verdict(root / "sub", "../private/a").level == level
    assert verdict(root / "sub", "deep/private/a").level == "allow"


def test_your_own_allow_starts_at_the_workspace_alone(root, verdict, tmp_path):
    policy = '[permissions]\nallow = ["Edit(./gen/**)"]\n[guardrails]\nunpermitted_tools = "enforce"'
    (tmp_path / "policy.toml").write_text(policy)
    assert verdict(root / "sub", "../gen/a", "Write").level == "allow"
    assert verdict(root / "sub", "gen/a", "Write").level == "ask"
