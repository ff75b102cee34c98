"""The pool of worker processes."""

import asyncio
import os
import pickle
from contextlib import suppress
from functools import partial

import pytest

from channel_contracts.waiting import until
from sayso_base.errors import BadInput
from sayso_engine.model.budget import Budget, Heavy
from sayso_engine.pool.jobs import Submitter
from sayso_engine.pool.parcels import Bytes, Parcel
from sayso_engine.pool.processes import ProcessPool, Unfinished
from tests.support.engine import pool_jobs

pytestmark = pytest.mark.slow

ANA = Submitter("ana", "s1")


@pytest.fixture
async def pools(monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    tending = []

    def start(**settings):
        pool = ProcessPool(**settings)
        tending.append(asyncio.create_task(pool.tend()))
        return pool

    yield start
    for task in tending:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def test_light_job_is_done_on_the_spot_and_a_heavy_one_in_a_process_that_is_used_again(pools):
    pool = pools()
    assert await pool.run(pool_jobs.light_pid, ANA) == os.getpid()
    worker = await pool.run(pool_jobs.heavy_pid, ANA)
    assert worker != os.getpid()
    assert await pool.run(pool_jobs.heavy_pid, ANA) == worker


async def test_large_parcel_crosses_whole_and_is_not_opened_on_the_loop(pools):
    data = os.urandom(1_000_000)
    parcel = await pools().run(partial(pool_jobs.wrapped, Bytes.of(data)), ANA)
    with pytest.raises(Heavy):
        parcel.open(Budget(light=True))
    assert parcel.open(Budget()) == data
    assert pickle.loads(pickle.dumps(Parcel("small"), 5)).open(Budget(light=True)) == "small"


async def test_errors_and_log_lines_come_back_to_the_gateway(pools, caplog):
    with pytest.raises(BadInput, match="no good"):
        await pools().run(pool_jobs.complain, ANA)
    assert "about to fail" in caplog.text


async def test_session_has_one_job_under_way_and_a_caller_leaves_room_for_another(pools, tmp_path):
    pool = pools(size=3)
    crowd = [("ana", "s1"), ("ana", "s1"), ("ana", "s2"), ("ana", "s3")]
    jobs = [
        asyncio.create_task(pool.run(partial(pool_jobs.wait_in, tmp_path, session), Submitter(caller, session)))
        for caller, session in crowd
    ]
    await until(lambda: len(list(tmp_path.iterdir())) == 2)
    assert await pool.run(pool_jobs.heavy_pid, Submitter("bo", "s1"))
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".s1", ".s2"]
    (tmp_path / "go").touch()
    await asyncio.gather(*jobs)


async def test_overdue_job_fails(pools, tmp_path):
    with pytest.raises(Unfinished, match="could not read all of it"):
        await pools(deadline=1).run(partial(pool_jobs.wait_in, tmp_path, "s1"), ANA)


async def test_job_whose_caller_has_gone_is_ended(pools, tmp_path):
    job = asyncio.create_task(pools(longest_idle=0.05).run(partial(pool_jobs.wait_in, tmp_path, "s1"), ANA))
    [started] = await until(lambda: list(tmp_path.iterdir()))
    job.cancel()
    await until(lambda: not is_running(int(started.stem)))


async def test_death_of_a_process_fails_only_its_job(pools):
    pool = pools()
    with pytest.raises(Unfinished, match="died"):
        await pool.run(pool_jobs.die, ANA)
    assert await pool.run(pool_jobs.heavy_pid, ANA)


async def test_idle_process_is_ended(pools):
    worker = await pools(longest_idle=0.05).run(pool_jobs.heavy_pid, ANA)
    await until(lambda: not is_running(worker))


async def test_process_imports_nothing_from_the_folder_that_sayso_was_started_in(pools, tmp_path, monkeypatch):
    (tmp_path / "queue.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    assert await pools().run(pool_jobs.heavy_pid, ANA)
