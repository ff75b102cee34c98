"""Requests that no prompt or answer should wait for, and that nothing above the adapter would make again."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import NamedTuple, NoReturn

from sayso_channels import ChannelError, Retryable, RetryAfter

_log = logging.getLogger(__name__)
_TRIES = 3


class _Waiting(NamedTuple):
    request: Callable[[], Awaitable[object]]
    tries_left: int


class BackgroundRequests:
    """A queue of named requests, made one at a time. `failure` is logged for each that is given up."""

    def __init__(self, failure: str) -> None:
        self._failure = failure
        self._waiting: dict[str, _Waiting] = {}
        self._stirred = asyncio.Event()
        self._busy = asyncio.Lock()

    def add(self, name: str, request: Callable[[], Awaitable[object]]) -> None:
        """Queues the request, unless one of this name is waiting."""
        self._waiting.setdefault(name, _Waiting(request, _TRIES))
        self._stirred.set()

    async def drop(self, name: str) -> None:
        """Once this returns, the request is neither waiting nor under way."""
        if name in self._waiting:
            async with self._busy:
                self._waiting.pop(name, None)

    async def run(self) -> NoReturn:
        """Makes the requests as they come, for ever."""
        while True:
            await self._stirred.wait()
            async with self._busy:
                pause = await self._attempt_first()
            if not self._waiting:
                self._stirred.clear()
            await asyncio.sleep(pause)

    async def _attempt_first(self) -> float:
        """Returns how long to pause."""
        if not self._waiting:
            return 0
        name = next(iter(self._waiting))
        request, tries_left = self._waiting[name]
        try:
            await request()
        except RetryAfter as limit:
            # A little longer than asked, so that a prompt which is waiting too goes first.
            return limit.seconds + 1
        except ChannelError as error:
            if isinstance(error, Retryable) and tries_left > 1:
                # To the back of the queue.
                del self._waiting[name]
                self._waiting[name] = _Waiting(request, tries_left - 1)
                return 1
            _log.warning("%s %s", self._failure, error)
        del self._waiting[name]
        return 0
