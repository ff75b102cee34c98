"""Changes an archive's files. Every method blocks, and what it wrote is on disk when it returns."""

import fcntl
import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path

from sayso_approvals.archive import chain
from sayso_approvals.archive.chain import Link
from sayso_approvals.archive.folder import Folder, Label, Place, day_of, file_for
from sayso_approvals.archive.signatures import Signer
from sayso_approvals.model.formats import FORMAT
from sayso_base.atomic_files import replace_file, sync_file, sync_folder, write_all
from sayso_base.errors import Conflict
from sayso_base.times import DAY

_MOVE_ON = "give audit.dir a folder of its own"
_FILE_MODE = 0o640


class Writer:
    """The only writer of one archive's folder, from `open` to `close`."""

    def __init__(self, folder: Folder, signer: Signer, namespace: str) -> None:
        self._folder = folder
        self._signer = signer
        self._namespace = namespace
        self._lock: int | None = None
        self._end = Place()
        """Where the head's line ends."""
        self.archive = ""
        """The archive's id, or "" while the folder holds none."""
        self.head: Link | None = None
        """The last signed line. Only a write that was cut short leaves anything after it."""
        self.oldest = 1
        """The `seq` of the first record that has not been pruned."""

    @property
    def seq(self) -> int:
        """The number of the head, or 0."""
        if self.head is None:
            return 0
        return self.head.seq

    @property
    def reached(self) -> int:
        """The date of the head, or 0. A date beyond the day of its file was in doubt, and gives way to that day."""
        if self.head is None:
            return 0
        with suppress(ValueError):  # renamed by hand, to no day at all
            return min(self.head.moment, day_of(self._end.file) + DAY)
        return self.head.moment

    def open(self) -> None:
        """Lock the folder, make sure that it is ours, and find its head. Nothing in it is changed."""
        folder = self._folder
        self._take_lock()
        label = folder.label()
        if label is None and folder.files():
            raise Conflict(f"{folder.path} has daily files but no archive.json. Restore that file, or {_MOVE_ON}.")
        if label and label.namespace != self._namespace:
            raise Conflict(
                f"{folder.path} is the archive of the namespace '{label.namespace}', not of '{self._namespace}'. "
                f"Correct redis.namespace, or {_MOVE_ON}."
            )
        if folder.key_file.exists() and self._signer.public.text.encode() not in folder.key_file.read_bytes():
            raise Conflict(
                f"{folder.path} is signed with another key, so it is another installation's archive, or the key has "
                f"changed. Set audit.signing_key to the secret that it was made with, or {_MOVE_ON}."
            )
        self.archive = label.archive if label else ""
        self.head = None
        self._end = Place()
        if found := folder.last_signed():
            line, link = found
            signed = link.checkpoint
            if not (link.intact and signed and signed.archive == self.archive and self._signer.public.signed(signed)):
                raise Conflict(
                    f"The last checkpoint in {folder.path / line.file} is not this archiver's. "
                    f"Run `sayso audit verify`, then restore the folder from a backup, or {_MOVE_ON}."
                )
            self.head = link
            self._end = Place(line.file, line.end)
        self.oldest = self._first_seq()

    def close(self) -> None:
        """Release the folder's lock."""
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def establish(self) -> None:
        """Make the folder an archive, if it is none yet."""
        if not self._folder.key_file.exists():
            self.put(self._folder.key_file, self._signer.public.text.encode() + b"\n")
        if not self.archive:
            label = Label(FORMAT, secrets.token_hex(6), self._namespace)
            self.put(self._folder.label_file, chain.encode(label) + b"\n")
            self.archive = label.archive

    def mend(self, *, keep: bool) -> None:
        """Cut off what follows the head. That is never signed as it stands, since anyone could have put it there.

        With `keep`, it is first copied to a `.torn` file.
        """
        path = self._folder.path
        if keep:
            torn = b"".join(line.text + b"\n" for line in self._folder.forwards(self._end))
            if torn:
                self.put(path / f"after-{self.seq}-{chain.digest(torn)[:8]}.torn", torn)
        for name in self._folder.files():
            if name > self._end.file:
                (path / name).unlink()
        if self.head:
            with (path / self._end.file).open("r+b", buffering=0) as file:
                if file.seek(0, os.SEEK_END) > self._end.offset:
                    file.truncate(self._end.offset)
                file.seek(self._end.offset - 1)
                if file.read(1) != b"\n":
                    file.write(b"\n")
                # A killed archiver may have written its last batch, and not synced it.
                sync_file(file.fileno())
                self._end = Place(self._end.file, file.tell())
        sync_folder(self._folder.path)

    def append(self, records: Sequence[tuple[int, bytes]]) -> None:
        """Add encoded records, each given with its moment. One dated before the newest file goes into that file."""
        if not self._undisturbed():
            raise Conflict(f"Something else has changed {self._folder.path}. Run `sayso audit verify`.")
        for name, batch in groupby(records, lambda each: file_for(each[0])):
            self._append(max(name, self._end.file), [record for _, record in batch])

    def after(self, seq: int) -> Iterator[Link]:
        """The records that follow record `seq`, up to the head."""
        for line in self._folder.forwards(self._place_of(seq)):
            if Place(line.file, line.start) < self._end:
                link = chain.parse(line.text)
                if link and link.seq > seq:
                    yield link

    def expired(self, before: int, doubt: Callable[[int], int]) -> tuple[list[str], int]:
        """The oldest files whose records are all older than that, and the last record in them.

        `doubt` says, for a record's `seq`, how much later than its date it may really have been made.
        """
        names = [name for name in self._folder.files() if name < file_for(before)]
        count = 0
        through = 0
        for number, name in enumerate(names, 1):
            last = self._folder.last_in(name)
            # A file's name and dates can be changed by hand, so only a signed date counts.
            if last is None or not last.intact:
                break
            checkpoint = last.checkpoint
            if checkpoint is None or not self._signer.public.signed(checkpoint):
                break
            # A file that ends under a wrong clock has no known age. It goes with the first later one that has.
            if name <= file_for(last.moment) < file_for(max(0, before - doubt(last.seq))):
                count = number
                through = last.seq
        return names[:count], through

    def remove(self, names: Sequence[str]) -> None:
        """Delete these daily files, except the one that holds the head."""
        for name in names:
            if name != self._end.file:
                (self._folder.path / name).unlink(missing_ok=True)
                sync_folder(self._folder.path)
        self.oldest = self._first_seq()

    def put(self, path: Path, data: bytes) -> None:
        """Write a file in the folder, whole or not at all."""
        replace_file(path, data, mode=_FILE_MODE, apply_umask=True, durable=True, draft_name=".new")

    def _first_seq(self) -> int:
        first = self._folder.first()
        if first is None:
            return 1
        return first.seq

    def _place_of(self, seq: int) -> Place:
        """Where record `seq` starts, or else the nearest before it, or else the archive's start."""
        if seq >= self.oldest:
            for line in self._folder.backwards():
                place = Place(line.file, line.start)
                if place < self._end:
                    link = chain.parse(line.text)
                    if link and link.seq <= seq:
                        return place
        return Place()

    def _chained(self, records: Sequence[bytes]) -> list[bytes]:
        """The lines that continue the chain with these records. The last is signed."""
        prev = chain.ORIGIN
        if self.head:
            prev = chain.digest(self.head.line)
        *unsigned, last = records
        lines = []
        for seq, record in enumerate(unsigned, self.seq + 1):
            line = chain.join(record, seq, prev)
            lines.append(line)
            prev = chain.digest(line)
        sign = partial(self._signer.checkpoint, self.archive)
        lines.append(chain.join(last, self.seq + len(records), prev, sign))
        return lines

    def _append(self, name: str, records: Sequence[bytes]) -> None:
        lines = self._chained(records)
        data = b"\n".join(lines) + b"\n"
        is_new = name != self._end.file
        start = 0 if is_new else self._end.offset
        descriptor = os.open(self._folder.path / name, os.O_WRONLY | os.O_APPEND | os.O_CREAT, _FILE_MODE)
        try:
            write_all(descriptor, data)
            sync_file(descriptor)
            if is_new:
                sync_folder(self._folder.path)
        except OSError:
            # After a failed sync the bytes can still be read back, although they may never reach the disk.
            with suppress(OSError):
                os.ftruncate(descriptor, start)
            raise
        finally:
            os.close(descriptor)
        self.head = chain.parse(lines[-1])
        self._end = Place(name, start + len(data))

    def _undisturbed(self) -> bool:
        try:
            size = (self._folder.path / self._end.file).stat().st_size
            return self._holds_lock() and (not self.head or size == self._end.offset)
        except FileNotFoundError:
            return False

    def _holds_lock(self) -> bool:
        lock = self._folder.path / "lock"
        return self._lock is not None and lock.exists() and os.path.samestat(os.fstat(self._lock), lock.stat())

    def _take_lock(self) -> None:
        if self._holds_lock():
            return
        self.close()
        self._folder.path.mkdir(mode=0o750, parents=True, exist_ok=True)
        lock = os.open(self._folder.path / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(lock)
            if isinstance(error, BlockingIOError):
                raise Conflict(f"Another archiver is running in {self._folder.path}. Run only one.") from None
            raise
        self._lock = lock
