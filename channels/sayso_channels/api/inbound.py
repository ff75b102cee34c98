"""What people do in chat. An adapter passes on nothing from bots, itself included, and no edited message."""

from dataclasses import dataclass

from sayso_channels.api.messages import Action


@dataclass(frozen=True, kw_only=True)
class Inbound:
    id: str
    """The platform's id for the event, the same when it is delivered again."""
    account: str
    """The platform's stable id for the sender, never a name."""
    place: str
    """The chat or room, as `post` takes it."""


@dataclass(frozen=True, kw_only=True)
class Tap(Inbound):
    data: str
    ref: str = ""
    """The message that the button is on."""
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class Reaction(Inbound):
    action: Action
    ref: str


@dataclass(frozen=True, kw_only=True)
class Typed(Inbound):
    text: str
    direct: bool
    """Whether only the sender and the bot can read this chat."""
    reply_to: str = ""
    """The message that it answers."""
