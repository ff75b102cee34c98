"""What can be wrong with a rule that loads."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Flaw:
    """Why a rule does not do what it seems to."""

    cause: str
    """The rest of a sentence that starts with the rule."""
    cure: str
    is_refused: bool = False
    """Whether it is surely a mistake, so that the rule is not added. One that is in a file already still loads."""


def matches_nothing(why: str, cure: str) -> Flaw:
    """The flaw of a rule that no call can meet."""
    return Flaw(f"can match nothing: {why}", cure, is_refused=True)
