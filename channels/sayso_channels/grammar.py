"""What people may type. Anything in doubt is read as no command, and never as an allow."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from sayso_approvals.asks import Choice
from sayso_approvals.codes import PAIRING_CODE, is_ask_code

HELP = """\
allow CODE: let it go ahead
deny CODE your reason: stop it (the reason is optional)
deny all: stop everything that waits for you
pending: list what waits for you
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


class Word(Enum):
    DENY_ALL = auto()
    PENDING = auto()
    HELP = auto()
    MUDDLED_ALLOW = auto()
    """`allow` or `yes`, and then something that might be a condition."""


def parse(text: str) -> Pair | Answer | Word | None:
    verb, rest = _first_word(text.strip().lstrip("/"))
    verb = verb.lower()
    if verb == "pair" or (not rest and PAIRING_CODE.fullmatch(verb)):
        return Pair(rest or ("" if verb == "pair" else verb))
    if verb in ("pending", "help") and not rest:
        return Word[verb.upper()]
    if verb not in _CHOICES:
        return None
    first, after = _first_word(rest)
    if verb == "deny" and first.lower() == "all" and not after:
        return Word.DENY_ALL
    code, reason = (first.upper(), after) if is_ask_code(first) else ("", rest)
    if _CHOICES[verb] is Choice.ALLOW:
        return Word.MUDDLED_ALLOW if reason.strip(_TRIM) else Answer(Choice.ALLOW, code)
    return Answer(Choice.DENY, code, re.sub(r"^[-–—:,]\s+", "", reason), rest)


def _first_word(text: str) -> tuple[str, str]:
    first, *rest = text.split(None, 1) or [""]
    return first.strip(_TRIM), "".join(rest)
