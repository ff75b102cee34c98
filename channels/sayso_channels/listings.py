"""The lists that people can ask for in chat."""

from collections.abc import Sequence

from sayso_approvals.asks import Ask
from sayso_approvals.grants import Grant
from sayso_approvals.times import clock
from sayso_approvals.visible import clip, reveal_line

_LISTED = 10


def of_asks(asks: Sequence[Ask]) -> str:
    lines = [f"{ask.code}: {clip(reveal_line(ask.subject.title), 60)}" for ask in asks]
    return _listed("Waiting for you:", lines) if asks else "Nothing is waiting for you."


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
