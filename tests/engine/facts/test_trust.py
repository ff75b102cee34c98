"""A repository cannot trust itself."""

import os

import pytest

from sayso.config.home import Home
from sayso.config.trust_edits import trust
from sayso_approvals.model.asks import Choice
from sayso_engine.model.callers import Caller
from sayso_engine.model.guardrails import YOLO
from tests.support.engine.guarded import guarded

RULES = '[permissions]\nallow = ["Bash(git *)"]\ndeny = ["Bash(make wipe)"]\n'
TRUST = "guardrail.untrusted_directory"


@pytest.fixture
async def guard(approvals, catalog, tmp_path):
    async with guarded(approvals, catalog, tmp_path) as each:
        (each.project / ".sayso.toml").write_text(RULES)
        yield each


async def test_it_tightens_at_once_and_loosens_only_once_trusted_and_unchanged(guard):
    assert [(await guard.call(line)).level for line in ("make wipe", "git status")] == ["deny", "allow"]
    assert TRUST not in (await guard.call("rm -r ~/a")).rules
    await guard.call("git push -f")
    subject = guard.ask.subject
    assert subject.title == "Trust this directory?"
    assert subject.body == "git push -f"
    assert guard.ask.offer is None
    assert "Bash(git *)" in subject.explanation.why_risky
    await guard.answer()
    assert (await guard.call("git reset --hard")).level == "allow"
    assert guard.keeper.file.read()[str(guard.project)].by == "ana"

    (guard.project / ".sayso.toml").write_text(RULES + "# edited\n")
    assert TRUST in (await guard.call("git reset --hard")).rules


async def test_an_answer_is_about_the_text_that_was_shown(guard):
    await guard.call("git push -f")
    (guard.project / ".sayso.toml").write_text('[permissions]\nallow = ["Bash"]\n')
    await guard.answer()
    assert TRUST in (await guard.call("rm -r ~/a")).rules


async def test_after_a_no_its_calls_are_asked_about_as_usual(guard):
    await guard.call("git push -f")
    await guard.answer(Choice.DENY)
    assert (await guard.call("git push -f")).rules == ("git.force_push",)
    assert guard.ask.pending


async def test_trust_lifts_no_deny_and_nothing_that_a_route_names(guard, tmp_path):
    (guard.project / ".sayso.toml").write_text('[permissions]\nallow = ["Bash"]\n')
    trust(Home(tmp_path), guard.project)
    guard.policy.write_text('[[route]]\nmatch = "rule:git.*"\n')
    assert [(await guard.call(c)).level for c in ("rm -r ~/a", "git push -f", "cat .env")] == ["allow", "ask", "deny"]


async def test_trusting_a_parent_does_not_vouch_for_a_projects_rules(guard, tmp_path):
    trust(Home(tmp_path), tmp_path)
    guard.postures(untrusted_directory="enforce")
    assert [TRUST in (await guard.call(line)).rules for line in ("ls", "git push -f")] == [False, True]


async def test_enforce_asks_at_first_sight_of_any_directory(guard, tmp_path):
    guard.postures(untrusted_directory="enforce")
    assert (await guard.call("rm -rf /")).level == "deny"
    assert (await guard.call("ls")).rules == (TRUST,)
    await guard.answer()
    assert (await guard.call("git push -f", cwd=str(guard.project / "src"))).level == "allow"
    assert (await guard.call("ls", cwd=str(tmp_path / "other"))).rules == (TRUST,)


async def test_a_remote_callers_directory_is_trusted_for_one_session(guard):
    guard.postures(untrusted_directory="enforce")
    remote = Caller("id", "laptop")
    await guard.call(caller=remote)
    await guard.answer()
    assert [(await guard.call(caller=remote, session=each)).level for each in ("s1", "s2")] == ["allow", "ask"]
    assert guard.keeper.file.read() == {}


async def test_neither_ignore_nor_yolo_trusts_anything(guard):
    guard.postures(untrusted_directory="ignore")
    assert (await guard.call("git push -f")).rules == ("git.force_push",)
    guard.postures()
    guard.flags(YOLO)
    assert (await guard.call("git push -f")).level == "allow"
    assert guard.keeper.file.read() == {}


async def test_a_damaged_trust_file_trusts_nothing_and_a_pipe_is_no_project_file(guard, tmp_path):
    trust(Home(tmp_path), guard.project)
    guard.keeper.file.path.write_text("{")
    assert (await guard.call("git push -f")).level == "ask"
    (guard.project / ".sayso.toml").unlink()
    os.mkfifo(guard.project / ".sayso.toml")
    assert (await guard.call()).rules == ("error.project_policy",)


async def test_trust_is_asked_about_where_the_project_would_permit_an_unpermitted_call(guard):
    guard.postures(unpermitted_tools="enforce")
    assert (await guard.call("make")).rules == ("guardrail.unpermitted_tools",)
    assert TRUST in (await guard.call("git status")).rules
    await guard.answer()
    assert (await guard.call("git log")).level == "allow"
