"""Signing receipts and checking their signatures. A receipt is a JWT, signed with Ed25519."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError, SecurityWarning, UnsupportedAlgorithmError
from joserfc.jwk import KeySet, OKPKey

from sayso_approvals.model.asks import Ask, State
from sayso_approvals.model.receipts import BadReceipt, Claims
from sayso_base.errors import BadInput
from sayso_base.keyring import Keyring
from sayso_base.times import SECOND

_ALGORITHM = "EdDSA"


class ReceiptKeys:
    """A JSON Web Key Set, which checks receipts. Raises `BadInput` if it is made from anything else."""

    def __init__(self, key_set: Any) -> None:
        try:
            self._keys = KeySet.import_key_set(key_set)
        except (JoseError, ValueError, TypeError, LookupError, AttributeError):
            raise BadInput("That is not a key set. `sayso jwks` prints one.") from None

    def claims_of(self, receipt: str) -> Claims:
        """What the receipt says. Raises `BadReceipt` unless one of these keys signed it, exactly as it is."""
        try:
            with _under_its_common_name():
                token = jwt.decode(receipt, self._keys, algorithms=[_ALGORITHM])
            return msgspec.convert(token.claims, Claims)
        except InvalidKeyIdError:
            raise BadReceipt("The receipt was signed with a key that is not in the key set.") from None
        except UnsupportedAlgorithmError:
            raise BadReceipt(f"The receipt is not signed with {_ALGORITHM}, so Sayso did not issue it.") from None
        except (JoseError, ValueError, TypeError, RecursionError):
            raise BadReceipt("The receipt has been altered, or is no receipt. Its signature does not hold.") from None


class ReceiptSigner:
    """Every gateway of a namespace derives the same key, which is in neither Redis nor the archive."""

    def __init__(self, keyring: Keyring, namespace: str) -> None:
        self._keyring = keyring
        self._issuer = f"sayso:{namespace}"
        seed = bytes.fromhex(keyring.digest("receipt signing", namespace.encode()))
        self._key = OKPKey.import_key(Ed25519PrivateKey.from_private_bytes(seed), {"use": "sig", "alg": _ALGORITHM})
        self._key.ensure_kid()
        self.key_set: dict[str, Any] = {"keys": [self._key.as_dict(private=False)]}
        """The public key, as JSON."""
        self.keys = ReceiptKeys(self.key_set)

    def receipt_for(self, ask: Ask) -> str:
        """The receipt of an allowed Ask that names an artifact. Empty for any other Ask.

        It is stored nowhere. A closed Ask never changes and Ed25519 draws no random numbers, so it is always the same.
        """
        artifact = ask.subject.artifact
        if artifact is None or ask.state is not State.ALLOWED:
            return ""
        claims = Claims(
            iss=self._issuer,
            jti=self._keyring.digest("receipt id", ask.id.encode())[:32],
            sub=artifact.name,
            iat=ask.closed // SECOND,
            exp=(ask.closed + artifact.receipt_life) // SECOND,
            topic=ask.subject.topic,
            approvers=tuple(vote.person for vote in ask.votes),
            requester=ask.requester,
            caller=ask.caller,
            policy=ask.policy,
            ask=ask.code,
            shown=artifact.file is not None and artifact.file.is_shown,
        )
        header = {"alg": _ALGORITHM, "kid": self._key.kid}
        with _under_its_common_name():
            return jwt.encode(header, msgspec.to_builtins(claims), self._key, algorithms=[_ALGORITHM])


@contextmanager
def _under_its_common_name() -> Iterator[None]:
    """joserfc warns that RFC 9864 renames `EdDSA`. Other JWT libraries, such as PyJWT, know it by no other name."""
    with warnings.catch_warnings(action="ignore", category=SecurityWarning):
        yield
