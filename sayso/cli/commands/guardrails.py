"""Commands for trusted directories and the guardrails."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sayso.ask_text import local_time
from sayso.cli.connection import as_admin
from sayso.cli.output import AsJson, print_json, print_table
from sayso.client import expand
from sayso.config.home import Home
from sayso_base.errors import BadInput
from sayso_base.text.visible import reveal_line


def add_to(app: typer.Typer) -> None:
    for command in (trust, guardrails):
        app.command(rich_help_panel="Policy")(command)


def trust(
    words: Annotated[list[str] | None, typer.Argument(metavar="[DIR] | list | remove [DIR]")] = None,
    as_json: AsJson = False,
) -> None:
    """Trust a directory, this one by default, so that the allow rules in its .sayso.toml apply."""
    from sayso.config import trust_edits

    home = Home()
    match words or []:
        case ["list"]:
            rows = trust_edits.listed(home)
            if as_json:
                print_json(rows)
            elif rows:
                cells = ((str(r["folder"]), str(r["state"]), str(r["by"]), local_time(str(r["at"]))) for r in rows)
                print_table(("Directory", "State", "By", "Since"), cells)
            else:
                print("No directory is trusted.")
        case ["remove", *folder] if len(folder) <= 1:
            removed = trust_edits.distrust(home, expand("".join(folder)))
            print_json({"folder": removed}) if as_json else print(f"{reveal_line(removed)} is not trusted.")
        case folder if len(folder) <= 1:
            path: Path = expand("".join(folder))
            said = trust_edits.trust(home, path)
            print_json({"folder": str(path.resolve()), "state": "trusted"}) if as_json else print(said)
        case _:
            raise BadInput("Name one directory, in quotes if it has spaces: sayso trust DIR, list, or remove DIR.")


def guardrails(
    switch: Annotated[Literal["on", "off"] | None, typer.Argument(help="Off needs --web-allow-guardrails-off.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show each gate's posture in the running gateway, or switch them all off and on again."""
    method, body = ("PUT", {"off": switch == "off"}) if switch else ("GET", None)
    state = as_admin().request(method, "/v1/admin/guardrails", body)
    if as_json:
        print_json(state)
        return
    print_table(("Gate", "Posture"), state["postures"].items())
    if state["loosened"]:
        print(f"\nLOOSENED: {' '.join(state['loosened'])}")
