"""Which gateway a command talks to, and as whom."""

import os
from urllib.parse import quote

from sayso.client import Connection
from sayso.home import Home


def as_caller() -> Connection:
    return _connection(os.environ.get("SAYSO_TOKEN", ""))


def as_admin() -> Connection:
    return _connection(admin_token())


def admin_token() -> str:
    """The home's own token is never sent to another gateway."""
    file = Home().admin_token
    from_home = not os.environ.get("SAYSO_URL") and file.exists()
    return os.environ.get("SAYSO_TOKEN") or (file.read_text() if from_home else "")


def segment(name: str) -> str:
    return quote(name.strip(), safe="", errors="replace") or "%20"


def _connection(token: str) -> Connection:
    return Connection(home=Home().path, url=os.environ.get("SAYSO_URL", ""), token=token)
