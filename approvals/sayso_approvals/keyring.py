"""Keyed digests. Every key derives from `secrets.key`, which never enters Redis."""

import hmac

from sayso_approvals.errors import BadInput


class Keyring:
    def __init__(self, key: str) -> None:
        if len(key) < 32:
            raise BadInput("secrets.key must have at least 32 characters. Make one with: openssl rand -hex 32")
        self._key = key.encode()

    def digest(self, purpose: str, data: bytes) -> str:
        """A digest made for one purpose is worthless for any other."""
        return hmac.digest(hmac.digest(self._key, purpose.encode(), "sha256"), data, "sha256").hex()

    @property
    def fingerprint(self) -> str:
        return self.digest("fingerprint", b"")[:16]
