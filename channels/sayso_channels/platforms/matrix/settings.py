"""The keys of a Matrix channel."""

import re

from sayso_channels import Secret, TwoWaySettings, check_url


class MatrixSettings(TwoWaySettings, frozen=True, kw_only=True):
    """The homeserver's address, the bot's id, and one way for it to log in."""

    url: str
    user: str
    password: Secret | None = None
    access_token: Secret | None = None

    def __post_init__(self) -> None:
        check_url("url", self.url)
        if not re.fullmatch(r"@[^\s:]+:\S+", self.user):
            raise ValueError("user must be the bot's whole id, like @sayso:example.org")
        if (self.password is None) == (self.access_token is None):
            raise ValueError("give either password or access_token, so that the bot has one way to log in")
        for room in self.rooms:
            if not re.fullmatch(r"!\S+", room):
                raise ValueError(f"{room!r} in rooms is not an id that starts with !. Copy it from the room's settings")
