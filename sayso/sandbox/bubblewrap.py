"""The Linux backend."""

import _socket
import os
import sys

from . import processes, repository, seccomp
from .placeholders import Placeholders
from .policy import LAUNCHER, SOCKET, STATE, OuterSandbox, Policy, within
from .relay import Relay

NAME = "bubblewrap"
MISSING = "bubblewrap is not installed. Install it, as with `sudo apt install bubblewrap`"
BROKEN = "It needs user namespaces, which some containers and AppArmor profiles forbid"

_ISOLATION = "--unshare-user-try --unshare-pid --unshare-ipc --die-with-parent --cap-drop ALL"
_BASE = f"{_ISOLATION} --ro-bind / / --dev /dev --proc /proc"
# /run holds the sockets of Docker, systemd and the session's bus, and a read-only mount does not close a socket.
_PRIVATE = ("/tmp", "/var/tmp", "/run")
_KEPT_OF_RUN = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver")
_FOR_HOOKS = ("hook.py", "lib", LAUNCHER)
_AS_GIT_PATTERN = str.maketrans({"\n": "?", "\\": r"\\", "*": r"\*", "?": r"\?", "[": r"\["})
_FIRST_PROCESS = "/dev/sayso-init"
_NOTE = "/dev/sayso-sandbox"


def find(policy: Policy) -> str:
    """The path of `bwrap`, or "". Never one that a sandboxed command could have put on the PATH."""
    for folder in ("/usr/bin", "/usr/local/bin", *policy.path):
        program = f"{folder}/bwrap"
        if not os.access(program, os.X_OK):
            continue
        may_be_planted = any(within(os.path.realpath(each), *policy.writable) for each in (folder, program))
        if not may_be_planted:
            return program
    return ""


def trial(program: str) -> list[str]:
    """A command that succeeds only if this machine can start a sandbox."""
    return [program, *_BASE.split(), "/bin/sh", "-c", ":"]


def surrounding() -> OuterSandbox | None:
    """The sandbox that this process is in, if any. It is read from /dev, which unlike a variable can be believed."""
    network, _, workspace = repository.read(_NOTE).partition(" ")
    if not workspace:
        return None
    return OuterSandbox(workspace, network=network == "on")


def run(program: str, policy: Policy, command: list[str], parent: int) -> int | None:
    """The command's exit code, or minus its signal. None if the sandbox could not be set up."""
    placeholders = Placeholders()
    relay = Relay(policy.home)
    try:
        read_only = [path for path in map(placeholders.hold, policy.read_only) if path]
        words = [program, *_BASE.split(), *_mounts(policy, read_only, relay.path)]
        words += _unseen_by_git(policy, placeholders.ours)
        return _supervise(words, policy, command, relay, parent)
    finally:
        os.unlink(relay.path)
        placeholders.release()
        targets = dict.fromkeys(policy.absent, "") | policy.links
        for path, target in targets.items():
            _put_back(path, target)


def _supervise(words: list[str], policy: Policy, command: list[str], relay: Relay, parent: int) -> int | None:
    foreground = processes.foreground_group()
    # The command keeps the terminal only where a filter can stop it from typing there.
    no_typing = b""
    if foreground is not None:
        no_typing = seccomp.no_typing()
    if no_typing:
        words += ["--seccomp", _descriptor_of(no_typing)]
        signalled = "alone"
    else:
        words.append("--new-session")
        signalled = "group"
    network = "on"
    if not policy.network:
        words.append("--unshare-net")
        network = "off"
    words += ["--ro-bind-data", _descriptor_of(os.fsencode(f"{network} {policy.workspace}")), _NOTE]
    words += ["--ro-bind", os.path.dirname(__file__) + "/first_process.py", _FIRST_PROCESS]
    ours, theirs = _socket.socketpair()
    os.set_inheritable(theirs.fileno(), True)
    words += ["--chdir", os.getcwd(), "--as-pid-1", "--", policy.python, "-I", "-S", _FIRST_PROCESS]
    words += [str(theirs.fileno()), signalled, *command]
    # bubblewrap inherits the held signals, and so outlives a Ctrl-C that is meant for the command.
    child = os.posix_spawn(words[0], words, policy.environment | {"TMPDIR": "/tmp"})
    theirs.close()
    relay.start()
    status = processes.wait(
        child, lambda number: ours.send(bytes([number])), shares_terminal=bool(no_typing), parent=parent
    )
    if foreground == os.getpgrp():
        processes.take_terminal_back()
    return _reported_status(ours, status)


def _reported_status(line: _socket.socket, own_status: int) -> int | None:
    """The command's status as `first_process.py` gave it, or else bubblewrap's. None if that process never started."""
    try:
        said = line.recv(64)
    except ConnectionResetError:
        return None
    if not said:
        return None
    after_full_stop = said[1:]
    if after_full_stop.removeprefix(b"-").isdigit():
        return int(after_full_stop)
    return own_status or 1


def _mounts(policy: Policy, read_only: list[str], socket: str) -> list[str]:
    private = [each for each in _PRIVATE if os.path.isdir(each) and not os.path.islink(each)]
    private = [each for each in private if not within(each, *policy.writable)]
    mounts = {each: ["--tmpfs", each] for each in private}
    shown = [*policy.needed, os.getcwd()]
    shown += [os.path.realpath(each) for each in _KEPT_OF_RUN if os.path.exists(each)]
    for path in shown:
        if within(os.path.dirname(path), *private) and not within(path, *policy.writable, *policy.hidden):
            mounts[path] = ["--ro-bind", path, path]
    for path in policy.writable:
        mounts[path] = ["--bind-try", path, path]
    # A mount point cannot be renamed. So each folder above a protected path becomes one.
    for path in policy.writable_folders_above(*read_only, *policy.hidden, *policy.links):
        if not within(path, *read_only, *policy.hidden):
            mounts[path] = ["--bind", path, path]
    for path in read_only:
        mounts[path] = ["--ro-bind", path, path]
    in_sight = [path for path, mount in mounts.items() if mount[0] != "--tmpfs"]
    hidden = [each for each in policy.hidden if not within(each, *private) or within(each, *in_sight)]
    hidden = [each for each in hidden if not _is_covered(each)]
    hidden_folders = list(dict.fromkeys([policy.home, *filter(os.path.isdir, hidden)]))
    for path in (*hidden, policy.home):
        if path in hidden_folders:
            mounts[path] = ["--tmpfs", path]
        else:
            mounts[path] = ["--ro-bind-data", _descriptor_of(b""), path]

    words = []
    for path in sorted(mounts):
        words += mounts[path]
    for name in _FOR_HOOKS:
        words += ["--ro-bind-try", f"{policy.home}/{name}", f"{policy.home}/{name}"]
    words += ["--symlink", policy.python, f"{policy.home}/python", "--tmpfs", f"{policy.home}/{STATE}"]
    words += ["--ro-bind", socket, f"{policy.home}/{SOCKET}"]
    for path in hidden_folders:
        words += ["--remount-ro", path]
    return words


def _unseen_by_git(policy: Policy, placeholders: list[str]) -> list[str]:
    """Inside, git ignores the placeholders, or `git add -A` would commit them."""
    inside = [each.removeprefix(policy.workspace) for each in placeholders if within(each, policy.workspace)]
    if not (inside and policy.git):
        return []
    exclude = f"{policy.git[0]}/info/exclude"
    if os.path.realpath(exclude) != exclude or within(exclude, *policy.hidden) or _is_covered(exclude):
        return []
    if not os.path.exists(exclude):
        # bubblewrap would leave a read-only file in its place.
        os.makedirs(os.path.dirname(exclude), exist_ok=True)
        open(exclude, "a").close()
    patterns = [path.translate(_AS_GIT_PATTERN) for path in inside]
    text = "\n".join([repository.read(exclude), *patterns, ""])
    return ["--ro-bind-data", _descriptor_of(os.fsencode(text)), exclude]


def _is_covered(path: str) -> bool:
    """Whether an outer sandbox hides a path under a nameless file. That is inherited, and takes no mount on top."""
    return os.path.isfile(path) and not os.stat(path).st_nlink and surrounding() is not None


def _descriptor_of(data: bytes) -> str:
    """The number of an open file that holds `data`. bubblewrap reads it and closes it."""
    descriptor = os.memfd_create("sayso", 0)  # type: ignore[attr-defined, unused-ignore]
    os.pwrite(descriptor, data, 0)
    return str(descriptor)


def _put_back(path: str, target: str) -> None:
    """Restores a link that the command changed, as no mount can guard one. With no `target`, clears `path`."""
    if os.path.islink(path) and os.readlink(path) == target:
        return
    if not target and not os.path.lexists(path):
        return
    said = f"sayso: the command changed {path}, which is protected. That has been undone."
    if os.path.lexists(path):
        aside = f"{path}.rejected-{os.urandom(3).hex()}"
        os.rename(path, aside)
        said += f" Its version is {aside}."
    if target:
        os.symlink(target, path)
    print(said, file=sys.stderr)
