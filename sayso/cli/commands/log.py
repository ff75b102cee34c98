"""`sayso log`: the audit records, filtered, for a terminal or for export."""

import csv
import io
import json
import sys
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import typer

from sayso.cli.connection import admin_token, as_admin
from sayso.cli.output import Exit
from sayso.cli.progress import Bar
from sayso.client import Json
from sayso.config.home import Home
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
    ask: Annotated[list[str] | None, typer.Option(help="An Ask's id, code or subject.")] = None,
    topic: Annotated[list[str] | None, typer.Option(help="A topic, or a pattern such as 'prod-*'.")] = None,
    caller: Annotated[list[str] | None, typer.Option(help="A caller's name, or a pattern.")] = None,
    event: Annotated[list[str] | None, typer.Option(help="Such as ask.closed, or a pattern: 'receipt.*'.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    form: Annotated[_Format | None, typer.Option("--format", case_sensitive=False, help="The same, by name.")] = None,
) -> None:
    """Print the audit log, oldest first. Give a filter twice for either value."""
    from sayso.audit.events import events_named
    from sayso.audit.filters import Filter, parse_moment
    from sayso.audit.reader import LogReader

    form = _chosen_format(form, as_json=as_json, as_csv=as_csv)
    wanted = Filter(
        since=parse_moment("--since", since),
        until=parse_moment("--until", until, end_of_day=True),
        verdicts=verdict or (),
        people=person or (),
        rules=rule or (),
        agents=agent or (),
        sessions=session or (),
        asks=ask or (),
        topics=_globs("--topic", topic),
        callers=_globs("--caller", caller),
        events=events_named(event or ()),
    )
    if wanted.until is not None and wanted.until <= (wanted.since or -1):
        raise BadInput("--since is not before --until, so no record could match. Swap them.")

    with Bar("Reading") as bar:
        records = LogReader(wanted, Home(), as_admin(), bar, has_token=bool(admin_token()))
        show = _printer(form)
        on_screen = sys.stdout.isatty()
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


def _globs(option: str, given: list[str] | None) -> tuple[str, ...]:
    globs = tuple(given or ())
    if not all(glob.strip() for glob in globs):
        raise BadInput(f"{option} is empty, so no record could match. Give a name or a pattern, or leave it out.")
    return globs


def _chosen_format(named: _Format | None, *, as_json: bool, as_csv: bool) -> _Format:
    chosen = set()
    if as_json or named in (_Format.JSON, _Format.JSONL):
        chosen.add(_Format.JSON)
    if as_csv or named is _Format.CSV:
        chosen.add(_Format.CSV)
    if named is _Format.TEXT or not chosen:
        chosen.add(_Format.TEXT)
    if len(chosen) > 1:
        raise BadInput("Choose one of --json, --csv and --format.")
    return chosen.pop()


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
