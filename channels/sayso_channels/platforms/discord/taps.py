"""Answers a tap within Discord's three seconds. A tap is never sent again, so one that fails must say so."""

import asyncio
import logging
from urllib.parse import quote

from sayso_channels import Block, ChannelError, Inbox, Message, Style, Tap, utf16_length
from sayso_channels.platforms.discord import card
from sayso_channels.platforms.discord.bot import Bot
from sayso_channels.platforms.discord.card import EPHEMERAL, SIZE, SUPPRESS_EMBEDS, Json
from sayso_channels.platforms.discord.events import Interaction

_log = logging.getLogger(__name__)
_DEFER_AFTER = 1.5
_SAY, _THINK, _NOTHING, _OPEN_FORM = 4, 5, 6, 9
_UNCONFIRMED = "Sayso could not confirm that answer. If the prompt is still open, try again."


async def answer(bot: Bot, inbox: Inbox, interaction: Interaction) -> None:
    if interaction.wants_form:
        await _respond(bot, interaction, {"type": _OPEN_FORM, "data": card.reason_form(interaction.tap.data)})
        return
    async with asyncio.TaskGroup() as tasks:
        receipt = tasks.create_task(_receipt(inbox, interaction.tap))
        await asyncio.wait([receipt], timeout=_DEFER_AFTER)
        if receipt.done():
            text = receipt.result()
            await _respond(bot, interaction, {"type": _SAY, "data": _private(text)} if text else {"type": _NOTHING})
        elif await _respond(bot, interaction, {"type": _THINK, "data": {"flags": EPHEMERAL}}):
            path = f"/webhooks/{bot.application_id}/{quote(interaction.token, safe='')}/messages/@original"
            if text := await receipt:
                await _attempt(bot, "PATCH", path, _private(text) | {"flags": SUPPRESS_EMBEDS})
            else:
                await _attempt(bot, "DELETE", path)


async def _receipt(inbox: Inbox, tap: Tap) -> str:
    try:
        return await inbox.receive(tap)
    except ChannelError as error:
        _log.warning("A tap in Discord was not recorded. %s", error)
        return _UNCONFIRMED


def _private(text: str) -> Json:
    while True:
        body = card.render(Message(blocks=(Block(Style.TEXT, text),)))
        if utf16_length(body["content"]) <= SIZE:
            return body | {"flags": SUPPRESS_EMBEDS | EPHEMERAL}
        text = text[: len(text) * 3 // 4] + "…"


async def _respond(bot: Bot, interaction: Interaction, response: Json) -> bool:
    path = f"/interactions/{interaction.tap.id}/{quote(interaction.token, safe='')}/callback"
    return await _attempt(bot, "POST", path, response)


async def _attempt(bot: Bot, method: str, path: str, body: Json | None = None) -> bool:
    """A tap that is replayed after a reconnection is too late to answer. It counts all the same, as its card shows."""
    try:
        await bot.call(method, path, **({"json": body} if body else {}))
    except ChannelError as error:
        _log.warning("A tap in Discord could not be answered. %s", error)
        return False
    return True
