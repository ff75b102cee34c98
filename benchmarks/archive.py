"""Peak memory and speed of the archive's commands, at ten thousand records and at a million. Flat memory gives 1.0.

The real archiver fills each archive from a real Redis. It needs about 1 GB of temporary disk.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sayso.server.private_redis.program import find_server
from sayso.server.private_redis.server import PrivateRedis
from sayso_approvals.archive.archiver import Archiver, Duties
from sayso_approvals.archive.signatures import Signer
from sayso_approvals.model.records import Record
from sayso_approvals.redis.store import Plan, Store
from sayso_base.keyring import Keyring

SIZES = 10_000, 1_000_000
COMMANDS = "audit verify", "log", "log --json", "log --csv", "log --verdict deny", "log --last 10"
# A child's peak starts at its parent's size, so each command is measured from a small Python of its own.
METER = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(used.ru_maxrss, used.ru_utime + used.ru_stime)"
)


def call(number):
    denied = number % 50 == 0
    fields = {
        "verdict": "deny" if denied else "allow",
        "observed": False,
        "rules": ["git.force_push"] if denied else [],
        "title": "No rule objects to this call",
        "tool": "Bash",
        "detail": f"pytest -q tests/test_{number}.py --maxfail 1",
        "cut": False,
        "digest": f"{number:064x}",
        "caller": "local",
        "agent": "claude-code",
        "host": "laptop",
        "cwd": "/home/dev/project",
        "session": f"{number // 300:032x}",
    }
    return Record("call", fields)


async def fill(home, count):
    """Gives the archiver's seconds, and the bytes that Redis holds afterwards."""
    keyring = Keyring("k" * 32)
    spent = 0.0
    async with (
        PrivateRedis(find_server(), home / "redis").running() as url,
        Store(url, "sayso", keyring) as store,
        Archiver(store, Signer(keyring, "sayso"), Duties(folder=home / "audit")) as archiver,
    ):
        await archiver.resume()
        for start in range(0, count, 5000):
            plan = Plan()
            for number in range(start, start + 5000):
                plan.record(call(number))
            await store.commit(plan)
            started = time.perf_counter()
            await archiver.drain()
            spent += time.perf_counter() - started
        return spent, await store.call("MEMORY", "USAGE", store.keys.audit(), "SAMPLES", 0)


def measure(home, command):
    """Gives megabytes, and seconds of CPU."""
    line = [sys.executable, "-c", METER, sys.executable, "-m", "sayso", *command.split()]
    env = {"HOME": str(home), "SAYSO_HOME": str(home), "PATH": os.defpath}
    peak, seconds = subprocess.run(line, env=env, capture_output=True, check=True).stdout.split()
    return int(peak) / (2**20 if sys.platform == "darwin" else 2**10), float(seconds)


def main():
    results = {}
    for count in SIZES:
        with tempfile.TemporaryDirectory(prefix="sayso-") as folder:
            home = Path(folder)
            spent, held = asyncio.run(fill(home, count))
            size = sum(file.stat().st_size for file in (home / "audit").iterdir())
            print(
                f"{count:,} records: archived {count / spent:,.0f} a second, {size / count:.0f} bytes each, "
                f"{held / 2**20:.1f} MB left in Redis",
                flush=True,
            )
            results[count] = {command: measure(home, command) for command in COMMANDS}
    few, many = SIZES
    print(f"\n{'':22}{f'MB at {few:,}':>15}{f'MB at {many:,}':>18}{'ratio':>7}{'CPU s':>8}{'records/s':>12}")
    for command in COMMANDS:
        (small, _) = results[few][command]
        (large, seconds) = results[many][command]
        rate = "" if "--last" in command else f"{many / seconds:,.0f}"
        print(f"{command:22}{small:15.1f}{large:18.1f}{large / small:7.2f}{seconds:8.1f}{rate:>12}")


if __name__ == "__main__":
    main()
