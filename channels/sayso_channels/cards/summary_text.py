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
        message = _waiting(batches, lines, now, takes_answers=isinstance(adapter, TwoWay))
        if adapter.measure(message) <= adapter.traits.size:
            return message
    return fitted(message, adapter)


def _waiting(batches: Sequence[Batch], lines: int, now: int, *, takes_answers: bool) -> Message:
    count = sum(len(batch.asks) for batch in batches)
    if count == 1:
        heading = "1 more Ask is waiting"
    else:
        heading = f"{count} more Asks are waiting"
    listed = [f"Batch {batch.id}: {len(batch.asks)} · {batch.origin}" for batch in batches[:lines]]
    if rest := batches[lines:]:
        listed.append(f"and {sum(len(batch.asks) for batch in rest)} in smaller batches")
    blocks = (
        Block(Style.HEADING, heading),
        Block(Style.TEXT, f"As of {clock(now, seen_from=now)}. Their prompts follow as earlier ones close."),
        Block(Style.TEXT, "\n".join(listed)),
        Block(Style.TEXT, _advice(batches, takes_answers=takes_answers)),
    )
    return Message(blocks=blocks, summary=heading, event=WAITING, data={"waiting": count})


def _advice(batches: Sequence[Batch], *, takes_answers: bool) -> str:
    if not takes_answers:
        return "See and answer them in the console, or with: sayso queue"
    example = "ID"
    if len(batches) == 1:
        example = batches[0].id
    return (
        f"pending batch {example}: list them\n"
        "show CODE: see one now, and answer it\n"
        f"deny batch {example}: deny them all"
    )


def ended(tally: Mapping[str, int], adapter: Notifier, now: int) -> Message:
    """The summary once no Ask is held. `tally` counts, by state, the Asks that closed without a prompt."""
    heading = "No more Asks are held back"
    text = f"As of {clock(now, seen_from=now)}."
    closed = ", ".join(f"{tally[state]} {state}" for state in State if tally.get(state))
    if closed:
        text += f" Closed without a prompt here: {closed}. Each is on record in: sayso log"
    blocks = Block(Style.HEADING, heading), Block(Style.TEXT, text)
    return fitted(Message(blocks=blocks, summary=heading, event=ENDED, data={"closed": dict(tally)}), adapter)
