"""The line that an agent runs in place of its own, and the launcher that the line names."""

import re
import shlex
import sys
from importlib.resources import files
from pathlib import Path

from sayso.agents.hooks.command import install_forwarder
from sayso.config.home import Home, write_private
from sayso.sandbox.policy import LAUNCHER, STATE

_MAY_CHANGE_FOLDER = re.compile(r"\b(?:cd|chdir|pushd|popd|source|eval)\b|(?<![^\s;&|{])\.\s")
_NOT_COPIED = ("wrapper.py",)


def wrap_for_agent(command: str, *, launcher: str, cwd: str, mode: str, network: bool) -> str:
    """`command` is only ever an argument, so it does not run if the launcher is missing or broken."""
    if mode == "off":
        return command
    start = shlex.join([launcher, mode, "network" if network else "no-network", cwd]) + ' "${ZSH_NAME-}" "$PPID"'
    if not _MAY_CHANGE_FOLDER.search(command):
        return f"{start} - {shlex.quote(command)}"
    # The launcher leaves a `cd` for the agent's shell in a file, since some agents refuse a line with `$(…)`.
    return f'{start} "$$" {shlex.quote(command)} && . {shlex.quote(str(Path(launcher).with_name(STATE)))}/"$$".cd'


def install_launcher(home: Home) -> Path:
    home.create()
    install_forwarder(home)
    (package := home.path / "lib" / "sayso_sandbox").mkdir(mode=0o700, exist_ok=True)
    for module in files(__package__).iterdir():
        if module.name.endswith(".py") and module.name not in _NOT_COPIED:
            write_private(package / module.name, module.read_text("utf-8"))
    program = (
        f"import sys; sys.path.insert(0, {str(package.parent)!a}); from sayso_sandbox.launcher import main; "
        f"main({str(home.path)!a}, {str(Path.home())!a}, {own_folders()!a})"
    )
    words = [str(home.path / "python"), "-I", "-S", "-c", program]
    write_private(draft := home.path / f".{LAUNCHER}-new", f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    draft.chmod(0o700)
    return draft.replace(home.path / LAUNCHER)


def own_folders() -> list[str]:
    """Where this Sayso is installed."""
    return [sys.prefix, str(Path(__file__).parents[2])]
