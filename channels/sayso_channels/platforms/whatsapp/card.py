"""Draws a card, or any message, for WhatsApp: free-form inside the 24-hour window, and as a template outside it."""

from typing import Any

from sayso_channels import Action, Message, Permanent, utf16_length
from sayso_channels.platforms.whatsapp import markup

Json = dict[str, Any]

SIZE = 1024
"""Of a body with buttons, and of a template's body once it is filled in."""
_TEMPLATE_WORDS = 100
"""Room for a template's own text."""


def measure(message: Message) -> int:
    """The larger of the two forms, since the window can shut between one part of a card and the next."""
    return max(utf16_length(markup.free_form(message)), utf16_length(markup.one_line(message)) + _TEMPLATE_WORDS)


def free_form(message: Message) -> Json:
    """The message as text, with its buttons if it has any."""
    text = _whole(markup.free_form(message), SIZE)
    if not message.buttons:
        return {"type": "text", "text": {"body": text, "preview_url": False}}
    buttons = [{"type": "reply", "reply": {"id": each.data, "title": each.label}} for each in message.buttons]
    return {
        "type": "interactive",
        "interactive": {"type": "button", "body": {"text": text}, "action": {"buttons": buttons}},
    }


def template(message: Message, name: str, language: str) -> Json:
    """The message as a template's parameter.

    A template's buttons are fixed. So whatever must not offer Allow goes in a second template, which has none.
    """
    text = _whole(markup.one_line(message), SIZE - _TEMPLATE_WORDS)
    components: list[Json] = [{"type": "body", "parameters": [{"type": "text", "text": text}]}]
    buttons = [button for button in message.buttons if button.action is not Action.GRANT]
    if [button.action for button in buttons] == [Action.ALLOW, Action.DENY]:
        for index, button in enumerate(buttons):
            payload = {"type": "payload", "payload": f"{button.action}/{button.data}"}
            components += [{"type": "button", "sub_type": "quick_reply", "index": str(index), "parameters": [payload]}]
    else:
        name = f"{name}_notice"
    return {"type": "template", "template": {"name": name, "language": {"code": language}, "components": components}}


def _whole(text: str, size: int) -> str:
    if utf16_length(text) > size:
        raise Permanent("The message is too long for WhatsApp.")
    return text
