"""Messages as Discord takes them. All content is Markdown there, so text is escaped and code is fenced."""

import re
from typing import Any

from sayso_channels import Action, Block, Button, Message, Style

Json = dict[str, Any]
SIZE = 2000
REASON = "reason"
SUPPRESS_EMBEDS, EPHEMERAL = 1 << 2, 1 << 6

_ACTIVE = re.compile(
    r"""
    [\\*_~|`<>\[\]@\#]
    | (?<!\S)[-+](?=[\s\#]|$)        # lists and small print
    | (?<=\d)\.(?=\s)                # numbered lists
    | :(?=\S)                        # addresses and emoji names
    | (?:(?<=discord)|(?<=discordapp))\.   # invitations, which need no scheme
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ADDRESS = re.compile(r"https?://[^\s<>`\\]+")
_BUTTON_STYLES = {Action.ALLOW: 3, Action.GRANT: 2, Action.DENY: 4, Action.DENY_WITH_REASON: 2}


def content(message: Message) -> str:
    return "\n".join(_block(block) for block in message.blocks if block.text.strip())


def render(message: Message) -> Json:
    """What a post, an edit and the answer to a tap share. An edit that left a field out would fall back to pinging."""
    buttons = [_button(button) for button in message.buttons]
    return {
        "content": content(message),
        "components": [{"type": 1, "components": buttons}] if buttons else [],
        "allowed_mentions": {"parse": []},
        "flags": SUPPRESS_EMBEDS,
    }


def read_custom_id(custom_id: str) -> tuple[str, str]:
    """The action and the data."""
    action, _, data = custom_id.partition("|")
    return action, data


def reason_form(data: str) -> Json:
    field = {"type": 4, "custom_id": REASON, "style": 2, "required": False, "max_length": 1000}
    words = {"label": "Why not, or what to do instead", "description": "Whoever asked will read this."}
    return {
        "custom_id": f"{REASON}|{data}",
        "title": "Deny with a reason",
        "components": [{"type": 18, **words, "component": field}],
    }


def _block(block: Block) -> str:
    if block.style is Style.CODE:
        # Nothing can be escaped in a fence, and any three backticks end it: a zero-width space keeps them apart.
        code = re.sub("`{3,}", lambda run: "\u200b".join(run[0]), block.text)
        return f"```\n{code}\n```"
    if block.style is Style.LINK and _ADDRESS.fullmatch(block.text):
        return f"<{block.text}>"
    text = _ACTIVE.sub(r"\\\g<0>", block.text)
    if block.style is Style.HEADING:
        return f"**{text}**"
    if block.style is Style.NOTE:
        return "\n".join(f"-# {line}" if line.strip() else line for line in text.split("\n"))
    return text


def _button(button: Button) -> Json:
    # The two Deny buttons carry the same data, and Discord wants each id to be unique.
    custom_id = f"{button.action}|{button.data}"
    return {"type": 2, "style": _BUTTON_STYLES[button.action], "label": button.label, "custom_id": custom_id}
