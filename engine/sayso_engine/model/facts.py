"""What judging may know of the caller's files. It is the only way that a verdict can depend on a disk."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from sayso_approvals.model.asks import Trust


def as_text(data: bytes) -> str:
    """A file's bytes as text, with plain line ends."""
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


class Facts:
    """The questions that judging may ask about files. This base class knows nothing, as for a remote caller."""

    sees_files = False

    def text(self, path: str) -> str | None:
        """The contents of a small text file."""
        return None

    def size(self, path: str) -> int:
        """The length in bytes of a regular file, or 0."""
        return 0

    def start(self, path: str, length: int) -> bytes:
        """Up to this many bytes from the start of a regular file of any size."""
        return b""

    def exists(self, path: str) -> bool:
        """Whether a file or a folder is known to be at the path."""
        return False

    def is_folder(self, path: str) -> bool:
        """Whether a folder is known to be at the path."""
        return False

    def names_in(self, folder: str) -> Iterator[str]:
        """The names in a folder, one at a time, so that a huge one can be paid for as it is read."""
        return iter(())

    def changed_at(self, path: str) -> int:
        """When a file was last written, in nanoseconds. 0 if that is not known."""
        return 0

    def slow_mounts(self) -> tuple[str, ...]:
        """The folders, each with a slash at its end, in which any of these questions may hang."""
        return ()

    def real(self, path: str, below: str = "") -> str:
        """The path with its symbolic links followed. It is left as it is if there are none under the folder `below`."""
        return path

    def project(self, cwd: str, home: str) -> tuple[str, list[Path]]:
        """The workspace that `cwd` is in, and the `.sayso.toml` files that apply there."""
        return cwd, []

    def trusted(self) -> Mapping[str, Trust]:
        """What people have decided about folders."""
        return {}
