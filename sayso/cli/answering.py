"""Commands that show and answer pending Asks."""

from typing import Annotated

import typer

from sayso.ask_text import describe
from sayso.cli.output import AsJson, print_json
from sayso.cli.reaching import as_admin, segment

Code = Annotated[str, typer.Argument(help="The Ask's code, such as K7M2Q.")]


def add_to(app: typer.Typer) -> None:
    for command in (queue, allow, deny):
        app.command(rich_help_panel="Answer")(command)


def queue(code: Annotated[str, typer.Argument(help="Show only this Ask.")] = "", as_json: AsJson = False) -> None:
    """Show the pending Asks, each in full."""
    found = as_admin().request("GET", f"/v1/admin/asks/{segment(code)}" if code else "/v1/admin/asks")
    if as_json:
        print_json(found)
    else:
        print("\n\n".join(map(describe, [found] if code else found)) or "Nothing is pending.")


def allow(code: Code, as_json: AsJson = False) -> None:
    """Allow an Ask, as the token's person."""
    _vote(code, {"choice": "allow"}, as_json=as_json)


def deny(
    code: Code, reason: Annotated[str, typer.Option(help="Whoever asked will read this.")] = "", as_json: AsJson = False
) -> None:
    """Deny an Ask, as the token's person."""
    _vote(code, {"choice": "deny", "reason": reason}, as_json=as_json)


def _vote(code: str, vote: dict[str, str], *, as_json: bool) -> None:
    ask = as_admin().request("POST", f"/v1/admin/asks/{segment(code)}/votes", vote)
    print_json(ask) if as_json else print(ask["message"])
