"""Waiting on conditions."""

import asyncio
import inspect
import time


async def until(condition, seconds=20, what=""):
    """The first true value of `condition()`, which may be async."""
    give_up = time.monotonic() + seconds
    while True:
        value = condition()
        if value := (await value if inspect.isawaitable(value) else value):
            return value
        assert time.monotonic() < give_up, f"Never happened: {what or inspect.getsource(condition).strip()}"
        await asyncio.sleep(0.02)
