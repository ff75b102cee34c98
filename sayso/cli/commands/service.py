"""`sayso service`: starting at login."""

from typing import Annotated

import typer

from sayso.config.home import Home

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be done, and change nothing.")]


def add_to(app: typer.Typer) -> None:
    service = typer.Typer(help="Run Sayso from login on, under systemd or launchd.", no_args_is_help=True)
    for command in (install, restart, stop, uninstall):
        service.command()(command)
    app.add_typer(service, name="service", rich_help_panel="Run Sayso")


def install(dry_run: DryRun = False) -> None:
    """Start Sayso now, and at every login."""
    from sayso.server.autostart import service

    print(service.install(Home(), dry_run=dry_run))


def restart(dry_run: DryRun = False) -> None:
    """Start the service again, as after an upgrade. Pending Asks stay."""
    from sayso.server.autostart import service

    print(service.restart(Home(), dry_run=dry_run))


def stop(dry_run: DryRun = False) -> None:
    """Stop the service until the next login or restart. Pending Asks stay."""
    from sayso.server.autostart import service

    print(service.stop(Home(), dry_run=dry_run))


def uninstall(dry_run: DryRun = False) -> None:
    """Stop the service and remove it. The home is kept."""
    from sayso.server.autostart import service

    print(service.uninstall(Home(), dry_run=dry_run))
