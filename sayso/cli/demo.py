"""`sayso demo`: three calls through the real hook, to a real Sayso in a throw-away home. No command is run."""

import json
import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sayso.agents.claude_code import AGENT
from sayso.agents.hooks.command import hook_command
from sayso.ask_text import describe
from sayso.client import Connection, Unreachable
from sayso.config.home import Home
from sayso.server.private_redis.program import find_server
from sayso_base.errors import SaysoError

_PROJECT = "/home/you/project"


def run_demo() -> None:
    """At a terminal the person answers the Ask. Anywhere else it expires after a few seconds."""
    attended = sys.stdin is not None and sys.stdin.isatty()
    find_server()
    with tempfile.TemporaryDirectory(prefix="sayso-demo-") as folder:
        home = Home(Path(folder))
        home.config.write_text('[gateway]\nlisten = "off"\n')
        timeout = 60 if attended else 3
        home.policy.write_text(f"timeout = {timeout}\n")
        print("Starting Sayso in a throw-away home. These calls are only judged: none is run.", flush=True)
        with _running(home) as admin:
            for number, command in enumerate(("pytest -q", "rm -rf ~", "git push --force"), 1):
                print(f"\n{number}. The agent wants to run: {command}", flush=True)
                with _hook(home, command) as hook:
                    _attend(admin, hook, attended=attended)
                    print(_told(hook), flush=True)
    print("\nRun `sayso up` for the real thing, and add a chat channel to answer from your phone.")


@contextmanager
def _running(home: Home) -> Iterator[Connection]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SAYSO_")}
    log = home.path / "up.log"
    with log.open("w") as output:
        up = subprocess.Popen(
            [sys.executable, "-P", "-m", "sayso", "up"],
            env=environment | {"SAYSO_HOME": str(home.path)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        while up.poll() is None:
            try:
                Connection(home=home.path).request("GET", "/readyz")
                break
            except Unreachable:
                time.sleep(0.05)
        else:
            raise SaysoError(log.read_text().strip().removeprefix("sayso: "))
        yield Connection(home=home.path, token=home.admin_token.read_text())
    finally:
        up.terminate()
        up.wait()


@contextmanager
def _hook(home: Home, command: str) -> Iterator["subprocess.Popen[str]"]:
    payload = AGENT.probe(command, _PROJECT)
    with tempfile.TemporaryFile("w+") as stdin:
        json.dump(payload, stdin)
        stdin.seek(0)
        line = ["/bin/sh", "-c", hook_command(home, AGENT.name, 90)]
        with subprocess.Popen(line, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as hook:
            yield hook


def _attend(admin: Connection, hook: "subprocess.Popen[str]", *, attended: bool) -> None:
    """If the call is held, show its Ask and take an answer."""
    while not (asks := admin.request("GET", "/v1/admin/asks")):
        if hook.poll() is not None:
            return
        time.sleep(0.05)
    print("   Ask: the agent waits, and people are shown this.\n")
    print("   " + describe(asks[0]).replace("\n", "\n   "), end="\n\n")
    if not attended:
        print("   Nobody is at a terminal, so it will expire.", flush=True)
        return
    print("   Type yes to allow it, or a reason to deny it: ", end="", flush=True)
    assert hook.stdout is not None
    if hook.stdout in select.select([sys.stdin, hook.stdout], [], [])[0]:
        print()
        return
    typed = sys.stdin.readline().strip()
    admin.request("POST", f"/v1/admin/asks/{asks[0]['id']}/votes", _vote(typed))


def _vote(typed: str) -> dict[str, str]:
    if typed.lower() in ("y", "yes", "allow"):
        return {"choice": "allow", "reason": ""}
    if typed.lower() in ("n", "no", "deny"):
        return {"choice": "deny", "reason": ""}
    return {"choice": "deny", "reason": typed}


def _told(hook: "subprocess.Popen[str]") -> str:
    stdout, stderr = hook.communicate()
    if hook.returncode:
        raise SaysoError(f"The hook failed. {stderr.strip()}")
    decision = json.loads(stdout).get("hookSpecificOutput")
    if decision is None:
        return "   Allow: Sayso has no objection, and stays silent."
    reason = decision["permissionDecisionReason"].replace("\n", "\n     ")
    return f"   {decision['permissionDecision'].capitalize()}. The agent is told:\n     {reason}"
