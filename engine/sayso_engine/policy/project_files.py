"""A gateway's memory of projects' `.sayso.toml` files, so that a save never shows a call half of one."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from sayso_base.errors import BadInput
from sayso_base.settings import stamp_of
from sayso_engine.policy.file_versions import GLANCE, WATCH_EVERY, Clock, Settling, Stamp, Version, seems_still
from sayso_engine.policy.projects import NAME, Project, parse_project, project_text

_log = logging.getLogger(__name__)
_MOST_FILES = 256


class ProjectFiles:
    """Each file that a call has met, as it last settled and as it has been seen since."""

    def __init__(self, clock: Clock = time.monotonic, wall_clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._wall_clock = wall_clock
        self._files: dict[str, _ProjectFile] = {}
        """By path, the one that was used last at the end."""
        self._has_met_a_file = asyncio.Event()

    async def applying(self, cwd: str, home: str) -> tuple[Project, ...]:
        """The projects that count for a call in this folder, the nearest first."""
        projects = []
        for path in _paths_above(cwd, home):
            if path in self._files or os.access(path, os.F_OK, follow_symlinks=False):
                project = await self._used(path).current()
                if project:
                    projects.append(project)
        return tuple(projects)

    async def watch(self) -> NoReturn:
        """Polls the files that calls have met, so that one starts to settle when it changes, not at the next call."""
        while True:
            await self._has_met_a_file.wait()
            await asyncio.sleep(WATCH_EVERY)
            if files := list(self._files.values()):
                # A folder that nobody works in any more may be on a mount that hangs.
                for file in await asyncio.to_thread(_needing_reading, files):
                    await file.read()
            self._files = {path: file for path, file in self._files.items() if not file.is_gone}

    def _used(self, path: str) -> "_ProjectFile":
        file = self._files.pop(path, None) or _ProjectFile(Path(path), self._clock, self._wall_clock)
        self._files[path] = file
        self._has_met_a_file.set()
        if len(self._files) > _MOST_FILES:
            del self._files[next(iter(self._files))]
        return file


class _ProjectFile:
    def __init__(self, path: Path, clock: Clock, wall_clock: Callable[[], float]) -> None:
        self._path = path
        self._clock = clock
        self._wall_clock = wall_clock
        self._versions: Settling[Project | None] = Settling()
        """None stands for no file."""
        self._reading = asyncio.Lock()

    @property
    def is_gone(self) -> bool:
        settled = self._versions.settled
        return self._versions.is_still and settled is not None and settled.value is None

    def needs_reading(self) -> bool:
        return self._versions.needs_reading(self._stamp(), self._clock())

    async def current(self) -> Project | None:
        """The project to judge under, or None if there is no file.

        With no good version yet, this waits for one, since the text so far may be half of it.
        """
        while True:
            await self.read()
            settled = None
            if self._versions.settled:
                settled = self._versions.settled.value
            if self._versions.is_still:
                return settled
            if settled and not settled.problem:
                return self._joined(settled)
            if self._versions.is_overdue(self._clock()):
                return Project("", problem=f"{self._path} keeps changing. It is read once it is still for a second.")
            await asyncio.sleep(GLANCE)

    async def read(self) -> None:
        if not self.needs_reading():
            return
        async with self._reading:
            if not self.needs_reading():
                return
            before = self._clock()
            stamp, version = await asyncio.to_thread(self._load)
            is_first = self._versions.newest is None
            self._versions.note(stamp, before, self._clock())
            self._versions.take(version)
            if is_first and seems_still(stamp, self._wall_clock()):
                self._versions.settle(version)

    def _load(self) -> tuple[Stamp | None, Version[Project | None]]:
        """The file's stamp and its version. The stamp is None if the file changed while it was read."""
        stamp = self._stamp()
        version = self._version()
        if stamp != self._stamp():
            return None, version
        return stamp, version

    def _version(self) -> Version[Project | None]:
        if not os.path.lexists(self._path):
            return Version("", None)
        text = ""
        try:
            text = project_text(self._path)
            project = parse_project(text, self._path)
            for rules in project.permissions.values():
                rules.prepare()
        except BadInput as error:
            project = Project("", problem=str(error))
        except Exception as error:
            # Anyone's repository can hold this file, so nothing in it may stop the watcher.
            _log.exception("Reading %s failed", self._path)
            project = Project("", problem=f"Sayso failed while reading {self._path} ({type(error).__name__}).")
        return Version(text, project)

    def _stamp(self) -> Stamp:
        """A link that leads nowhere has a stamp too, since it is an error and no absence."""
        if stamp := stamp_of(self._path):
            return stamp
        if os.path.lexists(self._path):
            return (0,)
        return ()

    def _joined(self, settled: Project) -> Project:
        """Only the newest text can allow anything, and then only if a person has trusted that very text."""
        newest = self._versions.unsettled[-1].value or Project(settled.folder)
        loaded = (each.value for each in self._versions.versions if each.value and not each.value.problem)
        return replace(newest, earlier=tuple(each for each in loaded if each != newest))


def _needing_reading(files: list[_ProjectFile]) -> list[_ProjectFile]:
    return [file for file in files if file.needs_reading()]


def _paths_above(cwd: str, home: str) -> Iterator[str]:
    if "\0" in cwd:
        return
    folder = cwd
    while folder and folder != "/":
        yield f"{folder}/{NAME}"
        if folder == home:
            return
        folder = folder.rpartition("/")[0]
