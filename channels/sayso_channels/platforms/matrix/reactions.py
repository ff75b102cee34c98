"""The reactions that the bot puts on a prompt, so that answering takes one tap."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress

from sayso_channels import Permanent
from sayso_channels.platforms.matrix.client import Client, Json, Refused


def transaction(*parts: object) -> str:
    """An idempotency key made from these parts. The homeserver takes each key once from a device."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


async def offer(client: Client, room: str, ref: str, emoji: Iterable[str]) -> None:
    """Puts these reactions on the event `ref`, unless they are there."""
    for key in emoji:
        content = {"m.relates_to": {"rel_type": "m.annotation", "event_id": ref, "key": key}}
        try:
            await client.call("PUT", "v3", "rooms", room, "send", "m.reaction", transaction(ref, key), body=content)
        except Refused as error:
            if error.code != "M_DUPLICATE_ANNOTATION":
                raise


async def withdraw(client: Client, room: str, ref: str) -> None:
    """Removes the bot's reactions from the event `ref`. They are looked up, since another worker may have put them."""
    query: Json = {"dir": "f", "limit": 100}
    with suppress(Permanent):
        while True:
            page = await client.call("GET", "v1", "rooms", room, "relations", ref, "m.annotation", query=query)
            for event in page["chunk"]:
                if event["sender"] == client.user_id:
                    own = event["event_id"]
                    await client.call("PUT", "v3", "rooms", room, "redact", own, transaction(own), body={})
            if not page.get("next_batch"):
                return
            query["from"] = page["next_batch"]
