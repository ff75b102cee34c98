import asyncio
import json
import os
import shutil
import time

import pytest

from channel_contracts.waiting import until
from sayso_approvals.archive import chain
from sayso_approvals.archive.archiver import Archiver, Duties
from sayso_approvals.archive.signatures import Checkpoint
from sayso_approvals.model.asks import Choice, State
from sayso_approvals.model.records import Record
from sayso_approvals.redis.store import Store
from sayso_base.errors import Backlogged, Conflict, Unreadable
from sayso_base.times import DAY
from tests.support.archives import add, add_at, archive, archiver, on_disk, prove, running, signer, story, write
from tests.support.enrolled import enrol, open_ask, vote


@pytest.fixture
def store(approvals):
    return approvals.store


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "audit"


async def snapshot(store):
    return {key: await store.call("EVAL", _COPY, 2, key, key + ":then") for key in _keys(store)}


async def restore(store):
    for key in _keys(store):
        await store.call("EVAL", _COPY, 2, key + ":then", key)


_COPY = "redis.call('DEL', KEYS[2]) return redis.call('COPY', KEYS[1], KEYS[2])"


def _keys(store):
    return store.keys.audit(), store.keys.archive()


async def length(store):
    return await store.call("XLEN", store.keys.audit())


async def test_only_what_is_archived_is_trimmed_and_a_window_stays(approvals, store, folder):
    await add(store, range(2600))
    assert await length(store) == 2600
    await archive(store, folder, window=10)
    await add(store, range(2600, 2630))
    assert await length(store) == 40
    assert (await approvals.audit.extent()).backlog == 30
    await archive(store, folder, window=10)
    assert story(folder) == list(range(2630))
    assert await length(store) == 10
    assert prove(folder, store.keys.namespace).records == 2630


async def test_a_wrong_count_never_costs_an_unarchived_record(store, folder):
    await add(store, range(5))
    await archive(store, folder)
    await add(store, range(5, 50))
    await store.call("HSET", store.keys.archive(), "kept", 900)
    await archive(store, folder, window=3)
    assert story(folder) == list(range(50))
    assert await length(store) == 3


async def test_records_are_synced_before_the_bookmark_moves(approvals, store, folder, monkeypatch):
    await archive(store, folder)
    await add(store, range(20))
    sync = os.fsync

    def fail_for_files(descriptor):
        if not os.path.isdir(descriptor):  # noqa: PTH112
            raise OSError(5, "Input/output error")
        sync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="Input/output"):
        patch.setattr(os, "fsync", fail_for_files)
        await archive(store, folder, window=1)
    assert story(folder) == []
    assert await length(store) == 20
    assert (await approvals.audit.extent()).backlog == 20
    await archive(store, folder)
    assert story(folder) == list(range(20))


async def test_at_the_backlogs_limit_nothing_new_is_taken_but_open_asks_still_close(approvals, store, folder):
    await enrol(approvals, "ana")
    ask = await open_ask(approvals, key="k")
    store.backlog_limit = before = await length(store)
    with pytest.raises(Backlogged, match=r"audit\.backlog.*Start the archiver"):
        await approvals.audit.record(Record("call", {}))
    with pytest.raises(Backlogged):
        await open_ask(approvals)
    assert await length(store) == before
    assert await approvals.ledger.pending_count() == 1
    assert (await open_ask(approvals, key="k")).id == ask.id
    await vote(approvals, ask, "ana", Choice.DENY)
    assert (await approvals.ledger.get(ask.id)).state is State.DENIED
    await archive(store, folder)
    await approvals.audit.record(Record("call", {}))
    assert (await approvals.audit.extent()).backlog == 1


async def test_a_write_cut_at_any_byte_is_mended_with_no_gap_and_no_duplicate(store, folder):
    await add(store, [0])
    await archive(store, folder)
    [file] = folder.glob("*.jsonl")
    start = file.stat().st_size
    await add(store, [1, 2])
    await snapshot(store)
    await archive(store, folder)
    whole = file.read_bytes()
    for end in (*range(start, len(whole), 37), whole.index(b"\n", start) + 1, len(whole) - 1, len(whole)):
        file.write_bytes(whole[:end])
        await restore(store)
        await archive(store, folder)
        assert file.read_bytes() == whole
    assert not list(folder.glob("*.torn"))


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o640), (0o077, 0o600)])
async def test_the_archives_files_are_for_the_group_unless_the_umask_says_otherwise(store, folder, umask, mode):
    await add(store, [0])
    before = os.umask(umask)
    try:
        await archive(store, folder)
    finally:
        os.umask(before)
    assert {each.stat().st_mode & 0o777 for each in folder.iterdir() if each.name != "lock"} == {mode}


async def test_a_draft_that_a_kill_left_behind_troubles_nobody_and_does_not_stay(store, folder):
    await add(store, [0])
    await archive(store, folder)
    names = sorted(folder.iterdir())
    (folder / ".new").write_bytes(b'{"now":17')
    assert prove(folder, store.keys.namespace).ok
    await archive(store, folder)
    assert sorted(folder.iterdir()) == names


async def test_a_line_that_someone_appended_is_never_signed(store, folder):
    await add(store, [0, 1])
    await archive(store, folder)
    [file] = folder.glob("*.jsonl")
    last = file.read_bytes().splitlines()[-1]
    file.write_bytes(file.read_bytes() + chain.join(chain.parse(last).record, 3, chain.digest(last)) + b"\n")
    await add(store, [2])
    await archive(store, folder)
    assert story(folder) == [0, 1, 2]
    assert prove(folder, store.keys.namespace).ok is True


async def test_unknown_fields_are_kept_and_damage_holds_nothing_up(store, folder):
    future = {"later": {"deep": [1, None, 2**70, "ü\u2028"]}, "seq": "mine", "hash": ',"chain":{"seq":9'}
    await add_at(store, "*", **future)
    await store.call("XADD", store.keys.audit(), "*", "record", "not json")
    await add(store, [7])
    await archive(store, folder)
    first, second, third = on_disk(folder)
    assert future.items() <= first.items()
    assert second["text"] == "not json"
    assert third["number"] == 7
    assert prove(folder, store.keys.namespace).ok


async def test_a_newer_format_is_refused_in_redis_and_on_disk(store, folder):
    await add(store, [0, 1])
    await add_at(store, "*", format=2)
    with pytest.raises(Unreadable, match=r"format 2.*Upgrade"):
        await archive(store, folder, window=1)
    assert await length(store) == 3
    (folder / "archive.json").write_text('{"format": 2}')
    with pytest.raises(Unreadable, match=r"audit holds data in format 2.*Upgrade"):
        await archive(store, folder)


async def test_one_archiver_a_folder_and_one_folder_a_namespace(store, folder, tmp_path, redis_url):
    await add(store, range(3))
    async with running(store, folder):
        await until(lambda: len(list(folder.glob("*.jsonl"))) and len(story(folder)) == 3)
        with pytest.raises(Conflict, match="Another archiver"):
            await archive(store, folder)
        with pytest.raises(Conflict, match=f"not the archive of.*last in {folder}"):
            await archive(store, tmp_path / "second")
    assert [each.name for each in (tmp_path / "second").iterdir()] == ["lock"]
    async with Store(redis_url, "another", store.keyring) as other:
        with pytest.raises(Conflict, match=f"archive of the namespace '{store.keys.namespace}'"):
            await archive(other, folder)
    async with Archiver(store, signer(store.keys.namespace, "x" * 32), Duties(folder=folder)) as stranger:
        with pytest.raises(Conflict, match="signed with another key"):
            await stranger.resume()


@pytest.mark.parametrize("loss", ["whole", "end"])
async def test_a_lost_archive_is_refused_until_it_is_abandoned_by_name(store, folder, tmp_path, loss):
    await add(store, [0, 1])
    await archive(store, folder)
    if loss == "end":
        shutil.copytree(folder, tmp_path / "other")
    await add(store, [2, 3, 4])
    await archive(store, folder, window=2)
    await add(store, [5])
    with pytest.raises(Conflict, match=r"audit\.abandon") as refusal:
        await archive(store, tmp_path / "other", abandon="something else")
    for _ in range(2):
        await archive(store, tmp_path / "other", abandon=str(refusal.value).split('"')[1])
    before_the_loss = []
    if loss == "end":
        before_the_loss = [0, 1]
    assert story(tmp_path / "other") == [*before_the_loss, 3, 4, 5, "abandoned"]
    assert prove(tmp_path / "other", store.keys.namespace).ok
    with pytest.raises(Conflict):
        await archive(store, folder)


async def test_a_wiped_redis_is_noticed_while_running_even_if_its_ids_go_backwards(store, folder):
    await add(store, [0, 1])
    async with archiver(store, folder) as role:
        await role.resume()
        await role.drain()
        await store.call("DEL", *_keys(store))
        await add_at(store, "1000-0", number=2)
        task = asyncio.create_task(role.run())
        await until(lambda: len(story(folder)) == 4)
        task.cancel()
        await asyncio.wait([task])
    assert story(folder) == [0, 1, 2, "rewound"]
    assert prove(folder, store.keys.namespace).ok is True


async def test_a_restored_redis_that_reuses_an_id_loses_nothing_and_repeats_nothing(store, folder):
    await add_at(store, "1000-0", number=0)
    await archive(store, folder)
    await add_at(store, "1001-0", number=1)
    await snapshot(store)
    await add_at(store, "1002-0", number=2)
    await add_at(store, "1003-0", number=3)
    await archive(store, folder)
    for number in (4, 5):
        await restore(store)
        await add_at(store, "1002-0", number=number)
        await archive(store, folder)
        await archive(store, folder)
    assert story(folder) == [0, 1, 2, 3, 4, "rewound", 5, "rewound"]


async def test_records_that_another_hand_trimmed_leave_a_gap_on_record(store, folder):
    await add(store, [0])
    await archive(store, folder)
    await add(store, [1, 2, 3])
    await store.call("XTRIM", store.keys.audit(), "MAXLEN", 2)
    await archive(store, folder)
    assert story(folder) == [0, 2, 3, "trimmed"]


async def test_a_folder_removed_under_a_running_archiver_stops_the_trimming(store, folder):
    await add(store, [0])
    async with running(store, folder, window=1) as role:
        await until(lambda: store.call("HEXISTS", store.keys.archive(), "kept"))
        await until(lambda: list(folder.glob("*.jsonl")) and story(folder))
        folder.rename(folder.with_name("moved"))
        await add(store, [1, 2])
        await until(lambda: "audit.abandon" in role.health().problem)
        assert await length(store) == 3
        folder.rename(folder.with_name("stand-in"))
        folder.with_name("moved").rename(folder)
        await until(lambda: not role.health().problem)
    assert story(folder) == [0, 1, 2]


async def test_pruning_keeps_the_chain_good_and_deleting_by_hand_does_not(store, folder):
    now = int(time.time() * 1000)
    namespace = store.keys.namespace
    write(folder, [[(now - age * DAY, {"number": age})] for age in (500, 450, 300, 1)], namespace)
    await archive(store, folder)
    oldest = min(folder.glob("*.jsonl"))
    kept = oldest.read_bytes()
    oldest.unlink()
    assert prove(folder, namespace).fault.message == "Record 1 was removed."
    oldest.write_bytes(kept)

    async with running(store, folder):
        await until(lambda: not oldest.exists())
        await until(lambda: len(list(folder.glob("*.jsonl"))) == 3)
    proof = prove(folder, namespace)
    assert story(folder) == [300, 1, "rewound", "audit.pruned"]
    assert await length(store) == 2
    assert proof.ok is True
    assert proof.first == 3
    assert proof.notes == ["Records 1 to 2 were pruned under audit.retain."]

    # A record in the stream is not enough: the leave to prune is signed.
    await add_at(store, "*", **{**on_disk(folder)[-1], "through": 3, "chain": None})
    await archive(store, folder)
    min(folder.glob("*.jsonl")).unlink()
    assert prove(folder, namespace).fault.message == "Record 3 was removed."


@pytest.mark.parametrize("name", ["2001-01-01.jsonl", "2001-00-00.jsonl"])
async def test_renaming_a_file_does_not_get_it_pruned(store, folder, name):
    await add(store, [0])
    await archive(store, folder)
    next(folder.glob("*.jsonl")).rename(folder / name)
    async with archiver(store, folder) as role:
        await role.resume()
        await role.prune(int(time.time() * 1000))
    assert story(folder) == [0]


async def test_a_checkpoint_is_sent_only_when_it_is_new_and_due(store, folder):
    async def sent():
        return [json.loads(flat[1]) for _, flat in await store.call("XRANGE", store.keys.notices(), "-", "+")]

    await add(store, [0])
    async with running(store, folder, notify="anchor"):
        [notice] = await until(sent)
    async with running(store, folder, notify="anchor"):
        for number in (1, 2):
            await add(store, [number])
            await until(lambda number=number: number in story(folder))
    assert len(await sent()) == 1
    assert notice["route"]["channels"] == ["anchor"]
    assert prove(folder, store.keys.namespace, [Checkpoint.parse(notice["code"])]).ok
    async with running(store, folder, notify="anchor", notify_every=1):
        await until(lambda: store.call("EVAL", "return redis.call('XLEN', KEYS[1]) - 1", 1, store.keys.notices()))
    assert [each["data"]["seq"] for each in await sent()] == [1, 3]
