"""One gateway connection at a time. `Client.connect` would retry for ever, and fall back to a fixed host."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import Any, NoReturn

import aiohttp
import discord
from discord.gateway import DiscordWebSocket, ReconnectWebSocket
from yarl import URL

from sayso_channels import ChannelError, Retryable, RetryAfter, Unauthorized
from sayso_channels.platforms.discord.bot import Bot
from sayso_channels.platforms.discord.errors import BAD_TOKEN, translated

_log = logging.getLogger(__name__)
_PATIENCE = 15.0
_IDENTIFY_GAP = 5.0
_RESERVE = 50
"""Of the day's new sessions, this many are never used. Discord resets the token of a bot that runs out."""
_SESSION_OVER = frozenset({4007, 4009})
_KEEP_SESSION = 4000
"""Closing with 1000 or 1001 would end the session, and with it the replay of missed events."""
_FATAL = {
    4004: BAD_TOKEN,
    4011: "The bot is in too many servers for one connection. Give Sayso a bot of its own.",
    4014: "Discord refused the Message Content intent. Check it on the application's Bot page.",
}


@dataclass(frozen=True)
class _Session:
    id: str
    sequence: int | None
    url: URL


class Gateway:
    """Keeps the session from one connection to the next, and starts new ones within Discord's daily limit."""

    def __init__(self, bot: Bot, url: str | None) -> None:
        self._bot = bot
        self._url = URL(url) if url else None
        self._session: _Session | None = None
        self._next_identify = 0.0

    async def hold(self) -> NoReturn:
        """Resume the session or start one, and feed the bot's handlers until the connection ends."""
        session = self._session
        if session:
            url = session.url
            gap = 0.0
        else:
            url, gap = await self._admission()
        async with AsyncExitStack() as stack:
            try:
                with translated():
                    socket = await self._connect(url, session, stack)
                    self._next_identify = max(self._next_identify, time.monotonic() + gap)
                    await self._read(socket)
            except ReconnectWebSocket:
                raise Retryable("The connection to Discord's gateway ended.") from None
            except discord.ConnectionClosed as error:
                raise _closure(error.code) from None

    async def _admission(self) -> tuple[URL, float]:
        """Where to start a session, and how soon another may follow. Discord's own count holds across crashes."""
        wait = self._next_identify - time.monotonic()
        if wait > 0:
            raise RetryAfter(wait, "Discord ended the session. Waiting before the next, as it limits how many start.")
        offer = await self._bot.call("GET", "/gateway/bot")
        limit = offer["session_start_limit"]
        spare = limit["remaining"] - _RESERVE
        reset = limit["reset_after"] / 1000
        if spare <= 0:
            raise RetryAfter(
                min(max(reset, 1), 600),
                f"The bot has only {limit['remaining']} of its daily gateway sessions left, so Sayso is waiting. "
                "Look for a crash loop, or another program with the same token.",
            )
        with translated():
            async with asyncio.timeout(_PATIENCE):
                self._bot.fit_to(await self._bot.application_info())
        gap = _IDENTIFY_GAP
        # Once half are gone, the rest are spread over what is left of the day.
        if limit["remaining"] < limit["total"] / 2:
            gap = max(gap, reset / spare)
        return self._url or URL(offer["url"]), gap

    async def _connect(self, url: URL, session: _Session | None, stack: AsyncExitStack) -> DiscordWebSocket:
        release = self._release

        class Owned(DiscordWebSocket):
            """A handshake that fails halfway would otherwise leave its socket and its heartbeat thread behind."""

            def __init__(self, *arguments: Any, **more: Any) -> None:
                super().__init__(*arguments, **more)
                stack.push_async_callback(release, self)

        resumption: dict[str, Any] = {}
        if session:
            resumption = {"resume": True, "session": session.id, "sequence": session.sequence}
        try:
            async with asyncio.timeout(_PATIENCE):
                return await Owned.from_client(self._bot, initial=True, gateway=url, **resumption)
        except (ChannelError, aiohttp.ClientError, OSError):
            # A session's own host may be gone for good.
            self._session = None
            raise

    async def _read(self, socket: DiscordWebSocket) -> NoReturn:
        try:
            while True:
                try:
                    await socket.poll_event()
                except (ValueError, KeyError, TypeError, AttributeError) as error:
                    if not socket.session_id:
                        raise Retryable("The gateway's answer was not Discord's. Check gateway_url.") from None
                    _log.warning("A frame from Discord could not be read (%s).", type(error).__name__)
        finally:
            self._session = None
            if socket.session_id and socket.socket.close_code not in {*_SESSION_OVER, *_FATAL}:
                self._session = _Session(socket.session_id, socket.sequence, self._url or socket.gateway)

    async def _release(self, socket: DiscordWebSocket) -> None:
        with suppress(aiohttp.ClientError, OSError):
            async with asyncio.timeout(1):
                await socket.close(_KEEP_SESSION)


def _closure(code: int) -> ChannelError:
    if code in _FATAL or 4010 <= code <= 4014:
        return Unauthorized(_FATAL.get(code, f"Discord refused the connection ({code}). Update Sayso."))
    return Retryable(f"Discord closed the connection ({code}).")
