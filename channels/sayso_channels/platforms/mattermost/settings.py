"""The keys of a Mattermost channel."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from sayso_channels import Secret, TwoWaySettings, check_url
from sayso_channels.platforms.mattermost.events import ID


class MattermostSettings(TwoWaySettings, frozen=True, kw_only=True):
    url: str
    bot_token: Secret
    callback_url: str | None = None
    ca_file: str | None = None

    def __post_init__(self) -> None:
        check_url("url", self.url)
        parts = urlsplit(self.url)
        if parts.username is not None or parts.query or parts.fragment or "/api/v4" in parts.path:
            raise ValueError("url must be the server's Site URL alone, like https://chat.example.org")
        if self.callback_url is not None:
            check_url("callback_url", self.callback_url)
        if self.ca_file is not None and not Path(self.ca_file).is_absolute():
            raise ValueError("ca_file must be a whole path, like /etc/ssl/our-authority.pem")
        for room in self.rooms:
            if not re.search(ID, room):
                raise ValueError(f"{room!r} in rooms is not an id of 26 characters. Copy it from the room's View Info")
