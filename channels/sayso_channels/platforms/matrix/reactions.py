"""The reactions that the bot puts on a prompt, so that answering takes one tap."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress

from sayso_channels import Permanent
from sayso_channels.platforms.matrix.client import Client, Json, Refused


def transaction(*parts: object) -> str:
    """The homeserver takes each of these once from a device, however often it is sent."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


async def offer(client: Client, room: str, ref: str, emoji: Iterable[str]) -> None:
    for key in emoji:
        content = {"m.relates_to": {"rel_type": "m.annotation", "event_id": ref, "key": key}}
        try:
            await client.call("PUT", "v3", "rooms", room, "send", "m.reaction", transaction(ref, key), body=content)
        except Refused as error:
            if error.code != "M_DUPLICATE_ANNOTATION":
                raise


async def withdraw(client: Client, room: str, ref: str) -> None:
    """They are looked up, since another worker may have put them there."""
    query: Json = {"dir": "f", "limit": 100}
    with suppress(Permanent):
        while query.get("from", "start"):
            page = await client.call("GET", "v1", "rooms", room, "relations", ref, "m.annotation", query=query)
            for own in (event["event_id"] for event in page["chunk"] if event["sender"] == client.user_id):
                await client.call("PUT", "v3", "rooms", room, "redact", own, transaction(own), body={})
            query["from"] = page.get("next_batch")
