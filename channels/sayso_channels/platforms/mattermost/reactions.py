"""The bot's own ✅ and ❌ under a prompt, there to be clicked.

They are put on after `post` has returned: a prompt must be on record before anyone can click them, and it can be
answered without them.
"""

import asyncio
import logging
from collections.abc import Sequence
from typing import NoReturn

from sayso_channels import Button, ChannelError
from sayso_channels.platforms.mattermost.events import OFFERED, Bot
from sayso_channels.platforms.mattermost.server import Server

_log = logging.getLogger(__name__)


class OwnReactions:
    """Puts the bot's reactions on posts, and takes them off, in the background."""

    def __init__(self, server: Server, bot: Bot) -> None:
        self._server = server
        self._bot = bot
        self._wanted: dict[str, Sequence[Button]] = {}
        self._waiting = asyncio.Event()

    def show(self, ref: str, buttons: Sequence[Button]) -> None:
        """Have a post get a reaction for each button. With no buttons, the bot's reactions are taken off."""
        self._wanted[ref] = buttons
        self._waiting.set()

    async def run(self) -> NoReturn:
        while True:
            while self._wanted:
                ref, buttons = next(iter(self._wanted.items()))
                try:
                    await self._apply(ref, buttons)
                except ChannelError as error:
                    _log.warning("The bot's own reactions to a prompt could not be changed. %s", error)
                if self._wanted[ref] == buttons:
                    del self._wanted[ref]
            self._waiting.clear()
            await self._waiting.wait()

    async def _apply(self, ref: str, buttons: Sequence[Button]) -> None:
        for button in buttons:
            reaction = {"user_id": self._bot.id, "post_id": ref, "emoji_name": OFFERED[button.action]}
            await self._server.call("post", "/reactions", object, reaction)
        if not buttons:
            for name in OFFERED.values():
                await self._server.call("delete", f"/users/{self._bot.id}/posts/{ref}/reactions/{name}", object)
