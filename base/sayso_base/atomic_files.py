"""Writing a file so that a reader sees all of it or none, and getting what was written onto the disk."""

import fcntl
import os
import sys
from contextlib import suppress
from pathlib import Path


def replace_file(
    path: Path,
    data: bytes,
    *,
    mode: int = 0o600,
    owner: tuple[int, int] | None = None,
    apply_umask: bool = False,
    durable: bool = False,
    draft_name: str = "",
) -> None:
    """Puts `data` at `path`. If the write fails the file stays as it was, and nothing is left beside it.

    - `mode` is exact, unless `apply_umask` lets the umask narrow it.
    - `owner` is a user id and a group id, which only root may give away.
    - `durable` makes the new file outlast a power cut. Without it, the old one may come back, whole.
    - `draft_name` is for a folder's only writer. A killed process leaves its draft behind, and with a fixed name the
      next write takes that draft's place. By default the name is random, so that writers may race.
    """
    draft = path.with_name(draft_name or f".new-{os.urandom(8).hex()}")
    if draft_name:
        draft.unlink(missing_ok=True)
    first_mode = mode if apply_umask else 0o600
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, first_mode)
    try:
        try:
            write_all(descriptor, data)
            if owner:
                os.fchown(descriptor, *owner)
            if not apply_umask:
                os.fchmod(descriptor, mode)
            if durable:
                sync_file(descriptor)
            else:
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        sync_folder(path.parent)


def write_all(descriptor: int, data: bytes) -> None:
    """Writes every byte, or raises OSError. One `os.write` may take only a part."""
    left = memoryview(data)
    while left:
        written = os.write(descriptor, left)
        left = left[written:]


def sync_file(descriptor: int) -> None:
    """Returns once what was written would outlast a power cut."""
    os.fsync(descriptor)
    if sys.platform == "darwin":
        # There, fsync leaves the data in the drive's cache. Not every file system can do better.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_folder(path: Path) -> None:
    """Returns once the folder's new, renamed and removed names would outlast a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync_file(descriptor)
    finally:
        os.close(descriptor)
