"""Messages that WhatsApp accepted and then failed to deliver.

The failed status can reach any worker, at any time after the send began:
- before the send's own reply. It is left in Redis, where the sender finds it and treats the send as failed;
- after the worker has recorded the message. The inbox takes it;
- between the two. It is held for a moment, and failing that is not acknowledged, so that Meta sends it again.
"""

import asyncio
import logging
import time
from contextlib import suppress

from sayso_channels import Context, Inbox, Message, Retryable, RetryAfter
from sayso_channels.platforms.whatsapp import errors
from sayso_channels.platforms.whatsapp.service_window import Windows
from sayso_channels.platforms.whatsapp.webhooks import Status

_log = logging.getLogger(__name__)
_PROMPT = "sayso-prompt"
_OTHER = "sayso-other"
_CLAIMED = "claimed"
_NO_CODE = -1
_HOLD = 0.7
"""Seconds for which a webhook waits for its message to be recorded."""
_HOPE = 600
"""A message that is not on record after this long never will be: the reply to its send was lost."""


def tag(place: str, message: Message) -> str:
    """A label to send with a message. It comes back in the statuses, which may not otherwise say whom it was for."""
    if message.event in ("ask.pending", "summary.waiting"):
        return f"{_PROMPT}:{place}"
    return f"{_OTHER}:{place}"


class FailedDeliveries:
    """Brings each failed status together with the send that it is about, across workers."""

    def __init__(self, context: Context, windows: Windows) -> None:
        self._context = context
        self._windows = windows

    async def claim(self, ref: str) -> int | None:
        """The error code, if the message just sent has failed already."""
        code = None
        # The message has gone out. To raise because Redis is down would send it twice.
        with suppress(Retryable):
            found = await self._context.recall(f"failed:{ref}")
            if found is not None and found != _CLAIMED:
                code = int(found)
                await self._context.keep(f"failed:{ref}", _CLAIMED, seconds=_HOPE)
        return code

    async def check_rate(self, place: str) -> None:
        """Before a send, raises the rate limit that came as an earlier message's status, if one did."""
        if code := await self._context.recall(f"limited:{place}"):
            raise errors.failure(int(code))

    async def report(self, statuses: list[Status], inbox: Inbox) -> bool:
        """Tells the inbox of these failures. False if Meta must send one of them again."""
        until = time.monotonic() + _HOLD
        settled = [await self._report(status, inbox, until) for status in statuses]
        return all(settled)

    async def _report(self, status: Status, inbox: Inbox, until: float) -> bool:
        name = f"failed:{status.id}"
        code = _NO_CODE
        if status.errors:
            code = status.errors[0].code
        kind, _, place = status.biz_opaque_callback_data.partition(":")
        if kind not in (_PROMPT, _OTHER):
            known = {ref: place for place, ref in await inbox.open_prompts()}
            place = status.recipient_user_id or known.get(status.id, "")
        error = errors.failure(code)
        at = status.timestamp or int(time.time())
        if code == errors.WINDOW_SHUT:
            await self._windows.shut(place, at)
        if await self._context.recall(name) is None:
            if isinstance(error, RetryAfter):
                await self._context.keep(f"limited:{place}", str(code), seconds=error.seconds)
            await self._context.keep(name, str(code), seconds=_HOPE)

        resend = isinstance(error, Retryable | RetryAfter)
        while not await inbox.undelivered(place, status.id, str(error), resend=resend):
            if await self._context.recall(name) == _CLAIMED:
                break
            if kind == _OTHER:
                _log.warning("Channel %s: a reply or an outcome did not arrive. %s", self._context.name, error)
                break
            if time.monotonic() > until:
                return kind != _PROMPT or time.time() - at > _HOPE
            await asyncio.sleep(0.05)
        return True
