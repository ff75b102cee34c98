"""Discord's payloads as Sayso's events. A malformed one is logged and passed over."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sayso_channels import Action, Tap, Typed
from sayso_channels.platforms.discord.card import Json, read_custom_id

_log = logging.getLogger(__name__)
_PLAIN, _REPLY = 0, 19
_COMPONENT, _FORM = 3, 5


@dataclass(frozen=True)
class Interaction:
    tap: Tap
    wants_form: bool
    token: str = field(repr=False)


@contextmanager
def _none_if_malformed() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        _log.warning("An event from Discord could not be read (%s).", type(error).__name__)


@_none_if_malformed()
def typed(message: Json, bot: int, *, direct: bool) -> Typed | None:
    author = message["author"]
    if author.get("bot") or author.get("system") or message.get("webhook_id") or message.get("edited_timestamp"):
        return None
    # Pins, forwards and new threads refer to a message too, and are no reply to it.
    if message["type"] not in (_PLAIN, _REPLY) or not message["content"]:
        return None
    return Typed(
        id=_id(message["id"]),
        account=_id(author["id"]),
        place=_id(message["channel_id"]),
        text=re.sub(rf"^\s*<@!?{bot}>", "", message["content"]),
        direct=direct,
        reply_to=_id(message["message_reference"]["message_id"]) if message["type"] == _REPLY else "",
    )


@_none_if_malformed()
def interaction(payload: Json) -> Interaction | None:
    if payload["type"] not in (_COMPONENT, _FORM):
        return None
    user = (payload.get("member") or payload)["user"]
    if user.get("bot"):
        return None
    action, data = read_custom_id(payload["data"]["custom_id"])
    tap = Tap(
        id=_id(payload["id"]),
        account=_id(user["id"]),
        place=_id(payload.get("channel_id") or payload["channel"]["id"]),
        ref=_id(payload["message"]["id"]) if payload.get("message") else "",
        data=data,
        reason=_reason(payload["data"]) if payload["type"] == _FORM else "",
    )
    return Interaction(tap, action == Action.DENY_WITH_REASON, str(payload["token"]))


def _reason(form: Json) -> str:
    return str(form["components"][0]["component"].get("value") or "") if form["components"] else ""


def _id(snowflake: str) -> str:
    return str(int(snowflake))
