"""The keys of a `[channels.<name>]` table that every type shares. An adapter's settings extend one of these."""

from enum import StrEnum
from urllib.parse import urlsplit

from msgspec import Struct

from sayso_base.errors import BadInput
from sayso_base.settings import Id, Secret


class Told(StrEnum):
    ASK = "ask"
    OUTCOME = "outcome"
    DENY = "deny"


class ChannelSettings(Struct, frozen=True, kw_only=True):
    type: str

    def tells(self, event: Told) -> bool:
        return event is not Told.DENY


class NotifierSettings(ChannelSettings, frozen=True, kw_only=True):
    events: tuple[Told, ...] = ()

    def tells(self, event: Told) -> bool:
        """`deny` adds to the default. Naming `ask` or `outcome` narrows it."""
        return event in self.events or (event is not Told.DENY and set(self.events) <= {Told.DENY})


class TwoWaySettings(ChannelSettings, frozen=True, kw_only=True):
    rooms: tuple[Id, ...] = ()


def check_url(key: str, url: str | Secret, schemes: tuple[str, ...] = ("https", "http")) -> None:
    """For a settings class's `__post_init__`. The message does not repeat the URL, which may hold a secret."""
    try:
        text = url.reveal() if isinstance(url, Secret) else url
        parts = urlsplit(text)
        good = parts.scheme in schemes and bool(parts.hostname) and parts.port != 0 and len(text.split()) == 1
    except BadInput as error:
        raise ValueError(f"{key}: {error}") from error
    except ValueError:
        good = False
    if not good:
        raise ValueError(f"{key} must be a whole address that starts with {schemes[0]}://")
