"""The 24 hours after a person's last message, in which they may be sent more than templates."""

import time

from sayso_channels import Context

_DAY = 24 * 3600
_MARGIN = 600
"""For a slow send, and for clocks that differ."""


class Windows:
    """Each person's window. Times are those of the events, not of their webhooks, which come late and in any order."""

    def __init__(self, context: Context) -> None:
        self._context = context

    async def is_open(self, user: str) -> bool:
        """Whether the person may be sent a free-form message now."""
        heard = await self._time(f"heard:{user}")
        return time.time() - heard < _DAY - _MARGIN and heard > await self._time(f"shut:{user}")

    async def heard(self, user: str, at: int) -> None:
        """Notes that the person wrote at this Unix time."""
        await self._advance(f"heard:{user}", at)

    async def shut(self, user: str, at: int) -> None:
        """Notes that WhatsApp said, at this Unix time, that the person's window was shut."""
        await self._advance(f"shut:{user}", at)

    async def _time(self, name: str) -> int:
        return int(await self._context.recall(name) or 0)

    async def _advance(self, name: str, at: int) -> None:
        if at > await self._time(name):
            await self._context.keep(name, str(at), seconds=_DAY)
