"""Results to stdout, progress to stderr, and exit codes."""

import json
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Annotated

import typer

from sayso_base.text.visible import reveal_line

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Observe = Annotated[bool, typer.Option("--observe", help="Record verdicts, but block nothing and ask nobody.")]


class Exit(IntEnum):
    """The exit codes of `sayso`, which scripts rely on."""

    OK = 0
    FAILED = 1
    USAGE = 2
    UNDECIDED = 3
    CALLED_OFF = 4
    UNREACHABLE = 5
    NOT_RUN = 77


def print_json(data: object) -> None:
    """Prints JSON on one line, and in ASCII, so that no text in it can act on a terminal."""
    print(json.dumps(data), flush=True)


def print_result(data: object, text: str, *, as_json: bool) -> None:
    """Prints a command's result: `data` with --json, and otherwise `text`."""
    if as_json:
        print_json(data)
    else:
        print(text)


def tell(text: str) -> None:
    """Prints progress or advice to stderr, where it stays out of a pipe."""
    print(text, file=sys.stderr, flush=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints columns, with hidden characters made visible. In a pipe, rows are not folded."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(reveal_line(cell)) for cell in row))
    width = None if sys.stdout.isatty() else 1000
    Console(width=width).print(table)
