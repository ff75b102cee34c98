"""Ed25519 keys, and what they sign: checkpoints, and the permission to prune. All three texts are public."""

import base64
import re
from dataclasses import dataclass
from typing import Self

from Crypto.Signature import eddsa

from sayso_base.errors import BadInput
from sayso_base.keyring import Keyring

_KEY = re.compile(r"ed25519:([\w-]{43})", re.ASCII)
_CHECKPOINT = re.compile(r"sayso1\.([0-9a-f]{12})\.([1-9][0-9]{0,17})\.([0-9a-f]{64})\.([\w-]{86})", re.ASCII)


@dataclass(frozen=True)
class Checkpoint:
    """Vouches for one record of one archive, and through the chain for all before it."""

    archive: str
    seq: int
    hash: str
    signature: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """From text as it is copied out of a chat: wrapped, quoted, or with the message around it."""
        found = _CHECKPOINT.search("".join(text.split()))
        if not found:
            raise BadInput(f"{text!r:.60} is not a whole checkpoint. Copy all of it, from `sayso1.` on.")
        return cls(found[1], int(found[2]), found[3], found[4])

    @classmethod
    def parse_all(cls, text: str) -> list[Self]:
        """Every checkpoint in a text, such as a file of them or a chat's history. Raises BadInput if it has none."""
        _, *pieces = re.split(r"(?=sayso1\.)", "".join(text.split()))
        if not pieces:
            return [cls.parse(text)]
        return [cls.parse(each) for each in pieces]

    @property
    def claim(self) -> str:
        """The text that is signed."""
        return f"sayso1.{self.archive}.{self.seq}.{self.hash}"

    def __str__(self) -> str:
        return f"{self.claim}.{self.signature}"


class PublicKey:
    """Checks an archive's signatures. It is made from any text that holds the key, or raises BadInput."""

    def __init__(self, text: str) -> None:
        found = _KEY.search(text)
        encoded = found[1] if found else ""
        try:
            key = eddsa.import_public_key(_decode(encoded))
        except ValueError:
            raise BadInput("That is not a public key. `sayso audit key` prints one, starting `ed25519:`.") from None
        self.text = f"ed25519:{_encode(key.export_key(format='raw'))}"
        self._scheme = eddsa.new(key, "rfc8032")

    def signed(self, checkpoint: Checkpoint) -> bool:
        """Whether this key signed the checkpoint."""
        return self._signed(checkpoint.claim, checkpoint.signature)

    def let_prune(self, archive: str, through: int, proof: str) -> bool:
        """Whether `proof` is this key's permission to delete the archive's records up to `through`."""
        return self._signed(_pruning(archive, through), proof)

    def _signed(self, claim: str, signature: str) -> bool:
        try:
            self._scheme.verify(claim.encode(), _decode(signature))
        except ValueError:
            return False
        # Base64's last character has spare bits.
        return _encode(_decode(signature)) == signature


class Signer:
    """Signs for an archiver. Its key is derived at each start, and so is neither in the archive nor in Redis."""

    def __init__(self, keyring: Keyring, namespace: str) -> None:
        key = eddsa.import_private_key(bytes.fromhex(keyring.digest("audit signing", namespace.encode())))
        self._scheme = eddsa.new(key, "rfc8032")
        self.public = PublicKey(f"ed25519:{_encode(key.public_key().export_key(format='raw'))}")

    def checkpoint(self, archive: str, seq: int, digest: str) -> Checkpoint:
        """A signed checkpoint for record `seq`, whose hash is `digest`."""
        return Checkpoint(archive, seq, digest, self._sign(Checkpoint(archive, seq, digest).claim))

    def let_prune(self, archive: str, through: int) -> str:
        """The signed permission to delete the archive's records up to `through`."""
        return self._sign(_pruning(archive, through))

    def _sign(self, claim: str) -> str:
        return _encode(self._scheme.sign(claim.encode()))


def _pruning(archive: str, through: int) -> str:
    return f"sayso1.{archive}.pruned.{through}"


def _encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")
