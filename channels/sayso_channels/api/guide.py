"""The shape of a platform's set-up guide, which the wizard and the console show."""

import base64
import secrets
from dataclasses import dataclass


@dataclass(frozen=True)
class Field:
    """One key of a channel's settings that a person is asked for."""

    key: str
    label: str
    is_secret: bool = False
    is_required: bool = True
    example: str = ""
    default: str = ""
    prefix: str = ""
    """What every right value starts with."""
    can_be_made_up: bool = False
    """Any random value will do, and `make_up` gives one."""

    def make_up(self) -> str:
        """A random value that suits the field."""
        if self.prefix:
            return self.prefix + base64.b64encode(secrets.token_bytes(32)).decode()
        return f"sayso-{secrets.token_hex(12)}"


@dataclass(frozen=True, kw_only=True)
class Guide:
    """What a person must do on a platform, and then tell Sayso, to get a channel going."""

    title: str
    summary: str
    steps: tuple[str, ...]
    link: str = ""
    """Where the first step starts."""
    fields: tuple[Field, ...] = ()
    is_two_way: bool = True
    pairing: str = ""
    """Where to send the pairing code."""


def rooms_field(example: str) -> Field:
    """The optional `rooms` key of a two-way channel. `example` is a room's id on the platform."""
    return Field("rooms", "Ids of rooms that also show Asks", is_required=False, example=example)
