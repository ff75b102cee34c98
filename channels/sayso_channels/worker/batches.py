"""Groups a chat's held Asks into the batches that its summary lists. No I/O."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from sayso_approvals.stores.flood_state import Batch
from sayso_base.text.visible import clip, reveal_line
from sayso_channels.worker.backlog import Held
from sayso_channels.worker.send_order import Source

_LONGEST_ORIGIN = 100
_SESSIONS_TOLD_APART = 20
"""A caller with more sessions than this in one summary gets one batch for them all."""


def batches_of(held: Mapping[Source, Mapping[str, Held]], sign: Callable[[str], str]) -> tuple[Batch, ...]:
    """A batch for each session, largest first. A batch's id is a keyed hash, so that no caller can pick another's."""

    def batch(name: tuple[str, ...], origin: str, asks: Sequence[Held]) -> Batch:
        batch_id = sign(f"batch {name!r}")[:6].upper()
        ask_ids = tuple(sorted(each.id for each in asks))
        return Batch(id=batch_id, origin=clip(origin, _LONGEST_ORIGIN), asks=ask_ids)

    by_caller: dict[str, dict[str, list[Held]]] = defaultdict(dict)
    for source, asks in held.items():
        by_caller[source.caller][source.session] = list(asks.values())
    batches = []
    for caller, sessions in by_caller.items():
        if len(sessions) <= _SESSIONS_TOLD_APART:
            batches += [batch((caller, session), asks[0].origin, asks) for session, asks in sessions.items()]
            continue
        pooled = [each for asks in sessions.values() for each in asks]
        origin = f"From {len(sessions)} sessions of the caller {reveal_line(pooled[0].caller)}"
        batches.append(batch((caller,), origin, pooled))
    return tuple(sorted(batches, key=lambda each: (-len(each.asks), each.id)))
