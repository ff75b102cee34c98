"""The keys of a new channel for `sayso channels add`: from flags, files, variables and stdin, or by asking."""

import os
import re
import sys

from sayso.cli.option_values import KEY, key_and_value
from sayso.cli.wizard.channels import Table, ask_for, explain
from sayso.cli.wizard.dialogue import bad, is_attended, line
from sayso.client import expand
from sayso_base.errors import BadInput
from sayso_base.settings import Secret
from sayso_channels.platforms.guides import GUIDES, Field

_ALTERNATIVES = {"app_token": "signing_secret", "password": "access_token"}
"""A key that a guide asks for, and the key that may be given in its place."""


def given_keys(settings: list[str], from_stdin: list[str], from_file: list[str], from_env: list[str]) -> dict[str, str]:
    """The values of --set, --from-stdin, --from-file and --from-env, by key."""
    given = [key_and_value("--set", each, "rooms=C0123456789") for each in settings]
    for each in from_file:
        key, path = key_and_value("--from-file", each, "bot_token=token.txt")
        given.append((key, Secret(file=expand(path)).reveal()))
    for each in from_env:
        key, variable = key_and_value("--from-env", each, "bot_token=BOT_TOKEN")
        # The shell may have put the secret itself here, so the name is not repeated.
        if not os.environ.get(variable, "").strip():
            raise BadInput(f"--from-env {key}: that variable is not set. Give its name, with no $, and export it.")
        given.append((key, os.environ[variable].strip()))
    if not all(re.fullmatch(KEY, key) for key in from_stdin):
        raise BadInput("--from-stdin takes a key alone, such as bot_token. Its value comes from stdin.")
    given += [(key, _next_line(key)) for key in from_stdin]
    keys = [key for key, _ in given]
    for key in keys:
        if key == "type" or keys.count(key) > 1:
            raise BadInput(f"The key {key} is given twice. Give it once.")
    return dict(given)


def ask_for_the_rest(kind: str, table: Table, *, may_ask: bool) -> None:
    """Adds the required keys that `table` lacks. With nobody to ask, it raises BadInput and names their flags."""
    if kind not in GUIDES:
        return
    guide = GUIDES[kind]
    missing = [field for field in guide.fields if field.is_required and not _is_given(field, table)]
    if not missing:
        return
    if not (may_ask and is_attended()):
        raise BadInput(f"A {kind} channel needs more. Add: {' '.join(map(_flag_for, missing))}")
    explain(guide)
    try:
        for field in missing:
            while (value := ask_for(field)) is None:
                bad(f"{guide.title} cannot work without that. Ctrl-C stops, and stores nothing.")
            table[field.key] = value
    except EOFError:
        raise BadInput("The input ended, so nothing was stored.") from None


def _is_given(field: Field, table: Table) -> bool:
    return field.key in table or _ALTERNATIVES.get(field.key) in table


def _flag_for(field: Field) -> str:
    if field.is_secret:
        return f"--from-stdin {field.key}"
    return f"--set {field.key}={field.example}"


def _next_line(key: str) -> str:
    try:
        if not sys.stdin:
            text = ""
        elif sys.stdin.isatty():
            text = line(f"{key} (hidden)", hidden=True)
        else:
            text = sys.stdin.buffer.readline(65536).decode("utf-8-sig").strip()
    except (EOFError, UnicodeDecodeError):
        text = ""
    if not text:
        raise BadInput(f"stdin has no line of text for {key}. Give one line for each --from-stdin, in their order.")
    return text
