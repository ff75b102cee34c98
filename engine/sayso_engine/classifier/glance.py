"""The part of the first stage that is pure, and whose time grows with the text."""

from dataclasses import dataclass

from sayso_engine.classifier.local_model import MOST_PASSAGES, by_priority
from sayso_engine.classifier.patterns import find_injection


@dataclass(frozen=True)
class Glance:
    """What the patterns made of a text, and what is left for the local model to do."""

    found: str = ""
    """Why the patterns flag the text, or ""."""
    passages: tuple[str, ...] = ()
    """What the local model is to read."""


def glance_at(text: str, *, for_local_model: bool) -> Glance:
    """Searches a text with the patterns. If they find nothing, it picks the passages for the local model."""
    found = find_injection(text)
    if found or not for_local_model:
        return Glance(found)
    return Glance(passages=tuple(by_priority(text)[:MOST_PASSAGES]))
