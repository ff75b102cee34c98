"""Whether a name marks a database as production, and how to say which database without its password."""

import re
from collections.abc import Iterable

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.remote_effects.verbs import words_of
from sayso_engine.model.acts import UNKNOWN, Command, Sign
from sayso_engine.model.arguments import option_set

_PRODUCTION = re.compile(r"(?!non|pre|not|re(?:prod)|post(?:prod))[a-z]*?prod(?:uction)?(?:db|sql|pg|\d\w*)?\d*|prd\d*")
_LIVE = re.compile(r"(?:.* )?live(?: (?:db|database)\b.*)?")
_NEGATIONS = option_set("non pre not no")
_STAND_INS = option_set("copy clone test testing dev staging local sandbox mock fake like")
_PASSWORD = re.compile(r"(?:password|passwd|pwd|secret|token|key)\s*+=\s*+(?:'[^']*+'|[^\s;&]*+)", re.IGNORECASE)
_NAME = re.compile(r"\$?[\w.\0-]+(?::\d+)?(?:/[\w.\0-]+)*+")
_LONGEST_NAME = 120


def may_name_production(text: str) -> bool:
    """A quick look, which most texts fail."""
    text = text.lower()
    return "prod" in text or "prd" in text or "live" in text


def production_in(texts: Iterable[str]) -> str:
    """The first host, database or other name in the texts that says production, or "". It holds no password."""
    for text in filter(may_name_production, texts):
        # All that stands before the host of a connection string is a user and a password.
        address = _PASSWORD.sub("", text).rpartition("@")[2]
        for found in _NAME.finditer(address):
            name = found[0]
            if any(map(_says_production, re.split(r"[./:]", name[: 2 * _LONGEST_NAME]))):
                return name[:_LONGEST_NAME].replace(UNKNOWN, "…")
    return ""


def note_production_write(analysis: Analysis, name: str, command: Command) -> None:
    """Add the act of writing to the database that `name` marks as production. With no name there is none."""
    if name:
        analysis.sign(Sign.WRITES_PRODUCTION, command)
        analysis.stake(f"Writes to a production database: {name}", command)


def _says_production(label: str) -> bool:
    words = words_of(label)
    if not _STAND_INS.isdisjoint(words) or not _NEGATIONS.isdisjoint(words):
        return False
    return any(map(_PRODUCTION.fullmatch, words)) or _LIVE.fullmatch(" ".join(words)) is not None
