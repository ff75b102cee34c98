"""What a room's events mean. Their content is whatever the sender's client chose to put there."""

from dataclasses import dataclass
from itertools import dropwhile

from sayso_channels import Action, Reaction
from sayso_channels.platforms.matrix.client import Json

EMOJI = {Action.ALLOW: "✅", Action.DENY: "❌"}
_ACTIONS = {emoji: action for action, emoji in EMOJI.items()}
_PRESENTATION = "\ufe0e\ufe0f"


@dataclass(frozen=True)
class Said:
    """A person's text, and the id of the event that it answers, or ""."""

    text: str
    reply_to: str


def reaction(room: str, event: Json) -> Reaction | None:
    """The answer that the event gives, if it is a reaction with one of `EMOJI`."""
    relation = _table(event["content"], "m.relates_to")
    action = _ACTIONS.get(_text(relation, "key").rstrip(_PRESENTATION))
    if event["type"] != "m.reaction" or relation.get("rel_type") != "m.annotation" or action is None:
        return None
    ref = _text(relation, "event_id")
    return Reaction(id=event["event_id"], account=event["sender"], place=room, action=action, ref=ref)


def said(event: Json) -> Said | None:
    """What a person typed, or None. Bots send `m.notice`, and an edit arrives as a new message: neither counts."""
    content = event["content"]
    relation = _table(content, "m.relates_to")
    if event["type"] != "m.room.message" or content.get("msgtype") != "m.text" or is_edit(event):
        return None
    text = _text(content, "body")
    reply_to = _text(_table(relation, "m.in_reply_to"), "event_id")
    if reply_to:
        # Older clients start a reply by quoting what it answers.
        text = "\n".join(dropwhile(lambda line: line == ">" or line.startswith("> "), text.split("\n")))
    # In a thread, a client names the latest message for the sake of clients without threads. The root is what is meant.
    if relation.get("rel_type") == "m.thread" and (relation.get("is_falling_back") or not reply_to):
        reply_to = _text(relation, "event_id")
    if not text.strip():
        return None
    return Said(text.strip(), reply_to)


def is_edit(event: Json) -> bool:
    """Whether the event changes an earlier message."""
    content = event["content"]
    return "m.new_content" in content or _table(content, "m.relates_to").get("rel_type") == "m.replace"


def is_arrival(event: Json, user: str) -> bool:
    """Whether this invites the user, or has them join uninvited."""
    if event.get("type") != "m.room.member" or event.get("state_key") != user:
        return False
    before = _table(_table(event, "unsigned"), "prev_content").get("membership")
    return _table(event, "content").get("membership") in ("invite", "join") and before not in ("invite", "join")


def _table(parent: Json, name: str) -> Json:
    value = parent.get(name)
    if not isinstance(value, dict):
        return {}
    return value


def _text(parent: Json, name: str) -> str:
    value = parent.get(name)
    if not isinstance(value, str):
        return ""
    return value.encode(errors="replace").decode()
