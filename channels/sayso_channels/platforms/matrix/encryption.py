"""End-to-end encryption, on nio's Olm machine.

`room_send` is not used: it trusts a view of the room that may be stale or missing, and counts a room key as shared
even when sending it failed, which would leave a prompt that nobody can read.
"""

import asyncio
import logging
import uuid
from collections import defaultdict
from contextlib import suppress

from nio import Event, KeysUploadResponse, MegolmEvent, ToDeviceEvent

from sayso_channels import Permanent, Retryable
from sayso_channels.platforms.matrix.client import Client, Json

_log = logging.getLogger(__name__)
ENCRYPTED = "m.room.encrypted"


class Encryption:
    """Encrypts and decrypts room events for one logged-in client, and keeps its keys in order."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._olm = client.olm
        self._readers: dict[str, set[tuple[str, str]]] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def absorb(self, sync: Json) -> None:
        """Take in the room keys that a sync brought."""
        # nio overlooks a count of zero, and would then never make more one-time keys.
        counts = sync.get("device_one_time_keys_count")
        if counts is not None:
            self._olm.uploaded_key_count = counts.get("signed_curve25519", 0)
        for event in sync.get("to_device", {}).get("events", []):
            try:
                if event["type"] == ENCRYPTED:
                    self._olm.handle_to_device_event(ToDeviceEvent.parse_event(event))
            except Exception as error:  # Anyone can send these, and nio fails on them in many ways.
                _log.warning("A malformed Matrix key message was skipped (%s).", type(error).__name__)

    async def upkeep(self) -> None:
        """Publish one-time keys, and mend broken sessions with other devices."""
        if self._client.should_upload_keys:
            keys = self._olm.share_keys()
            # Saved first: a key that is published and then forgotten makes every later upload fail.
            self._olm.save_account()
            reply = await self._client.call("POST", "v3", "keys", "upload", body=keys)
            self._olm.handle_response(KeysUploadResponse(0, reply["one_time_key_counts"].get("signed_curve25519", 0)))
        with suppress(Permanent, Retryable):
            if self._client.should_claim_keys:
                await self._client.keys_claim(self._client.get_users_for_key_claiming())
            for message in list(self._client.outgoing_to_device_messages):
                await self._client.to_device(message)

    def decrypt(self, room: str, event: Json) -> Json | None:
        """The event with its real type and content, or None if it cannot be decrypted."""
        try:
            sealed = Event.parse_event(event)
            if not isinstance(sealed, MegolmEvent):
                return None
            sealed.room_id = room
            inner = self._olm.decrypt_megolm_event(sealed).source
            # The relation that counts is the one in the clear.
            relation = _relation_of(event["content"])
            return event | {"type": inner["type"], "content": inner["content"] | relation}
        except Exception as error:  # As above.
            _log.info("A Matrix message could not be decrypted (%s).", type(error).__name__)
            return None

    async def encrypt(self, room: str, members: frozenset[str], kind: str, content: Json) -> Json:
        """The content of an encrypted event. A new room key is shared first if the members' devices changed."""
        async with self._turns[room]:
            readers = await self._devices(members - {self._client.user_id})
            if not readers:
                raise Retryable("Nobody in the room has a device that can decrypt. Open a Matrix client there.")
            if readers != self._readers.get(room) or self._olm.should_share_group_session(room):
                self._readers.pop(room, None)
                await self._share(room, {user for user, _ in readers})
                self._readers[room] = readers
            sealed: Json = self._olm.group_encrypt(room, {"type": kind, "content": content})
        return sealed | _relation_of(content)

    async def _devices(self, users: frozenset[str]) -> set[tuple[str, str]]:
        """The devices that can be sent a key. Asked afresh, so that a new phone reads the very next prompt."""
        if users:
            self._olm.users_for_key_query.clear()
            self._olm.users_for_key_query.update(users)
            await self._client.keys_query()
        if missing := self._olm.get_missing_sessions(list(users)):
            await self._client.keys_claim(missing)
        devices = (device for user in users for device in self._olm.device_store.active_user_devices(user))
        return {(device.user_id, device.id) for device in devices if self._olm.session_store.get(device.curve25519)}

    async def _share(self, room: str, users: set[str]) -> None:
        self._olm.create_outbound_group_session(room)
        for _, keys in list(self._olm.share_group_session_parallel(room, list(users), ignore_unverified_devices=True)):
            await self._client.call("PUT", "v3", "sendToDevice", ENCRYPTED, uuid.uuid4().hex, body=keys)
        self._olm.outbound_group_sessions[room].shared = True


def _relation_of(content: Json) -> Json:
    """The part of an event's content that travels unencrypted."""
    return {name: value for name, value in content.items() if name == "m.relates_to"}
