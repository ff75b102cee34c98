"""Runs a command in the sandbox, or says why it cannot."""

import os
import sys

from . import processes
from .errors import NotRun
from .policy import STATE, Policy, Request

if sys.platform == "darwin":
    from . import seatbelt as backend
else:
    from . import bubblewrap as backend

BACKEND = backend.NAME


def run(request: Request, command: list[str], parent: int = 0) -> int:
    """The command's exit code, or minus its signal. With `parent`, the command does not outlive that process."""
    processes.hold_signals()
    try:
        if request.mode == "off":
            return _as_it_is(request, command, "the sandbox's mode is off, so the command runs with no sandbox.")
        policy = Policy(request)
        program = backend.find(policy)
        outer = backend.surrounding()
        cause = ""
        # A trial costs as much as the sandbox, so it is left out where it could change nothing.
        if request.mode == "auto" or outer or not program:
            cause = problem(policy)
        if cause:
            if outer and policy.is_kept_by(outer):
                return _as_it_is(request, command, "sandboxes cannot nest here, so the command runs in the outer one.")
            if outer:
                raise NotRun("Sandboxes cannot nest here, and the outer one is looser than this. Run it from outside.")
            if request.mode != "auto":
                raise NotRun(cause)
            return _as_it_is(request, command, f"the command runs with NO sandbox, as the mode is auto. {cause}")
        _prepare(policy)
        status = backend.run(program, policy, command, parent)
        # Even under `auto` this is final, or a command could spoil the next one's sandbox and so be rid of it.
        if status is None:
            raise NotRun(problem(policy) or f"{BACKEND} could not set the sandbox up, for the reason above.")
    except OSError as error:
        raise NotRun(f"The sandbox could not be set up ({error}). Mend that, and try again.") from error
    return status


def problem(policy: Policy) -> str:
    """Why this machine can have no sandbox, or "" if it can."""
    program = backend.find(policy)
    if not program:
        return f"{backend.MISSING}."
    reading, writing = os.pipe()
    child = os.posix_spawn(program, backend.trial(program), {}, file_actions=[(os.POSIX_SPAWN_DUP2, writing, 2)])
    os.close(writing)
    with open(reading, errors="replace") as errors:
        said = " ".join(errors.read().split())
    _, status = os.waitpid(child, 0)
    if status:
        return f"{BACKEND} does not work here ({said}). {backend.BROKEN}."
    return ""


def _as_it_is(request: Request, command: list[str], notice: str) -> int:
    """Runs the command with no sandbox of its own, after a notice that says so."""
    print(f"sayso: {notice}", file=sys.stderr, flush=True)
    return processes.run(command, request.environ)


def _prepare(policy: Policy) -> None:
    # Even a home that is not there yet must be hidden, since Sayso may start while the command runs.
    os.makedirs(policy.home, 0o700, exist_ok=True)
    os.makedirs(f"{policy.home}/{STATE}", 0o700, exist_ok=True)
    for path in policy.to_make:
        try:
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            if not path.endswith("/"):
                with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                    file.write("{}\n")
        except OSError:
            # A read-only home folder has no caches, with or without a sandbox.
            continue
