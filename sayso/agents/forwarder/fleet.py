"""How the hook reaches a team's gateway. The hook runs a copy, so it keeps to the standard library."""

import posix
import pwd
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from sayso.agents.forwarder.outages import FleetOutage, Outage, end_fleet_outage


class Fleet:
    """The team's gateway that `sayso connect` stored. A `connection` file that is damaged raises ValueError."""

    def __init__(self, stored: str) -> None:
        url, _, rest = stored.partition("\n")
        token, _, rest = rest.partition("\n")
        self._ca_file = rest.partition("\n")[0]
        self._url = urlsplit(url)
        if not (self._url.hostname and token) or self._url.port == 0:
            raise ValueError(url)
        self.path = self._url.path.rstrip("/")
        self.headers = f"Host: {self._url.netloc}\r\nAuthorization: Bearer {token}\r\n"
        self.headers += f"Sayso-Host: {posix.uname().nodename}\r\n"
        with suppress(KeyError):
            self.headers += f"Sayso-Home: {pwd.getpwuid(posix.getuid()).pw_dir}\r\n"
        # With these, a project could choose whose certificates to trust.
        for name in posix.environ:
            if name.startswith((b"SSL_", b"OPENSSL_")):
                posix.unsetenv(name)

    def connect(self, timeout: float) -> socket.socket:
        """A new connection, over TLS unless the stored URL is `http`."""
        if self._url.scheme == "http":
            return socket.create_connection((self._url.hostname, self._url.port or 80), timeout)
        connection = socket.create_connection((self._url.hostname, self._url.port or 443), timeout)
        # Only now, when the variables that OpenSSL reads as it loads are gone.
        import ssl

        context = ssl.create_default_context(cafile=self._ca_file or None)
        return context.wrap_socket(connection, server_hostname=self._url.hostname)

    def note_answer(self) -> None:
        """Called when the gateway has answered, which ends any outage."""
        end_fleet_outage()

    def outage(self, limit: float) -> Outage:
        """The retry rules for a hook that must have answered by `limit`."""
        return FleetOutage(limit, self._url.netloc)
