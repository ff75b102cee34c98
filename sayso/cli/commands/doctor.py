"""`sayso doctor`."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from sayso.cli.output import AsJson, Exit, print_json
from sayso.config.home import Home

if TYPE_CHECKING:
    from sayso.cli.doctor.checks import Check

_LABELS = {
    "ok": ("ok", "green"),
    "skipped": ("skip", "bright_black"),
    "warning": ("WARN", "yellow"),
    "failure": ("FAIL", "red"),
}
_SUBJECT_WIDTH = 18


def add_to(app: typer.Typer) -> None:
    app.command(rich_help_panel="Run Sayso")(doctor)


def doctor(as_json: AsJson = False) -> None:
    """Check every part, and say how to mend what is wrong. Exits 1 on a failure, but not on a warning."""
    from sayso.cli.doctor.examination import examine

    checks = []
    for check in examine(Home()):
        checks.append(check)
        if not as_json:
            _show(check)
    counts = Counter(str(check.state) for check in checks)
    if as_json:
        print_json({"ok": not counts["failure"], "checks": [asdict(check) for check in checks]})
    else:
        print(f"\nFailures: {counts['failure']}. Warnings: {counts['warning']}. Skipped: {counts['skipped']}.")
    if counts["failure"]:
        raise typer.Exit(Exit.FAILED)


def _show(check: "Check") -> None:
    """Lines are not wrapped, so that a cure can be copied."""
    label, colour = _LABELS[check.state]
    state = typer.style(f"{label:4}", fg=colour)
    typer.echo(f"{state}  {check.subject:{_SUBJECT_WIDTH}} {check.text}")
    if check.cure:
        typer.echo(f"      {'':{_SUBJECT_WIDTH}} {typer.style(check.cure, bold=True)}")
