"""What is seen of a local caller's files. The scripts here are only read."""

import os

import pytest

from sayso_engine.analysis.paths import Own
from sayso_engine.facts.local import LocalFacts
from sayso_engine.model.calls import Call
from sayso_engine.model.facts import Facts
from sayso_engine.policy.policy import Policy


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project" / ".git").mkdir(parents=True)
    (tmp_path / "project" / "src").mkdir()
    return tmp_path / "project"


@pytest.fixture
def rules(engine, project):
    def rules(line, folder="", facts=LocalFacts, own=None):
        call = Call(tool="Bash", input={"command": line}, cwd=str(project / folder), home=str(project.parent))
        return engine.judge(call, Policy(), {}, facts(), own or Own()).rules

    return rules


def test_a_local_script_is_read_before_it_runs(rules, project):
    (project / "lib.sh").write_text('ship() { git push "$1"; }')
    (project / "do").write_text(
        '#!/bin/sh\n. "$(dirname "$0")/lib.sh"\ncase $1 in\ntest) $PY -m pytest;;\nship) ship -f;;\nesac'
    )
    assert [rules(line) for line in ("./do ship", "cd src && bash ../do ship", "./do test")] == [
        ("git.force_push",)
    ] * 2 + [()]
    assert rules("./do ship", facts=Facts) == ()


def test_a_script_that_runs_itself_or_is_a_pipe_holds_nothing_up(rules, project):
    (project / "loop.sh").write_text("sh loop.sh")
    os.mkfifo(project / "pipe.sh")
    assert rules("sh loop.sh; sh pipe.sh") == ()


def test_a_link_is_followed_unless_it_is_the_link_that_is_deleted(rules, project):
    (project / "notes").symlink_to(project.parent / ".aws" / "credentials")
    (project / "up").symlink_to(project.parent)
    assert [rules(line) for line in ("cat notes", "rm -rf up/", "rm -rf up/other", "rm -rf up notes")] == [
        ("secrets.credentials",),
        ("fs.wipe",),
        ("fs.delete_outside",),
        (),
    ]


def test_the_workspace_is_the_repository_that_the_folder_is_in(rules):
    assert [rules(line, "src") for line in ("rm -rf ../build", "rm -rf ..")] == [(), ("fs.delete_workspace",)]


def test_a_projects_rules_can_tighten_but_not_loosen(rules, project):
    (project / ".sayso.toml").write_text('[permissions]\nallow = ["Bash"]\nask = ["Bash(make deploy)"]')
    assert [rules(line, "src") for line in ("make deploy", "git push -f")] == [
        ("permissions.ask",),
        ("guardrail.untrusted_directory", "git.force_push"),
    ]
    (project / ".sayso.toml").write_text("[permisions]")
    assert rules("ls") == ("error.project_policy",)


def test_saysos_own_home_process_and_redis_are_guarded_wherever_they_are(rules):
    own = Own("/var/lib/gate", frozenset({"4242"}), "127.0.0.1:6390")
    assert rules("cat /var/lib/gate/admin.token", own=own) == ("core.sayso_home",)
    assert [rules(line, own=own) for line in ("kill -9 4242", "redis-cli -p 6390 keys '*'")] == [
        ("core.sayso_process",)
    ] * 2
    assert rules("kill 4243; redis-cli keys '*'", own=own) == ()
