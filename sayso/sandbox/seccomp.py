"""A filter that keeps a command from typing into the terminal that it shares with the user's shell."""

import os
import sys

# BPF instructions.
_LOAD = 0x20
_IF_EQUAL = 0x15
_RETURN = 0x06
# Offsets in `struct seccomp_data`.
_NUMBER = 0
_ARCHITECTURE = 4
_SECOND_ARGUMENT = 24
# What a filter returns.
_ALLOW = 0x7FFF0000
_EPERM = 0x00050001
# The requests to ioctl that type.
_TIOCSTI = 0x5412
_TIOCLINUX = 0x541C
# The number of ioctl in each calling convention that the machine has.
_IOCTL = {
    "x86_64": ((0xC000003E, 16), (0xC000003E, 0x40000202), (0x40000003, 54)),
    "aarch64": ((0xC00000B7, 29), (0x40000028, 54)),
}


def no_typing() -> bytes:
    """The filter, as BPF code. Empty on a kind of machine whose system calls are not listed here."""
    calls = _IOCTL.get(os.uname().machine)
    if not calls:
        return b""
    steps = []
    for done, (architecture, number) in enumerate(calls, 1):
        # Over the four steps of each later convention, and the step that allows any other system call.
        to_request_check = 4 * (len(calls) - done) + 1
        steps += [
            _step(_LOAD, _ARCHITECTURE),
            _step(_IF_EQUAL, architecture, skip_if_not=2),
            _step(_LOAD, _NUMBER),
            _step(_IF_EQUAL, number, skip_if_so=to_request_check),
        ]
    steps += [
        _step(_RETURN, _ALLOW),
        _step(_LOAD, _SECOND_ARGUMENT),
        _step(_IF_EQUAL, _TIOCSTI, skip_if_so=2),
        _step(_IF_EQUAL, _TIOCLINUX, skip_if_so=1),
        _step(_RETURN, _ALLOW),
        _step(_RETURN, _EPERM),
    ]
    return b"".join(steps)


def _step(code: int, value: int, *, skip_if_so: int = 0, skip_if_not: int = 0) -> bytes:
    """One `struct sock_filter`."""
    return code.to_bytes(2, sys.byteorder) + bytes((skip_if_so, skip_if_not)) + value.to_bytes(4, sys.byteorder)
