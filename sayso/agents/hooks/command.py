"""The command line that an agent is given as its hook."""

import importlib.util
import json
import marshal
import os
import shlex
import sys
from importlib.resources import files
from pathlib import Path

from sayso.agents.forwarder.forwarder import DENIED_BY_EXIT_CODE
from sayso.agents.hooks.options import Sandbox, Stage, Wiring
from sayso.config.home import Home, make_way, write_private
from sayso_base.atomic_files import replace_file

# An agent runs the tool when its hook crashes, is killed or prints the wrong thing. This turns all of that into the
# one thing that blocks everywhere: exit 2, with text on stderr.
# The hook runs in the background because a shell holds back a trap until its foreground command ends. It is told the
# shell's process id, and gives up its Ask when that process is gone.
# No variable has a name, since Gemini CLI fills in `$name` from an environment that a project can add to.
_WRAPPER = (
    "no() {{ {refuse}; }}; trap no INT TERM HUP; "
    """exec 3<&0; {{ set -- "$({hook} $$ <&3 || echo .)"; """
    """case "$*" in {denial}'{{'*'}}') printf %s "$*";; *) false;; esac; }} & """
    "wait $!; case $? in 0) ;; 3) exit 2;; *) no;; esac"
)
# Codex and Gemini CLI start the hook in a shell whose start-up files may print something. They then cannot read the
# reply, and run the tool. So a denial exits 2 as well, and the forwarder has put its reason on stderr.
_DENIAL = """'{'*'"deny"'*'}') printf %s "$*"; exit 3;; """
_BLOCK = """'{"decision":"block"'*'}') printf %s "$*"; exit 3;; """
_NO_VERDICT = {
    Stage.CALL: "Sayso blocked this call: its hook got no verdict.",
    Stage.RESULT: "Sayso withheld the output of this tool: its hook got no verdict.",
    Stage.BATCH: "Sayso ended this turn: its hook failed.",
    Stage.PROMPT: "Sayso blocked this prompt: its hook got no verdict.",
}
_OBSERVER = "{hook} $$ >/dev/null 2>&1; printf '{reply}'"
_OBSERVER_SECONDS = 3

# Python keeps the bytecode of what it imports, but would compile a script for every call, which takes 2 ms.
# It connects first, so that the gateway wakes while the forwarder loads. If that fails, the forwarder finds out why.
_LAUNCHER = """\
import _socket, sys
early = _socket.socket(_socket.AF_UNIX)
early.setblocking(False)
try:
    early.connect(sys.argv[1] + "/gateway.sock")
except OSError:
    early = None
sys.path.insert(0, sys.argv[1] + "/lib")
import sayso_forwarder
sayso_forwarder.main(early)
"""

# The forwarder is in no package, since importing one would slow every call. It comes last, after what it imports.
_COPIES = {
    **{
        name: f"sayso/agents/forwarder/{name}" for name in ("notes.py", "outages.py", "fleet.py", "withheld_results.py")
    },
    "forwarder.py": "sayso_forwarder.py",
}

AGENT_MARGIN = 30
"""Seconds by which the agent's own timeout must outlast the hook's."""


def install_forwarder(home: Home) -> None:
    """Agents point at these files, which each start renews. So an upgrade never has to edit their settings."""
    library = home.path / "lib"
    for folder in (
        library,
        library / "sayso",
        library / "sayso" / "agents",
        library / "sayso" / "agents" / "forwarder",
    ):
        make_way(folder, Path.is_dir)
        folder.mkdir(mode=0o700, exist_ok=True)
    for name, copy in _COPIES.items():
        make_way(library / copy)
        write_private(library / copy, files("sayso.agents.forwarder").joinpath(name).read_text("utf-8"))
    # Python knows bytecode by its first bytes, whatever the file's name, and starts sooner with nothing to compile.
    source = library / "launcher.py"
    make_way(source)
    write_private(source, _LAUNCHER)
    make_way(home.hook)
    replace_file(home.hook, _compiled(_LAUNCHER, source))
    make_way(_python(home), lambda path: path.is_symlink() or path.is_file())
    # The forwarder needs no package, so it runs on the Python behind the virtual environment, which outlives it.
    link = home.path / f".python-{os.getpid()}"
    link.unlink(missing_ok=True)
    link.symlink_to(Path(sys.executable).resolve())
    link.replace(_python(home))


def hook_command(
    home: Home,
    agent: str,
    seconds: int,
    *,
    observe: bool = False,
    stage: Stage = Stage.CALL,
    sandbox: Sandbox | None = None,
) -> str:
    target = agent + Wiring(observe, stage, sandbox).query()
    words = [str(_python(home)), "-I", "-S", str(home.hook), str(home.path), target]
    if not observe:
        blocked = _BLOCK if agent == "codex" and stage is not Stage.CALL else _DENIAL
        denial = blocked if agent in DENIED_BY_EXIT_CODE else ""
        return _WRAPPER.format(hook=shlex.join([*words, str(seconds)]), denial=denial, refuse=_refusal(agent, stage))
    for_cursor = '{"continue": true}' if stage is Stage.PROMPT else '{"permission": "allow"}'
    reply = for_cursor if agent == "cursor" else "{}"
    return _OBSERVER.format(hook=shlex.join([*words, str(_OBSERVER_SECONDS)]), reply=reply)


def _refusal(agent: str, stage: Stage) -> str:
    """What the shell does when the hook is broken. Once a tool has run, exit 2 holds nothing back in two agents."""
    if stage in (Stage.RESULT, Stage.BATCH) and agent in ("claude-code", "cursor"):
        from sayso.agents.registry import AGENTS

        reply = AGENTS[agent].withhold(_NO_VERDICT[stage], stage, {})
        return f"printf %s {shlex.quote(json.dumps(reply))}; exit 0"
    return f"echo '{_NO_VERDICT[stage]}' >&2; exit 2"


def _compiled(text: str, path: Path) -> bytes:
    """As a `.pyc` file has it, for this Python, which is the one that the hook runs on."""
    unchecked = bytes(12)
    return importlib.util.MAGIC_NUMBER + unchecked + marshal.dumps(compile(text, path, "exec"))


def _python(home: Home) -> Path:
    return home.path / "python"
