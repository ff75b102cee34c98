"""What a piece of shell code took in and changed, which tells whether following it again could show anything new."""

from dataclasses import dataclass, field

from sayso_engine.model.acts import Flow

FileState = tuple[Flow, ...] | None
"""The pieces that a call has written to a file, or None if it has not touched it."""


@dataclass(slots=True)
class Footprint:
    """The variables and files that one piece of code used and changed."""

    began: int
    """The moment, counted in work spent, at which the code started."""
    used: dict[str, int] = field(default_factory=dict)
    """The variables whose earlier values it used, each with the moment that the value dates from."""
    assigned: set[str] = field(default_factory=set)
    read: dict[str, FileState] = field(default_factory=dict)
    """Each file as it found it. One that it had written itself by then is left out."""
    written: set[str] = field(default_factory=set)

    def use(self, name: str, since: int) -> None:
        """Note that a variable was expanded."""
        if since < self.used.get(name, self.began):
            self.used[name] = since

    def take_in(self, inner: "Footprint") -> None:
        """Add the footprint of code that this code ran."""
        for name, since in inner.used.items():
            self.use(name, since)
        for path in inner.read.keys() - self.written:
            self.read.setdefault(path, inner.read[path])
        self.assigned |= inner.assigned
        self.written |= inner.written
