"""The list of each caller's own Asks."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from sayso_approvals.model.asks import KEPT, LONGEST_TIMEOUT, Ask
from sayso_approvals.redis.store import Plan, Store

_LONGEST_LIFE = LONGEST_TIMEOUT + KEPT
_MOST_READ = 500
_MOST_TEXT = 1024 * 1024


@dataclass(frozen=True)
class Page:
    """Some of a caller's Asks, newest first."""

    asks: list[Ask]
    next: str
    """Where the following page begins. Empty if there is none."""


class CallerAsks:
    """An entry is the Ask's time and then its id. So entries sort by time, and one marks a place in the list."""

    def __init__(self, store: Store, read: Callable[[str], Awaitable[Ask | None]]) -> None:
        """`read` gives the Ask with an id, or None if it is gone."""
        self._store = store
        self._read = read

    def add(self, plan: Plan, ask: Ask) -> None:
        """Have the plan list a new Ask, and shed those that are no longer kept."""
        key = self._store.keys.asks_of(ask.caller_id)
        plan.write("ZREMRANGEBYLEX", key, "-", f"({ask.created - _LONGEST_LIFE:015}")
        plan.write("ZADD", key, 0, f"{ask.created:015}-{ask.id}")
        plan.write("PEXPIRE", key, _LONGEST_LIFE)

    async def page(self, caller_id: str, is_wanted: Callable[[Ask], bool], *, limit: int, before: str = "") -> Page:
        """Up to `limit` wanted Asks. The work for one page is bounded, so even an empty page can have a next."""
        start = "+"
        if before:
            start = f"({before}"
        key = self._store.keys.asks_of(caller_id)
        entries = await self._store.call("ZRANGE", key, start, "-", "BYLEX", "REV", "LIMIT", 0, _MOST_READ + 1)
        asks: list[Ask] = []
        text_read = 0
        for position, entry in enumerate(entries):
            if len(asks) == limit or position == _MOST_READ or text_read > _MOST_TEXT:
                return Page(asks, entries[position - 1])
            ask = await self._read(entry.partition("-")[2])
            if ask is None:
                continue
            text_read += len(ask.subject.body)
            if is_wanted(ask):
                asks.append(ask)
        return Page(asks, "")
