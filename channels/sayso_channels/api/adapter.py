"""What a platform provides. Adapters only translate: authority, wording, retries and pacing all live above them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from sayso_channels.api.failures import Permanent
from sayso_channels.api.inbound import Inbound
from sayso_channels.api.messages import Message, utf16_length
from sayso_channels.api.options import ChannelSettings, NotifierSettings, TwoWaySettings

if TYPE_CHECKING:
    from aiohttp import web


class Controls(StrEnum):
    NONE = "none"
    BUTTONS = "buttons"
    REACTIONS = "reactions"


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a platform can do, and its limits."""

    size: int
    """The most that `measure` may give for one message."""
    parts: int = 4
    """How many messages one card may take."""
    pace: float = 0.0
    """Seconds between sends to one place, once a burst is spent."""
    burst: int = 1
    edits: bool = False
    """Without edits, an outcome is told in a follow-up."""
    controls: Controls = Controls.NONE
    reason_form: bool = False
    """It can open a form for DENY_WITH_REASON. Without one, people reply with their reason."""
    toasts: bool = False
    """The adapter shows the answer to a Tap itself, from what `Inbox.receive` returns."""
    shared_inbound: bool = False
    """Any of several workers may be handed an event, so all must listen. Otherwise only the sender does."""
    callbacks: bool = False
    """The platform calls `/channels/<name>` on `webhooks.listen`."""
    summaries: bool = False
    """A notifier that people read gets one summary in place of a flood of cards, as every two-way channel does.

    Leave it off where a program reads the messages, and needs each one.
    """


@dataclass(frozen=True)
class Site:
    url: str = ""
    """With no slash at its end. Empty if the gateway listens on no port."""
    is_public: bool = False
    """It is `gateway.public_url`. Otherwise it may work only on the gateway's own machine."""


@dataclass(frozen=True, kw_only=True)
class Identity:
    """What a check of the credentials found."""

    bot: str = ""
    """The bot's name, as people would look for it."""
    link: str = ""
    """Opens a direct chat with the bot. `{code}` in it stands for a pairing code."""
    invite: str = ""
    """A page to visit first, where people cannot write to a bot until it has been added somewhere."""
    is_verified: bool = True
    """False if only sending a message could tell."""


class Context(Protocol):
    """What Sayso lends an adapter."""

    @property
    def name(self) -> str:
        """The channel's name in the config."""

    @property
    def folder(self) -> Path:
        """A private folder that outlives restarts. It is made on first use."""

    @property
    def site(self) -> Site:
        """Where the web console is."""

    async def recall(self, name: str) -> str | None:
        """What any of this channel's workers last kept under the name. Raises Retryable when Redis is down."""

    async def keep(self, name: str, value: str, *, seconds: float) -> None:
        """Remember something that is not secret, such as a cursor. Raises Retryable when Redis is down."""

    def sign(self, text: str) -> str:
        """A keyed hash, the same in each of this channel's workers and in no other channel."""


class Inbox(Protocol):
    async def receive(self, event: Inbound) -> str:
        """Returns once the event is dealt with for good, and only then may the platform be acknowledged.

        Raises Retryable when it is not. The result is the reply, or "": Sayso sends it, except for a toast.
        """

    def listening(self) -> None:
        """Call when events can arrive. The channel is unhealthy until then."""

    async def open_prompts(self) -> list[tuple[str, str]]:
        """The place and ref of each message that awaits an answer, for catching up after a gap. Raises Retryable."""

    async def undelivered(self, place: str, ref: str, problem: str, *, resend: bool = False) -> bool:
        """The platform took a message, and now says that it did not arrive. With `resend`, it is posted anew.

        False if the message is not on record as part of a card, or not yet. Raises Retryable.
        """


class Notifier(ABC):
    """A channel that only tells. Each method makes one attempt, and fails with a ChannelError."""

    Settings: ClassVar[type[ChannelSettings]] = NotifierSettings
    traits: Traits

    def __init__(self, settings: Any, context: Context) -> None:
        """No I/O here."""
        self.settings = settings
        self.context = context

    async def open(self) -> None:
        """Connect, and check the credentials where the platform can. It may be called again after `close`."""
        return

    async def close(self) -> None:
        """Release everything. It is called after an `open` that failed, too."""
        return

    async def check(self) -> Identity:
        """Try the credentials, in place of `open`. `close` follows.

        The channel's worker may be running, so override this if `open` would disturb it. Send nothing.
        """
        await self.open()
        return Identity(is_verified=type(self).open is not Notifier.open)

    def measure(self, message: Message) -> int:
        """The size that the platform would count, markup and escapes included."""
        return utf16_length(message.text)

    @abstractmethod
    async def post(self, place: str, message: Message, key: str) -> str:
        """Send, and return the platform's id for the message. A notifier's one place is "".

        `key` is 24 hex digits and the same on each attempt: use it as the idempotency key, if the platform has one.
        """

    async def update(self, place: str, ref: str, message: Message) -> None:
        """Make a message show this instead, buttons and all. Needed with `Traits.edits`."""
        raise Permanent("This platform cannot edit messages.")


class TwoWay(Notifier):
    """A channel on which people can answer."""

    Settings: ClassVar[type[ChannelSettings]] = TwoWaySettings

    @abstractmethod
    async def listen(self, inbox: Inbox) -> None:
        """Hand events to the inbox until cancelled. Raise when they can no longer arrive; it is then called again."""

    async def callback(self, request: "web.Request", inbox: Inbox) -> "web.StreamResponse":
        """Check and deal with a request from the platform. Needed with `Traits.callbacks`."""
        raise Permanent("This channel takes no callbacks.")

    async def reply(self, event: Inbound, message: Message, key: str) -> None:
        """Answer the person behind an event. Override it to answer in a thread, or for their eyes only."""
        await self.post(event.place, message, key)
