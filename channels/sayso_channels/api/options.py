"""The keys of a `[channels.<name>]` table that every type shares. An adapter's settings extend one of these."""

from enum import StrEnum
from urllib.parse import urlsplit

from msgspec import Struct

from sayso_base.errors import BadInput
from sayso_base.settings import Id, Secret


class Told(StrEnum):
    """What a channel can be told of: an open Ask, its outcome, or a call that a rule blocked."""

    ASK = "ask"
    OUTCOME = "outcome"
    DENY = "deny"


class ChannelSettings(Struct, frozen=True, kw_only=True):
    """The settings of any channel. An adapter extends NotifierSettings or TwoWaySettings."""

    type: str

    def tells(self, event: Told) -> bool:
        """Whether the channel is sent messages of this kind."""
        return event is not Told.DENY


class NotifierSettings(ChannelSettings, frozen=True, kw_only=True):
    """The base of a Notifier's settings. Each field is a key of the channel's table in the config.

    Raise ValueError in `__post_init__` for a bad value.
    """

    events: tuple[Told, ...] = ()

    def tells(self, event: Told) -> bool:
        """Whether `events` asks for these messages. `deny` adds to the default, and `ask` or `outcome` narrows it."""
        if event in self.events:
            return True
        keeps_default = set(self.events) <= {Told.DENY}
        return keeps_default and event is not Told.DENY


class TwoWaySettings(ChannelSettings, frozen=True, kw_only=True):
    """The base of a TwoWay's settings. Each field is a key of the channel's table in the config.

    Raise ValueError in `__post_init__` for a bad value.
    """

    rooms: tuple[Id, ...] = ()
    """The rooms that show Asks, besides people's direct chats."""


def check_url(key: str, url: str | Secret, schemes: tuple[str, ...] = ("https", "http")) -> None:
    """Raise ValueError, naming the config key, unless `url` is a whole address with one of the schemes.

    It is for a settings class's `__post_init__`. The message does not repeat the URL, which may hold a secret.
    """
    try:
        if isinstance(url, Secret):
            url = url.reveal()
        parts = urlsplit(url)
        good = parts.scheme in schemes and bool(parts.hostname) and parts.port != 0 and len(url.split()) == 1
    except BadInput as error:
        raise ValueError(f"{key}: {error}") from error
    except ValueError:
        good = False
    if not good:
        raise ValueError(f"{key} must be a whole address that starts with {schemes[0]}://")
