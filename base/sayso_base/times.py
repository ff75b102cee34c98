"""Durations as people write them, and moments as they read them. Moments are milliseconds since the epoch."""

import re
from datetime import UTC, datetime

from sayso_base.errors import BadInput

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_UNITS = {
    name: length
    for names, length in (
        ("ms", 1),
        ("s sec secs second seconds", SECOND),
        ("m min mins minute minutes", MINUTE),
        ("h hr hrs hour hours", HOUR),
        ("d day days", DAY),
    )
    for name in names.split()
}
_LONGEST_DURATION = 1000
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,9})?"
_TERM = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")


def parse_duration(value: object) -> int:
    """Milliseconds in `90`, `"90s"`, `"1h30m"` or `"5 min"`. A bare number is seconds."""
    length = 0.0
    if isinstance(value, int | float) and not isinstance(value, bool):
        if abs(value) < 1e12:
            length = value * SECOND
    elif isinstance(value, str) and len(value) <= _LONGEST_DURATION:
        text = value.strip().lower()
        terms = _TERM.findall(text)
        if re.fullmatch(_NUMBER, text):
            length = float(text) * SECOND
        elif not _TERM.sub("", text) and all(unit in _UNITS for _, unit in terms):
            length = sum(float(number) * _UNITS[unit] for number, unit in terms)
    if length < 1:
        raise BadInput(f'{value!r:.60} is not a duration above zero. Write it like 90, "90s", "5m" or "1h30m".')
    return round(length)


def spell_duration(length: int) -> str:
    """The two largest units, such as `1h 30m`."""
    left = max(0, round(length / SECOND)) * SECOND
    terms = []
    for unit in "dhms":
        count, left = divmod(left, _UNITS[unit])
        if count:
            terms.append(f"{count}{unit}")
    return " ".join(terms[:2]) or "0s"


def iso(moment: int) -> str:
    """The moment in UTC, such as `2026-12-25T10:00:00.000Z`."""
    return datetime.fromtimestamp(moment / SECOND, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def minute(moment: int) -> str:
    """The moment in UTC for people to read anywhere, such as `2026-12-25 10:00 UTC`."""
    return datetime.fromtimestamp(moment // SECOND, UTC).strftime("%Y-%m-%d %H:%M UTC")


def from_iso(text: str) -> int:
    """The moment that `iso` wrote. Raises ValueError for any other text."""
    return round(datetime.fromisoformat(text).timestamp() * SECOND)


def went_back(since: int, now: int) -> bool:
    """Whether the clock was set back since it read `since`. Two servers' clocks may differ by a little."""
    return now < since - MINUTE


def clock(moment: int, *, seen_from: int) -> str:
    """Time of day in this host's zone, with the date if that is not the day of `seen_from`."""
    then = datetime.fromtimestamp(moment // SECOND).astimezone()
    today = datetime.fromtimestamp(seen_from // SECOND).astimezone().date()
    if then.date() == today:
        return then.strftime("%H:%M:%S %Z")
    return then.strftime("%d %b %H:%M:%S %Z")
