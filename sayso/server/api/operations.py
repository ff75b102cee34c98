"""What a public route's row adds for the OpenAPI document."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

NUMBER = {"type": "number", "minimum": 0}


@dataclass(frozen=True)
class Parameter:
    """A value that a route takes from its path, its query or a header."""

    place: Literal["path", "query", "header"]
    name: str
    description: str
    schema: Mapping[str, object] = field(default_factory=lambda: {"type": "string"})
    required: bool = False
    """A parameter in the path is always required."""


@dataclass(frozen=True)
class Operation:
    """A route's name and description in the OpenAPI document."""

    name: str
    summary: str
    _: KW_ONLY
    parameters: Sequence[Parameter] = ()
    errors: Sequence[int] = ()
    """Statuses besides those that follow from the row's roles, path and body."""
    media_type: str = "application/json"


def one_of(*choices: str) -> Mapping[str, object]:
    """The schema of a parameter that has only these values."""
    return {"type": "string", "enum": list(choices)}


IDEMPOTENCY_KEY = Parameter(
    "header", "Idempotency-Key", "A repeat finds the same Ask.", {"type": "string", "maxLength": 1000}
)
NAME = Parameter("path", "name", "The name of the person, the token or the channel.")
