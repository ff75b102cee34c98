"""What every view of an Ask shows below the call itself: its flagged parts, and the lines that it replaces."""

from sayso_approvals.model.asks import Excerpt, Subject
from sayso_base.text.visible import reveal

_A_GLANCE = 120
_LONGEST_PART = 300


def flagged_excerpts(subject: Subject) -> list[Excerpt]:
    """The flagged parts that a person could not see in the call, or could overlook there."""
    body = subject.body
    told = "\n".join(each.text for each in subject.excerpts)
    excerpts = []
    if len(body) > _A_GLANCE or "\n" in body:
        within = [_ends(part) for part in subject.flagged if part in body and part != body.strip() and part not in told]
        if within:
            excerpts.append(Excerpt(label="The flagged part:", text="\n".join(within)))
    if subject.excerpts:
        return [*excerpts, *subject.excerpts]
    # An earlier release stored the parts alone, and not where they are from.
    if beyond := [_ends(part) for part in subject.flagged if part not in body]:
        excerpts.append(Excerpt(label="Flagged in what it runs:", text="\n".join(beyond)))
    return excerpts


def replaced_excerpts(subject: Subject, room: int) -> list[Excerpt]:
    """The lines that a write removes from a file, in about `room` characters."""
    removed = [line for hunk in subject.hunks for line in hunk.removed]
    shown = []
    for line in removed:
        if room <= 0:
            break
        shown.append(line)
        room -= len(line) + 1
    if unshown := len(removed) - len(shown) + sum(hunk.unshown for hunk in subject.hunks):
        shown.append(more_lines(unshown))
    return [Excerpt(label="The lines that it replaces:", text="\n".join(shown))] if shown else []


def more_lines(count: int) -> str:
    """Stands for lines that are left out."""
    return f"⟨{count} more {'line' if count == 1 else 'lines'}⟩"


def _ends(text: str) -> str:
    """What makes a long command risky is as often at its end as at its start."""
    text = reveal(text)
    half = _LONGEST_PART // 2
    return text if len(text) <= _LONGEST_PART else f"{text[:half]} … {text[-half:]}"
