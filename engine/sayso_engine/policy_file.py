"""Keeping the last good version of `policy.toml`, and recording each one that comes into force."""

import asyncio
import logging
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from sayso_approvals.backoff import through_outages
from sayso_approvals.errors import BadInput
from sayso_approvals.masking import mask, mask_data
from sayso_approvals.records import Record
from sayso_approvals.settings import stamp_of
from sayso_approvals.store import Plan, Store
from sayso_engine.catalog import Catalog
from sayso_engine.guardrails import Guardrails
from sayso_engine.policy import Policy, read_policy

_log = logging.getLogger(__name__)
_GLANCE = 2.0


class PolicyFile:
    """Bad at the start, the file stops Sayso. Broken later, it is reported and the last good policy stays."""

    def __init__(
        self, path: Path, catalog: Catalog, channels: Sequence[str] = (), host: Guardrails | None = None
    ) -> None:
        self._host = host or Guardrails()
        self._path = path
        self._catalog = catalog
        self._channels = channels
        self._stamp = self._look()
        self._policy = self._read()
        self._unrecorded = [_loaded(self._policy)]
        self._recording = asyncio.Lock()
        self.problem = ""

    def current(self) -> Policy:
        stamp = self._look()
        if stamp != self._stamp:
            self._stamp = stamp
            try:
                self._policy, self.problem = self._read(), ""
                self._unrecorded.append(_loaded(self._policy))
                _log.info("Reloaded %s", self._path)
            except BadInput as error:
                self.problem = f"{error} The last good policy stays in force."
                about = {"policy": self._policy.version, "host": socket.gethostname(), "reason": mask(str(error))}
                self._unrecorded.append(Record("policy.refused", about))
                _log.error("%s", self.problem)
        return self._policy

    async def recorded(self, store: Store) -> Policy:
        """The current policy, once the audit log has it."""
        policy = self.current()
        if self._unrecorded:
            async with self._recording:
                while self._unrecorded:
                    plan = Plan()
                    plan.record(self._unrecorded[0])
                    await store.commit(plan)
                    del self._unrecorded[0]
        return policy

    async def watch(self, store: Store) -> NoReturn:
        """So that an edit is on record even if no call follows it."""

        async def keep_looking() -> None:
            while True:
                await self.recorded(store)
                await asyncio.sleep(_GLANCE)

        await through_outages("The policy's watcher", keep_looking)

    def _look(self) -> object:
        """A route may name a channel that is added only after it."""
        return stamp_of(self._path), tuple(self._channels)

    def _read(self) -> Policy:
        return read_policy(self._path, self._catalog, self._channels).on_host(self._host)


def _loaded(policy: Policy) -> Record:
    about = {"policy": policy.version, "host": socket.gethostname()}
    return Record(
        "policy.loaded", about | {"settings": mask_data(policy.written), "loosened": policy.guardrails.loosening.named}
    )
