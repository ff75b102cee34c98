"""What `ask`, `wait` and `run` share: saying where an Ask comes from, and waiting for it in view of the user."""

import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from sayso import ask_text
from sayso.client import Connection, Json, Refused, Unreachable
from sayso_approvals.model.stakes import AT_STAKE
from sayso_base.text.visible import reveal_line

Timeout = Annotated[str | None, typer.Option(help="How long people have, such as 90s or 1h30m.")]
Requester = Annotated[str, typer.Option(help="The name or alias of one more person who may not answer it.")]


@dataclass(frozen=True)
class Ending:
    """How the wait for an Ask ended."""

    ask: Json
    was_interrupted: bool = False
    """Ctrl-C was pressed. An Allow that beats the cancel must still not go ahead."""


class _Terminated(SystemExit):
    """SIGTERM came during a wait. A container's first process cannot end by its own signal, and exits with `code`."""

    def __init__(self) -> None:
        super().__init__(128 + signal.SIGTERM)


def origin() -> dict[str, str]:
    """This machine and the current folder, as a request names them."""
    try:
        return {"host": socket.gethostname(), "cwd": str(Path.cwd())}
    except OSError as error:
        raise Refused(f"The current folder cannot be found ({error.strerror}). Change to another.") from None


def await_outcome(connection: Connection, opened: Json) -> Ending:
    """Waits for the Ask to close, and shows its progress. Ctrl-C cancels it."""
    if opened["state"] != "pending":
        # This sends nothing, and checks the reply as that of any wait.
        return Ending(connection.wait(opened, lambda *_: None))
    try:
        with _sigterm_interrupting(opened), _progress(opened) as on_news:
            return Ending(connection.wait(opened, on_news))
    except KeyboardInterrupt:
        return Ending(_cancel(connection, opened), was_interrupted=True)
    except _Terminated:
        try:
            _cancel(connection, opened)
        finally:
            # Whoever sent the signal expects the process to end by it.
            signal.raise_signal(signal.SIGTERM)
        raise


def _cancel(connection: Connection, opened: Json) -> Json:
    try:
        cancelled: Json = connection.request("DELETE", f"/v1/asks/{opened['id']}")
    except Unreachable as error:
        raise Unreachable(f"Ask {opened['code']} could not be cancelled, and may still be open. {error}") from None
    return cancelled


def _terminate(*_: object) -> None:
    raise _Terminated


@contextmanager
def _sigterm_interrupting(opened: Json) -> Iterator[None]:
    """Makes SIGTERM, with which CI ends a job, cancel the Ask first. A detached Ask is to outlive its job."""
    is_unhandled = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if opened["detached"] or not is_unhandled or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def _progress(opened: Json) -> Iterator[Callable[[Json, Unreachable | None], None]]:
    """Each piece of news is told once. At a terminal, the time left also counts down beneath it."""
    from rich.console import Console
    from rich.live import Live

    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    told: list[str] = []

    def on_news(ask: Json, lost: Unreachable | None) -> None:
        news = ask_text.deliveries(ask)
        if not ask["deliveries"]:
            news.append("No chat channel is set up to show it.")
        news += _votes(ask)
        if ask["escalated"]:
            news.append(f"Escalated to {ask['escalated']}.")
        if lost:
            news.append("Sayso is out of reach. Trying again until the deadline.")
        for line in news:
            if line not in told:
                console.print(f"  {line}")
        told[:] = news

    code = opened["code"]
    console.print(f"Ask {code} has {ask_text.time_left(opened)} left. Ctrl-C cancels it.")
    for sentence in opened.get("stakes", ()):
        console.print(f"  {AT_STAKE}: {reveal_line(sentence)}")
    console.print(f"  An approver can answer in chat, or with: {ask_text.answering_command(opened)}")
    if not sys.stderr.isatty():
        yield on_news
        return
    with Live(get_renderable=lambda: f"  {ask_text.time_left(opened)} left", console=console, transient=True):
        yield on_news


def _votes(ask: Json) -> list[str]:
    """Who has allowed it so far. Where each group has its places, a vote may fill none."""
    lines = [f"{vote['person']} allowed it ({ask_text.progress(ask)})." for vote in ask["votes"]]
    if ask.get("wanted"):
        lines.append(reveal_line(f"Still wanted: {', '.join(ask['wanted'])}."))
    return lines
