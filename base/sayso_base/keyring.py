"""Keyed digests. Every key derives from `secrets.key`, which never enters Redis."""

import hmac

from sayso_base.errors import BadInput


class Keyring:
    def __init__(self, key: str) -> None:
        if len(key) < 32:
            raise BadInput("secrets.key must have at least 32 characters. Make one with: openssl rand -hex 32")
        self._key = key.encode()
        self._derived: dict[str, hmac.HMAC] = {}

    def __reduce__(self) -> tuple[type["Keyring"], tuple[str]]:
        """For a gateway's own worker processes."""
        return Keyring, (self._key.decode(),)

    def digest(self, purpose: str, data: bytes) -> str:
        """A digest made for one purpose is worthless for any other."""
        if purpose not in self._derived:
            self._derived[purpose] = hmac.new(hmac.digest(self._key, purpose.encode(), "sha256"), digestmod="sha256")
        keyed = self._derived[purpose].copy()
        keyed.update(data)
        return keyed.hexdigest()

    @property
    def fingerprint(self) -> str:
        return self.digest("fingerprint", b"")[:16]
