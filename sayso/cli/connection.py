"""Which gateway a command talks to, and as whom."""

from urllib.parse import quote

from sayso.client import Connection, find_target
from sayso.config.home import Home


def as_caller() -> Connection:
    return _connection("")


def as_admin() -> Connection:
    return _connection(admin_token())


def admin_token() -> str:
    """The home's own token is never sent to another gateway."""
    home = Home()
    target = find_target(home.path)
    if target.token or target.url:
        return target.token
    return home.owner_token()


def segment(name: str) -> str:
    return quote(name.strip(), safe="", errors="replace") or "%20"


def _connection(token: str) -> Connection:
    home = Home().path
    return Connection(home=home, **find_target(home, token=token)._asdict())
