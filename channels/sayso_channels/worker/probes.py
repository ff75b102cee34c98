"""Tries a failing chat now and then, so that a channel which has recovered can show it though no Ask comes.

The try is a real message, since only that proves that one would arrive. So people see one, when the chat works again.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NoReturn

from sayso_base.codes import new_id
from sayso_base.times import SECOND, iso
from sayso_channels.api.adapter import TwoWay
from sayso_channels.api.failures import Permanent, Retryable, Unauthorized
from sayso_channels.api.messages import Block, Message, Style
from sayso_channels.cards.clipping import fitted
from sayso_channels.worker.outbox import Outbox
from sayso_channels.worker.send_order import Sent, Urgency
from sayso_channels.worker.watched_adapter import WatchedAdapter

_GLANCE = 1.0
_AFTER_START = 5.0
"""A new worker probes soon, since it may have been given the setting that mends the chat."""
_FIRST_GAP = 60.0
_LONGEST_GAP = 900.0


@dataclass
class _Probe:
    due: float
    gap: float
    id: str = field(default_factory=new_id)


async def probe_failing_chats(channel: WatchedAdapter, outbox: Outbox) -> NoReturn:
    """Send each failing chat a probe, with ever longer gaps between tries. A duty of the sender."""
    while not channel.failures.is_loaded:
        await asyncio.sleep(_GLANCE)
    probes = {place: _Probe(time.monotonic() + _AFTER_START, _FIRST_GAP) for place in channel.failures.in_doubt()}
    while True:
        await asyncio.sleep(_GLANCE)
        now = time.monotonic()
        probes = {
            place: probes.get(place) or _Probe(now + _FIRST_GAP, _FIRST_GAP) for place in channel.failures.in_doubt()
        }
        for place, probe in probes.items():
            if channel.is_open and now >= probe.due:
                outbox.submit(place, "probe", Urgency.EDIT, partial(_send, channel, place, probe.id), since=now)
                probe.due = now + probe.gap
                probe.gap = min(2 * probe.gap, _LONGEST_GAP)


async def _send(channel: WatchedAdapter, place: str, probe_id: str) -> Sent:
    if place not in channel.failures.in_doubt() or channel.failures.awaits_report(place):
        return Sent.NOTHING
    # The watched adapter notes why a probe failed, and the next try is planned already.
    with suppress(Permanent, Retryable, Unauthorized):
        await channel.post(place, _message(channel), channel.key("probe", probe_id))
    return Sent.ALL


def _message(channel: WatchedAdapter) -> Message:
    title = "Sayso can reach this chat again"
    if isinstance(channel.adapter, TwoWay):
        how = "send: pending"
    else:
        how = "run: sayso queue"
    text = f"Some earlier messages did not get through. To list the Asks that are waiting, {how}"
    message = Message(
        blocks=(Block(Style.HEADING, title), Block(Style.TEXT, text)),
        summary=title,
        event="channel.probe",
        data={"at": iso(round(time.time() * SECOND)), "channel": channel.name},
    )
    return fitted(message, channel.adapter)
