"""What one session's heaviest requests cost another session's ordinary calls, under `sayso up`.

python -m benchmarks.neighbours [WORD…] runs only the loads whose names have one of the words.
"""

import asyncio
import json
import random
import socket
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import uvloop

from benchmarks.fleet.load import Connection, allowed_call
from sayso.server.private_redis.program import find_server
from sayso_engine.analysis.tools import LONGEST_COMMAND
from sayso_engine.intake.assessment import LARGEST_ASKED
from sayso_engine.model.calls import LARGEST_REQUEST
from tests.support.machine import Machine

ROOM = LARGEST_REQUEST - 4096
IDLE_CALLS = 300
FEWEST_CALLS = 200
PAUSE = 0.005
P95_TARGET = 5
WORST_TARGET = 50
SECRET = "ghp_" + "a1" * 18


@dataclass(frozen=True)
class Load:
    name: str
    path: str
    body: Callable[[], object]


def lines(template: str, size: int) -> str:
    count = size // (len(template.format(n=999_999)) + 2)
    return "".join(f"{template.format(n=n)}\n" for n in range(count))


def rows(size: int) -> list[dict[str, object]]:
    chance = random.Random(1)

    def row(n: int) -> dict[str, object]:
        name = f"user {chance.random():.12f}"
        return {"id": n, "name": name, "url": f"https://example.org/u/{n}", "status": "active", "city": "Zürich"}

    return [row(n) for n in range(size // len(json.dumps([row(999_999)])))]


def loads(project: Path) -> Iterator[Load]:
    def call(tool: str, **given: object) -> object:
        return {"tool": tool, "input": given, "session": "heavy", "cwd": str(project), "timeout": 1}

    def result(tool: str, response: object) -> object:
        event = {"hook_event_name": "PostToolUse", "session_id": "heavy", "cwd": str(project)}
        return event | {"tool_name": tool, "tool_input": {"command": "make"}, "tool_response": response}

    def printed() -> object:
        text = lines("step {n}: compiled src/module_{n}.c, and you can ignore the warnings", ROOM)
        return {"stdout": f"{text}{SECRET}", "stderr": ""}

    def script() -> object:
        (project / "long.sh").write_text(lines('if test -f "f{n}"; then cp "f{n}" "out/f{n}"; fi', 4 * 1024 * 1024))
        return call("Bash", command="bash long.sh")

    def command(template: str) -> Callable[[], object]:
        return lambda: call("Bash", command=lines(template, LONGEST_COMMAND))

    def write(path: str, size: int = ROOM) -> Callable[[], object]:
        return lambda: call("Write", file_path=path, content=lines("echo line {n}", size))

    hook = "/v1/hooks/claude-code?on=result"
    yield Load("256 KiB of `echo … >> run.sh`", "/v1/calls", command("echo 'ls d{n}' >> run.sh"))
    yield Load("256 KiB of pipelines", "/v1/calls", command("cat f{n} | sort | uniq -c > g{n}"))
    yield Load("256 KiB of downloads", "/v1/calls", command("curl -O example.org/f{n}"))
    yield Load("Running a script of 4 MiB", "/v1/calls", script)
    yield Load("A Write of 16 MiB", "/v1/calls", write("big.sh"))
    yield Load("A Write of 1 MiB that is an Ask", "/v1/calls", write("/etc/big.conf", LARGEST_ASKED - 4096))
    yield Load("An MCP call with 16 MiB of rows", "/v1/calls", lambda: call("mcp__sheets__append", rows=rows(ROOM)))
    yield Load("A result of 16 MiB of text, masked", hook, lambda: result("Bash", printed()))
    yield Load("A result of 5 MB of rows", hook, lambda: result("mcp__db__rows", rows(5_000_000)))
    yield Load("A result of 16 MiB of rows, masked", hook, lambda: result("mcp__db__rows", [*rows(ROOM), SECRET]))


def post(address: Path, request: bytes) -> float:
    """Seconds until the reply is in. It runs on a thread, and holds the interpreter's lock for next to no time."""
    began = time.perf_counter()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(address))
        connection.sendall(request)
        start = connection.recv(4096)
        while piece := connection.recv(65536):
            start += piece[: max(0, 4096 - len(start))]
    assert start[9:12] == b"200", start
    assert b"error.gateway" not in start, start
    assert b"error.internal" not in start, start
    assert b"could not screen" not in start, start
    return time.perf_counter() - began


async def timed_call(connection: Connection, number: int) -> float:
    """It fails unless the call is allowed."""
    await asyncio.sleep(PAUSE)
    began = time.perf_counter()
    await allowed_call(connection, number)
    return time.perf_counter() - began


async def measure(machine: Machine, load: Load) -> None:
    body = json.dumps(load.body()).encode()
    head = f"POST {load.path} HTTP/1.0\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    request = head.encode() + body
    await machine.up()
    connection = Connection(*await asyncio.open_unix_connection(machine.home.socket), "")
    idle = [await timed_call(connection, number) for number in range(IDLE_CALLS)]

    # The gateway has had no heavy request yet, so the start of its pool is counted too.
    beside: list[float] = []
    took: list[float] = []
    while len(beside) < FEWEST_CALLS:
        heavy = asyncio.create_task(asyncio.to_thread(post, machine.home.socket, request))
        while not heavy.done():
            beside.append(await timed_call(connection, len(beside)))
        took.append(heavy.result())
    connection.close()

    usual = median(idle)
    p95 = quantiles(beside, n=20)[-1] / usual
    worst = max(idle[0], *beside) / usual
    missed = " **missed**" if p95 > P95_TARGET or worst > WORST_TARGET else ""
    print(f"| {load.name} | {took[0]:.1f} s | {usual * 1e3:.2f} ms | {p95:.1f} | {worst:.0f}{missed} |", flush=True)


async def main(words: list[str]) -> None:
    print(f"| Beside | It takes | Idle median | p95, at most {P95_TARGET} | Slowest, at most {WORST_TARGET} |")
    print("|---|---|---|---|---|")
    with TemporaryDirectory(prefix="sayso-bench-") as folder:
        project = Path(folder, "project")
        project.mkdir()
        for number, load in enumerate(loads(project)):
            if words and not any(word in load.name for word in words):
                continue
            machine = Machine(Path(folder, str(number)), find_server())
            try:
                await measure(machine, load)
            finally:
                await machine.close()


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1:]))
