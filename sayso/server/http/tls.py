"""The gateway's certificate, which is read again when its files change."""

import logging
import ssl
from pathlib import Path

from sayso.client import expand
from sayso.config.config import Config
from sayso_base.settings import stamp_of

_log = logging.getLogger(__name__)


def tls_context(config: Config) -> ssl.SSLContext | None:
    """The context for the gateway's port, or None if no certificate is set."""
    if not config.gateway.tls_cert:
        return None
    cert = config.home.path / expand(config.gateway.tls_cert)
    key = config.home.path / expand(config.gateway.tls_key)
    stamps = (stamp_of(cert), stamp_of(key))
    try:
        first = _loaded(cert, key)
    except OSError as error:
        raise config.error("gateway.tls_cert", _cause(cert, key, error)) from error
    current = first

    def renew(connection: ssl.SSLObject, _name: str | None, _context: object) -> None:
        nonlocal stamps, current
        latest = (stamp_of(cert), stamp_of(key))
        if latest != stamps:
            stamps = latest
            try:
                current = _loaded(cert, key)
            except OSError as error:
                _log.warning("%s The last good certificate stays.", _cause(cert, key, error))
        connection.context = current

    # This callback runs at each handshake, whether or not the client names a host.
    first.sni_callback = renew
    return first


def _loaded(cert: Path, key: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    # With no password given, OpenSSL would ask for one at the terminal.
    context.load_cert_chain(cert, key, password=lambda: "")
    return context


def _cause(cert: Path, key: Path, error: OSError) -> str:
    return f"{cert} and {key} are not a PEM certificate and its unencrypted key ({error.strerror or error})."
