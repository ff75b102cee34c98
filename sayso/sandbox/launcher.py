"""What an agent's wrapped command runs: `sandbox MODE NETWORK FOLDER ZSH AGENT_PID SHELL_PID COMMAND`.

SHELL_PID is `-` unless the agent's shell is to follow the command's `cd`. Whatever goes wrong, the command is not run.
"""

import os
import sys

from . import processes, runner
from .errors import NotRun
from .policy import STATE, Request, within
from .repository import read, workspace_of

_NOT_RUN = 77


def main(home: str, user_home: str, own: list[str]) -> None:
    try:
        status = _launch(home, user_home, own)
    except (NotRun, OSError) as error:
        print(f"sayso: the command was not run. {error}", file=sys.stderr)
        status = _NOT_RUN
    processes.end_as(status)


def _launch(home: str, user_home: str, own: list[str]) -> int:
    if len(sys.argv) != 8:
        raise NotRun("This launcher is not the gateway's version. Ask the user to run `sayso protect` again.")
    mode, network, folder, zsh, agent, shell, line = sys.argv[1:]
    parent, state, user_home = os.getppid(), f"{home}/{STATE}", os.path.realpath(user_home)
    folder = os.path.realpath(folder)
    # After a `cd`, the agent reports the new folder. Its workspace is still that of the folder where it began.
    origin = f"{state}/{agent}.{_started(agent)}.origin"
    if (first := read(origin)) and within(folder, workspace_of(first, user_home)):
        folder = first
    request = Request(folder, home, user_home, own)
    request.mode, request.network = mode, network == "network"
    _configure(request, f"{home}/config.toml")
    program = "zsh" if zsh else "bash"
    if shell == "-":
        return runner.run(request, [program, "-c", line], parent)

    reading, writing = os.pipe()
    os.set_inheritable(writing, True)
    os.set_blocking(reading, False)
    script = f"eval {_quoted(line)} && {{ builtin pwd -P >/dev/fd/{writing} || :; }} 2>/dev/null"
    if status := runner.run(request, [program, "-c", script], parent):
        return status
    try:
        reached = os.path.realpath(os.fsdecode(os.read(reading, 8192)).removesuffix("\n").replace("\0", ""))
    except BlockingIOError:
        reached = ""
    # To follow it out of the workspace would make the next command's workspace another.
    follows = reached and os.path.isdir(reached) and within(reached, workspace_of(folder, user_home))
    if reached and not follows and reached != os.getcwd():
        print("sayso: the shell stays where it was, since that `cd` left the workspace.", file=sys.stderr)
    try:
        _forget_the_dead(state)
        _write(origin, folder)
        _write(f"{state}/{shell}.cd", f"cd -- {_quoted(reached)}\n" if follows else ":\n")
    except OSError as error:
        print(f"sayso: the command ran, but its `cd` was lost ({error}).", file=sys.stderr)
    return 0


def _configure(request: Request, path: str) -> None:
    """This machine's paths, which a team's gateway does not know. No variable counts, since a project can set those."""
    if "sandbox" not in (text := read(path)):
        return
    import tomllib

    try:
        table = tomllib.loads(os.fsencode(text).decode("utf-8-sig")).get("sandbox", {})
    except ValueError as error:
        raise NotRun(f"{path} is not valid TOML: {error}. Ask the user to correct it.") from None
    if not isinstance(table, dict) or table.keys() - {"mode", "network", "writable", "hidden", "readable"}:
        raise NotRun(f"{path}: [sandbox] has an unknown key. Ask the user to run `sayso sandbox status`.")
    for key in ("writable", "hidden", "readable"):
        paths = table.get(key, [])
        starts = "" if key == "hidden" else ("/", "~/")
        if not isinstance(paths, list) or not all(isinstance(each, str) and each.startswith(starts) for each in paths):
            raise NotRun(f"{path}: sandbox.{key} is not a list of paths. Ask the user to run `sayso sandbox status`.")
        setattr(request, key, tuple(paths))
    request.network = request.network and table.get("network", True) is True


def _started(process: str) -> str:
    """Tells it from an earlier process with the same id."""
    return "".join(read(f"/proc/{process}/stat").rpartition(")")[2].split()[19:20])


def _forget_the_dead(state: str) -> None:
    os.makedirs(state, 0o700, exist_ok=True)
    for name in os.listdir(state):
        try:
            try:
                os.kill(int(name.partition(".")[0]), 0)
            except ProcessLookupError:
                os.unlink(f"{state}/{name}")
        except (OSError, ValueError):
            continue


def _write(path: str, text: str) -> None:
    with open(draft := f"{os.path.dirname(path)}/{os.getpid()}.new", "wb") as file:
        file.write(os.fsencode(text))
    os.replace(draft, path)


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"
