"""Ed25519 keys, and the two things that they sign: checkpoints, and the leave to prune. All three texts are public."""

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
        """Every one in the text, which may be a file that they were added to, or a chat's history."""
        return [cls.parse(each) for each in re.split(r"(?=sayso1\.)", "".join(text.split()))[1:] or [text]]

    @property
    def claim(self) -> str:
        return f"sayso1.{self.archive}.{self.seq}.{self.hash}"

    def __str__(self) -> str:
        return f"{self.claim}.{self.signature}"


class PublicKey:
    def __init__(self, text: str) -> None:
        found = _KEY.search(text)
        try:
            key = eddsa.import_public_key(_decode(found[1]) if found else b"")
        except ValueError:
            raise BadInput("That is not a public key. `sayso audit key` prints one, starting `ed25519:`.") from None
        self.text = f"ed25519:{_encode(key.export_key(format='raw'))}"
        self._scheme = eddsa.new(key, "rfc8032")

    def signed(self, checkpoint: Checkpoint) -> bool:
        return self._signed(checkpoint.claim, checkpoint.signature)

    def let_prune(self, archive: str, through: int, proof: str) -> bool:
        return self._signed(_pruning(archive, through), proof)

    def _signed(self, claim: str, signature: str) -> bool:
        try:
            self._scheme.verify(claim.encode(), _decode(signature))
        except ValueError:
            return False
        # Base64's last character has spare bits.
        return _encode(_decode(signature)) == signature


class Signer:
    """Its key is derived each time, and so is neither in the archive's folder nor in Redis."""

    def __init__(self, keyring: Keyring, namespace: str) -> None:
        key = eddsa.import_private_key(bytes.fromhex(keyring.digest("audit signing", namespace.encode())))
        self._scheme = eddsa.new(key, "rfc8032")
        self.public = PublicKey(f"ed25519:{_encode(key.public_key().export_key(format='raw'))}")

    def checkpoint(self, archive: str, seq: int, digest: str) -> Checkpoint:
        return Checkpoint(archive, seq, digest, self._sign(Checkpoint(archive, seq, digest).claim))

    def let_prune(self, archive: str, through: int) -> str:
        return self._sign(_pruning(archive, through))

    def _sign(self, claim: str) -> str:
        return _encode(self._scheme.sign(claim.encode()))


def _pruning(archive: str, through: int) -> str:
    return f"sayso1.{archive}.pruned.{through}"


def _encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")
