"""Draws a card, or any message, for Discord. All content is Markdown there, so text is escaped and code is fenced."""

import re
from typing import Any

from sayso_channels import Action, Block, Button, Message, Style

Json = dict[str, Any]
SIZE = 2000
REASON = "reason"
SUPPRESS_EMBEDS = 1 << 2
EPHEMERAL = 1 << 6

# Types of component.
_ROW = 1
_BUTTON = 2
_TEXT_INPUT = 4
_LABEL = 18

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
    """The message's text, in Markdown."""
    return "\n".join(_block(block) for block in message.blocks if block.text.strip())


def render(message: Message) -> Json:
    """What a post, an edit and the answer to a tap share. An edit that left a field out would fall back to pinging."""
    rows = []
    if message.buttons:
        rows.append({"type": _ROW, "components": [_button(button) for button in message.buttons]})
    return {
        "content": content(message),
        "components": rows,
        "allowed_mentions": {"parse": []},
        "flags": SUPPRESS_EMBEDS,
    }


def read_custom_id(custom_id: str) -> tuple[str, str]:
    """The action and the data in the id of a button or a form."""
    action, _, data = custom_id.partition("|")
    return action, data


def reason_form(data: str) -> Json:
    """The form that asks why. `data` is the Deny button's, and comes back with the answer."""
    field = {"type": _TEXT_INPUT, "custom_id": REASON, "style": 2, "required": False, "max_length": 1000}
    words = {"label": "Why not, or what to do instead", "description": "Whoever asked will read this."}
    return {
        "custom_id": f"{REASON}|{data}",
        "title": "Deny with a reason",
        "components": [{"type": _LABEL, **words, "component": field}],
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
        return "\n".join(_small_print(line) for line in text.split("\n"))
    return text


def _small_print(line: str) -> str:
    if not line.strip():
        return line
    return f"-# {line}"


def _button(button: Button) -> Json:
    # The two Deny buttons carry the same data, and Discord wants each id to be unique.
    custom_id = f"{button.action}|{button.data}"
    return {"type": _BUTTON, "style": _BUTTON_STYLES[button.action], "label": button.label, "custom_id": custom_id}
