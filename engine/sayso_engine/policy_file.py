"""A gateway's `policy.toml`: which versions of it are in force, and the record of each."""

import asyncio
import logging
import os
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

from sayso_approvals.backoff import through_outages
from sayso_approvals.errors import BadInput, Conflict
from sayso_approvals.masking import mask, mask_data
from sayso_approvals.records import Record
from sayso_approvals.settings import parse_toml, read_text, stamp_of
from sayso_approvals.store import Plan, Store
from sayso_engine.catalog import Catalog
from sayso_engine.guardrails import Guardrails
from sayso_engine.last_good import LastGood
from sayso_engine.policy import Policy, all_of, policy_from, why_blank
from sayso_engine.settling import GLANCE, Clock, Settling, Stamp, Version, seems_still

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Loaded:
    policy: Policy
    settings: object
    """The file's keys and values, masked for the record."""
    has_settings: bool
    channels: tuple[str, ...]
    """The names that its routes were checked against."""


@dataclass(frozen=True)
class _Reading:
    """One look at the file. It has a version, or a fault, or neither if the file is missing or says nothing."""

    began: float
    stamp: Stamp | None
    copy_stamp: Stamp
    channels: tuple[str, ...]
    version: Version[_Loaded] | None = None
    fault: str = ""
    is_kept: bool = False
    """The last good copy has this very text, so it is whole."""


class PolicyFile:
    """Broken at the start, the file stops Sayso. Broken later, missing or emptied, it is reported, and the last good
    policy stays. A changed file counts only beside the last good one until it has been still for a second."""

    def __init__(
        self,
        path: Path,
        catalog: Catalog,
        channels: Sequence[str] = (),
        host: Guardrails | None = None,
        clock: Clock = time.monotonic,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self._host = host or Guardrails()
        self._path = path
        self._catalog = catalog
        self._channels = channels
        self._clock = clock
        self._copy = LastGood(path)
        self._last_reading = _Reading(0, None, (), ())
        self._uncopied = ""
        """A settled text that the copy does not have yet."""
        self._defaults = self._parse("", path, ())
        self._versions: Settling[_Loaded] = Settling()
        self._policy = self._defaults.value.policy
        self._unrecorded: list[Record] = []
        self._announced: set[str] = set()
        self._last_recorded = ""
        self._reported: set[str] = set()
        self._busy = asyncio.Lock()
        self.problem = ""
        """Why the file is not what is in force."""
        self._start(wall_clock)

    def current(self) -> Policy:
        """What is in force now, for showing. A verdict that takes effect needs `recorded`."""
        if self._needs_reading():
            self._take(self._read())
        return self._policy

    async def recorded(self, store: Store) -> Policy:
        """What is in force now, once the audit log has it."""
        await self._catch_up(store)
        # The first text that a gateway ever sees may be half of one, and there is no other to judge under.
        while self._versions.settled is None:
            if self._versions.is_overdue(self._clock()):
                raise Conflict(
                    self.problem or f"{self._path} keeps changing. It is read once it is still for a second."
                )
            await asyncio.sleep(GLANCE)
            await self._catch_up(store)
        return self._policy

    async def watch(self, store: Store) -> NoReturn:
        """So that a file's second starts when it changes, and an edit is on record even if no call follows it."""

        async def keep_looking() -> None:
            while True:
                await self._catch_up(store)
                await asyncio.sleep(GLANCE)

        await through_outages("The policy's watcher", keep_looking)

    async def _catch_up(self, store: Store) -> None:
        if not (self._needs_reading() or self._unrecorded or self._uncopied):
            return
        async with self._busy:
            if self._needs_reading():
                # Thousands of rules take a while to parse.
                self._take(await asyncio.to_thread(self._read))
            if self._uncopied:
                await self._keep_copy()
            while self._unrecorded:
                plan = Plan()
                plan.record(self._unrecorded[0])
                await store.commit(plan)
                del self._unrecorded[0]

    def _start(self, wall_clock: Callable[[], float]) -> None:
        reading = self._read()
        # Half of a file that is being saved is no reason to stop.
        trial: Settling[None] = Settling()
        while reading.fault:
            trial.note(reading.stamp, reading.began, self._clock())
            if trial.is_still or trial.is_overdue(self._clock()) or seems_still(reading.stamp or (), wall_clock()):
                raise BadInput(reading.fault)
            time.sleep(GLANCE)
            reading = self._read()

        try:
            if not reading.is_kept and (text := self._copy.text()) is not None:
                # Its routes may name a channel that has gone since.
                self._versions.settled = self._parse(text, self._copy.path, ())
        except BadInput:
            if reading.version is None:
                raise
        if self._versions.settled is None and (reading.stamp == () or seems_still(reading.stamp or (), wall_clock())):
            self._take(reading, is_whole=True)
        else:
            self._take(reading)

    def _needs_reading(self) -> bool:
        if self._versions.needs_reading(stamp_of(self._path), self._clock()):
            return True
        # A route may name a channel that is added only after it.
        if tuple(self._channels) != self._last_reading.channels:
            return True
        return not self._versions.is_still and stamp_of(self._copy.path) != self._last_reading.copy_stamp

    def _read(self) -> _Reading:
        """It changes nothing, so it may run in a thread."""
        channels = tuple(self._channels)
        reading = _Reading(self._clock(), stamp_of(self._path), stamp_of(self._copy.path), channels)
        try:
            text = read_text(self._path) if os.path.lexists(self._path) else ""
            known = (each for each in self._versions.versions if each.text == text and each.value.channels == channels)
            version = next(known, None) or self._parse(text, self._path, channels)
            if version.value.settings:
                reading = replace(reading, version=version, is_kept=self._is_kept(text))
        except BadInput as error:
            reading = replace(reading, fault=str(error))
        return reading if stamp_of(self._path) == reading.stamp else replace(reading, stamp=None)

    def _parse(self, text: str, path: Path, channels: tuple[str, ...]) -> Version[_Loaded]:
        data = parse_toml(text, path)
        policy = policy_from(data, path, self._catalog, channels).on_host(self._host)
        policy.prepare()
        return Version(text, _Loaded(policy, mask_data(data), any(data.values()), channels))

    def _is_kept(self, text: str) -> bool:
        try:
            return self._copy.text() == text
        except BadInput:
            return False

    def _take(self, reading: _Reading, *, is_whole: bool = False) -> None:
        versions = self._versions
        versions.note(reading.stamp, reading.began, self._clock())
        self._last_reading = reading
        if is_whole:
            versions.is_still = True
        if reading.version and reading.is_kept:
            versions.settle(reading.version)
            self._uncopied = ""
        elif reading.version:
            versions.take(reading.version)
            if versions.is_still:
                self._uncopied = reading.version.text
        elif versions.settled is None and versions.is_still and not reading.fault:
            versions.settled = self._defaults
        in_force = [each.value for each in versions.versions or [self._defaults]]
        self._announce(in_force, reading)
        self._policy = all_of([each.policy for each in in_force])
        self._report(in_force, reading)

    def _announce(self, in_force: list[_Loaded], reading: _Reading) -> None:
        """Record each version before its first verdict, and so that the last record names the one that stays."""
        news = [each for each in in_force if each.policy.version not in self._announced]
        has_come_back = (
            reading.version and self._versions.is_still and self._last_recorded != in_force[-1].policy.version
        )
        if has_come_back and not news:
            news = in_force[-1:]
        for each in news:
            about = {"policy": each.policy.version, "host": socket.gethostname(), "settings": each.settings}
            self._unrecorded.append(Record("policy.loaded", about | {"loosened": self._host.loosening.named}))
            self._last_recorded = each.policy.version
        if news and self._announced:
            _log.info("Reloaded %s", self._path)
        self._announced = {each.policy.version for each in in_force}

    def _report(self, in_force: list[_Loaded], reading: _Reading) -> None:
        cause = reading.fault
        if not (cause or reading.version) and any(each.has_settings for each in in_force):
            cause = why_blank(self._path, is_there=reading.stamp != ())
        self.problem = f"{cause} The last good policy stays in force." if cause else ""
        if not cause and self._versions.is_still:
            self._reported.clear()
        if cause and cause not in self._reported:
            self._reported.add(cause)
            about = {"policy": in_force[0].policy.version, "host": socket.gethostname(), "reason": mask(cause)}
            self._unrecorded.append(Record("policy.refused", about))
            self._last_recorded = ""
            _log.error("%s", self.problem)

    async def _keep_copy(self) -> None:
        """A copy that cannot be written matters only after a restart, so calls go on."""
        text = self._uncopied
        try:
            await asyncio.to_thread(self._write_copy, text, self._last_reading.copy_stamp)
        except BlockingIOError:
            return
        except OSError as error:
            _log.error("%s cannot be written (%s), so a restart would not find it.", self._copy.path, error.strerror)
        if self._uncopied == text:
            self._uncopied = ""

    def _write_copy(self, text: str, copy_stamp: Stamp) -> None:
        with self._copy.locked(wait=False):
            # An edit of Sayso's own may have written a newer one.
            if stamp_of(self._copy.path) == copy_stamp:
                self._copy.write(text)
