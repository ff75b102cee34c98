"""A message as plain text and entities. No markup is ever parsed, so none can be unbalanced.

Telegram still makes @names, /commands, #tags, addresses and phone numbers live, anywhere but in `code` and `pre`.
Bold and italic cannot overlap those two, so they go around them.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from telegram import InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, MessageEntity

from sayso_channels import Action, Block, Message, Style, utf16_length

_MOST_ENTITIES = 100
"""Telegram drops the rest without a word, which would leave their text live."""
_EMPHASIS = {Style.HEADING: MessageEntity.BOLD, Style.NOTE: MessageEntity.ITALIC}
_WORDS = re.compile(r"\+?\(?\d[\d ()-]{5,}\d\S*|\S+")
"""A number with spaces in it is one word."""
_MAY_GO_LIVE = re.compile(r"[@#$/]|\.\S|[。．｡][A-Za-z]|[A-Za-z]:\S|\+\d|\d[\d ()-]{5,}\d")
_PLAIN_LINK = re.compile(r"https?://(?:[a-z0-9-]+\.)+[a-z]{2,}(?::\d{1,4})?(?:/[\w./~%&=?#+-]*)?(?<![.?])", re.A | re.I)
"""What Telegram takes as one link from end to end. In any other address, a part might go live as something else."""

_Runs = Iterator[tuple[str, str | None]]
"""A block's text in pieces, each with the type of its entity."""


def render(message: Message) -> dict[str, Any]:
    """The arguments that a post and an edit share. An edit keeps none of them from before."""
    whole = [MessageEntity(MessageEntity.PRE, 0, utf16_length(message.text))]
    layouts = (_entities(message, runs) for runs in (_by_word, _by_block))
    # Three labels in one row would be cut short on a phone.
    rows = [
        [
            InlineKeyboardButton(b.label, callback_data=b.data)
            for b in message.buttons
            if (b.action is Action.GRANT) == own
        ]
        for own in (False, True)
    ]
    return {
        "text": message.text,
        "entities": next((layout for layout in layouts if len(layout) <= _MOST_ENTITIES), whole),
        "link_preview_options": LinkPreviewOptions(is_disabled=True),
        "reply_markup": InlineKeyboardMarkup([row for row in rows if row]),
    }


def _entities(message: Message, runs: Callable[[Block], _Runs]) -> list[MessageEntity]:
    entities, offset = [], 0
    for block in message.blocks:
        for text, kind in runs(block):
            if kind and text.strip():
                entities.append(MessageEntity(kind, offset, utf16_length(text)))
            offset += utf16_length(text)
        offset += len("\n")
    return entities


def _by_block(block: Block) -> _Runs:
    if block.style is Style.CODE:
        yield block.text, MessageEntity.PRE
    elif block.style is Style.LINK:
        yield block.text, None if _PLAIN_LINK.fullmatch(block.text) else MessageEntity.CODE
    else:
        yield block.text, MessageEntity.CODE if _MAY_GO_LIVE.search(block.text) else _EMPHASIS.get(block.style)


def _by_word(block: Block) -> _Runs:
    if block.style in (Style.CODE, Style.LINK):
        yield from _by_block(block)
        return
    emphasis, done = _EMPHASIS.get(block.style), 0
    for word in _WORDS.finditer(block.text):
        if _MAY_GO_LIVE.search(word[0]):
            yield block.text[done : word.start()], emphasis
            yield word[0], MessageEntity.CODE
            done = word.end()
    yield block.text[done:], emphasis
