"""Reads what happened in the bot's rooms, leaving no gap. nio's own loop loses events, and spins on a revoked token."""

import json
import logging
from itertools import takewhile

from sayso_channels import Permanent
from sayso_channels.platforms.matrix.client import Client, Json
from sayso_channels.platforms.matrix.events import is_arrival

_log = logging.getLogger(__name__)
PAGE = 50
_EVENTS = {"types": ["m.room.message", "m.room.encrypted", "m.reaction", "m.room.member"]}
_NOTHING = {"not_types": ["*"]}


async def sync(client: Client, since: str, wait: float = 0) -> Json:
    """Without `since` it is good only for invites, keys and a place to start: its events are old ones."""
    timeline = _EVENTS | {"limit": PAGE if since else 1}
    state = _NOTHING | {"lazy_load_members": True}
    room = {"timeline": timeline, "state": state, "ephemeral": _NOTHING, "account_data": _NOTHING}
    wanted = {"room": room, "presence": _NOTHING, "account_data": _NOTHING}
    query = {"filter": json.dumps(wanted), "timeout": int(wait * 1000)} | ({"since": since} if since else {})
    reply: Json = await client.call("GET", "v3", "sync", query=query, wait=wait)
    return reply


async def news(client: Client, room: str, timeline: Json, since: str) -> list[Json]:
    """A room's events since the cursor, oldest first, but none from before the bot was asked in."""

    def after_arrival(newest_first: list[Json]) -> list[Json]:
        return list(takewhile(lambda event: not is_arrival(event, client.user_id), newest_first))

    page = timeline.get("events", [])[::-1]
    found = after_arrival(page)
    # A sync gives only the end of a busy room's timeline.
    start = timeline.get("prev_batch") if timeline.get("limited") and len(found) == len(page) else None
    while start:
        query = {"dir": "b", "from": start, "to": since, "limit": PAGE, "filter": json.dumps(_EVENTS)}
        try:
            reply = await client.call("GET", "v3", "rooms", room, "messages", query=query)
        except Permanent as error:
            _log.warning("Some events in the Matrix room %s cannot be fetched. %s", room, error)
            break
        found += (older := after_arrival(reply["chunk"]))
        start = reply.get("end") if len(older) == len(reply["chunk"]) and reply.get("end") != start else None
    return found[::-1]
