"""The bot vouches for its own device, which nio cannot do. Clients may withhold keys from an unsigned device."""

import json
import secrets
from base64 import b64encode
from pathlib import Path

from Crypto.Signature import eddsa
from msgspec import Struct

from sayso_channels import Secret
from sayso_channels.platforms.matrix import secret_files
from sayso_channels.platforms.matrix.client import Challenged, Client, Json
from sayso_channels.platforms.matrix.login import password_proof


class _Seeds(Struct, frozen=True):
    master: bytes
    self_signing: bytes


class _Key:
    def __init__(self, user: str, seed: bytes) -> None:
        self._user = user
        self._key = eddsa.import_private_key(seed)
        self._public = _unpadded(self._key.public_key().export_key(format="raw"))
        self.id = f"ed25519:{self._public}"

    def described(self, usage: str) -> Json:
        return {"user_id": self._user, "usage": [usage], "keys": {self.id: self._public}}

    def sign(self, thing: Json) -> Json:
        bare = {name: value for name, value in thing.items() if name not in ("signatures", "unsigned")}
        canonical = json.dumps(bare, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
        signature = _unpadded(eddsa.new(self._key, "rfc8032").sign(canonical))
        return bare | {"signatures": {self._user: {self.id: signature}}}


async def cross_sign(client: Client, folder: Path, password: Secret | None) -> bool:
    """Signs the client's device, and says whether the homeserver took that.

    Replacing an identity that the account already has needs the password.
    """
    user = client.user_id
    device_id = client.device_id
    seeds = _seeds(folder / "cross-signing.json")
    master = _Key(user, seeds.master)
    signer = _Key(user, seeds.self_signing)
    known = await client.call("POST", "v3", "keys", "query", body={"device_keys": {user: [device_id]}})
    if signer.id not in known.get("self_signing_keys", {}).get(user, {}).get("keys", {}):
        identity = {
            "master_key": master.described("master"),
            "self_signing_key": master.sign(signer.described("self_signing")),
        }
        if not await _publish(client, identity, password):
            return False
    device = known["device_keys"][user][device_id]
    if signer.id in device["signatures"][user]:
        return True
    signed = {user: {device_id: signer.sign(device)}}
    reply = await client.call("POST", "v3", "keys", "signatures", "upload", body=signed)
    return not reply.get("failures")


async def _publish(client: Client, identity: Json, password: Secret | None) -> bool:
    try:
        await client.call("POST", "v3", "keys", "device_signing", "upload", body=identity)
    except Challenged as challenge:
        if password is None:
            return False
        proof = password_proof(client.user_id, password.reveal()) | {"session": challenge.session}
        return await _publish(client, identity | {"auth": proof}, None)
    return True


def _seeds(path: Path) -> _Seeds:
    seeds = secret_files.load(path, _Seeds)
    if seeds is None:
        seeds = _Seeds(secrets.token_bytes(32), secrets.token_bytes(32))
        secret_files.save(path, seeds)
    return seeds


def _unpadded(data: bytes) -> str:
    return b64encode(data).decode().rstrip("=")
