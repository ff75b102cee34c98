"""Commands that freeze topics, and lift a freeze. `sayso status` lists those that stand."""

from typing import Annotated

import typer

from sayso.cli.connection import as_admin
from sayso.cli.output import AsJson, print_result, tell
from sayso_base.text.visible import reveal, reveal_line

_PATH = "/v1/admin/freezes"

Glob = Annotated[str, typer.Argument(help="A topic, or a glob in quotes, such as 'prod-*'.")]
Length = Annotated[str | None, typer.Option("--for", help="How long, such as 2h or 3d. By default, until `unfreeze`.")]
Reason = Annotated[str, typer.Option(help="Callers and approvers will read this, and it goes on record.")]


def add_to(app: typer.Typer) -> None:
    for command in (freeze, unfreeze):
        app.command(rich_help_panel="Freeze topics")(command)


def freeze(glob: Glob, length: Length = None, reason: Reason = "", as_json: AsJson = False) -> None:
    """Deny every Ask on these topics, open ones too, and tell people. `sayso status` lists what is frozen."""
    changed = as_admin().request("POST", _PATH, {"topics": glob, "for": length, "reason": reason})
    print_result(changed, reveal(changed["message"]), as_json=as_json)
    if changed["warning"]:
        tell(reveal_line(f"sayso: warning: {changed['warning']}"))


def unfreeze(glob: Glob, as_json: AsJson = False) -> None:
    """Lift the freeze of this very glob, and tell people."""
    changed = as_admin().request("DELETE", _PATH, query={"topics": glob})
    print_result(changed, reveal(changed["message"]), as_json=as_json)
