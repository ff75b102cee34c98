"""`sayso verify` and `sayso jwks`. With --jwks and no --once, `verify` reads nothing else: no home, and no gateway."""

import json
from typing import Annotated

import msgspec
import typer

from sayso.cli.output import AsJson, Exit, print_json, print_result, tell
from sayso_base.errors import BadInput


def add_to(app: typer.Typer) -> None:
    app.command(rich_help_panel="Ask")(verify)
    app.command(rich_help_panel="Ask")(jwks)


def verify(
    receipt: Annotated[str, typer.Argument(help="The receipt, a file that holds it, or - to read it from stdin.")],
    subject: Annotated[str | None, typer.Option(help="What is about to be deployed, as the Ask named it.")] = None,
    file: Annotated[str | None, typer.Option(metavar="PATH", help="The file that is about to be deployed.")] = None,
    topic: Annotated[
        str | None, typer.Option(metavar="GLOB", help="The topic that it must have been asked on.")
    ] = None,
    min_approvers: Annotated[int, typer.Option(min=1, help="How many people must have allowed it.")] = 1,
    shown: Annotated[bool, typer.Option("--shown", help="People must have been given the file's text.")] = False,
    key_set: Annotated[
        str | None, typer.Option("--jwks", metavar="FILE", help="The saved key set. Default: ask the gateway for it.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Spend it, so that it works only this once.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check that a receipt vouches for what is about to be deployed.

    Exits 0 if it holds, 1 if not, 2 on bad usage, and 5 if Sayso is needed and unreachable.
    """
    from sayso.cli import receipts
    from sayso_approvals.model.receipts import BadReceipt, Demands

    if topic is not None and not topic.strip():
        raise BadInput("--topic is empty. Name the topic that the Ask must have had.")
    deployed = receipts.subject_from(subject, file)
    demands = Demands(subject=deployed, topic=topic, min_approvers=min_approvers, shown=shown)
    try:
        claims = receipts.verified(receipt, demands, key_set, spend=once)
    except BadReceipt as error:
        if not as_json:
            raise
        print_json({"valid": False, "reason": str(error)})
        raise typer.Exit(Exit.FAILED) from None
    if topic is None:
        tell("sayso: warning: with no --topic, a laxer route may have allowed this subject.")
    if file is not None and not claims.shown:
        tell("sayso: warning: people were shown only this file's hash, and not its text. --shown refuses that.")
    result = {"valid": True, "spent": once, **msgspec.to_builtins(claims)}
    print_result(result, receipts.described(claims, is_spent=once), as_json=as_json)


def jwks() -> None:
    """Print the public keys that check receipts. Save them for `verify --jwks`."""
    from sayso.cli.receipts import fetch_key_set

    print(json.dumps(fetch_key_set(), indent=2))
