"""A real Redis whose clock jumps, with the roles' clock or without it."""

import time
from contextlib import aclosing
from datetime import UTC, datetime

import pytest

from channel_contracts.waiting import until
from sayso_approvals.jobs.session_sweeper import SessionSweeper
from sayso_approvals.model.asks import Choice, Mark, Offer, State
from sayso_approvals.redis.encoding import dump
from sayso_approvals.redis.store import Plan, Store
from sayso_approvals.stores.all_stores import Approvals
from sayso_approvals.stores.channel_state import ChannelState
from sayso_approvals.stores.notices import Notice
from sayso_approvals.stores.pairing_codes import Paired
from sayso_approvals.stores.presence import Health, Heartbeat
from sayso_approvals.stores.signins import SignIn, SignIns
from sayso_base.errors import Unauthenticated
from sayso_base.keyring import Keyring
from sayso_base.times import DAY, HOUR
from sayso_channels.api.options import TwoWaySettings
from sayso_channels.worker.places import places_for
from tests.support.archives import KEY, add, archive, on_disk, prove, running, story, write
from tests.support.clocks import Clock, needs_jumps, redis_under
from tests.support.enrolled import account, enrol, open_ask, records, vote

pytestmark = needs_jumps
real_time = time.time
DOWNLOADED = {"/work/x.sh": Mark("download", ("curl -O example.org/x.sh",))}


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path / "clock")


@pytest.fixture
def host_follows(clock, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: real_time() + clock.ahead / 1000)


@pytest.fixture
async def approvals(clock, redis_program, tmp_path):
    with redis_under(clock, redis_program, tmp_path / "redis") as server:
        async with Store(f"redis://127.0.0.1:{server.port}", "sayso", Keyring(KEY)) as store:
            yield Approvals(store)


@pytest.fixture
def store(approvals):
    return approvals.store


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "audit"


async def record(store, folder, number):
    """The archiver has done its chores since the first of these two was made, when the second is on disk."""
    for each in (number, number + 1):
        await add(store, [each])
        await until(lambda each=each: each in numbers(folder))


def numbers(folder):
    return [each for each in story(folder) if isinstance(each, int)]


def seconds_off(record):
    return abs(datetime.fromisoformat(record["at"]).timestamp() - real_time())


def give_history(folder, ages):
    now = int(real_time() * 1000)
    write(folder, [[(now - age * DAY, {"number": -age})] for age in ages])


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("days", [500, 10, -10, -500])
async def test_a_jump_deletes_nothing_and_later_records_have_the_right_date(
    store, folder, clock, host_follows, days, restarts
):
    give_history(folder, [395, 30, 1])
    async with running(store, folder):
        await record(store, folder, 0)
        if not restarts:
            clock.set(days * DAY)
            await record(store, folder, 2)
    if restarts:
        clock.set(days * DAY)
        for number in (2, 3):
            async with running(store, folder):
                await add(store, [number])
                await until(lambda number=number: number in numbers(folder))
    clock.set(0)
    async with running(store, folder):
        await record(store, folder, 4)

    assert numbers(folder) == [-395, -30, -1, *range(6)]
    assert seconds_off(on_disk(folder)[-1]) < 600
    assert prove(folder).ok
    assert seconds_off({"at": prove(folder).until}) < 600


async def test_no_file_is_named_for_a_day_far_ahead(store, folder, clock):
    async with running(store, folder):
        await record(store, folder, 0)
        clock.set(500 * DAY)
        await record(store, folder, 2)
    # Made and archived at different times, so that the archiver never sees this jump.
    clock.set(900 * DAY)
    await add(store, [4])
    clock.set(0)
    await archive(store, folder)
    assert max(file.stem for file in folder.glob("*.jsonl")) <= datetime.now(UTC).date().isoformat()


async def test_a_file_that_was_named_ahead_can_be_joined_to_the_one_before(store, folder, clock):
    async with running(store, folder):
        await record(store, folder, 0)
        clock.set(10 * DAY)
        await record(store, folder, 2)
    clock.set(0)
    *_, before, ahead = sorted(folder.glob("*.jsonl"))
    before.write_bytes(before.read_bytes() + ahead.read_bytes())
    ahead.unlink()
    async with running(store, folder):
        await record(store, folder, 4)
    assert story(folder) == list(range(6))
    assert not ahead.exists()
    assert prove(folder).ok


@pytest.mark.parametrize("lost", ["nothing", "Redis", "the history of the clock"])
async def test_an_archiver_that_starts_during_a_jump_deletes_nothing(store, folder, clock, host_follows, lost):
    give_history(folder, [30, 1])
    clock.set(500 * DAY)
    async with running(store, folder):
        await record(store, folder, 0)
    if lost == "Redis":
        await store.call("FLUSHALL")
    if lost == "the history of the clock":
        (folder / "clock.json").write_bytes(b"\xff")
    async with running(store, folder):
        await record(store, folder, 2)
    assert numbers(folder) == [-30, -1, 0, 1, 2, 3]


@pytest.mark.parametrize(("first", "then"), [(0, 500), (-500, 0)])
async def test_records_that_waited_for_the_first_archiver_are_kept(store, folder, clock, host_follows, first, then):
    clock.set(first * DAY)
    await add(store, [0])
    clock.set(then * DAY)
    async with running(store, folder):
        await record(store, folder, 1)
    assert numbers(folder) == [0, 1, 2]


async def test_the_roles_clock_alone_deletes_nothing(store, folder, monkeypatch):
    give_history(folder, [30, 1])
    monkeypatch.setattr(time, "time", lambda: real_time() + 500 * DAY / 1000)
    async with running(store, folder):
        await record(store, folder, 0)
    assert numbers(folder) == [-30, -1, 0, 1]


async def test_a_gap_that_follows_a_jump_has_the_right_date(store, folder, clock):
    await add(store, [0])
    await archive(store, folder)
    clock.set(500 * DAY)
    await add(store, [1])
    clock.set(0)
    await store.call("XTRIM", store.keys.audit(), "MAXLEN", 1)
    await archive(store, folder)
    assert story(folder)[-1] == "trimmed"
    assert seconds_off(on_disk(folder)[-1]) < 600


async def test_what_an_earlier_archiver_dated_by_its_id_is_not_archived_twice(store, folder, clock):
    clock.set(500 * DAY)
    await store.call("XADD", store.keys.audit(), "*", "record", "")
    await store.call("XTRIM", store.keys.audit(), "MAXLEN", 0)
    clock.set(0)
    await add(store, [0])
    [(entry_id, flat)] = await store.call("XRANGE", store.keys.audit(), "-", "+")
    write(folder, [[(int(entry_id.partition("-")[0]), {"id": entry_id, "number": 0})]])
    await archive(store, folder)
    assert flat[0] == "record"
    assert story(folder) == [0]


async def test_after_a_jump_a_new_sender_gets_only_the_last_hours_notices_with_their_dates(approvals, clock):
    for title, ahead in (("during", 500 * DAY), ("stale", -2 * HOUR), ("fresh", 0)):
        clock.set(ahead)
        plan = Plan()
        approvals.notices.post(plan, Notice(event="test", title=title, text=""))
        await approvals.store.commit(plan)
    async with aclosing(approvals.notices.after(None)) as notices:
        _, notice = await anext(notices)
    assert notice.title == "fresh"
    assert abs(notice.at / 1000 - real_time()) < 600


async def test_a_jump_loses_no_person_token_or_unarchived_record(approvals, store, clock):
    await enrol(approvals, "ana")
    await approvals.tokens.create("ci", by="test")
    await add(store, range(3))
    for days in (500, -500, 0):
        clock.set(days * DAY)
        roster = await approvals.people.roster()
        assert roster.holder(account("ana")).name == "ana"
        assert len(roster.tokens) == 1
        assert len(await records(approvals, "test")) == 3


@pytest.mark.parametrize(("opened", "answered"), [(0, HOUR), (0, -HOUR), (500 * DAY, 0)])
async def test_no_allow_counts_for_an_ask_that_was_open_across_a_jump(approvals, clock, opened, answered):
    await enrol(approvals, "ana")
    clock.set(opened)
    ask = await open_ask(approvals)
    clock.set(answered)
    assert (await vote(approvals, ask, "ana", Choice.ALLOW)).ask.state is State.EXPIRED


async def test_an_ask_that_a_long_jump_overtakes_closes_on_record(approvals, clock):
    await enrol(approvals, "ana")
    ask = await open_ask(approvals)
    clock.set(500 * DAY)
    assert (await vote(approvals, ask, "ana", Choice.ALLOW)).ask.state is State.EXPIRED
    assert [each["state"] for each in await records(approvals, "ask.closed")] == ["expired"]


async def call_in(approvals, session, marks):
    await approvals.store.commit(approvals.sessions.add(Plan(), "ci", session, marks))


async def test_a_jump_makes_no_session_forget_what_it_did(approvals, store, clock):
    sweeper = SessionSweeper(store)
    await call_in(approvals, "s1", DOWNLOADED)
    await sweeper.sweep()
    for ahead in (500 * DAY, 0):
        clock.set(ahead)
        await sweeper.sweep()
        assert await approvals.sessions.marks("ci", "s1") == DOWNLOADED


async def test_a_session_is_forgotten_a_day_after_its_last_call(approvals, store, clock):
    sweeper = SessionSweeper(store)
    await call_in(approvals, "quiet", DOWNLOADED)
    await call_in(approvals, "busy", DOWNLOADED)
    await call_in(approvals, "unmarked", {})
    clock.set(20 * HOUR)
    await call_in(approvals, "busy", {})
    for ahead in (25 * HOUR, 26 * HOUR):
        clock.set(ahead)
        await sweeper.sweep()
    assert await approvals.sessions.marks("ci", "quiet") == {}
    assert await approvals.sessions.marks("ci", "busy") == DOWNLOADED
    assert await store.call("ZCARD", store.keys.sessions()) == 1


async def test_a_call_keeps_the_marks_that_format_1_stored_with_an_expiry(approvals, store, clock):
    key = store.keys.session("ci", "s1")
    await store.batch(("HSET", key, "/work/x.sh", dump(DOWNLOADED["/work/x.sh"])), ("PEXPIRE", key, HOUR))
    await call_in(approvals, "s1", {})
    clock.set(2 * HOUR)
    assert await approvals.sessions.marks("ci", "s1") == DOWNLOADED


async def test_a_grant_or_a_pass_given_while_the_clock_was_ahead_does_not_outlast_its_time(approvals, clock):
    await enrol(approvals, "ana")
    clock.set(500 * DAY)
    offer = Offer(name="grant", uses=5, longest=HOUR)
    ask = await open_ask(approvals, caller_id="local", passes=("pass",), offer=offer)
    await approvals.ledger.vote(ask.id, lambda roster: roster.named("ana"), Choice.ALLOW, channel="chat", grant=HOUR)
    assert len(await approvals.standing.find(["pass", "grant"])) == 2
    clock.set(0)
    assert await approvals.standing.find(["pass", "grant"]) == []
    await approvals.grants.revoke(ask.code, by="test")


async def test_a_code_or_a_sign_in_made_while_the_clock_was_ahead_does_not_outlast_its_time(approvals, clock):
    ana = await enrol(approvals, "ana")
    signins = SignIns(approvals.store)
    clock.set(500 * DAY)
    minted = await approvals.pairing.mint("bo", by="test")
    used, unused = [await signins.mint("", SignIn(person_id=ana.id, via="chat"), ana) for _ in range(2)]
    await signins.redeem(used.url.rpartition("/")[2], "session", lambda _: ana)
    assert await signins.find("session")
    clock.set(0)
    assert (await approvals.pairing.redeem(minted.code, account("bo")))[0] is Paired.WRONG
    assert await signins.find("session") is None
    with pytest.raises(Unauthenticated):
        await signins.redeem(unused.url.rpartition("/")[2], "another", lambda _: ana)


async def test_the_lease_of_a_sender_that_died_while_the_clock_was_ahead_runs_out(store, clock):
    state = ChannelState(store, "chat")
    clock.set(500 * DAY)
    assert await state.hold_lease("dead")
    clock.set(0)
    assert not await state.hold_lease("standby")
    clock.set(HOUR)
    assert await state.hold_lease("standby")


async def test_a_role_that_died_while_the_clock_was_ahead_is_not_running(approvals, store):
    beat = Heartbeat(Health(role="archiver"), "host", 1, int(real_time() * 1000) + 500 * DAY)
    await store.call("HSET", store.keys.roles(), "dead", dump(beat))
    assert await approvals.presence.running() == []


async def test_someone_who_paired_while_the_clock_was_ahead_gets_prompts(approvals, clock):
    clock.set(500 * DAY)
    await enrol(approvals, "ana")
    clock.set(0)
    reading = await approvals.ledger.read((await open_ask(approvals)).id)
    assert places_for(reading, "chat", TwoWaySettings(type="slack")) == {"dm-ana": "ana"}
