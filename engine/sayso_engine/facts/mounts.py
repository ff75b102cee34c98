"""The mounts behind which a server or a program answers, so that any look at a path there may hang."""

import re
import time
from pathlib import Path

_FRESH_FOR = 30.0
_SERVED = re.compile(r"nfs\d?|cifs|smb\w*|9p|afs|ceph|glusterfs|lustre|davfs|autofs|fuse(?:blk|\..+)?")
_WITHOUT_A_TABLE = ("/Volumes/", "/net/", "/Network/")
"""Where macOS mounts such things."""


class SlowMounts:
    """Reads the kernel's table of mounts, at most twice a minute."""

    def __init__(self, table: Path = Path("/proc/self/mounts")) -> None:
        self._table = table
        self._folders: tuple[str, ...] = ()
        self._read_at = -_FRESH_FOR

    def folders(self) -> tuple[str, ...]:
        """Each such mount point, with a slash at its end."""
        now = time.monotonic()
        if now - self._read_at >= _FRESH_FOR:
            self._folders = self._read()
            self._read_at = now
        return self._folders

    def _read(self) -> tuple[str, ...]:
        try:
            rows = [line.split() for line in self._table.read_text(errors="replace").splitlines()]
        except OSError:
            return _WITHOUT_A_TABLE
        points = (point for _, point, kind, *_ in rows if _SERVED.fullmatch(kind))
        return tuple(point.replace(r"\040", " ").rstrip("/") + "/" for point in points)
