"""Runs a command in the OS sandbox, and shows what that allows."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from sayso.cli.output import Exit, print_json, tell
from sayso_base.errors import BadInput
from sayso_base.text.visible import reveal_line

if TYPE_CHECKING:
    from sayso.sandbox.policy import Request


class Mode(StrEnum):
    """What to do where there can be no sandbox."""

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
    from sayso.agents.registry import agent_named

    request = configured()
    if mode:
        request.mode = mode.value
    if no_network:
        request.network = False
    if write:
        request.writable += tuple(str(each.resolve()) for each in write)
    if agent:
        request.agent = agent_named(agent).name
    # After `--`, even `status` is a program to run.
    if command[0] != "status" or sys.argv[-len(command) - 1] == "--":
        become(request, command)
    if command[1:] not in ([], ["--json"]):
        raise BadInput("`sayso sandbox status` takes only --json. Put other options before `status`.")
    _status(request, as_json=len(command) > 1)


def configured() -> "Request":
    """The sandbox for the current folder, as config.toml has it. Its modules are loaded only once this is called."""
    from sayso.agents.hooks.sandbox_setup import configured_request

    return configured_request()


def become(request: "Request", command: list[str]) -> NoReturn:
    """Runs a command in the sandbox, and ends this process as the command ended."""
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
    if as_json:
        print_json(
            {
                "backend": runner.BACKEND,
                "available": not problem,
                "problem": problem,
                "mode": request.mode,
                "network": policy.network,
                "workspace": policy.workspace,
                "writable": policy.writable,
                "read_only": policy.read_only,
                "hidden": policy.hidden,
            }
        )
    else:
        network = "on" if policy.network else "off"
        _print_row("Backend", [problem or f"{runner.BACKEND}, working"])
        _print_row("Mode", [request.mode])
        _print_row("Network", [network])
        _print_row("Workspace", [policy.workspace])
        _print_row("Writable", policy.writable)
        _print_row("Read-only", policy.read_only)
        _print_row("Hidden", policy.hidden)
    if problem or request.mode == "off":
        raise typer.Exit(Exit.FAILED)
    raise typer.Exit(Exit.OK)


def _print_row(heading: str, lines: list[str]) -> None:
    for line in lines:
        print(f"{heading:<11}{reveal_line(line)}")
        heading = ""
