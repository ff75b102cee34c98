"""Keeps a gateway's trust file in step with people's answers, and each change to it on record."""

import asyncio
import logging
import socket
from collections.abc import Mapping
from typing import NoReturn

from sayso_approvals.asks import Trust
from sayso_approvals.backoff import through_outages
from sayso_approvals.errors import BadInput
from sayso_approvals.masking import mask
from sayso_approvals.records import Record
from sayso_approvals.store import Plan, Store
from sayso_approvals.trusts import collect_trusts
from sayso_engine.trust_file import TrustFile

_log = logging.getLogger(__name__)
_GLANCE = 2.0


class TrustKeeper:
    def __init__(self, file: TrustFile, store: Store) -> None:
        self.file = file
        self.home = store.keyring.digest("home", f"{socket.gethostname()} {file.path}".encode(errors="replace"))
        self._store = store
        self._recorded: Mapping[str, Trust] = {}
        self._complaint = ""

    async def collect(self) -> None:
        """An answer that cannot be written down trusts nothing, and waits in Redis."""
        try:
            await collect_trusts(self._store, self.home, self.file.change)
        except (BadInput, OSError) as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                _log.error("A decision about a directory cannot be kept. %s", error)

    async def run(self) -> NoReturn:
        async def keep_looking() -> None:
            while True:
                await self.collect()
                await self._record()
                await asyncio.sleep(_GLANCE)

        await through_outages("The keeper of trusted directories", keep_looking)

    async def _record(self) -> None:
        """The file may have changed while no gateway ran, so each start records all of it."""
        now, plan = self.file.current(), Plan()
        for folder in sorted(now.keys() | self._recorded.keys()):
            if (trust := now.get(folder)) != self._recorded.get(folder):
                about = {
                    "trusted": bool(trust and trust.trusted),
                    "digest": trust and trust.digest,
                    "by": trust and trust.by,
                }
                plan.record(Record("trust.set", {"folder": mask(folder), "host": socket.gethostname(), **about}))
        if plan.records:
            await self._store.commit(plan)
        self._recorded = now
