"""A message in WhatsApp's markup, which has no escapes: text is kept literal by fencing it."""

import re

from sayso_channels import Block, Message, Style

_BREAK = "\u200b"
_MARKUP = re.compile(r"[*_~`]|^\s*(?:>|-\s|\d+\.\s)", re.MULTILINE)
# Addresses become links even inside a fence, with or without a scheme.
_LINKABLE = re.compile(r"(?<=:)(?=//)|(?<=\w\.)(?=\w)|(?<=@)(?=\w)")
_STAND_INS = re.compile("[⏎⇥␣▪]")
_SPACES = re.compile(" {4,}")


def free_form(message: Message) -> str:
    """The message's text, for sending inside the 24-hour window."""
    return "\n".join(_block(block) for block in message.blocks)


def one_line(message: Message) -> str:
    """For a template's parameter, which can hold no line break, tab or run of spaces. Each gets a visible stand-in."""
    # The caller's own ⏎ must not pass for a line break.
    blocks = (_STAND_INS.sub(lambda sign: f"⟨U+{ord(sign[0]):04X}⟩", _block(block)) for block in message.blocks)
    text = " ▪ ".join(blocks).strip(" ")
    return _SPACES.sub(lambda run: "␣" * len(run[0]), text).replace("\n", "⏎").replace("\t", "⇥")


def _block(block: Block) -> str:
    text = block.text
    is_clickable = block.style is Style.LINK and "`" not in text
    if not is_clickable:
        text = _LINKABLE.sub(_BREAK, text)
    if block.style is Style.CODE or _MARKUP.search(block.text):
        # No backtick may touch another, the fence's included.
        return "```" + re.sub(r"^(?=`)|(?<=`)", _BREAK, text) + "```"
    if block.style is Style.HEADING:
        return f"*{text.strip()}*"
    return text
