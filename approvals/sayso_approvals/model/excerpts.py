"""What every view of an Ask shows below the call itself: its flagged parts, and the lines that it replaces."""

from sayso_approvals.model.asks import Excerpt, Subject
from sayso_base.text.visible import reveal

_A_GLANCE = 120
_LONGEST_PART = 300


def flagged_excerpts(subject: Subject) -> list[Excerpt]:
    """The flagged parts that a person could not see in the call, or could overlook there."""
    body = subject.body
    excerpts = []
    if len(body) > _A_GLANCE or "\n" in body:
        in_excerpts = "\n".join(each.text for each in subject.excerpts)
        within = []
        for part in subject.flagged:
            if part in body and part != body.strip() and part not in in_excerpts:
                within.append(_ends(part))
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
    unshown = len(removed) - len(shown) + sum(hunk.unshown for hunk in subject.hunks)
    if unshown:
        shown.append(more_lines(unshown))
    if not shown:
        return []
    return [Excerpt(label="The lines that it replaces:", text="\n".join(shown))]


def more_lines(count: int) -> str:
    """The placeholder for lines that are left out."""
    if count == 1:
        return "⟨1 more line⟩"
    return f"⟨{count} more lines⟩"


def _ends(text: str) -> str:
    """Shorten a long command to its two ends, since what makes it risky is as often at its end as at its start."""
    text = reveal(text)
    if len(text) <= _LONGEST_PART:
        return text
    half = _LONGEST_PART // 2
    return f"{text[:half]} … {text[-half:]}"
