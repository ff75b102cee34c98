"""One issuer's public keys, kept for a while and fetched again when they rotate."""

import asyncio
import logging
import math
import time
from collections.abc import Callable

from sayso.server.oidc.discovery import Discovery, PublicKey
from sayso_base.errors import IssuerDown

KEPT = 600
"""Seconds for which fetched keys are believed. A key that the issuer withdraws works for no longer."""
PAUSE = 10
"""Seconds between two fetches for unknown keys, and after one that failed. Any stranger can cause one."""

_log = logging.getLogger(__name__)


class KeyCache:
    """Requests that need a fetch share it, and those whose key is at hand never wait for one."""

    def __init__(self, issuer: str, discovery: Discovery, clock: Callable[[], float] = time.monotonic) -> None:
        self._issuer = issuer
        self._discovery = discovery
        self._clock = clock
        self._keys: list[PublicKey] = []
        self._stale_at = -math.inf
        self._paused_until = -math.inf
        self._problem = ""
        """Why the last fetch failed, if it did."""
        self._fetch: asyncio.Task[None] | None = None

    async def keys_for(self, key_id: str | None) -> list[PublicKey]:
        """The issuer's keys with this id, or all of them for None. Raises `IssuerDown` if that cannot be known."""
        if keys := self._at_hand(key_id):
            return keys
        if self._fetch is None and self._clock() >= self._paused_until:
            self._fetch = asyncio.create_task(self._refresh())
        if self._fetch:
            # A caller who hangs up must not cancel the fetch for the others. It ends by itself within seconds.
            await asyncio.shield(self._fetch)
        if self._problem:
            raise IssuerDown(self._problem)
        return self._at_hand(key_id)

    def _at_hand(self, key_id: str | None) -> list[PublicKey]:
        if self._clock() >= self._stale_at:
            return []
        return [key for key in self._keys if key_id in (None, key.kid)]

    async def _refresh(self) -> None:
        began = self._clock()
        was_due = began >= self._stale_at
        self._paused_until = began + PAUSE
        try:
            self._keys = await self._discovery.keys()
        except IssuerDown as error:
            _log.warning("%s: %s", self._issuer, error)
            self._problem = str(error)
            self._paused_until = self._clock() + PAUSE
        else:
            self._problem = ""
            self._stale_at = began + KEPT
            if was_due:
                self._paused_until = -math.inf
        finally:
            self._fetch = None
