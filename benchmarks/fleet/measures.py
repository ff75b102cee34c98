"""Each measure gives rows: what was found, and how that stands to its target."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from statistics import median

from benchmarks.fleet.load import Connection, allowed_call, call, spread
from benchmarks.fleet.stand import Stand, cpu_seconds, fleet, machine_with_slack, resident_mb
from channel_contracts.rig import Shown
from channel_contracts.waiting import until
from sayso_approvals.model.lifecycle import Cancelled
from sayso_channels import Action
from tests.support.machine import table

_numbers = itertools.count()


@dataclass(frozen=True)
class Row:
    measure: str
    result: str
    target: str
    share: float
    """Of what the target allows. Up to 1 meets it."""


async def throughput(scale: float) -> AsyncIterator[Row]:
    async with fleet() as stand:
        count = int(5000 * scale)
        seconds = {stand.baseline: [], stand.port: []}
        # They take turns, so that a busy moment falls on both. The archiver runs, and catches up within Sayso's turn.
        for port in list(seconds) * 6:
            began = time.perf_counter()
            await spread(port, stand.token, count, allowed_call)
            while (await stand.approvals.audit.extent()).backlog > count // 10:
                await asyncio.sleep(0.01)
            seconds[port].append(time.perf_counter() - began)
        theirs, ours = (count / median(each[1:]) for each in seconds.values())
    result = f"{ours / theirs:.2f} of the baseline's ({ours:,.0f} against {theirs:,.0f})"
    yield Row("Allowed calls a second", result, "at least 0.5", 0.5 * theirs / ours)


async def _latencies(stand: Stand, count: int) -> tuple[float, float, float]:
    """The medians, in seconds, of a baseline round trip, an Ask until its prompt, and a tap until the release."""
    slack = stand.slack
    place = stand.timed.place
    baseline = await Connection.to(stand.baseline, "")
    caller = await stand.connection()
    trips = []
    prompts = []
    releases = []
    for _ in range(count):
        for number in range(10):
            began = time.perf_counter()
            await allowed_call(baseline, number)
            trips.append(time.perf_counter() - began)
        slack.arrived.clear()
        began = time.perf_counter()
        ask = (await caller.request("POST", "/v1/calls", call(f"git push --force origin b{next(_numbers)}")))["ask"]
        caller.send("GET", f"/v1/asks/{ask['id']}?wait=30")
        await slack.arrived.wait()
        prompts.append(slack.arrived_at - began)
        await asyncio.sleep(0.03)

        began = time.perf_counter()
        tap = asyncio.create_task(
            slack.tap(stand.timed, Shown(place, list(slack.messages[place])[-1], ""), Action.ALLOW)
        )
        assert (await caller.receive())["allowed"]
        releases.append(time.perf_counter() - began)
        await tap
        await asyncio.sleep(0.03)
    baseline.close()
    caller.close()
    return median(trips), median(prompts), median(releases)


async def _open_crowd(stand: Stand, count: int, deadline: float) -> list[dict[str, str]]:
    asks = []

    async def open_one(connection: Connection, number: int) -> None:
        wanted = call(f"git reset --hard HEAD~{next(_numbers)}", f"crowd{number % 200}")
        wanted["timeout"] = max(0.01, deadline - time.time())
        asks.append((await connection.request("POST", "/v1/calls", wanted))["ask"])

    await spread(stand.port, stand.token, count, open_one, clients=8)
    return asks


async def _archived_memory(stand: Stand) -> int:
    """Redis's memory, without the streams, whose length does not depend on what is pending."""
    store = stand.approvals.store
    streams = [
        await store.call("MEMORY", "USAGE", key, "SAMPLES", 0) for key in (store.keys.audit(), store.keys.changes())
    ]
    return await stand.redis_info("used_memory") - await stand.redis_info("mem_aof_buffer") - sum(streams)


async def answering(scale: float) -> AsyncIterator[Row]:
    async with fleet() as stand:
        samples = max(20, int(200 * scale))
        crowd = int(10_000 * scale)
        await _latencies(stand, 10)
        trip, *idle = await _latencies(stand, samples)
        names = "Ask until its prompt", "Tap until the release"
        for name, seconds, most in zip(names, idle, (15, 10), strict=True):
            result = f"{seconds / trip:.1f} round trips ({seconds * 1e3:.1f} ms; one is {trip * 1e3:.2f} ms)"
            yield Row(name, result, f"at most {most}", seconds / trip / most)

        await stand.settled()
        memory = await _archived_memory(stand)
        connections = await stand.redis_info("connected_clients")
        asks = await _open_crowd(stand, crowd, time.time() + 3600)
        waiters = [await stand.connection() for _ in asks]
        for waiter, ask in zip(waiters, asks, strict=True):
            waiter.send("GET", f"/v1/asks/{ask['id']}?wait=3600")
        await until(lambda: len(stand.slack.messages[stand.crowd.place]) > crowd, 900)
        await stand.settled()
        each = (await _archived_memory(stand) - memory) / crowd - len(asks[0]["detail"])
        yield Row(
            "Redis memory for a pending Ask", f"{each / 1000:.1f} kB beyond its command", "at most 4", each / 4000
        )

        busy_trip, *busy = await _latencies(stand, samples)
        now = await stand.redis_info("connected_clients")
        for name, before, seconds in zip(names, idle, busy, strict=True):
            times = (seconds / busy_trip) / (before / trip)
            result = f"{times:.2f} times the idle figure; {now} Redis connections, {connections} before"
            yield Row(f"{name}, {crowd:,} waiting", result, "at most 1.5", times / 1.5)
        for waiter in waiters:
            waiter.close()


async def _show_crowd(stand: Stand, count: int, deadline: float) -> bool:
    """Opens Asks that all fall due at the deadline. False if that comes before each has its prompt."""
    await _open_crowd(stand, count, deadline)
    messages = stand.slack.messages[stand.crowd.place]
    while len(messages) <= count and time.time() < deadline:
        await asyncio.sleep(0.05)
    return time.time() < deadline


async def _set_up_time(count: int) -> float:
    """Seconds to open and show this many Asks, from a rehearsal with a tenth of them."""
    async with fleet() as stand:
        began = time.time()
        await _show_crowd(stand, count // 10, began + 900)
        return 10 * (time.time() - began)


async def expiry(scale: float) -> AsyncIterator[Row]:
    """The deadline is fixed before the Asks are opened. If the machine slows and it comes too soon, all starts over."""
    crowd = int(10_000 * scale)
    lead = await _set_up_time(crowd)
    took = None
    while took is None:
        lead = 1.5 * lead + 5
        async with fleet() as stand:
            allowance = await spread(stand.baseline, "", 3 * crowd, allowed_call)
            deadline = time.time() + lead
            if await _show_crowd(stand, crowd, deadline):
                await asyncio.sleep(deadline - time.time())
                while await stand.approvals.ledger.pending_count():
                    await asyncio.sleep(0.02)
                took = time.time() - deadline
    result = f"{took / allowance:.2f} of the time for {3 * crowd:,} baseline requests ({took:.1f} s)"
    yield Row(f"Closing {crowd:,} Asks due at once", result, "at most 1", took / allowance)


async def idling(scale: float) -> AsyncIterator[Row]:
    async with machine_with_slack() as (machine, slack):
        machine.configure(table("channels.team", slack.config()), listen=0)
        pids = (await machine.up()).process.pid, machine.redis_pid
        await asyncio.sleep(5)
        before = list(map(cpu_seconds, pids))
        seconds = max(10, 60 * scale)
        await asyncio.sleep(seconds)
        cpu = [100 * (cpu_seconds(pid) - was) / seconds for pid, was in zip(pids, before, strict=True)]
        memory = list(map(resident_mb, pids))
    yield Row("Idle `up`: memory", f"{memory[0]:.0f} MB, and {memory[1]:.0f} for Redis", "under 100", memory[0] / 100)
    yield Row("Idle `up`: share of a core", f"{cpu[0]:.2f}%, and {cpu[1]:.2f}% for Redis", "under 1", cpu[0])


async def endurance(scale: float) -> AsyncIterator[Row]:
    """In ten rounds. The first two warm things up, and fill the streams to their caps."""
    async with fleet() as stand:
        store = stand.approvals.store
        calls = int(20_000 * scale)
        asks = int(2000 * scale)
        samples = []
        for _ in range(10):
            await spread(stand.port, stand.token, calls, allowed_call)
            for _ in range(10):
                opened = await _open_crowd(stand, asks // 10, time.time() + 600)
                await until(lambda: len(stand.slack.messages[stand.crowd.place]) > len(samples) * asks, 120)
                await asyncio.gather(*(stand.approvals.ledger.apply(ask["id"], Cancelled()) for ask in opened))
            await stand.settled()
            keys = await store.call("KEYS", "{sayso}:*")
            lives = await store.batch(*(("PTTL", key) for key in keys))
            lasting = [key for key, life in zip(keys, lives, strict=True) if life == -1]
            size = sum(await store.batch(*(("MEMORY", "USAGE", key, "SAMPLES", 0) for key in lasting)))
            samples.append(({role: resident_mb(pid) for role, pid in stand.pids.items()}, len(lasting), size))
    (early, keys_then, size_then) = samples[1]
    (late, keys_now, size_now) = samples[-1]
    role = max(early, key=lambda role: late[role] / early[role])
    after = f"{10 * calls:,} calls and {10 * asks:,} Asks"
    result = f"{late[role] / early[role]:.2f} times ({role}: {early[role]:.0f} to {late[role]:.0f} MB)"
    yield Row(f"Most growth in a role over {after}", result, "flat: 1.1", late[role] / early[role] / 1.1)
    result = f"{keys_then} to {keys_now} keys, {size_then / 1e6:.1f} to {size_now / 1e6:.1f} MB"
    yield Row(
        "What Redis keeps past retention", result, "flat: 1.1", max(keys_now / keys_then, size_now / size_then) / 1.1
    )


MEASURES = {each.__name__: each for each in (throughput, answering, expiry, idling, endurance)}
