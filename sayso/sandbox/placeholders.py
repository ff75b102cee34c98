"""A mount needs something to stand on, so a protected path that is missing exists, empty, while a command runs.

Removing one would lift its protection in every other sandbox. So each sandbox holds a shared lock on it, and the last
to leave removes it. Its date marks it as ours: what a killed sandbox left is removed by the next, and what a person has
written to since is kept.
"""

import errno
import fcntl
import os

_MARK = 499_162_500
_CANNOT_BE_MADE = (errno.EROFS, errno.ENOTDIR)


class Placeholders:
    """The locks that one sandbox holds on its read-only paths."""

    def __init__(self) -> None:
        self._locks: dict[str, int] = {}

    @property
    def ours(self) -> list[str]:
        """The held paths that are placeholders, and not a person's own files."""
        return [path for path, lock in self._locks.items() if os.fstat(lock).st_mtime == _MARK]

    def hold(self, wanted: str) -> str | None:
        """The path to make read-only so that `wanted` cannot be written: itself, or a folder above it.

        None if `wanted` is missing, and the command could not make it.
        """
        while True:
            path = wanted.rstrip("/")
            is_folder = wanted.endswith("/")
            parent = os.path.dirname(path)
            while not os.path.isdir(parent) or self._is_marked(parent):
                path = parent
                is_folder = True
                parent = os.path.dirname(path)
            if path in self._locks:
                return path
            try:
                if not os.path.lexists(path):
                    _make(path, is_folder=is_folder)
                lock = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
            except (FileExistsError, FileNotFoundError):
                continue
            except OSError as error:
                # The command could not make it either, unless it owns the folder and so can change its mode.
                is_forbidden = error.errno == errno.EACCES and not _is_mine(parent)
                if not (is_forbidden or error.errno in _CANNOT_BE_MADE):
                    raise
                if os.path.lexists(path):
                    return path
                return None
            fcntl.flock(lock, fcntl.LOCK_SH)
            if os.fstat(lock).st_nlink:
                self._locks[path] = lock
                return path
            os.close(lock)

    def release(self) -> None:
        """Gives up every lock, and removes each placeholder that no other sandbox holds."""
        for path, lock in self._locks.items():
            try:
                # A change of lock gives up the old one first, so of two that leave at once, one succeeds.
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if self._is_marked(path) and os.path.samestat(os.fstat(lock), os.lstat(path)):
                    _remove(path)
            except OSError:
                pass
            os.close(lock)
        self._locks.clear()

    @staticmethod
    def _is_marked(path: str) -> bool:
        try:
            return os.lstat(path).st_mtime == _MARK
        except FileNotFoundError:
            return False


def _is_mine(path: str) -> bool:
    return os.stat(path).st_uid == os.getuid()


def _make(path: str, *, is_folder: bool) -> None:
    if is_folder and path.endswith("/.ssh"):
        os.mkdir(path, 0o700)
    elif is_folder:
        os.mkdir(path)
    else:
        with open(path, "xb") as file:
            # Agents outside the sandbox read it meanwhile.
            if path.endswith((".json", ".jsonc")):
                file.write(b"{}\n")
    os.utime(path, (_MARK, _MARK))


def _remove(path: str) -> None:
    if os.path.isdir(path):
        os.rmdir(path)
    else:
        os.unlink(path)
