"""What people may type. Anything in doubt is read as no command, and never as an allow."""

import re
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from sayso_approvals.model.asks import Choice
from sayso_base.codes import PAIRING_CODE, is_ask_code
from sayso_base.errors import BadInput
from sayso_base.times import parse_duration

HELP = """\
allow CODE: let it go ahead
allow CODE for 30m: and let the same call through again for that long
deny CODE your reason: stop it (the reason is optional)
deny all: stop everything that waits for you
deny batch ID: stop one batch of a summary
pending: list what waits for you
show CODE: see a prompt that is held back
grants: list what is allowed for a while; revoke ID ends one
login: get a link to the web console
In a reply to a prompt, yes or no is enough."""

_CHOICES = {"allow": Choice.ALLOW, "yes": Choice.ALLOW, "deny": Choice.DENY, "no": Choice.DENY}
# What copying from formatted text, and phone keyboards, put around a word.
_TRIM = "`*_'\".,:;!"


@dataclass(frozen=True)
class Pair:
    """`pair CODE`, or a pairing code alone."""

    code: str


@dataclass(frozen=True)
class Answer:
    """`allow` or `deny`, or `yes` or `no`, perhaps with an Ask's code."""

    choice: Choice
    code: str = ""
    reason: str = ""
    rest: str = ""
    """All that follows the verb, in case the code turns out to be a word of the reason."""
    grant: int = 0
    """How long an allow is to last, in milliseconds, if it is for more than once."""


@dataclass(frozen=True)
class Revoke:
    """`revoke ID`, which ends a grant."""

    id: str


@dataclass(frozen=True)
class Show:
    """`show CODE`."""

    code: str


@dataclass(frozen=True)
class Listing:
    """`pending` with a page's number, a batch's id, or both."""

    batch: str = ""
    page: int = 1


@dataclass(frozen=True)
class DenyBatch:
    """`deny batch ID`, perhaps with a reason."""

    batch: str
    reason: str = ""


class Word(Enum):
    """The commands that take no argument."""

    DENY_ALL = auto()
    PENDING = auto()
    GRANTS = auto()
    LOGIN = auto()
    HELP = auto()
    MUDDLED_ALLOW = auto()
    """`allow` or `yes`, and then something that might be a condition."""


Command = Pair | Answer | Revoke | Show | Listing | DenyBatch | Word


def parse(text: str) -> Command | None:
    """The command in a typed message, or None if it has none."""
    verb, rest = _first_word(text.strip().lstrip("/"))
    verb = verb.lower()
    if verb == "pair":
        return Pair(rest)
    if not rest and PAIRING_CODE.fullmatch(verb):
        return Pair(verb)
    if verb in ("pending", "grants", "login", "help") and not rest:
        return Word[verb.upper()]
    if verb == "revoke" and is_ask_code(rest.strip(_TRIM)):
        return Revoke(rest.strip(_TRIM).upper())
    if verb == "show" and is_ask_code(rest.strip(_TRIM)):
        return Show(rest.strip(_TRIM).upper())
    if verb == "pending":
        return _listing(rest)
    if verb == "deny" and (denial := _batch_denial(rest)):
        return denial
    if verb not in _CHOICES:
        return None
    first, after = _first_word(rest)
    if verb == "deny" and first.lower() == "all" and not after:
        return Word.DENY_ALL
    code = ""
    reason = rest
    if is_ask_code(first):
        code = first.upper()
        reason = after
    if _CHOICES[verb] is Choice.ALLOW:
        return _allow(code, reason.strip(_TRIM))
    return Answer(Choice.DENY, code, _reason(reason), rest)


def _listing(rest: str) -> Listing | None:
    batch, rest = _batch(rest)
    page = rest.strip(_TRIM) or "1"
    if not re.fullmatch("[1-9][0-9]{0,4}", page):
        return None
    return Listing(batch, int(page))


def _batch_denial(rest: str) -> DenyBatch | None:
    batch, reason = _batch(rest)
    if not batch:
        return None
    return DenyBatch(batch, _reason(reason))


def _batch(text: str) -> tuple[str, str]:
    """The id after a leading `batch`, and what follows it. With no such id, "" and all of the text."""
    word, after = _first_word(text)
    batch, rest = _first_word(after)
    if word.lower() == "batch" and re.fullmatch("[0-9A-Fa-f]{6}", batch):
        return batch.upper(), rest
    return "", text


def _reason(text: str) -> str:
    return re.sub(r"^[-–—:,]\s+", "", text)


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
    """The first word, without the punctuation around it, and all that follows."""
    words = text.split(maxsplit=1)
    if not words:
        return "", ""
    return words[0].strip(_TRIM), "".join(words[1:])
