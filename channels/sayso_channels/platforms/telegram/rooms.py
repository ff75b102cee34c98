"""Groups that have moved. Telegram gives a group a new id when it becomes a supergroup, which many settings cause.

The rest of Sayso goes on knowing such a room by the id in the config.
"""

import logging
from collections.abc import Sequence

from sayso_channels import Context

_log = logging.getLogger(__name__)
_KEPT = 30 * 24 * 3600
"""A move that is forgotten is learnt again at the next send."""


class Rooms:
    """Translates between a room's id in the config and its id on Telegram today."""

    def __init__(self, rooms: Sequence[str], context: Context) -> None:
        self._rooms = rooms
        self._context = context
        self._moved: dict[str, str] = {}

    async def load(self) -> None:
        """Read the moves that the channel's workers have seen."""
        for room in self._rooms:
            chat = await self._context.recall(f"moved:{room}")
            if chat and chat not in self._rooms:
                self._moved[room] = chat

    async def follow(self, room: str, chat: str) -> bool:
        """Record that a room has moved to `chat`. False if the config lacks the room, or has its new id too."""
        if room not in self._rooms or chat in self._rooms:
            return False
        await self._context.keep(f"moved:{room}", chat, seconds=_KEPT)
        self._moved[room] = chat
        _log.info("Channel %s: the group %s is now %s. Put that id in `rooms`.", self._context.name, room, chat)
        return True

    def chat(self, place: str) -> str:
        """Telegram's id for a place."""
        return self._moved.get(place, place)

    def place(self, chat: int) -> str:
        """The place that Sayso knows a Telegram chat as."""
        for room, moved in self._moved.items():
            if moved == str(chat):
                return room
        return str(chat)
