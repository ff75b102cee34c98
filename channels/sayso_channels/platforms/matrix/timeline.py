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
    """What has happened since the cursor, after waiting up to `wait` seconds for something to.

    Without `since` the reply is good only for invites, keys and a place to start: its events are old ones.
    """
    limit = PAGE if since else 1
    timeline = _EVENTS | {"limit": limit}
    state = _NOTHING | {"lazy_load_members": True}
    room = {"timeline": timeline, "state": state, "ephemeral": _NOTHING, "account_data": _NOTHING}
    wanted = {"room": room, "presence": _NOTHING, "account_data": _NOTHING}
    query = {"filter": json.dumps(wanted), "timeout": int(wait * 1000)}
    if since:
        query["since"] = since
    reply: Json = await client.call("GET", "v3", "sync", query=query, wait=wait)
    return reply


async def news(client: Client, room: str, timeline: Json, since: str) -> list[Json]:
    """A room's events since the cursor, oldest first, but none from before the bot was asked in."""

    def after_arrival(newest_first: list[Json]) -> list[Json]:
        return list(takewhile(lambda event: not is_arrival(event, client.user_id), newest_first))

    page = timeline.get("events", [])[::-1]
    found = after_arrival(page)
    start = None
    # A sync gives only the end of a busy room's timeline.
    if timeline.get("limited") and len(found) == len(page):
        start = timeline.get("prev_batch")
    while start:
        query = {"dir": "b", "from": start, "to": since, "limit": PAGE, "filter": json.dumps(_EVENTS)}
        try:
            reply = await client.call("GET", "v3", "rooms", room, "messages", query=query)
        except Permanent as error:
            _log.warning("Some events in the Matrix room %s cannot be fetched. %s", room, error)
            break
        older = after_arrival(reply["chunk"])
        found += older
        reached_arrival = len(older) < len(reply["chunk"])
        if reached_arrival or reply.get("end") == start:
            break
        start = reply.get("end")
    return found[::-1]
