"""Reading an option's value that has the form KEY=VALUE."""

import re

from sayso_base.errors import BadInput

KEY = r"[\w.-]+"


def key_and_value(flag: str, text: str, example: str) -> tuple[str, str]:
    """Splits `text` at its first equals sign. `flag` and `example` are for the error."""
    key, equals, value = text.partition("=")
    if not (equals and re.fullmatch(KEY, key.strip())):
        # What was given may be a secret, so it is not repeated.
        raise BadInput(f"{flag} takes a key, an equals sign and more, such as {example}.")
    return key.strip(), value.strip()
