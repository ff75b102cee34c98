"""Typed messages on their way to the inbox, in order. Discord takes no acknowledgement, so they are held here."""

import asyncio
import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from sayso_channels import ChannelError, Inbox, Permanent, Typed
from sayso_channels.platforms.discord import events
from sayso_channels.platforms.discord.bot import Bot

_log = logging.getLogger(__name__)
_DIRECT = 1
_PAGE = 100
_PAGES = 10
_HELD = 10_000


class Backlog:
    """The queue of typed messages. It outlives a connection: what the inbox could not take is offered on the next."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._waiting: deque[Typed] = deque()
        self._missed = False
        """Some messages never reached the queue, so the chats' histories must be read."""
        self._unread: dict[str, int] = {}
        """For each chat whose history is to be read, the id of the message to read on from."""
        self._stirred = asyncio.Event()

    def add(self, typed: Typed) -> None:
        """Queues a message. If the queue is full, the message is left to be found in its chat's history."""
        if len(self._waiting) < _HELD:
            self._waiting.append(typed)
        else:
            self._missed = True
        self._stirred.set()

    def note_gap(self) -> None:
        """Has the chats' histories read: a new session replays nothing, but what people typed is still there."""
        self._missed = True
        self._stirred.set()

    async def deliver(self, inbox: Inbox) -> NoReturn:
        """Feeds the inbox for ever, first from the histories and then from the queue."""
        while True:
            if self._missed:
                await self._find_unread(inbox)
            elif self._unread:
                place, after = next(iter(self._unread.items()))
                with _passed_over_if_hopeless(place):
                    await self._catch_up(inbox, place, after)
                del self._unread[place]
            elif self._waiting:
                await _offer(inbox, self._waiting[0])
                self._waiting.popleft()
            else:
                self._stirred.clear()
                await self._stirred.wait()

    async def _find_unread(self, inbox: Inbox) -> None:
        for place, ref in await inbox.open_prompts():
            self._unread[place] = min(int(ref), self._unread.get(place, int(ref)))
        self._missed = False

    async def _catch_up(self, inbox: Inbox, place: str, after: int) -> None:
        # Unlike an event, a message from the history does not say whether it is in a server.
        direct = (await self._bot.call("GET", f"/channels/{place}"))["type"] == _DIRECT
        for _ in range(_PAGES):
            query = {"after": after, "limit": _PAGE}
            page = await self._bot.call("GET", f"/channels/{place}/messages", params=query)
            for message in sorted(page, key=lambda message: int(message["id"])):
                if typed := events.typed(message, self._bot.own_id, direct=direct):
                    await _offer(inbox, typed)
                after = int(message["id"])
                self._unread[place] = after
            if len(page) < _PAGE:
                return


async def _offer(inbox: Inbox, typed: Typed) -> None:
    with _passed_over_if_hopeless(typed.place):
        await inbox.receive(typed)


@contextmanager
def _passed_over_if_hopeless(place: str) -> Iterator[None]:
    """What would fail in the same way each time must not stay at the head of the queue."""
    try:
        yield
    except Permanent as error:
        _log.warning("What was typed in Discord chat %s while Sayso was away cannot be read. %s", place, error)
    except ChannelError:
        raise
    except Exception:
        _log.exception("Something typed in Discord chat %s was passed over", place)
