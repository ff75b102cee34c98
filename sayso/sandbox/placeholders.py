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
    def __init__(self) -> None:
        self._locks: dict[str, int] = {}

    @property
    def ours(self) -> list[str]:
        return [path for path, lock in self._locks.items() if os.fstat(lock).st_mtime == _MARK]

    def hold(self, wanted: str) -> str:
        """The path to make read-only so that `wanted` cannot be written: itself, or a folder above it."""
        while True:
            path, is_folder = wanted.rstrip("/"), wanted.endswith("/")
            while not os.path.isdir(parent := os.path.dirname(path)) or self._is_marked(parent):
                path, is_folder = parent, True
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
                if error.errno in _CANNOT_BE_MADE or (error.errno == errno.EACCES and not _is_mine(parent)):
                    return path if os.path.lexists(path) else ""
                raise
            fcntl.flock(lock, fcntl.LOCK_SH)
            if os.fstat(lock).st_nlink:
                self._locks[path] = lock
                return path
            os.close(lock)

    def release(self) -> None:
        for path, lock in self._locks.items():
            try:
                # A change of lock gives up the old one first, so of two that leave at once, one succeeds.
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if self._is_marked(path) and os.path.samestat(os.fstat(lock), os.lstat(path)):
                    (os.rmdir if os.path.isdir(path) else os.unlink)(path)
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
    if is_folder:
        os.mkdir(path, 0o700 if path.endswith("/.ssh") else 0o777)
    else:
        with open(path, "xb") as file:
            # Agents outside the sandbox read it meanwhile.
            file.write(b"{}\n" if path.endswith((".json", ".jsonc")) else b"")
    os.utime(path, (_MARK, _MARK))
