"""`trusted.json` in the home: what people have decided about folders. It needs no gateway to read or change."""

import fcntl
import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from sayso_approvals.asks import Trust
from sayso_approvals.errors import BadInput
from sayso_approvals.settings import read_text, stamp_of
from sayso_approvals.stored import FORMAT

_log = logging.getLogger(__name__)


class _File(msgspec.Struct):
    format: int = FORMAT
    folders: tuple[Trust, ...] = ()


class TrustFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp: tuple[int, ...] = ()
        self._trusts: dict[str, Trust] = {}

    def read(self) -> dict[str, Trust]:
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
        """A file that cannot be read trusts nothing."""
        if (stamp := stamp_of(self.path)) != self._stamp:
            self._stamp, self._trusts = stamp, {}
            try:
                self._trusts = self.read()
            except BadInput as error:
                _log.error("%s", error)
        return self._trusts

    def change(self, put: Iterable[Trust] = (), remove: Iterable[str] = ()) -> None:
        """The gateway and a command may both be at it, so it is locked, and replaced whole."""
        with self.path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            trusts, gone = self.read() | {trust.folder: trust for trust in put}, set(remove)
            folders = tuple(trust for folder, trust in sorted(trusts.items()) if folder not in gone)
            with (new := self.path.with_suffix(".new")).open("wb") as file:
                file.write(msgspec.json.format(msgspec.json.encode(_File(folders=folders))) + b"\n")
                file.flush()
                os.fsync(file.fileno())
            new.replace(self.path)
