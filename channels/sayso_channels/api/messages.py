"""A message, in no platform's terms. All of its text is untrusted: an adapter must show it literally."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Style(StrEnum):
    HEADING = "heading"
    TEXT = "text"
    CODE = "code"
    """Keep its spacing and line breaks."""
    NOTE = "note"
    """Of less weight than the rest."""
    LINK = "link"
    """An http or https address that may be made clickable, as itself and with no preview."""


@dataclass(frozen=True)
class Block:
    style: Style
    text: str


class Action(StrEnum):
    ALLOW = "allow"
    GRANT = "grant"
    """Allow, and allow the same call again for a while. It is offered only with `Controls.BUTTONS`."""
    DENY = "deny"
    DENY_WITH_REASON = "deny_with_reason"


@dataclass(frozen=True)
class Button:
    action: Action
    label: str
    data: str
    """Up to 48 ASCII characters, to come back in the Tap."""


@dataclass(frozen=True, kw_only=True)
class Message:
    blocks: tuple[Block, ...]
    buttons: tuple[Button, ...] = ()
    summary: str = ""
    """One short line, for a notification."""
    event: str = ""
    """`ask.<state>`, `ask.reminder`, `call.denied`, `summary.waiting`, `summary.ended` or a notice's kind.

    Empty for a reply.
    """
    data: Mapping[str, Any] = field(default_factory=dict)
    """The Ask as the HTTP API gives it, the audit record of the denied call, or a notice's facts."""
    page: str = ""
    """The Ask's page in the console, if that has a public address. Opening it decides nothing."""

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks)


def utf16_length(text: str) -> int:
    """Never below the count of code points, so safe where a platform does not say what a character is."""
    return len(text.encode("utf-16-le", "replace")) // 2
