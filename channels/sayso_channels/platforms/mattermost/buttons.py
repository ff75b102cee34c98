"""Buttons, and the clicks that come back.

Mattermost signs no click. It does keep a button's `context` from its clients, so a keyed hash in there shows that a
click comes from someone who could read the stored post. The hash is a credential: it must never be logged.
"""

import hashlib
import hmac
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from sayso_channels import Action, Button, Tap
from sayso_channels.platforms.mattermost.events import Identifier

Sign = Callable[[str], str]


class _Context(msgspec.Struct):
    data: str
    proof: str


class _Click(msgspec.Struct):
    user_id: Identifier
    channel_id: Identifier
    post_id: Identifier
    context: _Context


def attachment(buttons: Sequence[Button], place: str, url: str, sign: Sign) -> dict[str, Any]:
    """The attachment that puts buttons under a post. The server sends each click to `url`."""
    actions = [
        {
            # With anything but letters and digits in its id, a button is shown and does not work.
            "id": button.action.replace("_", ""),
            "type": "button",
            "name": button.label,
            "style": {Action.ALLOW: "primary", Action.DENY: "danger"}.get(button.action, "default"),
            "integration": {"url": url, "context": {"data": button.data, "proof": _proof(place, button.data, sign)}},
        }
        for button in buttons
    ]
    return {"actions": actions}


def tap(body: bytes, sign: Sign) -> Tap | None:
    """The Tap in a callback's body. None unless it is a click on a button that this channel made for that place."""
    try:
        click = msgspec.json.decode(body, type=_Click)
    except (ValueError, RecursionError):
        return None
    expected = _proof(click.channel_id, click.context.data, sign)
    if not hmac.compare_digest(click.context.proof.encode(), expected.encode()):
        return None
    # The body holds a `trigger_id`, which is new for each click.
    return Tap(
        id=hashlib.sha256(body).hexdigest(),
        account=click.user_id,
        place=click.channel_id,
        ref=click.post_id,
        data=click.context.data,
    )


def _proof(place: str, data: str, sign: Sign) -> str:
    return sign(f"button {place} {data}")
