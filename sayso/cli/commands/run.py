"""The command that runs another, if that is allowed."""

import os
import re
import shlex
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from sayso import ask_text
from sayso.cli.commands import sandbox
from sayso.cli.connection import as_caller
from sayso.cli.output import Exit, Observe, tell
from sayso.cli.waiting import Ending, Requester, Timeout, await_outcome, origin
from sayso.client import Denied, Json, is_resumed, with_stakes
from sayso.config.home import Home
from sayso_base.errors import BadInput
from sayso_base.text.visible import reveal, reveal_line

_RAW_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class _Decision:
    """Whether a command may run, and what to tell the person of that."""

    is_allowed: bool
    said: str = ""


def add_to(app: typer.Typer) -> None:
    app.command(rich_help_panel="Ask", context_settings={"allow_interspersed_args": False})(run)


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    always_ask: Annotated[bool, typer.Option("--ask", help="Ask even if no rule objects.")] = False,
    observe: Observe = False,
    timeout: Timeout = None,
    requester: Requester = "",
    sandboxed: Annotated[bool, typer.Option("--sandbox", help="Run it as `sayso sandbox` would.")] = False,
    trust_dir: Annotated[bool, typer.Option("--trust-dir", help="Trust the current folder first.")] = False,
) -> None:
    """Judge a command, and run it only if it is allowed. Exits as the command does, or 77 without running it."""
    if always_ask and observe:
        raise BadInput("--ask and --observe contradict each other. Give one of them.")
    confinement = sandbox.configured() if sandboxed else None
    if trust_dir:
        from sayso.config.trust_edits import trust

        tell(trust(Home(), Path(origin()["cwd"])))
    # The gateway cannot look at a file whose name is not UTF-8, be it a script or a link.
    if any(_RAW_BYTE.search(word) and os.path.lexists(word) for word in command):
        always_ask = True
    min_verdict = "ask" if always_ask else "allow"
    call = {
        "tool": "Bash",
        "input": {"command": " ".join(map(_quoted, command))},
        "agent": "sayso run",
        "timeout": timeout,
        "home": str(Path.home()),
        "min_verdict": min_verdict,
        "observe": observe,
        "requester": requester,
    }
    try:
        decision = _decide(call, observe=observe)
    except Denied as error:
        decision = _Decision(is_allowed=False, said=str(error))
    if not decision.is_allowed and not observe:
        tell(f"sayso: the command was not run. {decision.said}")
        raise typer.Exit(Exit.NOT_RUN)
    if decision.said and observe:
        tell(f"sayso: only observing, so the command runs. {decision.said}")
    elif decision.said:
        tell(decision.said)
    if confinement:
        sandbox.become(confinement, command)
    _become(command)


def _decide(call: Json, *, observe: bool) -> _Decision:
    """Has the call judged, and waits for its Ask if it gets one."""
    connection = as_caller()
    while True:
        verdict = connection.persist("POST", "/v1/calls", call | origin(), is_wanted=lambda: not observe)
        for warning in verdict.get("warnings", ()):
            tell(reveal_line(f"sayso: warning: {warning['summary']} ({warning['rule']})"))
        if "ask" not in verdict:
            return _by_verdict(verdict)
        ending = await_outcome(connection, verdict["ask"])
        if ending.was_interrupted or not is_resumed(ending.ask):
            return _by_people(ending)
        tell(ask_text.outcome(ending.ask))


def _by_people(ending: Ending) -> _Decision:
    is_allowed = ending.ask["allowed"] is True and not ending.was_interrupted
    said = ask_text.outcome(ending.ask)
    if not is_allowed:
        said = with_stakes(said, ending.ask.get("stakes", ()))
    return _Decision(is_allowed, said)


def _by_verdict(verdict: Json) -> _Decision:
    if verdict["verdict"] == "allow":
        return _Decision(is_allowed=True)
    explanation = verdict["explanation"]
    said = f"{verdict['verdict'].capitalize()}: {explanation['summary']}. {explanation['what']}"
    return _Decision(is_allowed=False, said=with_stakes(reveal(said), verdict.get("stakes", ())))


def _quoted(word: str) -> str:
    """As a shell would be given it. Bytes that are not UTF-8 are spelt out, so that people see just what will run."""
    if not _RAW_BYTE.search(word):
        return shlex.quote(word)
    escaped = word.replace("\\", "\\\\").replace("'", "\\'")
    return "$'" + os.fsencode(escaped).decode(errors="backslashreplace") + "'"


def _become(command: list[str]) -> NoReturn:
    # Python ignores these, and a program would inherit that.
    for each in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(each, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except (OSError, ValueError) as error:
        tell(f"sayso: {command[0]!r} cannot be run ({getattr(error, 'strerror', error)}).")
        # The codes that a shell gives.
        if isinstance(error, FileNotFoundError):
            raise typer.Exit(127) from None
        raise typer.Exit(126) from None
