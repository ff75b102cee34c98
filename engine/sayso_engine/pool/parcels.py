"""Data that may be too large for the event loop, which then only hands it on, in pieces and unread."""

import pickle
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import msgspec

from sayso_engine.model.budget import Budget

T = TypeVar("T")

PIECE = 256 * 1024
_SMALL = 8 * 1024
"""Up to this many bytes can be parsed, masked and screened in a millisecond or two."""


class Bytes:
    """A request's or a reply's body. Even to copy 16 MiB in one go would keep other callers waiting."""

    def __init__(self, pieces: Sequence[bytes]) -> None:
        self.pieces = pieces
        self.size = sum(map(len, pieces))

    @classmethod
    def of(cls, data: bytes) -> "Bytes":
        """The data, cut into pieces."""
        return cls([data[start : start + PIECE] for start in range(0, len(data), PIECE)])

    @classmethod
    def json(cls, data: object) -> "Bytes":
        """A JSON reply. It ends with its only newline, by which a hook knows that it has all of it."""
        return cls.of(msgspec.json.encode(data) + b"\n")

    def read(self, budget: Budget) -> bytes:
        """All the pieces joined. Under a light budget, a large body raises `Heavy`."""
        if self.size > _SMALL:
            budget.leave_the_loop()
        return b"".join(self.pieces)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bytes, ([pickle.PickleBuffer(piece) for piece in self.pieces],)


class Parcel(Generic[T]):
    """A value that stays pickled, once it has crossed between processes, until a job opens it."""

    def __init__(self, value: T) -> None:
        self._value = value

    def open(self, budget: Budget) -> T:
        """The value. Under a light budget, a large one that is still pickled raises `Heavy`."""
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        return _Pickled, (Bytes.of(pickle.dumps(self._value, pickle.HIGHEST_PROTOCOL)),)


class _Pickled(Parcel[T]):
    def __init__(self, pickled: Bytes) -> None:
        self._pickled = pickled

    def open(self, budget: Budget) -> T:
        value: T = pickle.loads(self._pickled.read(budget))
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return _Pickled, (self._pickled,)
