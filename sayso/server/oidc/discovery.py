"""Gets an issuer's public keys from where the config says, or from where its discovery document does."""

import asyncio
import os
import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import aiohttp
import msgspec
from joserfc.errors import JoseError
from joserfc.jwk import ECKey, JWKRegistry, RSAKey
from msgspec import Struct
from yarl import URL

from sayso.client import expand
from sayso.config.issuers import IssuerSettings, check_private
from sayso_base.errors import BadInput, IssuerDown
from sayso_base.hosts import is_loopback
from sayso_base.settings import read_text
from sayso_base.tls import client_context

T = TypeVar("T")
PublicKey = RSAKey | ECKey

_PATIENCE = 5
_LARGEST_DOCUMENT = 256 * 1024


class _Metadata(Struct, frozen=True):
    issuer: str
    jwks_uri: str


class _KeySet(Struct, frozen=True):
    keys: list[dict[str, Any]]


class Discovery:
    """One issuer's documents, read afresh each time. Strangers see its errors, so they quote no address or path."""

    def __init__(self, settings: IssuerSettings, folder: Path, patience: float = _PATIENCE) -> None:
        """The settings' files are looked for from `folder`. One reading may take `patience` seconds in all."""
        self._settings = settings
        self._folder = folder
        self._patience = patience

    async def keys(self) -> list[PublicKey]:
        """The keys that the issuer signs with now. Raises `IssuerDown`, which names the cause."""
        try:
            async with asyncio.timeout(self._patience):
                key_set = await self._key_set()
        except TimeoutError:
            raise _down(f"it gave no answer within {self._patience:g} s") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _down(_cause_of(error)) from error
        keys = _signing_keys(key_set)
        if not keys:
            raise _down("its key set has no RSA or EC key for signatures")
        return keys

    @property
    def _server(self) -> URL:
        """The one that the config itself names."""
        return URL(self._settings.jwks_url or self._settings.issuer).origin()

    async def _key_set(self) -> _KeySet:
        if self._settings.jwks_file:
            try:
                text = await asyncio.to_thread(read_text, self._folder / expand(self._settings.jwks_file))
            except BadInput as error:
                raise _down("jwks_file cannot be read") from error
            return _parsed(text.encode(), _KeySet, "jwks_file")
        connector = aiohttp.TCPConnector(ssl=await asyncio.to_thread(self._tls))
        # A proxy would take plain http off this machine.
        may_use_proxy = not is_loopback(self._server.host or "")
        async with aiohttp.ClientSession(connector=connector, trust_env=may_use_proxy) as session:
            url = self._settings.jwks_url or await self._discover(session)
            return await self._get(session, url, _KeySet, "its key set")

    async def _discover(self, session: aiohttp.ClientSession) -> str:
        issuer = self._settings.issuer
        url = issuer.rstrip("/") + "/.well-known/openid-configuration"
        metadata = await self._get(session, url, _Metadata, "its discovery document")
        if metadata.issuer != issuer:
            raise _down("its discovery document spells the issuer otherwise than the config does")
        try:
            check_private("jwks_uri", metadata.jwks_uri)
            is_private = URL(metadata.jwks_uri).scheme in ("https", URL(issuer).scheme)
        except ValueError:
            is_private = False
        if not is_private:
            raise _down("its discovery document has no https address for the keys")
        return metadata.jwks_uri

    async def _get(self, session: aiohttp.ClientSession, url: str, shape: type[T], what: str) -> T:
        async with session.get(url, headers=self._headers(url), allow_redirects=False) as response:
            if response.status != 200:
                raise _down(f"the request for {what} got HTTP {response.status}")
            body = b""
            async for piece in response.content.iter_any():
                body += piece
                if len(body) > _LARGEST_DOCUMENT:
                    raise _down(f"{what} is over {_LARGEST_DOCUMENT // 1024} KiB")
        return _parsed(body, shape, what)

    def _headers(self, url: str) -> dict[str, str]:
        """The login goes only to a server that the config itself names."""
        settings = self._settings
        headers = {"User-Agent": "Sayso"}
        if settings.jwks_token and URL(url).origin() == self._server:
            try:
                headers["Authorization"] = f"Bearer {settings.jwks_token.reveal()}"
            except BadInput as error:
                raise _down("jwks_token cannot be read") from error
        return headers

    def _tls(self) -> ssl.SSLContext:
        if not self._settings.ca_file:
            return client_context()
        try:
            return client_context(str(self._folder / expand(self._settings.ca_file)))
        except OSError as error:
            raise _down("ca_file cannot be read, or holds no certificate") from error


def _parsed(document: bytes, shape: type[T], what: str) -> T:
    try:
        return msgspec.json.decode(document, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise _down(f"{what} is not the JSON that OpenID Connect describes") from None


def _signing_keys(key_set: _KeySet) -> list[PublicKey]:
    """A key that cannot be used does not spoil the others."""
    keys = []
    for entry in key_set.keys:
        if entry.get("kty") not in ("RSA", "EC") or entry.get("use", "sig") != "sig":
            continue
        with suppress(JoseError, ValueError, TypeError, KeyError):
            key = JWKRegistry.import_key(entry)
            if isinstance(key, PublicKey):
                keys.append(key)
    return keys


def _cause_of(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return "its TLS certificate is not trusted, which ca_file can mend"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    if isinstance(getattr(error, "os_error", None), socket.gaierror):
        return "its host name was not found"
    if isinstance(error, OSError) and error.errno:
        return f"it cannot be reached ({os.strerror(error.errno)})"
    return f"it cannot be reached ({type(error).__name__})"


def _down(cause: str) -> IssuerDown:
    return IssuerDown(
        f"The issuer's keys cannot be had, so no identity token of its is accepted: {cause}. "
        "Try again, or check the issuer and its table in the gateway's config.toml."
    )
