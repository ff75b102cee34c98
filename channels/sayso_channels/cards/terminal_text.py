"""A card as lines for a terminal, which the terminal channel and the CLI both print."""

from sayso_channels.api.messages import Message, Style


def as_terminal_text(message: Message) -> str:
    """The caller's own lines are set behind a bar, so that none can pass for Sayso's."""
    lines = []
    for block in message.blocks:
        margin = {Style.HEADING: "", Style.CODE: "  │ "}.get(block.style, "  ")
        lines += [margin + line for line in block.text.split("\n")]
    return "\n".join(lines)
