"""The facts about a caller on this machine, read from its disk."""

import errno
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from sayso_approvals.model.asks import Trust
from sayso_engine.facts.mounts import SlowMounts
from sayso_engine.facts.trust_file import TrustFile
from sayso_engine.model.facts import Facts, as_text

_LONGEST_TEXT = 256 * 1024


class LocalFacts(Facts):
    """Answers the questions of `Facts` from the disk. Without a trust file, no folder is trusted."""

    sees_files = True

    def __init__(self, trust: TrustFile | None = None, mounts: SlowMounts | None = None) -> None:
        self._trust = trust
        self._mounts = mounts or SlowMounts()

    def trusted(self) -> Mapping[str, Trust]:
        if not self._trust:
            return {}
        return self._trust.current()

    def text(self, path: str) -> str | None:
        if self.size(path) > _LONGEST_TEXT:
            return None
        data = self.start(path, _LONGEST_TEXT)
        if not data or b"\0" in data:
            return None
        return as_text(data)

    def size(self, path: str) -> int:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return 0
        if not stat.S_ISREG(status.st_mode):
            return 0
        return status.st_size

    def start(self, path: str, length: int) -> bytes:
        # Checked before opening, since opening a pipe or a device can block or act.
        if not self.size(path):
            return b""
        try:
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                return file.read(length)
        except OSError:
            return b""

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def names_in(self, folder: str) -> Iterator[str]:
        with suppress(OSError, ValueError), os.scandir(folder) as entries:
            for entry in entries:
                yield entry.name

    def changed_at(self, path: str) -> int:
        try:
            return os.stat(path).st_mtime_ns
        except (OSError, ValueError):
            return 0

    def slow_mounts(self) -> tuple[str, ...]:
        return self._mounts.folders()

    def real(self, path: str, below: str = "") -> str:
        if "\0" in path or path.startswith(("/dev/", "/proc/")):
            return path
        end = 0
        if below and path.startswith(below + "/"):
            end = len(below)
        while end < len(path):
            end = path.find("/", end + 1)
            if end < 0:
                end = len(path)
            # One system call tells a link from a missing file and from any other.
            try:
                os.readlink(path[:end])
            except OSError as error:
                if error.errno != errno.EINVAL:
                    break
            else:
                return os.path.realpath(path)
        return path

    def project(self, cwd: str, home: str) -> tuple[str, list[Path]]:
        if "\0" in cwd:
            return cwd, []
        workspace = ""
        policies = []
        folder = cwd
        while folder and folder != "/":
            if os.access(f"{folder}/.sayso.toml", os.F_OK, follow_symlinks=False):
                policies.append(Path(folder, ".sayso.toml"))
            if folder == home:
                break
            if not workspace and os.access(f"{folder}/.git", os.F_OK):
                workspace = folder
            folder = folder.rpartition("/")[0]
        return workspace or cwd, policies
