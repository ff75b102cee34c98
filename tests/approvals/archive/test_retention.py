"""Files still go when they are old, on a machine that is seldom awake, and never sooner."""

import random
import time

import pytest

from sayso_approvals.archive.archiver import Archiver, Duties
from sayso_approvals.archive.clock_leaps import LONG, ClockHistory
from sayso_approvals.redis.store import Store
from sayso_base.keyring import Keyring
from sayso_base.times import DAY, HOUR, MINUTE
from tests.support.archives import KEY, add, prove, signer, story
from tests.support.clocks import Clock, needs_jumps, redis_under

START = 20_000 * DAY


class Life:
    """A history of the clock, beside the time that has really passed since record 1 was made."""

    def __init__(self):
        self.history = ClockHistory(START)
        self.passed = 0
        self.error = 0

    def run(self, hours):
        for _ in range(hours):
            self.passed += HOUR
            self.look(HOUR)

    def sleep(self, hours):
        self.passed += hours * HOUR
        self.look(0)

    def set_wrong_by(self, error):
        self.error = error
        self.look(0)

    def look(self, ran):
        self.history = self.history.read(START + self.passed + self.error, ran=ran, newest=1)

    @property
    def age(self):
        return self.history.now - START - self.history.doubt(1)


@pytest.mark.parametrize(("awake", "days_late"), [(24, 0), (8, 3), (1, 24)])
def test_time_asleep_counts_after_a_day_of_running(awake, days_late):
    life = Life()
    for _ in range(400):
        life.sleep(24 - awake)
        life.run(awake)
    assert life.passed - days_late * DAY <= life.age <= life.passed


def test_a_long_jump_never_counts_however_long_it_lasts():
    life = Life()
    life.set_wrong_by(500 * DAY)
    life.run(24 * 90)
    assert life.age == life.passed
    life.set_wrong_by(0)
    life.run(24)
    assert life.age == life.passed


@pytest.mark.parametrize("seed", range(20))
def test_no_series_of_jumps_that_last_hours_makes_a_record_older_than_it_is(seed):
    dice = random.Random(seed)
    life = Life()
    for _ in range(60):
        life.set_wrong_by(dice.choice([-1, 1]) * dice.choice([HOUR, 3 * DAY, LONG - DAY, LONG + DAY, 500 * DAY]))
        for _ in range(dice.randrange(23)):
            life.run(1)
            assert life.age <= life.passed
        life.set_wrong_by(0)
        life.sleep(dice.choice([0, 0, 16]))
        life.run(dice.randrange(30))
        assert life.age <= life.passed
    life.run(24)
    assert life.age == life.passed


class Laptop:
    """A real archiver and Redis, whose clock and timer are moved by hand."""

    def __init__(self, store, clock, folder):
        self.store = store
        self.clock = clock
        self.folder = folder
        self.timer = 0

    async def work(self, hours, number):
        """Start the archiver, make one record, and run on."""
        duties = Duties(folder=self.folder, retain=3 * DAY)
        async with Archiver(self.store, signer("sayso"), duties, lambda: self.timer) as role:
            await role.resume()
            await add(self.store, [number])
            await role.drain()
            for _ in range(hours * 60):
                self.timer += 60
                self.wait(MINUTE)
                await role.drain()
            await role.prune(int(time.time() * 1000) + self.clock.ahead)

    def wait(self, length):
        self.clock.set(self.clock.ahead + length)


@pytest.fixture
async def laptop(redis_program, tmp_path):
    clock = Clock(tmp_path / "clock")
    clock.set(HOUR - int(time.time() * 1000) % DAY)
    with redis_under(clock, redis_program, tmp_path / "redis") as server:
        async with Store(f"redis://127.0.0.1:{server.port}", "sayso", Keyring(KEY)) as store:
            yield Laptop(store, clock, tmp_path / "audit")


@needs_jumps
@pytest.mark.slow
async def test_a_laptop_that_is_restarted_daily_prunes_and_a_jump_meanwhile_costs_nothing(laptop):
    for day in range(7):
        await laptop.work(9, day)
        laptop.wait(15 * HOUR)
    kept = story(laptop.folder)
    assert 0 not in kept
    assert {3, 4, 5, 6} <= set(kept)

    laptop.wait(500 * DAY)
    await laptop.work(5, "ahead")
    assert {4, 5, 6} <= set(story(laptop.folder))
    laptop.wait(-500 * DAY)
    for day in range(8, 15):
        laptop.wait(15 * HOUR)
        await laptop.work(9, day)
    kept = story(laptop.folder)
    assert "ahead" not in kept
    assert {11, 12, 13, 14} <= set(kept)
    assert prove(laptop.folder).ok
