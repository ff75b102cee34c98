"""`sayso console`: a link to sign in with."""

import os
import sys
from typing import Annotated

import typer

from sayso.cli.connection import as_admin
from sayso.cli.output import AsJson, print_json, tell


def add_to(app: typer.Typer) -> None:
    app.command(rich_help_panel="Answer")(console)


def console(
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False, as_json: AsJson = False
) -> None:
    """Sign in to the web console, by a link that works once."""
    link = as_admin().request("POST", "/v1/admin/sign-in-links")
    if as_json:
        print_json(link)
        return
    tell(f"This link signs you in as {link['person']}. It works once, within 10 minutes.")
    print(link["url"], flush=True)
    # With no desktop, Python would start a text browser, which cannot show the console.
    has_desktop = sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if has_desktop and sys.stdout.isatty() and not no_open:
        import webbrowser

        webbrowser.open(link["url"])
