"""How the Slack simulator reads Block Kit: its limits, the text that a person sees, and what in it would be live."""

import html
import re

from sayso_channels import Action, utf16_length

_MARKUP = re.compile(r"<[!@#h][^>]*>|(?<!\w)@(?:here|channel|everyone)|\*[^*\n]+\*|_[^_\n]+_|~[^~\n]+~|https?://\S+")


def _leaves(node):
    if isinstance(node, dict):
        if isinstance(node.get("text"), str) or node.get("type") in ("link", "user", "broadcast", "usergroup"):
            yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _leaves(child)


def _content(message):
    return [block for block in message.get("blocks") or [] if block["type"] != "actions"]


def buttons(message):
    found = [e for block in message.get("blocks") or [] if block["type"] == "actions" for e in block["elements"]]
    return {Action(button["action_id"]): button for button in found}


def fault_in(message):
    """The error that Slack would give, if any."""
    if utf16_length(message.get("text", "")) > 4000:
        return "msg_too_long"
    texts = [leaf.get("text", leaf.get("url", "")) for leaf in _leaves(_content(message))]
    if len(message.get("blocks") or []) > 50 or sum(map(utf16_length, texts)) > 13_000:
        return "msg_blocks_too_long"
    if not all(0 < utf16_length(text) <= 3000 for text in texts):
        return "invalid_blocks"
    if any(len(each["text"]["text"]) > 75 or len(each["value"]) > 2000 for each in buttons(message).values()):
        return "invalid_blocks"
    return None if texts or message.get("text") else "no_text"


def text_of(message):
    leaves = list(_leaves(_content(message)))
    return "\n".join(leaf.get("text", leaf.get("url", "")) for leaf in leaves) or html.unescape(message["text"])


def live_in(message):
    # The top-level text is the notification, where Slack acts on anything in angle brackets.
    live = re.findall(r"<[^>]*>", message.get("text", ""))
    live += ["parse"] if message.get("parse") != "none" or message.get("link_names") else []
    for leaf in _leaves(_content(message)):
        if leaf["type"] == "mrkdwn":
            live += _MARKUP.findall(leaf["text"])
        elif leaf["type"] == "plain_text" and leaf.get("emoji", True):
            live += re.findall(r":\w+:", leaf["text"])
        elif leaf["type"] in ("user", "broadcast", "usergroup") or (leaf["type"] == "link" and "text" in leaf):
            live.append(leaf["type"])
    return tuple(live)
