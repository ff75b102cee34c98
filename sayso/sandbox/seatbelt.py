"""The macOS backend. Its profile is tested as text; it has not been run on a Mac."""

import os

from . import processes
from .policy import LAUNCHER, SOCKET, OuterSandbox, Policy

NAME = "sandbox-exec"
MISSING = "/usr/bin/sandbox-exec is not on this Mac. Use a Linux machine or container"
BROKEN = "It does not work inside another sandbox"

_PROGRAM = "/usr/bin/sandbox-exec"
_DEVICES = '(regex #"^/dev/(null|zero|tty|ttys[0-9]+|ptmx|fd/[0-9]+|dtracehelper)$")'


def find(policy: Policy) -> str:
    """The path of `sandbox-exec`, or ""."""
    if os.access(_PROGRAM, os.X_OK):
        return _PROGRAM
    return ""


def trial(program: str) -> list[str]:
    """A command that succeeds only if this machine can start a sandbox."""
    return [program, "-p", "(version 1)(allow default)", "/bin/sh", "-c", ":"]


def surrounding() -> OuterSandbox | None:
    """Nothing on a Mac proves which sandbox a process is in."""
    return None


def run(program: str, policy: Policy, command: list[str], parent: int) -> int | None:
    """The command's exit code, or minus its signal."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix="sayso-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        words = [program, "-p", profile(policy, os.path.realpath(folder)), "--", *command]
        return processes.run(words, policy.environment | {"TMPDIR": folder})


def profile(policy: Policy, temporary: str) -> str:
    """The policy as a Seatbelt profile, with a `temporary` folder that may be written.

    Of the rules that match, the last decides. They go by name, so they hold for paths that do not exist yet.
    """
    writable = [*policy.writable, temporary]
    read_only = [each.rstrip("/") for each in policy.read_only]
    fixed = {*policy.links, *policy.absent}
    above = policy.writable_folders_above(*read_only, *policy.hidden, *fixed)
    for_hooks = [f"{policy.home}/{name}" for name in ("python", "hook.py", "lib", LAUNCHER, SOCKET)]
    sockets = [f"{policy.home}/{SOCKET}"]
    network_rule = "(deny network*)"
    if policy.network:
        sockets.append("/private/var/run/mDNSResponder")
        network_rule = "(deny network-outbound (remote unix-socket))"
    rules = [
        "(version 1)",
        "(allow default)",
        "(deny file-write* appleevent-send lsopen job-creation signal)",
        "(allow signal (target same-sandbox))",
        "(deny file-ioctl (ioctl-command TIOCSTI))",
        f"(allow file-write* {_DEVICES})",
        network_rule,
        *_each("allow file-write* network-bind network-outbound", "subpath", writable),
        *_each("deny file-write*", "subpath", read_only),
        *_each("deny file-write*", "literal", sorted(fixed | above)),
        *_each("deny file-read* file-write* network-outbound", "subpath", policy.hidden),
        *_each("allow file-read*", "subpath", for_hooks),
        *_each("allow file-read-metadata", "literal", [policy.home, f"{policy.home}/connection"]),
        *_each("allow network-outbound", "literal", sockets),
    ]
    return "\n".join(rules) + "\n"


def _each(rule: str, kind: str, paths: list[str]) -> list[str]:
    """A rule for each path, since one with no path at all would hold for every path."""
    return [f"({rule} ({kind} {_quoted(path)}))" for path in paths]


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
