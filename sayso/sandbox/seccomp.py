"""A filter that keeps a command from typing into the terminal that it shares with the user's shell."""

import os
import sys

_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NUMBER, _ARCHITECTURE, _SECOND_ARGUMENT = 0, 4, 24
_ALLOW, _EPERM = 0x7FFF0000, 0x00050001
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C
# The number of ioctl in each calling convention that the machine has.
_IOCTL = {
    "x86_64": ((0xC000003E, 16), (0xC000003E, 0x40000202), (0x40000003, 54)),
    "aarch64": ((0xC00000B7, 29), (0x40000028, 54)),
}


def no_typing() -> bytes:
    """Empty on a kind of machine that it does not know."""
    if not (calls := _IOCTL.get(os.uname().machine)):
        return b""
    steps = []
    for done, (architecture, number) in enumerate(calls, 1):
        steps += [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 0, 2, architecture)]
        steps += [(_LOAD, 0, 0, _NUMBER), (_IF_EQUAL, 4 * (len(calls) - done) + 1, 0, number)]
    steps += [(_RETURN, 0, 0, _ALLOW), (_LOAD, 0, 0, _SECOND_ARGUMENT)]
    steps += [(_IF_EQUAL, 2, 0, _TIOCSTI), (_IF_EQUAL, 1, 0, _TIOCLINUX)]
    steps += [(_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _EPERM)]
    return b"".join(
        code.to_bytes(2, sys.byteorder) + bytes((yes, no)) + value.to_bytes(4, sys.byteorder)
        for code, yes, no, value in steps
    )
