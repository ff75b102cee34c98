"""Draws a card, or any other message, in Slack's Block Kit.

Slack's markup has no escape for `*` or a backtick, so no text is ever sent as markup.
"""

from html import escape
from typing import Any

from sayso_channels import Action, Block, Button, Message, Style

REASON_FORM = "reason_form"
REASON = "reason"

Json = dict[str, Any]
_TEXT_STYLES = {Style.HEADING: {"style": {"bold": True}}, Style.NOTE: {"style": {"italic": True}}}
_BUTTON_STYLES = {Action.ALLOW: {"style": "primary"}, Action.DENY: {"style": "danger"}}


def render(message: Message) -> Json:
    """The arguments that a post, an edit and an ephemeral reply share."""
    blocks = [_block(block) for block in message.blocks]
    if message.buttons:
        blocks.append({"type": "actions", "elements": [_button(button) for button in message.buttons]})
    return {"text": escape(message.summary, quote=False), "blocks": blocks, "parse": "none"}


def reason_form(metadata: str) -> Json:
    """The modal that asks why an Ask is denied. `metadata` comes back with the answer."""
    field = {"type": "plain_text_input", "action_id": REASON, "multiline": True, "max_length": 1000}
    return {
        "type": "modal",
        "callback_id": REASON_FORM,
        "private_metadata": metadata,
        "title": _plain("Deny with a reason"),
        "submit": _plain("Deny"),
        "close": _plain("Back"),
        "blocks": [
            {
                "type": "input",
                "block_id": REASON,
                "optional": True,
                "label": _plain("Why not, or what to do instead"),
                "hint": _plain("Whoever asked will read this."),
                "element": field,
            }
        ],
    }


def _block(block: Block) -> Json:
    element: Json = {"type": "text", "text": block.text}
    if block.style is Style.LINK:
        element = {"type": "link", "url": block.text}
    element |= _TEXT_STYLES.get(block.style, {})
    kind = "rich_text_section"
    if block.style is Style.CODE:
        kind = "rich_text_preformatted"
    return {"type": "rich_text", "elements": [{"type": kind, "elements": [element]}]}


def _button(button: Button) -> Json:
    plain = {"type": "button", "action_id": button.action.value, "text": _plain(button.label), "value": button.data}
    return plain | _BUTTON_STYLES.get(button.action, {})


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}
