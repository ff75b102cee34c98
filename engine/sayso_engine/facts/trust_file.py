"""`trusted.json` in the home: what people have decided about folders. It needs no gateway to read or change.

Beside it is a journal. Each change is written there first, and stays until a gateway has put it on record.
"""

import fcntl
import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec

from sayso_approvals.model.asks import Trust
from sayso_approvals.model.formats import FORMAT
from sayso_base.atomic_files import replace_file
from sayso_base.errors import BadInput
from sayso_base.settings import read_text, stamp_of
from sayso_base.times import SECOND

_log = logging.getLogger(__name__)


class _File(msgspec.Struct):
    format: int = FORMAT
    folders: tuple[Trust, ...] = ()


class Change(msgspec.Struct, frozen=True):
    """A decision about a folder, or with no `trust` its withdrawal."""

    folder: str
    trust: Trust | None = None
    at: int = 0
    """When Sayso made it, or first saw it."""


class Journal(msgspec.Struct, frozen=True):
    """The changes that are not yet on record, and the decisions that stand after the last of them."""

    changes: tuple[Change, ...] = ()
    folders: dict[str, Trust] = {}

    def leading_to(self, trusts: Mapping[str, Trust]) -> "Journal":
        """This journal, with the further changes that it takes to arrive at these decisions."""
        now = round(time.time() * SECOND)
        folders = sorted(self.folders.keys() | trusts.keys())
        more = [Change(each, trusts.get(each), now) for each in folders if trusts.get(each) != self.folders.get(each)]
        return Journal((*self.changes, *more), dict(trusts))


class TrustFile:
    """Reads and changes the decisions."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._journal_path = path.with_suffix(".journal")
        self._stamp: tuple[int, ...] = ()
        self._trusts: dict[str, Trust] = {}

    def read(self) -> dict[str, Trust]:
        """The decisions by folder, read afresh. Raises `BadInput` if the file is damaged or of another format."""
        if not self.path.exists():
            return {}
        try:
            file = msgspec.json.decode(read_text(self.path), type=_File)
        except msgspec.DecodeError as error:
            raise BadInput(f"{self.path} is damaged ({error}). Mend it, or delete it to trust nothing.") from error
        if file.format != FORMAT:
            raise BadInput(f"{self.path} is in format {file.format}, and this Sayso reads {FORMAT}. Upgrade Sayso.")
        return {trust.folder: trust for trust in file.folders}

    def current(self) -> Mapping[str, Trust]:
        """The decisions by folder, cached until the file changes. A file that cannot be read trusts nothing."""
        stamp = stamp_of(self.path)
        if stamp != self._stamp:
            self._stamp = stamp
            self._trusts = {}
            try:
                self._trusts = self.read()
            except BadInput as error:
                _log.error("%s", error)
        return self._trusts

    def stamp(self) -> object:
        """Changes whenever there may be something new to record."""
        return stamp_of(self.path), stamp_of(self._journal_path)

    def change(self, put: Iterable[Trust] = (), remove: Iterable[str] = ()) -> None:
        """Adds and withdraws decisions, under a lock, since the gateway and a command may both be at it."""
        with self._locked():
            before = self.read()
            after = before | {trust.folder: trust for trust in put}
            for folder in remove:
                after.pop(folder, None)
            # What was changed by hand, or by a release that kept no journal, comes first.
            _write(self._journal_path, self._journal().leading_to(before).leading_to(after))
            _write(self.path, _File(folders=tuple(after[folder] for folder in sorted(after))))

    def unrecorded(self) -> Journal:
        """All that has changed since `mark_recorded`, by hand too."""
        try:
            with self._locked():
                return self._journal().leading_to(self.current())
        except OSError:
            # Where the lock cannot be made, no command can be in the middle of a change.
            return self._journal().leading_to(self.current())

    def mark_recorded(self, recorded: Journal) -> None:
        """Take what `unrecorded` gave out of the journal. What has been added since stays."""
        with self._locked():
            journal = self._journal()
            done = 0
            for change, recorded_change in zip(journal.changes, recorded.changes, strict=False):
                if change != recorded_change:
                    break
                done += 1
            if left := journal.changes[done:]:
                _write(self._journal_path, Journal(left, journal.folders))
            else:
                _write(self._journal_path, Journal((), recorded.folders))

    def _journal(self) -> Journal:
        try:
            return msgspec.json.decode(self._journal_path.read_bytes(), type=Journal)
        except FileNotFoundError:
            return Journal()
        except (OSError, msgspec.DecodeError) as error:
            _log.error("%s cannot be read (%s), so it starts afresh.", self._journal_path, error)
            return Journal()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self.path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def _write(path: Path, value: msgspec.Struct) -> None:
    replace_file(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")
