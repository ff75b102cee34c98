"""Following the `changes` stream, which says only "look at this Ask"."""

from collections.abc import Callable
from typing import NoReturn

from sayso_approvals.redis.replies import stream_entries
from sayso_approvals.redis.store import Store
from sayso_base.backoff import through_outages

EVERYTHING = "*"
"""In place of an id: look at every Ask again. It follows a start, a gap or a change to enrolment."""

_BATCH = 1000
_BLOCK_MS = 3000


async def follow_changes(store: Store, name: str, look: Callable[[str], None]) -> NoReturn:
    """Call `look` with the id of each Ask that changes, through outages. `name` is the follower's, for the log."""
    key = store.keys.changes()

    async def follow() -> None:
        async with store.blocking_connection() as call:
            newest = await call(("XREVRANGE", key, "+", "-", "COUNT", 1))
            last = "0-0"
            if newest:
                last, _ = newest[0]
            look(EVERYTHING)
            while True:
                reply = await call(("XREAD", "COUNT", _BATCH, "BLOCK", _BLOCK_MS, "STREAMS", key, last))
                entries = stream_entries(reply)
                # The cap is far above a batch, so only a reader that gets a full one can have been trimmed past.
                if len(entries) == _BATCH and not await call(("XRANGE", key, last, last)):
                    return
                for entry_id, (_, ask_id) in entries:
                    last = entry_id
                    look(ask_id)

    await through_outages(name, follow)
