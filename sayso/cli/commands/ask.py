"""Commands that open a plain Ask, wait for one, and list them."""

import sys
from typing import Annotated, NoReturn

import typer

from sayso import ask_text
from sayso.cli.connection import as_caller, segment
from sayso.cli.option_values import named_values
from sayso.cli.output import AsJson, Exit, print_json, print_result, print_table, tell
from sayso.cli.receipt_file import ReceiptFile
from sayso.cli.waiting import Requester, Timeout, await_outcome, origin
from sayso.client import Connection, Json, asking, question_keys, subject_keys, with_own_labels
from sayso_base.errors import BadInput
from sayso_base.text.visible import reveal

ReceiptPath = Annotated[
    str | None,
    typer.Option("--receipt", metavar="PATH", help="Save the receipt here, and do not print it."),
]

_EXITS = {"allowed": Exit.OK, "denied": Exit.FAILED, "expired": Exit.UNDECIDED}


def add_to(app: typer.Typer) -> None:
    app.command(rich_help_panel="Ask")(ask)
    app.command(rich_help_panel="Ask")(wait)
    app.command(rich_help_panel="Ask")(asks)


def ask(
    title: Annotated[str, typer.Argument(help="What people are to decide, in a line.")],
    detail: Annotated[str, typer.Option(help="More text for the card.")] = "",
    fields: Annotated[
        list[str] | None, typer.Option("--field", metavar="NAME=VALUE", help="A labelled line for the card.")
    ] = None,
    link: Annotated[str, typer.Option(metavar="URL", help="Where people can read more.")] = "",
    subject: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What it is for, such as a commit. An Allow gives a receipt.")
    ] = None,
    file: Annotated[
        str | None, typer.Option(metavar="PATH", help="A file for people to read. Its hash is the subject.")
    ] = None,
    receipt: ReceiptPath = None,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Comes back in the Ask and in webhooks.")
    ] = None,
    options: Annotated[
        list[str] | None,
        typer.Option("--option", metavar="LABEL", help="Make it a question, with this as one of its options."),
    ] = None,
    multiple: Annotated[bool, typer.Option("--multiple", help="Let several options be chosen.")] = False,
    text: Annotated[bool, typer.Option("--text", help="Make it a question that can be answered in words.")] = False,
    topic: Annotated[str, typer.Option(help="What kind of Ask this is, such as prod-deploy.")] = "",
    timeout: Timeout = None,
    requester: Requester = "",
    key: Annotated[str, typer.Option(help="Names the Ask, so that the same command finds it again.")] = "",
    detach: Annotated[bool, typer.Option("--detach", help="Print the Ask's id and return without waiting.")] = False,
    as_json: AsJson = False,
) -> None:
    """Ask people and wait. Exits 0 if allowed, 1 denied, 3 expired, 4 cancelled or undeliverable, 5 unreachable.

    A question prints only its answer, a line for each choice. It exits 0 if answered, and 1 if declined.
    An Ask with a subject or a file prints only its receipt, and only if allowed.
    """
    receipt_file = ReceiptFile.cleared(receipt)
    if receipt_file and subject is None and file is None:
        raise BadInput("--receipt needs --subject or --file: only an Ask that names what it is for has a receipt.")
    if receipt_file and detach:
        raise BadInput("--detach returns before there is a receipt. Give --receipt to `sayso wait` instead.")
    if multiple and not options:
        raise BadInput("--multiple lets several options be chosen, and there are none. Give each with --option.")
    connection = as_caller()
    body: Json = {"title": title, "detail": detail, "topic": topic, "timeout": timeout, "requester": requester}
    body |= {"fields": named_values("--field", fields or (), "Region=eu-west"), "link": link}
    body |= origin()
    body["detached"] = detach or bool(key)
    question = question_keys(options or None, multiple, text)
    keys = question | subject_keys(subject, file, named_values("--metadata", metadata or (), "order=1042"))
    with asking(keys):
        opened = connection.persist("POST", "/v1/asks", body | keys, key=key)
    if "file" in opened and not opened["file"]["shown"]:
        tell("sayso: warning: the file is not text, so people see only its name, size and hash, and cannot read it.")
    if detach and opened["state"] == "pending":
        tell(f"Ask {opened['code']} is open, and nothing is allowed yet. For its outcome: sayso wait {opened['id']}")
        print_result(opened, opened["id"], as_json=as_json)
    else:
        _finish(connection, opened, question, receipt_file, as_json=as_json)


def wait(
    ask_id: Annotated[str, typer.Argument(metavar="ID", help="The Ask's id or code.")],
    receipt: ReceiptPath = None,
    as_json: AsJson = False,
) -> None:
    """Wait for a detached Ask. Prints and exits as `ask` does."""
    receipt_file = ReceiptFile.cleared(receipt)
    connection = as_caller()
    opened = connection.persist("GET", f"/v1/asks/{segment(ask_id)}")
    if receipt_file and "subject" not in opened:
        raise BadInput(
            "--receipt has nothing to save: this Ask has no subject, or the gateway runs an older Sayso. "
            "Ask with --subject or --file."
        )
    _finish(connection, opened, {}, receipt_file, as_json=as_json)


def asks(
    state: Annotated[str, typer.Option(help="Only those in this state, such as pending or allowed.")] = "",
    topic: Annotated[str, typer.Option(metavar="GLOB", help="Only those on such a topic.")] = "",
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List this caller's own Asks, newest first."""
    found = as_caller().own_asks(state, topic, limit)
    if as_json:
        print_json(found)
    elif found:
        print_table(("Code", "Opened", "State", "Topic", "Title", "Subject"), map(_row, found))
    else:
        print("This caller has no such Asks.")


def _row(ask: Json) -> tuple[str, ...]:
    opened = ask_text.local_time(ask["created"])
    return ask["code"], opened, ask["state"], ask["topic"], ask["title"], ask.get("subject", "")


def _finish(
    connection: Connection, opened: Json, question: Json, receipt_file: ReceiptFile | None, *, as_json: bool
) -> NoReturn:
    """`question` has the options as they were given, if this command gave them."""
    ending = await_outcome(connection, opened)
    closed = with_own_labels(ending.ask, question)
    if ending.was_interrupted:
        closed.pop("receipt", None)
    is_allowed = closed["allowed"] and not ending.was_interrupted
    is_question = bool(question) or "options" in opened or "options" in closed
    has_subject = "subject" in opened or "subject" in closed
    if is_allowed and receipt_file:
        receipt_file.save(closed)
    if as_json or receipt_file or not (is_question or has_subject):
        print_result(closed, ask_text.outcome(closed), as_json=as_json)
    else:
        tell(ask_text.outcome(ending.ask))
        if is_allowed and is_question:
            _print_answer(closed["answer"])
        elif is_allowed:
            print(closed["receipt"])
    if ending.was_interrupted:
        raise typer.Exit(Exit.CALLED_OFF)
    raise typer.Exit(_EXITS.get(ending.ask["state"], Exit.CALLED_OFF))


def _print_answer(answer: Json) -> None:
    """A script gets the answer as it is. At a terminal, its hidden characters are made visible."""
    lines = list(answer["chosen"])
    if answer["text"]:
        lines.append(answer["text"])
    written = "\n".join(lines)
    if sys.stdout.isatty():
        written = reveal(written)
    print(written)
