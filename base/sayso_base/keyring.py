"""Keyed digests. Every key derives from `secrets.key`, which never enters Redis."""

import hmac

from sayso_base.errors import BadInput


class Keyring:
    """Makes HMAC-SHA256 digests, with a key of its own derived for each purpose."""

    def __init__(self, key: str) -> None:
        if len(key) < 32:
            raise BadInput("secrets.key must have at least 32 characters. Make one with: openssl rand -hex 32")
        self._key = key.encode()
        self._derived: dict[str, hmac.HMAC] = {}

    def __reduce__(self) -> tuple[type["Keyring"], tuple[str]]:
        """HMAC objects cannot be pickled, and a gateway hands its keyring to its worker processes."""
        return Keyring, (self._key.decode(),)

    def digest(self, purpose: str, data: bytes) -> str:
        """The digest of `data`, in hex. One that was made for one purpose is worthless for any other."""
        if purpose not in self._derived:
            self._derived[purpose] = hmac.new(hmac.digest(self._key, purpose.encode(), "sha256"), digestmod="sha256")
        keyed = self._derived[purpose].copy()
        keyed.update(data)
        return keyed.hexdigest()

    @property
    def fingerprint(self) -> str:
        """Shows whether two processes have the same key, without giving the key away."""
        return self.digest("fingerprint", b"")[:16]
