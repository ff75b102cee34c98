"""Reading an option's value that has the form KEY=VALUE."""

import re
from collections.abc import Iterable

from sayso_base.errors import BadInput

KEY = r"[\w.-]+"


def key_and_value(flag: str, text: str, example: str) -> tuple[str, str]:
    """Splits `text` at its first equals sign. `flag` and `example` are for the error."""
    key, equals, value = text.partition("=")
    if not (equals and re.fullmatch(KEY, key.strip())):
        # What was given may be a secret, so it is not repeated.
        raise BadInput(f"{flag} takes a key, an equals sign and more, such as {example}.")
    return key.strip(), value.strip()


def named_values(flag: str, texts: Iterable[str], example: str) -> dict[str, str]:
    """The values of a flag that may be repeated, by name. A name may be any words, and a value stays as it is."""
    values: dict[str, str] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        name = name.strip()
        if not (name and equals):
            raise BadInput(f"{flag} takes a name, an equals sign and a value, such as {example}.")
        if name in values:
            raise BadInput(f"{flag} gives {name!r:.80} twice. Give each name once.")
        values[name] = value
    return values
