"""The command line that an agent is given as its hook."""

import shlex
import sys
from importlib.resources import files
from pathlib import Path

from sayso.home import Home, write_private

# An agent runs the tool when its hook crashes, is killed or prints the wrong thing. This turns all of that into the
# one thing that blocks everywhere: exit 2, with text on stderr.
# The hook runs in the background because a shell holds back a trap until its foreground command ends. It is told the
# shell's process id, and gives up its Ask when that process is gone.
_WRAPPER = (
    "no() {{ echo 'Sayso blocked this call: its hook got no verdict.' >&2; exit 2; }}; trap no INT TERM HUP; "
    """exec 3<&0; {{ o=$({hook} $$ <&3) && case "$o" in '{{'*'}}') printf %s "$o";; *) false;; esac; }} & """
    "wait $! || no"
)

_OBSERVER = "{hook} $$ >/dev/null 2>&1; printf '{{}}'"

AGENT_MARGIN = 30
"""Seconds by which the agent's own timeout must outlast the hook's."""


def install_forwarder(home: Home) -> None:
    """Agents point at this copy, so an upgrade never has to edit their settings."""
    write_private(home.hook, files(__package__).joinpath("forwarder.py").read_text("utf-8"))


def hook_command(home: Home, agent: str, seconds: int, *, observe: bool = False) -> str:
    # The forwarder needs no package, so it runs on the Python behind the virtual environment, which outlives it.
    python = Path(sys.executable).resolve()
    words = [str(python), "-I", "-S", str(home.hook), str(home.path), f"{agent}?observe=1" if observe else agent]
    return (_OBSERVER if observe else _WRAPPER).format(hook=shlex.join([*words, str(seconds)]))
