"""The line that an agent runs in place of a shell command, and the way back from it."""

import shlex

from sayso.hooks.wiring import Sandbox
from sayso.sandbox.wrapping import wrap_for_agent
from sayso_engine.calls import Call


def runs_a_command(call: Call) -> bool:
    return call.tool in ("Bash", "Monitor") and isinstance(call.input.get("command"), str)


def wrapped(command: str, cwd: str, sandbox: Sandbox) -> str:
    return wrap_for_agent(command, launcher=sandbox.launcher, cwd=cwd, mode=sandbox.mode, network=sandbox.network)


def unwrapped(line: str, cwd: str, sandbox: Sandbox) -> str | None:
    """The command that, wrapped once, gives exactly this line."""
    return None
