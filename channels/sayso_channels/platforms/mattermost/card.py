"""Messages as Markdown. Mattermost finds mentions and links even in escaped text, so all text is set as code."""

import re

from sayso_channels import Block, Message, Style

# The web client's parser takes ␤ for a line break.
_UNSAFE_IN_A_SPAN = re.compile("[`\r\f\v\x85\u2028\u2029␤]")


def render(message: Message) -> str:
    return "\n\n".join(_block(block) for block in message.blocks if block.text.strip())


def _block(block: Block) -> str:
    # Spans wrap and fences do not, but the server's and the clients' parsers agree only on the plainest of spans.
    if block.style is Style.CODE or _UNSAFE_IN_A_SPAN.search(block.text):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
        return f"{fence}\n{block.text}\n{fence}"
    lead = "#### " if block.style is Style.HEADING else ""
    return "\n".join(f"{lead}`{line}`" for line in block.text.split("\n") if line.strip())
