"""Starts a process, passes signals on to it, and ends as it ended."""

import _signal  # type: ignore[import-not-found]
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

_PASSED_ON = {_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP, _signal.SIGQUIT, _signal.SIGUSR1, _signal.SIGUSR2}
_FROM_THE_KERNEL = 0x80


def hold_signals() -> None:
    """From here they wait for `wait`, so that none cuts the cleaning up short."""
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    _signal.pthread_sigmask(_signal.SIG_BLOCK, {*_PASSED_ON, _signal.SIGCHLD, _signal.SIGTTOU})


def foreground_group() -> int | None:
    """Of this process's terminal. None if it has none."""
    try:
        terminal = os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        return os.tcgetpgrp(terminal)
    finally:
        os.close(terminal)


def take_terminal_back() -> None:
    """A shell in the sandbox takes the terminal, and cannot name the group outside to which it should return it."""
    try:
        terminal = os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK)
        try:
            os.killpg(os.tcgetpgrp(terminal), 0)
        except ProcessLookupError:
            os.tcsetpgrp(terminal, os.getpgrp())
        os.close(terminal)
    except OSError:
        return


def run(command: list[str], environment: dict[str, str]) -> int:
    """Its exit code, or minus the signal that ended it."""
    words = ["sayso", "-c", 'exec "$@"', "sayso", *command]
    child = os.posix_spawn("/bin/sh", words, environment, setsigmask=(), setsigdef=(_signal.SIGPIPE, _signal.SIGXFSZ))
    return wait(child, lambda number: os.kill(child, number), shares_terminal=foreground_group() is not None)


def wait(child: int, pass_on: "Callable[[int], object]", *, shares_terminal: bool, parent: int = 0) -> int:
    """With `parent`, the child is hung up on, and then killed, once that is no longer this process's parent."""
    wanted, orphaned = {*_PASSED_ON, _signal.SIGCHLD}, False
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if sys.platform == "darwin":
            number = _signal.sigwait(wanted)
            typed = number in (_signal.SIGINT, _signal.SIGQUIT)
        elif got := _signal.sigtimedwait(wanted, 0.5) if parent else _signal.sigwaitinfo(wanted):
            number, typed = got.si_signo, got.si_code == _FROM_THE_KERNEL and got.si_signo != _signal.SIGHUP
        elif os.getppid() != parent:
            number, typed, orphaned = _signal.SIGKILL if orphaned else _signal.SIGHUP, False, True
        else:
            continue
        # The terminal has sent Ctrl-C to the command already.
        if number != _signal.SIGCHLD and not (typed and shares_terminal):
            try:
                pass_on(number)
            except OSError:
                continue
    return os.waitstatus_to_exitcode(ended[1])


def end_as(status: int) -> "NoReturn":
    """A shell stops a script only if the command died of the Ctrl-C, not if it exited with 130."""
    sys.stdout.flush()
    sys.stderr.flush()
    if status < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != _signal.SIGKILL:
            _signal.signal(-status, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, {-status})
        os.kill(os.getpid(), -status)
    os._exit(status if status >= 0 else 128 - status)
