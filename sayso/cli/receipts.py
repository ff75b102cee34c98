"""Checking a receipt for `sayso verify`: reading it and its keys, spending it, and saying what it vouches for."""

import hashlib
import json
import os
import sys
import time
from typing import Any

import msgspec

from sayso.cli.connection import as_caller
from sayso.cli.receipt_file import JWT_START
from sayso.client import Refused, Unreachable, expand
from sayso_approvals.model.receipt_keys import ReceiptKeys
from sayso_approvals.model.receipts import BadReceipt, Claims, Demands, check_claims, spell_topic
from sayso_base.errors import BadInput
from sayso_base.settings import read_text
from sayso_base.text.visible import reveal_line
from sayso_base.times import SECOND, minute


def subject_from(subject: str | None, file: str | None) -> str:
    """What is about to be deployed, from the one of --subject and --file that was given."""
    if (subject is None) == (file is None):
        raise BadInput("Say what is about to be deployed, with either --subject or --file.")
    if subject:
        return subject
    if not file:
        raise BadInput("The --subject or --file is empty. Check the variable that it comes from.")
    try:
        with expand(file).open("rb") as content:
            return f"sha256:{hashlib.file_digest(content, 'sha256').hexdigest()}"
    except OSError as error:
        raise BadInput(f"{file} cannot be read ({error.strerror}). Check the path and its permissions.") from error


def verified(given: str, demands: Demands, key_set_file: str | None, *, spend: bool) -> Claims:
    """The claims of a receipt that holds, or raises `BadReceipt`. It is spent only once all else has held."""
    keys = _keys(key_set_file)
    receipt = _receipt_in(given)
    claims = keys.claims_of(receipt)
    check_claims(claims, demands, int(time.time() * SECOND))
    if spend:
        _spend(receipt, demands)
    return claims


def fetch_key_set() -> Any:
    """The gateway's key set, as JSON."""
    return _from_gateway("GET", "/.well-known/jwks.json")


def described(claims: Claims, *, is_spent: bool) -> str:
    """What a receipt that holds vouches for, for a terminal."""
    asker = claims.caller
    if claims.requester:
        asker += f", for {claims.requester}"
    outlook = f"It is good until {minute(claims.exp * SECOND)}."
    if is_spent:
        outlook = "It is now spent."
    lines = [
        f"The receipt holds. {outlook}",
        f"  Subject  {claims.sub}",
        f"  Allowed  by {', '.join(claims.approvers)} at {minute(claims.iat * SECOND)}",
        f"  Ask      {claims.ask} {spell_topic(claims)}, from {asker}",
    ]
    return "\n".join(map(reveal_line, lines))


def _receipt_in(given: str) -> str:
    """The receipt itself, or what the file or the stream that is named holds."""
    text = given
    if given == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    elif given and os.path.exists(expand(given)):  # noqa: PTH110 (a receipt is too long a name for pathlib)
        text = read_text(expand(given))
    elif given.strip() and not given.strip().startswith(JWT_START):
        raise BadReceipt(f"{given!r:.60} is neither a receipt nor a file.")
    if not text.strip():
        raise BadReceipt("The receipt is empty. Only an allowed Ask with a --subject or a --file gives one.")
    return text.strip()


def _keys(file: str | None) -> ReceiptKeys:
    if file is None:
        return ReceiptKeys(fetch_key_set())
    text = read_text(expand(file))
    try:
        return ReceiptKeys(json.loads(text))
    except (ValueError, BadInput) as error:
        raise BadInput(f"{file} is not a key set. `sayso jwks` prints one.") from error


def _spend(receipt: str, demands: Demands) -> None:
    try:
        reply = _from_gateway("POST", "/v1/receipts/spend", {"receipt": receipt, **msgspec.to_builtins(demands)})
    except Refused as error:
        if error.status in (403, 409):
            raise BadReceipt(str(error)) from error
        raise
    if not isinstance(reply, dict) or reply.get("sub") != demands.subject:
        raise Unreachable("What answered is not a Sayso gateway, so the receipt was not spent. Check SAYSO_URL.")


def _from_gateway(method: str, path: str, body: object = None) -> Any:
    try:
        return as_caller().persist(method, path, body)
    except Refused as error:
        if error.status == 404:
            raise Refused("This gateway runs an older Sayso, which knows of no receipts. Upgrade it.") from None
        raise
