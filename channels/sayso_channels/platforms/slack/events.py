"""Slack's payloads as Sayso's events."""

import json
import re

from sayso_channels import Tap, Typed
from sayso_channels.platforms.slack.card import REASON, Json


def tap(body: Json) -> Tap:
    action, account = body["actions"][0], _account(body)
    return Tap(
        id=f"{account}:{action['action_ts']}",
        account=account,
        place=body["container"]["channel_id"],
        ref=body["container"]["message_ts"],
        data=action["value"],
    )


def form_metadata(tap: Tap) -> str:
    return json.dumps([tap.id, tap.place, tap.ref, tap.data])


def submitted(body: Json) -> Tap:
    view = body["view"]
    event_id, place, ref, data = json.loads(view["private_metadata"])
    reason = view["state"]["values"][REASON][REASON].get("value") or ""
    return Tap(id=event_id, account=_account(body), place=place, ref=ref, data=data, reason=reason)


def typed(body: Json, bot: str) -> Typed | None:
    event = body["event"]
    # Edits, deletions and joins are all subtypes. So is a thread reply that is also sent to the room.
    if event.get("subtype") not in (None, "thread_broadcast") or event.get("bot_id") or "user" not in event:
        return None
    text = re.sub(r"<[^<>|]*\|([^<>]*)>|<([^<>]*)>", r"\1\2", event.get("text", "").removeprefix(f"<@{bot}>"))
    return Typed(
        id=body["event_id"],
        account=f"{event.get('user_team') or event.get('team') or body['team_id']}:{event['user']}",
        place=event["channel"],
        text=text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"),
        direct=event.get("channel_type") == "im",
        reply_to=event.get("thread_ts", ""),
    )


def _account(body: Json) -> str:
    # In a shared room the person may be from another organisation, where the same user id could mean someone else.
    return f"{body['user'].get('team_id') or body['team']['id']}:{body['user']['id']}"
