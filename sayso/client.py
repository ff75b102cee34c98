"""Talks to a gateway. It uses only the standard library."""

import http.client
import json
import os
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

SOCKET_NAME = "gateway.sock"
_LONGEST_SOCKET_PATH = 100
_PATIENCE = 15
_LONG_POLL = 50
_LATE = 5
"""Seconds past its deadline for which an Ask's outcome is still sought."""

Json = dict[str, Any]


class Denied(Exception):
    """The call must not go ahead."""


class Unreachable(Denied):
    """Sayso, or its Redis, cannot be reached."""


class Refused(Denied):
    """The gateway turned the request away."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


def expand(path: str | Path) -> Path:
    """Unlike `Path.expanduser`, it leaves an unknown `~name` alone, as a shell does."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def default_home() -> Path:
    return expand(os.environ.get("SAYSO_HOME") or "~/.sayso").absolute()


@contextmanager
def short_path(path: Path) -> Iterator[str]:
    """A name for `path` that fits in a socket's address, by way of a private link if need be."""
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(prefix="sayso-", dir="/tmp") as folder:
        link = Path(folder, "to")
        link.symlink_to(path.parent)
        yield str(link / path.name)


def seconds_left(ask: Json) -> float:
    return datetime.fromisoformat(ask["deadline"]).timestamp() - time.time()


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: Path, timeout: float) -> None:
        super().__init__("localhost", timeout=timeout)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        with short_path(self._path) as address:
            self.sock.connect(address)


class Connection:
    """To the gateway at `url`, or else on the socket in `home`."""

    def __init__(self, *, home: Path, url: str = "", token: str = "") -> None:
        self._socket = home / SOCKET_NAME
        self._token = token.strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise Refused("The token has characters that no token has. Copy it again.")
        try:
            self._url = urlsplit(url.strip())
            good = not url or (self._url.scheme in ("http", "https") and self._url.hostname and self._url.port != 0)
        except ValueError:
            good = False
        if not good:
            raise Refused("The gateway's URL (SAYSO_URL) must look like https://sayso.example.org.")

    def request(
        self, method: str, path: str, body: object = None, *, query: Mapping[str, object] | None = None, key: str = ""
    ) -> Any:
        try:
            payload = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise Refused("The text has bytes that are not UTF-8, so nobody could be shown it as it is.") from None
        headers = {"Content-Type": "application/json"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        if key:
            headers["Idempotency-Key"] = quote(key, safe="!\"#$&'()*+,/:;<=>?@[\\]^`{|}", errors="replace")
        target = self._url.path.rstrip("/") + path + (f"?{urlencode(query)}" if query else "")
        connection = self._connect(_PATIENCE + (_LONG_POLL if query and "wait" in query else 0))
        try:
            connection.request(method, target, payload, headers)
            response = connection.getresponse()
            status, reply = response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            raise self._unreachable(error) from None
        finally:
            connection.close()
        try:
            data = json.loads(reply)
        except ValueError:
            raise Unreachable(f"What answered (HTTP {status}) is not a Sayso gateway. Check SAYSO_URL.") from None
        if status < 300:
            return data
        detail = data.get("detail") if isinstance(data, dict) else None
        message = str(detail or f"The gateway answered HTTP {status}.")
        raise Unreachable(message) if status >= 500 else Refused(message, status)

    def wait(self, ask: Json, on_news: Callable[[Json, Unreachable | None], None]) -> Json:
        """The Ask once it has closed. A lost gateway is sought again until the deadline."""
        lost = None
        while ask["state"] == "pending":
            on_news(ask, lost)
            try:
                query = {"wait": 0.01 if lost else _LONG_POLL, "revision": ask["revision"]}
                ask, lost = self.request("GET", f"/v1/asks/{ask['id']}", query=query), None
            except Unreachable as error:
                if seconds_left(ask) < -_LATE:
                    raise
                lost = error
                time.sleep(0.25)
        return ask

    def _connect(self, timeout: float) -> http.client.HTTPConnection:
        if not self._url.hostname:
            return _UnixConnection(self._socket, timeout)
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        return kind(self._url.hostname, self._url.port, timeout=timeout)

    def _unreachable(self, error: Exception) -> Unreachable:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        if self._url.hostname:
            address = self._url.netloc.rpartition("@")[2]
            return Unreachable(f"The gateway at {address} cannot be reached ({cause}). Check SAYSO_URL.")
        if isinstance(error, FileNotFoundError | ConnectionRefusedError):
            return Unreachable(f"Sayso is not running in {self._socket.parent}. Start it with `sayso up`.")
        return Unreachable(f"Sayso did not answer on {self._socket} ({cause}). Check on `sayso up`.")
