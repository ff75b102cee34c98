"""What people may type. Anything in doubt is read as no command, and never as an allow."""

import re
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from sayso_approvals.asks import Choice
from sayso_approvals.codes import PAIRING_CODE, is_ask_code
from sayso_approvals.errors import BadInput
from sayso_approvals.times import parse_duration

HELP = """\
allow CODE: let it go ahead
allow CODE for 30m: and let the same call through again for that long
deny CODE your reason: stop it (the reason is optional)
deny all: stop everything that waits for you
pending: list what waits for you
grants: list what is allowed for a while; revoke ID ends one
login: get a link to the web console
In a reply to a prompt, yes or no is enough."""

_CHOICES = {"allow": Choice.ALLOW, "yes": Choice.ALLOW, "deny": Choice.DENY, "no": Choice.DENY}
# What copying from formatted text, and phone keyboards, put around a word.
_TRIM = "`*_'\".,:;!"


@dataclass(frozen=True)
class Pair:
    code: str


@dataclass(frozen=True)
class Answer:
    choice: Choice
    code: str = ""
    reason: str = ""
    rest: str = ""
    """All that follows the verb, in case the code turns out to be a word of the reason."""
    grant: int = 0


@dataclass(frozen=True)
class Revoke:
    id: str


class Word(Enum):
    DENY_ALL = auto()
    PENDING = auto()
    GRANTS = auto()
    LOGIN = auto()
    HELP = auto()
    MUDDLED_ALLOW = auto()
    """`allow` or `yes`, and then something that might be a condition."""


def parse(text: str) -> Pair | Answer | Revoke | Word | None:
    verb, rest = _first_word(text.strip().lstrip("/"))
    verb = verb.lower()
    if verb == "pair" or (not rest and PAIRING_CODE.fullmatch(verb)):
        return Pair(rest or ("" if verb == "pair" else verb))
    if verb in ("pending", "grants", "login", "help") and not rest:
        return Word[verb.upper()]
    if verb == "revoke" and is_ask_code(rest.strip(_TRIM)):
        return Revoke(rest.strip(_TRIM).upper())
    if verb not in _CHOICES:
        return None
    first, after = _first_word(rest)
    if verb == "deny" and first.lower() == "all" and not after:
        return Word.DENY_ALL
    code, reason = (first.upper(), after) if is_ask_code(first) else ("", rest)
    if _CHOICES[verb] is Choice.ALLOW:
        return _allow(code, reason.strip(_TRIM))
    return Answer(Choice.DENY, code, re.sub(r"^[-–—:,]\s+", "", reason), rest)


def _allow(code: str, rest: str) -> Answer | Word:
    if not rest:
        return Answer(Choice.ALLOW, code)
    word, length = _first_word(rest)
    # With no unit, "for 30" could mean seconds or minutes.
    if word.lower() == "for" and length[-1:].isalpha():
        with suppress(BadInput):
            return Answer(Choice.ALLOW, code, grant=parse_duration(re.sub(r"(?i)^an? ", "1 ", length)))
    return Word.MUDDLED_ALLOW


def _first_word(text: str) -> tuple[str, str]:
    first, *rest = text.split(None, 1) or [""]
    return first.strip(_TRIM), "".join(rest)
