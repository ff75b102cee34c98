"""Requests that no prompt or answer should wait for, and that nothing above the adapter would make again."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import NoReturn

from sayso_channels import ChannelError, Retryable, RetryAfter

_log = logging.getLogger(__name__)
_TRIES = 3


class BackgroundRequests:
    def __init__(self, failure: str) -> None:
        self._failure = failure
        self._waiting: dict[str, tuple[Callable[[], Awaitable[object]], int]] = {}
        self._stirred = asyncio.Event()
        self._busy = asyncio.Lock()

    def add(self, name: str, chore: Callable[[], Awaitable[object]]) -> None:
        self._waiting.setdefault(name, (chore, _TRIES))
        self._stirred.set()

    async def drop(self, name: str) -> None:
        """Once this returns, the chore is neither waiting nor under way."""
        if name in self._waiting:
            async with self._busy:
                self._waiting.pop(name, None)

    async def run(self) -> NoReturn:
        while True:
            await self._stirred.wait()
            async with self._busy:
                pause = await self._attempt(next(iter(self._waiting))) if self._waiting else 0
            if not self._waiting:
                self._stirred.clear()
            await asyncio.sleep(pause)

    async def _attempt(self, name: str) -> float:
        """Returns how long to pause."""
        chore, tries = self._waiting[name]
        try:
            await chore()
        except RetryAfter as limit:
            # A little longer than asked, so that a prompt which is waiting too goes first.
            return limit.seconds + 1
        except ChannelError as error:
            if isinstance(error, Retryable) and tries > 1:
                del self._waiting[name]
                self._waiting[name] = chore, tries - 1
                return 1
            _log.warning("%s %s", self._failure, error)
        del self._waiting[name]
        return 0
