"""The line that an agent runs in place of a shell command, and the way back from it."""

import shlex

from msgspec.structs import replace

from sayso.agents.hooks.options import Sandbox
from sayso.sandbox.wrapper import wrap_for_agent
from sayso_engine.model.calls import Call

_FOLDER, _COMMAND = 3, 7
"""Their places among the words of a wrapped line."""


def runs_a_command(call: Call) -> bool:
    return call.tool in ("Bash", "Monitor") and isinstance(call.input.get("command"), str)


def wrapped(command: str, cwd: str, sandbox: Sandbox) -> str:
    return wrap_for_agent(command, launcher=sandbox.launcher, cwd=cwd, mode=sandbox.mode, network=sandbox.network)


def unwrapped(call: Call, sandbox: Sandbox, *, has_run: bool = False) -> Call | None:
    """The call whose command, wrapped once, gives exactly this one's. One that has run may have changed the folder."""
    line = call.text("command")
    try:
        words = shlex.split(line) if line.startswith(shlex.quote(sandbox.launcher)) else []
        command, cwd = words[_COMMAND], words[_FOLDER] if has_run else call.cwd
    except (ValueError, IndexError):
        return None
    return replace(call, input=call.input | {"command": command}) if wrapped(command, cwd, sandbox) == line else None
