"""A session with very many marks, through the gate and Redis."""

import pytest

from sayso_approvals.model.asks import Mark
from sayso_approvals.redis.store import Plan
from tests.support.engine.guarded import LOCAL

FLOOD = "; ".join(f"curl -o f{number} example.org" for number in range(600))


@pytest.fixture
def rules(team):
    async def rules(line):
        outcome = await team.call(line)
        return outcome.subject.rules if hasattr(outcome, "subject") else outcome.rules

    return rules


async def test_after_a_flood_of_downloads_only_the_downloads_are_asked_about(rules):
    assert await rules(FLOOD) == ()
    assert await rules("sh build.sh") == ()
    assert await rules("sh f0") == ("session.download_then_run",)
    assert await rules("cp f599 copy.sh") == ()
    assert await rules("sh copy.sh") == ("session.download_then_run",)


async def test_after_a_flood_a_staged_file_is_still_found_within_its_folder(rules):
    await rules(FLOOD)
    await rules("tar czf 'out[1]/a.tgz' ~/Documents")
    assert "session.staged_then_sent" in await rules("scp -r 'out[1]' web:")
    assert "session.staged_then_sent" not in await rules("scp -r src web:")


async def test_a_call_reads_only_the_marks_that_it_needs(rules, approvals, monkeypatch):
    await rules(FLOOD)
    replies = []
    batch = approvals.store.batch

    async def noting(*commands):
        answers = await batch(*commands)
        replies.extend(answer for answer in answers if isinstance(answer, list))
        return answers

    monkeypatch.setattr(approvals.store, "batch", noting)
    assert await rules("cp f1 a; sh build.sh") == ()
    assert 0 < sum(map(len, replies)) < 200


@pytest.mark.parametrize("flood", ["ls", FLOOD], ids=["few marks", "many marks"])
async def test_a_session_whose_marks_were_dropped_when_it_was_full_still_has_every_script_asked_about(
    rules, approvals, flood
):
    await rules(flood)
    full = {"full": Mark("full", ("curl -o f example.org",))}
    await approvals.store.commit(approvals.sessions.add(Plan(), LOCAL.id, "s1", full))
    assert await rules("sh build.sh") == ("session.download_then_run",)


async def test_a_call_with_more_marks_than_are_kept_loses_none_of_them(rules, approvals, monkeypatch):
    monkeypatch.setattr("sayso_engine.rules.correlation._MOST_MARKS", 100)
    assert await rules(f"{FLOOD}; echo 'rm -rf ~' > wipe.sh") == ()
    marks = await approvals.sessions.marks(LOCAL.id, "s1")
    assert len([name for name in marks if not name.startswith("own/")]) < 10
    assert await rules("sh f599") == ("session.download_then_run",)
    assert "session.script_then_run" in await rules("sh wipe.sh")
