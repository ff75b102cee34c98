"""Draws a card, or any message, as the content of a Matrix event."""

import json
import re
from html import escape

from sayso_channels import Block, Message, Style
from sayso_channels.platforms.matrix.client import Json

# Matrix has no switch for links or previews. Clients leave alone only what is marked as code.
_LINKABLE = re.compile(r"@|:/|\w\.[^\W\d]|\d\.\d+\.\d|[#!+][^:]{0,255}:|[a-zA-Z]:\w")


def render(message: Message) -> Json:
    """The content of a new event, in plain text and in HTML."""
    # By default a notice makes no phone ring, which suits only a reply.
    kind = "m.text" if message.event else "m.notice"
    return {
        "msgtype": kind,
        "body": message.text,
        "format": "org.matrix.custom.html",
        "formatted_body": "".join(_html(block) for block in message.blocks),
        # Without this, "@room" or someone's name in the body pings.
        "m.mentions": {},
    }


def replacement(ref: str, message: Message) -> Json:
    """The content of an edit to the event `ref`.

    The outer body is only for clients that know nothing of edits. It is short, to leave room for the text.
    """
    new = render(message)
    return {
        "msgtype": new["msgtype"],
        "body": f"* {(message.summary or message.text)[:100]}",
        "m.mentions": {},
        "m.new_content": new,
        "m.relates_to": {"rel_type": "m.replace", "event_id": ref},
    }


def size(message: Message) -> int:
    """The bytes that the message takes before encryption. nio encrypts JSON in which all but ASCII is escaped."""
    return len(json.dumps(render(message)))


def _html(block: Block) -> str:
    match block.style:
        case Style.CODE:
            return f"<pre><code>{escape(block.text, quote=False)}</code></pre>"
        case Style.HEADING:
            return f"<p><strong>{_inert(block.text)}</strong></p>"
        case Style.NOTE:
            return f"<p><em>{_inert(block.text)}</em></p>"
        case _:
            return f"<p>{_inert(block.text)}</p>"


def _inert(text: str) -> str:
    def word(match: re.Match[str]) -> str:
        literal = escape(match[0], quote=False)
        if _LINKABLE.search(match[0]):
            return f"<code>{literal}</code>"
        return literal

    return re.sub(r"\S+", word, text).replace("\n", "<br>")
