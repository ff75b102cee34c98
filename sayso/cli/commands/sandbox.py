"""Runs a command in the OS sandbox, and shows what that allows."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from sayso.cli.output import Exit, print_json, tell
from sayso.config.home import Home
from sayso_base.errors import BadInput
from sayso_base.text.visible import reveal_line

if TYPE_CHECKING:
    from sayso.sandbox.policy import Request


class Mode(StrEnum):
    OFF = "off"
    AUTO = "auto"
    REQUIRED = "required"


def add_to(app: typer.Typer) -> None:
    app.command(rich_help_panel="Ask", context_settings={"allow_interspersed_args": False})(sandbox)


def sandbox(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND... | status [--json]")],
    no_network: Annotated[bool, typer.Option("--no-network", help="Cut off the network, loopback too.")] = False,
    mode: Annotated[
        Mode | None, typer.Option(help="Where there can be no sandbox, `required` refuses, and `auto` warns and runs.")
    ] = None,
    write: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", exists=True, help="One more folder that may be written.")
    ] = None,
    agent: Annotated[
        str, typer.Option(metavar="NAME", help="Give this agent, such as claude-code, its state and its login.")
    ] = "",
) -> None:
    """Run a command that can write only to this project and cannot see your credentials. `status` shows the policy."""
    from sayso.agents.protection.places import agent_named

    request = configured()
    request.mode = mode.value if mode else request.mode
    request.network = request.network and not no_network
    request.writable += tuple(str(each.resolve()) for each in write or ())
    request.agent = agent and agent_named(agent).name
    if command[0] != "status" or sys.argv[-len(command) - 1] == "--":
        become(request, command)
    if command[1:] not in ([], ["--json"]):
        raise BadInput("`sayso sandbox status` takes only --json. Put other options before `status`.")
    _status(request, as_json=len(command) > 1)


def configured() -> "Request":
    """For the current folder, as config.toml has it."""
    from sayso.config.config import Config
    from sayso.sandbox.policy import Request
    from sayso.sandbox.wrapper import own_folders

    home = Home()
    settings = Config(home).sandbox
    try:
        request = Request(str(Path.cwd()), str(home.path), str(Path.home()), own_folders())
    except OSError as error:
        raise BadInput(f"The current folder cannot be found ({error.strerror}). Change to another.") from None
    request.mode, request.network = settings.mode, settings.network
    request.writable, request.hidden, request.readable = settings.writable, settings.hidden, settings.readable
    return request


def become(request: "Request", command: list[str]) -> NoReturn:
    from sayso.sandbox import processes, runner
    from sayso.sandbox.errors import NotRun

    try:
        processes.end_as(runner.run(request, command))
    except NotRun as error:
        tell(f"sayso: the command was not run. {reveal_line(str(error))}")
        raise typer.Exit(Exit.NOT_RUN) from None


def _status(request: "Request", *, as_json: bool) -> NoReturn:
    from sayso.sandbox import runner
    from sayso.sandbox.errors import NotRun
    from sayso.sandbox.policy import Policy

    try:
        policy = Policy(request)
    except NotRun as error:
        raise BadInput(reveal_line(str(error))) from None
    problem = runner.problem(policy)
    paths = {"writable": policy.writable, "read_only": policy.read_only, "hidden": policy.hidden}
    if as_json:
        backend = {"backend": runner.BACKEND, "available": not problem, "problem": problem}
        print_json(backend | {"mode": request.mode, "network": policy.network, "workspace": policy.workspace} | paths)
    else:
        rows = {"Backend": [problem or f"{runner.BACKEND}, working"], "Mode": [request.mode]}
        rows |= {"Network": ["on" if policy.network else "off"], "Workspace": [policy.workspace]}
        rows |= {name.replace("_", "-").capitalize(): each for name, each in paths.items()}
        for heading, lines in rows.items():
            for at, line in enumerate(lines):
                print(f"{'' if at else heading:<11}{reveal_line(line)}")
    raise typer.Exit(Exit.FAILED if problem or request.mode == "off" else Exit.OK)
