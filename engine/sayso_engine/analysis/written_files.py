"""What a call has written so far, for the commands after it that read or run those files."""

from sayso_engine.analysis.footprints import FileState
from sayso_engine.model.acts import Flow, joined


class WrittenFiles:
    """Files' contents by path. Appends are kept in pieces until a file is read, so that they cost linear time."""

    def __init__(self) -> None:
        self._pieces: dict[str, list[Flow]] = {}

    def __contains__(self, path: str) -> bool:
        return path in self._pieces

    def __len__(self) -> int:
        return len(self._pieces)

    def get(self, path: str) -> Flow | None:
        """All that the file holds, or None if the call has not written it."""
        pieces = self._pieces.get(path)
        if not pieces:
            return None
        pieces[:] = [joined(pieces)]
        return pieces[0]

    def state(self, path: str) -> FileState:
        """What to compare, to tell later whether the file has changed."""
        if path not in self._pieces:
            return None
        return tuple(self._pieces[path])

    def put(self, path: str, flow: Flow) -> None:
        """Replace what the file holds."""
        self._pieces[path] = [flow]

    def empty(self, path: str) -> None:
        """Note that the file was opened with `>`, and nothing is written yet."""
        self._pieces[path] = []

    def is_empty(self, path: str) -> bool:
        """Whether the file was emptied, and nothing has been written to it since."""
        return self._pieces.get(path) == []

    def append(self, path: str, flow: Flow) -> None:
        """Add to what the file holds."""
        self._pieces.setdefault(path, []).append(flow)
