"""`sayso log`: the audit records that Redis holds."""

import time
from collections.abc import Iterator
from typing import Annotated

import typer

from sayso import ask_text
from sayso.cli.output import AsJson, print_json, tell
from sayso.cli.reaching import as_admin
from sayso.client import Json, Unreachable
from sayso_approvals.visible import clip, reveal_line

_UNSAID = frozenset({"id", "at", "format", "event", "ask", "code", "person_id"})


def add_to(app: typer.Typer) -> None:
    app.command(rich_help_panel="Answer")(log)


def log(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing records as they come.")] = False,
    last: Annotated[int | None, typer.Option("--last", "-n", min=0, help="Start this many from the end.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the audit log, oldest first. With --json, one record a line."""
    for record in records(last=last, follow=follow):
        print_json(record) if as_json else print(_line(record), flush=True)


def records(*, last: int | None = None, follow: bool = False) -> Iterator[Json]:
    connection = as_admin()
    page = connection.request("GET", "/v1/admin/log", query={} if last is None else {"last": last})
    lost = False
    while page["records"] or follow:
        yield from page["records"]
        try:
            query = {"after": page["next"], **({"wait": 1} if follow else {})}
            page, lost = connection.request("GET", "/v1/admin/log", query=query), False
        except Unreachable as error:
            if not follow:
                raise
            if not lost:
                tell(f"sayso: {error}")
            page["records"], lost = [], True
            time.sleep(1)


def _line(record: Json) -> str:
    event = record["event"]
    if event == "call":
        event, said = record["verdict"], f"{clip(record['detail'], 160)}  {' '.join(record['rules'])}"
        event += " (observed)" * record.get("observed", False)
    elif event == "ask.opened":
        said = f"{record['title']}  {clip(record['detail'], 160)}"
    elif event == "ask.closed":
        said = ask_text.outcome(record)
    elif event == "ask.delivery":
        said = " ".join(ask_text.deliveries({"deliveries": [record["delivery"]]}))
    else:
        facts = ((key, value) for key, value in record.items() if value and key not in _UNSAID)
        said = ", ".join(f"{key}: {' '.join(value) if isinstance(value, list) else value}" for key, value in facts)
    return f"{ask_text.local_time(record['at'])}  {event:15} {record.get('code', ''):5}  {reveal_line(said.strip())}"
