"""What is at stake in a call: a few short sentences, with no final full stop. Names in them are untrusted text."""

from collections.abc import Iterable, Sequence

from sayso_base.text.visible import clip, reveal_line

AT_STAKE = "At stake"
MOST_STAKES = 5
LONGEST_STAKE = 300


def bounded(sentences: Iterable[str]) -> tuple[str, ...]:
    """Each sentence once, on one line and with nothing hidden. If there are too many, the last counts the rest."""
    distinct = [sentence for sentence in dict.fromkeys(sentences) if sentence]
    if len(distinct) > MOST_STAKES:
        kept = distinct[: MOST_STAKES - 1]
        distinct = [*kept, f"And {len(distinct) - len(kept)} more"]
    return tuple(clip(reveal_line(clip(sentence, LONGEST_STAKE)), LONGEST_STAKE) for sentence in distinct)


def as_fields(stakes: Sequence[str]) -> list[tuple[str, str]]:
    """The stakes as a subject's first field, which is how a worker of format 1 comes to show them."""
    if not stakes:
        return []
    return [(AT_STAKE, ". ".join(stakes))]
