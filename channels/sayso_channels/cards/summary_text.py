"""What a summary of held prompts says. It names no Ask and has no buttons, so nothing can be allowed from it."""

from collections.abc import Mapping, Sequence

from sayso_approvals.model.asks import State
from sayso_approvals.stores.flood_state import Batch
from sayso_base.times import clock
from sayso_channels.api.adapter import Notifier, TwoWay
from sayso_channels.api.messages import Block, Message, Style
from sayso_channels.cards.clipping import fitted

WAITING = "summary.waiting"
ENDED = "summary.ended"

_LINES = 10


def waiting(batches: Sequence[Batch], adapter: Notifier, now: int) -> Message:
    """The summary while Asks are held. It gives its time, so a copy that cannot be edited stays true."""
    for lines in range(min(_LINES, len(batches)), 0, -1):
        message = _waiting(batches, lines, now, answers=isinstance(adapter, TwoWay))
        if adapter.measure(message) <= adapter.traits.size:
            return message
    return fitted(message, adapter)


def _waiting(batches: Sequence[Batch], lines: int, now: int, *, answers: bool) -> Message:
    count = sum(len(batch.asks) for batch in batches)
    heading = "1 more Ask is waiting" if count == 1 else f"{count} more Asks are waiting"
    listed = [f"Batch {batch.id}: {len(batch.asks)} · {batch.origin}" for batch in batches[:lines]]
    if rest := batches[lines:]:
        listed.append(f"and {sum(len(batch.asks) for batch in rest)} in smaller batches")
    if answers:
        example = batches[0].id if len(batches) == 1 else "ID"
        advice = (
            f"pending batch {example}: list them\n"
            "show CODE: see one now, and answer it\n"
            f"deny batch {example}: deny them all"
        )
    else:
        advice = "See and answer them in the console, or with: sayso queue"
    blocks = (
        Block(Style.HEADING, heading),
        Block(Style.TEXT, f"As of {clock(now, seen_from=now)}. Their prompts follow as earlier ones close."),
        Block(Style.TEXT, "\n".join(listed)),
        Block(Style.TEXT, advice),
    )
    return Message(blocks=blocks, summary=heading, event=WAITING, data={"waiting": count})


def ended(tally: Mapping[str, int], adapter: Notifier, now: int) -> Message:
    """The summary's last words, once no Ask is held."""
    heading = "No more Asks are held back"
    text = f"As of {clock(now, seen_from=now)}."
    if closed := ", ".join(f"{tally[state]} {state}" for state in State if tally.get(state)):
        text += f" Closed without a prompt here: {closed}. Each is on record in: sayso log"
    blocks = Block(Style.HEADING, heading), Block(Style.TEXT, text)
    return fitted(Message(blocks=blocks, summary=heading, event=ENDED, data={"closed": dict(tally)}), adapter)
