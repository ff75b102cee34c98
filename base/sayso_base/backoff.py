"""How long to wait before trying again, and how a role rides out a Redis outage."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from typing import NoReturn

from sayso_base.errors import StoreDown

_log = logging.getLogger(__name__)
_CALM = 10.0
"""Seconds of work after which a failure counts as a new outage."""


def backoff(failures: int, *, longest: float, first: float = 0.2) -> float:
    """Seconds that double with each failure, spread so that many who failed together do not retry together."""
    return min(longest, first * 2.0 ** min(failures - 1, 20)) * random.uniform(0.75, 1.0)


async def through_outages(name: str, work: Callable[[], Awaitable[object]]) -> NoReturn:
    """Run `work` for ever, starting it again whenever Redis fails it. An outage is logged once."""
    failures = 0
    while True:
        started = time.monotonic()
        try:
            await work()
        except StoreDown as error:
            if time.monotonic() - started > _CALM:
                failures = 0
            failures += 1
            if failures == 1:
                _log.warning("%s is waiting for Redis. %s", name, error)
            await asyncio.sleep(backoff(failures, longest=2.0))
