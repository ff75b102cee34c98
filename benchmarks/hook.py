"""The whole installed hook on an allowed call, wrapper and audit included, beside a bare Python and two other guards.

Each is started as an agent would start it. The other guards are looked for on PATH, and left out if they are not there.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sayso.agents.hooks.command import hook_command
from sayso.agents.registry import AGENTS
from sayso.config.home import Home

ROUNDS = 200
BARE = "python -I -S -c pass"
PEERS = {"agentbelay": "belay hook claude-code", "cc-safety-net": "cc-safety-net hook --coding-cli"}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder, "home"))
        project = Path(folder, "project")
        project.mkdir()
        env = {"HOME": folder, "SAYSO_HOME": str(home.path), "SAYSO_GATEWAY__LISTEN": "off", "PATH": os.environ["PATH"]}
        payload = json.dumps(AGENTS["claude-code"].probe("cat notes.txt", str(project)) | {"session_id": "s"}).encode()
        commands = {
            BARE: [str(Path(sys.executable).resolve()), "-I", "-S", "-c", "pass"],
            "Sayso": ["/bin/sh", "-c", hook_command(home, "claude-code", 60)],
            **{name: ["/bin/sh", "-c", line] for name, line in PEERS.items() if shutil.which(line.split()[0])},
        }
        if "agentbelay" in commands:
            subprocess.run(["belay", "init"], cwd=project, env=env, capture_output=True, check=True)
        times: dict[str, list[float]] = {name: [] for name in commands}
        with subprocess.Popen(
            [sys.executable, "-m", "sayso", "up"], env=env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as up:
            try:
                assert up.stderr
                assert any(b"Sayso is running" in line for line in up.stderr), "sayso up did not start"
                for _ in range(ROUNDS):
                    for name, command in commands.items():
                        began = time.perf_counter()
                        done = subprocess.run(
                            command, input=payload, cwd=project, env=env, capture_output=True, check=True
                        )
                        times[name].append(time.perf_counter() - began)
                        assert b"deny" not in done.stdout, done.stdout
                log = subprocess.run([sys.executable, "-m", "sayso", "log"], env=env, capture_output=True, check=True)
                assert log.stdout.count(b"cat notes.txt") == ROUNDS, "not every call was recorded"
            finally:
                up.terminate()

    print(f"{ROUNDS} rounds\n{'':24}{'median':>10}{'against bare':>14}")
    for name, each in times.items():
        median = statistics.median(each)
        print(f"{name:24}{median * 1e3:8.1f}ms{median / statistics.median(times[BARE]):14.2f}")


if __name__ == "__main__":
    main()
