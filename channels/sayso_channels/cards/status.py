"""The lines of a card that change: its deadline and what people have done so far, or its outcome."""

from sayso_approvals.model.asks import Ask
from sayso_base.times import clock, spell_duration
from sayso_channels.cards import quorum, wording


def status_of(ask: Ask, *, edits: bool, shows_ticks: bool) -> str:
    """`edits` says that the message is kept up to date."""
    if not ask.pending:
        return f"{ask.code} · {wording.outcome(ask)}"
    deadline = clock(ask.deadline, seen_from=ask.created)
    status = f"{ask.code} · Expires {deadline} ({spell_duration(ask.deadline - ask.created)})"
    if ask.route.quorum > 1:
        status += f" · {quorum.progress(ask)}"
    lines = [status]
    if step := quorum.next_step(ask):
        lines.append(step)
    if ask.retry and edits:
        lines.append(ask.retry.while_open)
    elif ask.retry:
        lines.append(ask.retry.at_any_time)
    if ask.route.escalated:
        lines.append(f"Escalated: {ask.route.escalation} can answer too.")
    if shows_ticks:
        lines += [wording.ticked_by(ticks) for ticks in ask.ticks if ticks.picks]
    return "\n".join(lines)
