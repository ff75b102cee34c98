"""What `protect --sandbox` chooses, what the user should know of it, and whether it works on this machine."""

import os
import subprocess
import tempfile
from collections.abc import Iterator

from sayso.agents.forwarder.forwarder import DENIED_BY_EXIT_CODE
from sayso.agents.hooks.options import Sandbox
from sayso.agents.hooks.sandboxed_commands import wrapped
from sayso.agents.protection.places import Place
from sayso.config.home import Home
from sayso.sandbox.policy import LAUNCHER
from sayso_base.errors import BadInput

_PATIENCE = 30


def chosen(home: Home, *, no_network: bool) -> Sandbox:
    from sayso.config.config import Config

    settings = Config(home).sandbox
    if settings.mode == "off":
        raise BadInput(f"sandbox.mode is `off` in {home.config}. Change that, or leave out --sandbox.")
    return Sandbox(str(home.path / LAUNCHER), settings.mode, settings.network and not no_network)


def notes(place: Place, sandbox: Sandbox) -> Iterator[str]:
    title = place.agent.title
    yield (
        f"Shell commands run in the sandbox, {'with' if sandbox.network else 'without'} the network. {title}'s own "
        "permission rules see the wrapped line, so those that name a command no longer match. Put them in policy.toml."
    )
    if place.agent.name == "cursor":
        yield "Cursor takes a rewritten command only with `allow`, which may skip its own prompt."


def obstacles(place: Place, sandbox: Sandbox) -> list[str]:
    found = []
    with tempfile.TemporaryDirectory() as folder:
        _, complaint = _said("/bin/sh", wrapped("true", folder, sandbox), folder)
        if complaint:
            found.append(f"The sandbox does not work here yet. A test command gave: {complaint:.400}")
        if place.agent.name in DENIED_BY_EXIT_CODE and _said(os.environ.get("SHELL") or "/bin/sh", ":", folder)[0]:
            found.append(
                f"{place.agent.title} is NOT sandboxed yet: your shell's start-up files print something, so it cannot "
                "read the hook's reply. Have them print only at a terminal."
            )
    return found


def _said(shell: str, line: str, folder: str) -> tuple[str, str]:
    """Its output and its errors, each on one line."""
    try:
        done = subprocess.run(
            [shell, "-c", line], cwd=folder, input="", capture_output=True, errors="replace", timeout=_PATIENCE
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return "", str(error)
    failure = f"exit code {done.returncode}" if done.returncode else ""
    return " ".join(done.stdout.split()), " ".join(done.stderr.split()) or failure
