"""Process 1 of a bubblewrap sandbox: `first_process.py LINE GROUP COMMAND...`.

bubblewrap passes no signal on, and cannot tell its own failure from the command's. So the descriptor LINE leads to the
supervisor: signals' numbers come in, and out go a full stop, to say that the sandbox stands, and the command's status.
When this process ends, the kernel ends all the others.
"""

import _signal  # type: ignore[import-not-found]
import _thread
import posix
import sys


def _become(command: list[str], *, own_group: bool) -> None:
    if own_group:
        posix.setpgid(0, 0)
    # Python ignores these, and a program would inherit that.
    for each in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(each, _signal.SIG_DFL)
    if _signal.getsignal(_signal.SIGINT) != _signal.SIG_IGN:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    # The shell looks along PATH, and has the usual words and codes for a program that cannot be run.
    posix.execv("/bin/sh", ["sayso", "-c", 'exec "$@"', "sayso", *command])


def _pass_signals_on(line: int, target: int) -> None:
    while number := posix.read(line, 1):
        try:
            posix.kill(target, number[0])
        except ProcessLookupError:
            # The command has yet to make its group, or has left it.
            posix.kill(abs(target), number[0])
    posix._exit(1)


def main() -> None:
    """Runs the command, reaps every orphan until it ends, and reports its status."""
    line = int(sys.argv[1])
    own_group = sys.argv[2] == "group"
    posix.set_inheritable(line, False)
    posix.write(line, b".")
    child = posix.fork()
    if not child:
        _become(sys.argv[3:], own_group=own_group)
    target = child
    if own_group:
        target = -child
    _thread.start_new_thread(_pass_signals_on, (line, target))
    ended, status = posix.wait()
    while ended != child:
        ended, status = posix.wait()
    posix.write(line, b"%d" % posix.waitstatus_to_exitcode(status))
    posix._exit(0)


if __name__ == "__main__":
    main()
