"""`sayso log`: the audit records, filtered, for a terminal or for export."""

import csv
import io
import json
import sys
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import typer

from sayso.cli.output import Exit
from sayso.cli.progress import Bar
from sayso.client import Json
from sayso_base.errors import BadInput


class _Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"


class _Verdict(StrEnum):
    ALLOW = "allow"
    DENY = "deny"
    ASK = "ask"


def add_to(app: typer.Typer) -> None:
    app.command(rich_help_panel="Audit")(log)


def log(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing records as they come.")] = False,
    last: Annotated[int | None, typer.Option("--last", "-n", min=0, help="Only the last so many that match.")] = None,
    since: Annotated[str, typer.Option(help="From this time on: 24h, today, 2026-12-25 or a timestamp.")] = "",
    until: Annotated[str, typer.Option(help="Before this time, or to the end of this day.")] = "",
    verdict: Annotated[
        list[_Verdict] | None, typer.Option(case_sensitive=False, help="Calls and Asks that ended so, or all Asks.")
    ] = None,
    person: Annotated[list[str] | None, typer.Option(help="Who requested, answered, acted or was acted on.")] = None,
    rule: Annotated[list[str] | None, typer.Option(help="A rule's id, or a pattern such as 'git.*'.")] = None,
    agent: Annotated[list[str] | None, typer.Option(help="Such as claude-code.")] = None,
    session: Annotated[list[str] | None, typer.Option(help="A session's id.")] = None,
    ask: Annotated[list[str] | None, typer.Option(help="An Ask's id or code.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    form: Annotated[_Format | None, typer.Option("--format", case_sensitive=False, help="The same, by name.")] = None,
) -> None:
    """Print the audit log, oldest first. Give a filter twice for either value."""
    from sayso.audit.filters import Filter, parse_moment
    from sayso.cli.audit_records import Records

    forms = {_Format.JSON if form is _Format.JSONL else form, as_json and _Format.JSON, as_csv and _Format.CSV}
    if len(chosen := [each for each in forms if each]) > 1:
        raise BadInput("Choose one of --json, --csv and --format.")
    wanted = Filter(
        since=parse_moment("--since", since),
        until=parse_moment("--until", until, end_of_day=True),
        verdicts=verdict or (),
        people=person or (),
        rules=rule or (),
        agents=agent or (),
        sessions=session or (),
        asks=ask or (),
    )
    if wanted.until is not None and wanted.until <= (wanted.since or -1):
        raise BadInput("--since is not before --until, so no record could match. Swap them.")

    with Bar("Reading") as bar:
        records = Records(wanted, bar)
        show, on_screen = _printer(chosen[0] if chosen else _Format.TEXT), sys.stdout.isatty()
        for record in records.read(last):
            if on_screen:
                bar.close()
            show(record)
    if follow:
        for record in records.follow(sys.stdout.flush):
            show(record)
    sys.stdout.flush()
    if records.damaged:
        raise typer.Exit(Exit.FAILED)


def _printer(form: _Format) -> Callable[[Json], object]:
    from sayso.audit.formats import COLUMNS, line, row

    out = sys.stdout
    if form is _Format.JSON:
        return lambda record: out.write(json.dumps(record) + "\n")
    if form is _Format.TEXT:
        return lambda record: out.write(line(record) + "\n")
    if isinstance(out, io.TextIOWrapper):
        out.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    # Without the byte-order mark, Excel reads the file in a legacy code page.
    out.write("\ufeff" + ",".join(COLUMNS) + "\r\n")
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    return lambda record: writer.writerow(row(record))
