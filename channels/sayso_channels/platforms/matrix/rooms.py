"""Who can read a room. Matrix has no room type for a direct chat, and any member may invite more."""

from dataclasses import dataclass

from sayso_channels.platforms.matrix.client import Client


@dataclass(frozen=True)
class Room:
    """What decides whether, and how, the bot may post in a room."""

    members: frozenset[str]
    """Those who are only invited are among them."""
    encrypted: bool
    partner: str
    """The one person who shares it with the bot, or "" if it is not a direct chat."""


async def look_at(client: Client, room: str) -> Room:
    """The room as the homeserver has it now, since what a sync last said may be out of date."""
    events = await client.call("GET", "v3", "rooms", room, "state")
    settings = {event["type"]: event for event in events if event["state_key"] == ""}
    members = frozenset(
        event["state_key"]
        for event in events
        if event["type"] == "m.room.member" and event["content"].get("membership") in ("join", "invite")
    )
    # The partner must have made the room. Otherwise one could invite another and leave, and it would still have two.
    creator = settings["m.room.create"]["sender"]
    history = settings.get("m.room.history_visibility", {}).get("content", {}).get("history_visibility")
    direct = len(members) == 2 and members == {creator, client.user_id} and history != "world_readable"
    partner = creator if direct else ""
    return Room(members, "m.room.encryption" in settings, partner)
