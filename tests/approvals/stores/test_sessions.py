"""A session's marks in Redis."""

from sayso_approvals.model.asks import Mark
from sayso_approvals.redis.store import Plan


async def test_of_many_marks_only_those_that_cannot_loosen_are_written_ahead_of_the_commit(approvals):
    sessions = approvals.sessions
    script = {"/work/x.sh": Mark("script", ("rm -rf ~",))}
    await approvals.store.commit(sessions.add(Plan(), "ci", "s", script))
    downloads = {f"/work/f{n}": Mark("download", (f"curl -O example.org/f{n}",)) for n in range(1000)}
    loosening = {"/work/x.sh": Mark("", ()), "trusted /work": Mark("trusted", ())}

    left = await sessions.add_ahead("ci", "s", downloads | loosening)
    assert left == loosening
    assert await sessions.marks("ci", "s") == downloads | script
    assert await sessions.add_ahead("ci", "s", downloads) == {}
