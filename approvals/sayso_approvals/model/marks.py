"""A partial view of a session's marks, for judging a call without reading them all."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sayso_approvals.model.asks import Mark


@dataclass
class Wanted:
    """Marks that were looked for, and have not been read."""

    names: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    """All the marks within each of these are wanted."""

    def __bool__(self) -> bool:
        return bool(self.names or self.folders)


class SomeMarks(Mapping[str, Mark]):
    """Part of a session's marks. Looking up a mark that has not been read adds its name to `wanted`.

    A verdict that was reached with these marks holds only if `wanted` is still empty afterwards.
    """

    def __init__(self, found: dict[str, Mark], asked: Wanted) -> None:
        self.found = found
        self.asked = asked
        """What the store has been asked for already, whether or not it had such marks."""
        self.wanted = Wanted()

    def __getitem__(self, name: str) -> Mark:
        if name not in self.found and name not in self.asked.names:
            self.wanted.names.add(name)
        return self.found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.found)

    def __len__(self) -> int:
        return len(self.found)

    def __bool__(self) -> bool:
        # The session may have marks that have not been read.
        return True

    def need_within(self, folder: str) -> None:
        """Say that iterating must give every mark within this folder."""
        if folder not in self.asked.folders:
            self.wanted.folders.add(folder)
