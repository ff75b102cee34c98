"""Every change of trust is on record, and before any call that uses it."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from channel_contracts.waiting import until
from sayso.config.home import Home
from sayso.config.trust_edits import distrust, trust
from sayso.server.engine_store import RedisEngineStore
from sayso_approvals.stores.audit_stream import START
from sayso_engine.facts.trust_file import TrustFile
from sayso_engine.intake.trust_keeper import TrustKeeper
from tests.support.engine.guarded import guarded
from tests.support.enrolled import records


@pytest.fixture
async def guard(approvals, catalog, tmp_path):
    async with guarded(approvals, catalog, tmp_path) as each:
        (each.project / ".sayso.toml").write_text('[permissions]\nallow = ["Bash(git *)"]\n')
        yield each


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


async def story(approvals):
    """The changes of trust and the allowed calls, in the order of the log."""
    told = []
    async for page in approvals.audit.after(START):
        for record in page:
            if record["event"] == "trust.set":
                told.append("trusted" if record["trusted"] else "withdrawn")
            elif record["event"] == "call":
                told.append("call")
    return told


@asynccontextmanager
async def a_gateway_starts(approvals, home):
    """Gives the records once it has looked at the file, which it shows by recording a marker folder."""
    marker = home.path / "zz-marker"
    marker.mkdir(exist_ok=True)
    before = len(await records(approvals, "trust.set"))
    trust(home, marker)
    task = asyncio.create_task(TrustKeeper(TrustFile(home.trusted), RedisEngineStore(approvals)).run())

    async def since():
        found = (await records(approvals, "trust.set"))[before:]
        return found if any(each["folder"] == str(marker) for each in found) else None

    try:
        yield [each["trusted"] for each in await until(since) if each["folder"] != str(marker)]
    finally:
        task.cancel()


async def test_a_trust_that_is_given_used_and_withdrawn_at_once_is_on_record(guard, home, approvals):
    trust(home, guard.project)
    assert (await guard.call("git push -f")).level == "allow"
    distrust(home, guard.project)
    await guard.call("ls")
    assert await story(approvals) == ["trusted", "call", "withdrawn", "call"]


async def test_a_trust_that_no_call_met_is_on_record_once(guard, home, approvals):
    for _ in range(2):
        trust(home, guard.project)
        distrust(home, guard.project)
    await guard.call("ls")
    await guard.call("ls")
    assert await story(approvals) == ["trusted", "withdrawn", "trusted", "withdrawn", "call", "call"]


async def test_a_hand_edit_is_on_record_before_a_call_uses_it(guard, home, approvals, tmp_path):
    elsewhere = Home(tmp_path / "elsewhere")
    trust(elsewhere, guard.project)
    await guard.call("ls")
    home.trusted.write_text(elsewhere.trusted.read_text())
    assert (await guard.call("git push -f")).level == "allow"
    home.trusted.unlink()
    assert (await guard.call("git push -f")).level == "ask"
    assert await story(approvals) == ["call", "trusted", "call", "withdrawn"]


async def test_a_persons_answer_is_on_record_before_a_call_uses_it(guard, approvals):
    await guard.call("git push -f")
    await guard.answer()
    await guard.call("git reset --hard")
    assert await story(approvals) == ["trusted", "call"]


async def test_what_changed_while_no_gateway_ran_is_recorded_at_the_start(guard, home, approvals):
    trust(home, guard.project)
    distrust(home, guard.project)
    async with a_gateway_starts(approvals, home) as changes:
        assert changes == [True, False]


async def test_a_trust_that_was_deleted_by_hand_while_no_gateway_ran_is_recorded(guard, home, approvals):
    trust(home, guard.project)
    await guard.call("ls")
    home.trusted.unlink()
    async with a_gateway_starts(approvals, home) as changes:
        assert changes == [False]


async def test_a_damaged_journal_hides_no_trust_from_the_record(guard, home, approvals):
    trust(home, guard.project)
    home.trusted.with_suffix(".journal").write_text("{")
    assert (await guard.call("git push -f")).level == "allow"
    assert await story(approvals) == ["trusted", "call"]


def test_the_file_keeps_the_shape_of_format_1(home, tmp_path):
    released = {"folder": "/srv/app", "digest": "d", "trusted": True, "by": "ana", "at": 5}
    home.trusted.write_text(json.dumps({"format": 1, "folders": [released]}))
    trust(home, tmp_path)
    written = json.loads(home.trusted.read_text())
    assert written.keys() == {"format", "folders"}
    assert written["format"] == 1
    assert released in written["folders"]
