"""Tells whether a path or a command meets a rule's condition."""

import re


def path_pattern(globs: str) -> re.Pattern[str]:
    """A regular expression for a lower-case path that any of a condition's globs matches. With none, no path does."""
    if not globs:
        return re.compile("(?!)")
    alternatives = "|".join(map(_glob_pattern, globs.split()))
    return re.compile(f"(?:{alternatives})$")


def _glob_pattern(glob: str) -> str:
    escaped = re.escape(glob.lower()).replace(r"/\*\*", "(?:/.*)?").replace(r"\?", ".")
    pattern, *after_stars = escaped.split(r"\*")
    for piece in after_stars[:-1]:
        # Between two stars the first place that fits will do. Trying the others would take quadratic time.
        pattern += f"(?>[^/]*?{piece})"
    if after_stars:
        pattern += f"[^/]*{after_stars[-1]}"
    if glob[0] in "~/":
        return f"^{pattern}"
    return f"/{pattern}"
