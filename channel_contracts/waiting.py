"""Waiting on conditions."""

import asyncio
import inspect
import time


async def until(condition, seconds=20, what=""):
    """The first true value of `condition()`, which may be async."""
    give_up = time.monotonic() + seconds
    nap = 0.01
    while True:
        value = condition()
        if value := (await value if inspect.isawaitable(value) else value):
            return value
        assert time.monotonic() < give_up, f"Never happened: {what or inspect.getsource(condition).strip()}"
        await asyncio.sleep(nap)
        # Looking costs the processor that the awaited work needs.
        nap = min(nap * 1.4, 0.15)
