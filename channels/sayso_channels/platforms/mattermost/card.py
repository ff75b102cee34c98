"""Draws a card, or any other message, as Markdown. Its controls are in `buttons.py` and `reactions.py`.

Mattermost finds mentions and links even in escaped text, so all text is set as code.
"""

import re

from sayso_channels import Block, Message, Style

# The web client's parser takes ␤ for a line break.
_UNSAFE_IN_A_SPAN = re.compile("[`\r\f\v\x85\u2028\u2029␤]")


def render(message: Message) -> str:
    """The text of a post that shows the message literally."""
    return "\n\n".join(_block(block) for block in message.blocks if block.text.strip())


def _block(block: Block) -> str:
    # Spans wrap and fences do not, but the server's and the clients' parsers agree only on the plainest of spans.
    if block.style is Style.CODE or _UNSAFE_IN_A_SPAN.search(block.text):
        longest_run = max(map(len, re.findall("`+", block.text)), default=0)
        fence = "`" * max(3, longest_run + 1)
        return f"{fence}\n{block.text}\n{fence}"
    lead = ""
    if block.style is Style.HEADING:
        lead = "#### "
    return "\n".join(f"{lead}`{line}`" for line in block.text.split("\n") if line.strip())
