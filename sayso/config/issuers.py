"""The keys of a table that say who signs identity tokens, and where that issuer's public keys are."""

from urllib.parse import urlsplit

from msgspec import Struct

from sayso_base.hosts import is_loopback
from sayso_base.settings import Secret
from sayso_channels.api.options import check_url


class IssuerSettings(Struct, frozen=True, kw_only=True):
    """An OpenID Connect issuer. Its keys are found by discovery, unless `jwks_url` or `jwks_file` has them."""

    issuer: str
    ca_file: str = ""
    jwks_url: str = ""
    jwks_file: str = ""
    jwks_token: Secret | None = None
    """A bearer token, for an issuer that shows its keys only after a login."""

    def __post_init__(self) -> None:
        check_private("issuer", self.issuer)
        if "?" in self.issuer or "/.well-known/" in self.issuer:
            raise ValueError("issuer is the tokens' `iss` claim, so it has no query and no /.well-known/ in it")
        if self.jwks_url:
            check_private("jwks_url", self.jwks_url)
        if self.jwks_file and (self.jwks_url or self.ca_file or self.jwks_token):
            raise ValueError("With jwks_file nothing is fetched, so leave out jwks_url, jwks_token and ca_file")

    @property
    def key_source(self) -> tuple[object, ...]:
        """Equal for tables that trust the same keys. Two clusters can share an issuer's name and differ in this."""
        return self.issuer, self.ca_file, self.jwks_url, self.jwks_file, self.jwks_token


def check_private(key: str, url: str) -> None:
    """Raises ValueError, naming `key`, unless the network cannot tamper with what is fetched from `url`."""
    check_url(key, url)
    parts = urlsplit(url)
    if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
        raise ValueError(f"{key} must start with https://, or anyone on the network could forge a token")
    if "@" in parts.netloc or "#" in url or url != url.strip():
        raise ValueError(f"{key} must be an address alone, with no user, fragment or space in it")
