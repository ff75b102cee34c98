"""The file that holds all of an Ask which is too long for a card."""

from sayso_approvals.model.asks import Ask
from sayso_base.text.visible import reveal
from sayso_channels.api.messages import Block, File, Message, Style
from sayso_channels.cards.content import content, short_title, stakes_blocks
from sayso_channels.cards.provenance import provenance_blocks, sent_file
from sayso_channels.cards.terminal_text import as_terminal_text

_ALL_BELOW = "All that follows, to the end of this file, is from the caller:"
_FILE_BELOW = "All that follows, to the end, is the caller's file, masked. The hash is of the file as it was sent:"


def file_of(ask: Ask) -> File:
    """The Ask as plain text. The call comes last and as it is, so that none of its lines can pass for Sayso's."""
    subject = ask.subject
    blocks = (
        Block(Style.HEADING, f"{ask.code}: {short_title(subject.title)}"),
        *provenance_blocks(subject, ask.caller, ask.requester),
        *stakes_blocks(subject.stakes),
        *content(subject, ask.caller, ask.session, longest=0),
    )
    divider = _ALL_BELOW
    if sent_file(subject):
        divider = _FILE_BELOW
    text = f"{as_terminal_text(Message(blocks=blocks))}\n\n{divider}\n\n{reveal(subject.body)}\n"
    return File(f"{ask.code}.txt", text)
