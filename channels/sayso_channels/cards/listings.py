"""The lists that people can ask for in chat."""

import math
from collections import Counter
from collections.abc import Sequence

from sayso_approvals.model.asks import Ask
from sayso_approvals.stores.grants import Grant
from sayso_base.text.visible import clip, reveal_line
from sayso_base.times import clock
from sayso_channels.worker.send_order import Source

_LISTED = 10


def of_asks(asks: Sequence[Ask], page: int = 1, batch: str = "") -> str:
    """One page of the Asks, which come oldest first. `batch` is the id of the batch that they are, if they are one."""
    if not asks:
        return "Nothing is waiting for you."
    if len(asks) <= _LISTED and not batch:
        return "\n".join(["Waiting for you:", *map(_by_title, asks)])
    pages = math.ceil(len(asks) / _LISTED)
    page = min(page, pages)
    listed = _in_turns(asks)[(page - 1) * _LISTED : page * _LISTED]
    lines = [f"Waiting for you: {len(asks)}. Page {page} of {pages}:", *map(_by_call if batch else _by_title, listed)]
    if page < pages:
        command = f"pending batch {batch}" if batch else "pending"
        lines.append(f"For more, send: {command} {page + 1}")
    lines.append("To see one whole, send: show CODE")
    return "\n".join(lines)


def _by_title(ask: Ask) -> str:
    return f"{ask.code}: {clip(reveal_line(ask.subject.title), 60)}"


def _by_call(ask: Ask) -> str:
    """One session's calls tend to share a title."""
    return f"{ask.code}: {clip(reveal_line(ask.subject.body[:200]), 60)}" if ask.subject.tool else _by_title(ask)


def _in_turns(asks: Sequence[Ask]) -> list[Ask]:
    """Each caller's first, then each one's second, and so among a caller's sessions. A flood buries nobody's Ask."""
    seen: Counter[str | Source] = Counter()

    def turn(whose: str | Source) -> int:
        seen[whose] += 1
        return seen[whose]

    by_session = sorted(asks, key=lambda ask: turn(Source.of(ask)))
    return sorted(by_session, key=lambda ask: turn(ask.caller_id))


def of_grants(grants: Sequence[Grant], now: int) -> str:
    lines = [
        f"{grant.id}: {clip(reveal_line(grant.covers.detail), 60)} (by {answer.names[0]}, "
        f"until {clock(answer.expires, seen_from=now)}, {answer.uses} left)"
        for grant in grants
        for answer in [grant.found.answer]
    ]
    if not grants:
        return "No grants stand that you could have given."
    return _listed("Grants that stand. To end one, send: revoke ID", lines)


def _listed(heading: str, lines: Sequence[str]) -> str:
    return "\n".join([heading, *lines[:_LISTED], *([f"and {len(lines) - _LISTED} more"] if lines[_LISTED:] else [])])
