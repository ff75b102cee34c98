"""Where config.toml says that its secrets are, read from its bare TOML, and so even when it does not load."""

from collections.abc import Iterator, Mapping
from typing import Literal


def secret_sources(
    table: Mapping[str, object], kind: Literal["env", "file"], at: str = ""
) -> Iterator[tuple[str, str]]:
    """Each key that is `{ env = … }`, or `{ file = … }`, with the variable or the path."""
    for key, value in table.items():
        if isinstance(value, dict) and list(value) == [kind] and isinstance(value[kind], str):
            yield at + key, value[kind]
        elif isinstance(value, dict):
            yield from secret_sources(value, kind, f"{at}{key}.")
