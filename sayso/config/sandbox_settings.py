"""The `[sandbox]` table of config.toml."""

from typing import Literal

from msgspec import Struct


class SandboxSettings(Struct, frozen=True):
    """Whether commands must be sandboxed, and what they may reach beyond the defaults."""

    mode: Literal["off", "auto", "required"] = "required"
    network: bool = True
    writable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    """Credentials that would be hidden, and are not to be."""

    def __post_init__(self) -> None:
        for key, paths in (("writable", self.writable), ("readable", self.readable)):
            for path in paths:
                if not path.startswith(("/", "~/")):
                    raise ValueError(f"each path in {key} must start with / or ~/. {path!r:.60} does not")
        if any(not path or "\0" in path for path in (*self.writable, *self.hidden, *self.readable)):
            raise ValueError("a path may not be empty, or hold a NUL")
