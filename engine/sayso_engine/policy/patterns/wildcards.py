"""Patterns whose only special character is `*`, which stands for any text."""

from fnmatch import fnmatchcase

STAR = "\x02"
"""Stands in a pattern for a `*` that is no wildcard."""


def fits(text: str, pattern: str) -> bool:
    """Whether the pattern matches all of the text. A final ` *` also matches nothing at all."""
    glob = pattern.replace("[", "[[]").replace("?", "[?]").replace(STAR, "[*]")
    return fnmatchcase(text, glob) or fnmatchcase(text, glob.removesuffix(" *"))


def with_open_end(pattern: str) -> str:
    """The pattern with ` *` in place of a final `:*`, which means the same."""
    if pattern.endswith(":*"):
        return pattern.removesuffix(":*") + " *"
    return pattern
