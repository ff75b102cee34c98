"""Questions and answers, a line at a time, so that they work in any terminal."""

import os
import re
import select
import shutil
import sys
import termios
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

from sayso_base.text.visible import reveal

T = TypeVar("T")
_WIDEST = 88
_GLANCE = 0.25
# Arrow keys, the brackets around a paste, and what a web page adds to a copy.
_NOISE = re.compile("\x1b[\\[O][0-9;]*[A-Za-z~]|[\x00-\x08\x0b-\x1f\u200b\ufeff]")
_COMMAND = re.compile("`[^`]*`")
_GLUE = "\ue000"


def is_attended() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def has_colour() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM", "dumb") != "dumb"


def heading(text: str) -> None:
    print(f"\n{_styled(text, '1;4')}", flush=True)


def say(text: str = "", *, lead: str = "", style: str = "") -> None:
    """Wrapped to the terminal, with each `command` kept on one line. Later lines hang under the first."""
    width = max(30, min(shutil.get_terminal_size().columns, _WIDEST) - 1)
    for line in reveal(text).split("\n"):
        glued = _COMMAND.sub(lambda found: found[0].replace(" ", _GLUE), line)
        rows = textwrap.wrap(glued, width - len(lead), break_long_words=False, break_on_hyphens=False)
        print(_styled(lead, style) + ("\n" + " " * len(lead)).join(rows).replace(_GLUE, " "), flush=True)
        lead = " " * len(lead)


def good(text: str) -> None:
    say(text, lead="OK  ", style="1;32")


def bad(text: str) -> None:
    say(text, lead="!!  ", style="1;31")


def show(text: str) -> None:
    """Something to copy or click, so it is never wrapped."""
    print(f"\n    {_styled(reveal(text), '36')}\n", flush=True)


def line(question: str, default: str = "", *, hidden: bool = False) -> str:
    """Raises EOFError when the input ends."""
    with _keyboard(echo=not hidden):
        print(_styled(question, "1") + (f" [{default}]: " if default else ": "), end="", flush=True)
        typed = _read()
    if hidden:
        print(f"({len(typed)} characters)" if typed else "", flush=True)
    return typed or default


def confirm(question: str, *, default: bool = True) -> bool:
    while True:
        typed = line(f"{question} ({'Y/n' if default else 'y/N'})").lower()
        if typed in ("", "y", "yes", "n", "no"):
            return typed.startswith("y") if typed else default
        bad("Type y or n.")


def choose(question: str, options: Sequence[str], default: int = 0) -> int:
    menu(options)
    while True:
        chosen = _indexes(line(question, str(default + 1)), options)
        if chosen and len(chosen) == 1:
            return chosen[0]
        bad(f"Type one number from 1 to {len(options)}.")


def pick(question: str, names: Sequence[str], default: Sequence[int]) -> list[int]:
    """Any number of the options in a `menu`."""
    while True:
        typed = line(question, " ".join(str(index + 1) for index in default) or "none")
        if typed.lower() in ("none", "no", "0"):
            return []
        if chosen := list(range(len(names))) if typed.lower() == "all" else _indexes(typed, names):
            return chosen
        bad(f"Type numbers from 1 to {len(names)} with spaces between them, or none.")


def menu(options: Sequence[str], first: int = 1) -> None:
    for number, option in enumerate(options, first):
        say(option, lead=f"{number:3}. ")


def wait_for(what: str, found: Callable[[], T | None]) -> T | None:
    """The first thing that `found` gives, or None if Enter is pressed first."""
    with _keyboard(echo=False):
        say(f"{what} (Enter skips this.)")
        while (result := found()) is None:
            if select.select([sys.stdin], [], [], _GLANCE)[0]:
                _read()
                return found()
        return result


def within(seconds: float, holds: Callable[[], bool]) -> bool:
    give_up = time.monotonic() + seconds
    while not (held := holds()) and time.monotonic() < give_up:
        time.sleep(0.1)
    return held


@contextmanager
def _keyboard(*, echo: bool) -> Iterator[None]:
    """What was typed earlier is dropped, so that a stray line in a paste answers nothing."""
    try:
        before = termios.tcgetattr(sys.stdin)
        during = [*before[:3], before[3] if echo else before[3] & ~termios.ECHO, *before[4:]]
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, during)
    except termios.error:
        raise EOFError from None
    try:
        yield
    finally:
        # Half a token must not be left for the shell to read.
        with suppress(termios.error):
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)


def _read() -> str:
    data = b""
    while not data.endswith(b"\n"):
        try:
            more = os.read(sys.stdin.fileno(), 4096)
        except OSError:
            more = b""
        if not more:
            raise EOFError
        data += more
    return _NOISE.sub("", data.decode(errors="replace")).strip()


def _indexes(typed: str, names: Sequence[str]) -> list[int] | None:
    """An option goes by its number, or by a word that no other has."""
    chosen = []
    for word in re.findall(r"[^\s,.]+", typed.lower()):
        fits = [at for at, name in enumerate(names) if word == str(at + 1)]
        fits = fits or [at for at, name in enumerate(names) if word in re.findall("[a-z]{3,}", name.lower())]
        if len(fits) != 1:
            return None
        chosen += fits
    return list(dict.fromkeys(chosen))


def _styled(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if style and has_colour() and not os.environ.get("NO_COLOR") else text
