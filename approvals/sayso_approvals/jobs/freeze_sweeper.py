"""Lifts each freeze whose time is over, so that its end is on record and people hear of it."""

import asyncio
from typing import NoReturn

from sayso_approvals.stores.freezes import Freezes
from sayso_base.backoff import through_outages

_BETWEEN_LOOKS = 1.0


async def sweep_freezes(freezes: Freezes) -> NoReturn:
    """Look every second, through outages. Any number may run, and each end is announced once."""

    async def keep_sweeping() -> None:
        while True:
            await freezes.lift_ended()
            await asyncio.sleep(_BETWEEN_LOOKS)

    await through_outages("The sweeper of freezes", keep_sweeping)
