"""What 5,000 rules add to a call through a real gateway, and how long loading them keeps the gateway from others.

python -m benchmarks.rules
"""

import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sayso.client import short_path
from sayso.config.home import Home
from tests.support.engine.rule_mixes import as_permissions, as_routes, many_rules

ROUNDS = 40
RULES = many_rules(5000)
EMPTY = "no rules"
CASES = {
    EMPTY: ("", ""),
    "in policy.toml": (as_permissions(RULES), ""),
    "in a .sayso.toml": ("", as_permissions(RULES)),
    "as 500 routes": (as_routes(RULES), ""),
    "as 5,000 routes": (as_routes(RULES, each=1), ""),
}
"""The text of policy.toml and of the project's file."""
CALLS = [
    ("Bash", {"command": "git status"}),
    ("Bash", {"command": "npm run build && npm test -- --profile ci | tail -20"}),
    ("Bash", {"command": "grep -rn TODO services/svc12/src | head"}),
    ("Bash", {"command": 'for f in src/*.py; do uv run ruff check "$f"; done'}),
    ("Bash", {"command": "curl -s https://docs.example.org/guide -o guide.html"}),
    ("Read", {"file_path": "services/svc7/README.md"}),
    ("Edit", {"file_path": "src/app.py", "old_string": "a", "new_string": "b"}),
    ("WebFetch", {"url": "https://www.example.org/page"}),
    ("mcp__github__list_issues", {"repo": "ours"}),
]


class Gateway:
    """One connection to a running `sayso up`."""

    def __init__(self, home: Home, project: Path, connection: http.client.HTTPConnection, pid: int) -> None:
        self._pid = pid
        self.home = home
        self._project = project
        self._connection = connection

    def call(self, tool: str, tool_input: dict[str, str]) -> float:
        """The seconds that an allowed call takes."""
        body = json.dumps({"tool": tool, "input": tool_input, "cwd": str(self._project), "session": "s"})
        began = time.perf_counter()
        reply = self._request("POST", "/v1/calls", body)
        took = time.perf_counter() - began
        assert json.loads(reply)["verdict"] == "allow", reply
        return took

    def ping(self) -> float:
        """The seconds that a request takes which needs only the event loop."""
        began = time.perf_counter()
        self._request("GET", "/healthz")
        return time.perf_counter() - began

    def processor_time(self) -> float:
        """The seconds for which its event loop has run. Waiting for Redis's disk does not count."""
        return int(Path(f"/proc/{self._pid}/schedstat").read_text().split()[0]) / 1e9

    def _request(self, method: str, path: str, body: str | None = None) -> bytes:
        self._connection.request(method, path, body)
        return self._connection.getresponse().read()


@contextmanager
def gateway(policy: str, project_rules: str) -> Iterator[Gateway]:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        home = Home(Path(folder, "home"))
        home.create()
        home.policy.write_text(policy)
        project = Path(folder, "project")
        (project / ".git").mkdir(parents=True)
        if project_rules:
            (project / ".sayso.toml").write_text(project_rules)
        env = os.environ | {"SAYSO_HOME": str(home.path), "SAYSO_GATEWAY__LISTEN": "off"}
        command = [sys.executable, "-m", "sayso", "up"]
        up = stack.enter_context(subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE))
        stack.callback(up.terminate)
        assert up.stderr
        assert any(b"Sayso is running" in line for line in up.stderr), "sayso up did not start"
        connection = stack.enter_context(closing(http.client.HTTPConnection("localhost")))
        connection.sock = socket.socket(socket.AF_UNIX)
        with short_path(home.socket) as address:
            connection.sock.connect(address)
        yield Gateway(home, project, connection, up.pid)


def longest_stall(idle: Gateway) -> float:
    """The slowest reply in the two seconds after the rules are saved."""
    idle.home.policy.write_text(as_permissions(RULES))
    end = time.monotonic() + 2
    slowest = 0.0
    while time.monotonic() < end:
        slowest = max(slowest, idle.ping())
    return slowest


def main() -> None:
    times: dict[str, list[float]] = {name: [] for name in CASES}
    work: dict[str, list[float]] = {name: [] for name in CASES}
    with ExitStack() as stack:
        gateways = {name: stack.enter_context(gateway(*files)) for name, files in CASES.items()}
        # They take turns, so that a busy moment on the machine falls on all alike.
        for _ in range(ROUNDS):
            for name, each in gateways.items():
                before = each.processor_time()
                times[name] += [each.call(*call) for call in CALLS]
                work[name].append((each.processor_time() - before) / len(CALLS))
        stall = longest_stall(gateways[EMPTY])

    print(f"{len(RULES):,} rules, {ROUNDS * len(CALLS)} allowed calls each")
    print(f"{'':20}{'median':>10}{'against none':>14}{'processor':>12}{'against none':>14}")
    for name in CASES:
        taken = statistics.median(times[name])
        worked = statistics.median(work[name])
        print(f"{name:20}{taken * 1e6:8.0f}µs{taken / statistics.median(times[EMPTY]):14.2f}", end="")
        print(f"{worked * 1e6:10.0f}µs{worked / statistics.median(work[EMPTY]):14.2f}")
    print(f"While they are loaded, the slowest other request takes {stall * 1e3:.0f} ms.")


if __name__ == "__main__":
    main()
