"""Reads an archive's files, forwards or backwards, a line at a time."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from sayso_approvals.archive.chain import Link, parse
from sayso_approvals.model.formats import FORMAT
from sayso_base.errors import Unreadable
from sayso_base.settings import read_text
from sayso_base.times import from_iso, iso

_DAILY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}\.jsonl")
_BLOCK = 64 * 1024


class Label(msgspec.Struct, frozen=True):
    """What `archive.json` says."""

    format: int
    archive: str
    namespace: str


class _Versioned(msgspec.Struct):
    format: int


class Place(NamedTuple):
    """A file's name, and a number of bytes into it."""

    file: str = ""
    offset: int = 0


class Line(NamedTuple):
    """One line of a daily file, and its offsets there."""

    text: bytes
    """Without a byte-order mark or a line ending."""
    file: str
    start: int
    end: int
    ended: bool
    """False if it has no line ending, as when a write is under way or was cut short."""


def file_for(moment: int) -> str:
    """The name of the daily file for a moment. Days are UTC's."""
    return f"{iso(moment)[:10]}.jsonl"


def day_of(name: str) -> int:
    """The first moment of a daily file's day."""
    return from_iso(f"{name.removesuffix('.jsonl')}T00:00Z")


class Folder:
    """An archive's folder, for reading. It takes no lock, so an archiver may be writing meanwhile."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.label_file = path / "archive.json"
        self.key_file = path / "public.key"
        self.clock_file = path / "clock.json"

    def label(self) -> Label | None:
        """The archive's label, or None if the folder has none. Raises Unreadable."""
        if not self.label_file.exists():
            return None
        text = read_text(self.label_file)
        try:
            self.check_format(msgspec.json.decode(text, type=_Versioned).format)
            return msgspec.json.decode(text, type=Label)
        except msgspec.DecodeError as error:
            raise Unreadable(f"{self.label_file} is damaged ({error}). Restore it from a backup.") from error

    def check_format(self, found: object) -> None:
        """Raises Unreadable unless this release reads that format."""
        if found != FORMAT:
            raise Unreadable(
                f"{self.path} holds data in format {found}, and this Sayso reads format {FORMAT}. Upgrade Sayso."
            )

    def files(self) -> list[str]:
        """The daily files, oldest first."""
        if not self.path.is_dir():
            return []
        return sorted(each.name for each in self.path.iterdir() if _DAILY.fullmatch(each.name))

    def size(self, start: Place | None = None) -> int:
        """The bytes in the daily files, from `start` on."""
        first, offset = start or Place()
        return sum((self.path / name).stat().st_size for name in self.files() if name >= first) - offset

    def forwards(self, start: Place | None = None) -> Iterator[Line]:
        """The lines from `start` on, oldest first. Empty ones are left out."""
        first, offset = start or Place()
        for name in self.files():
            if name == first:
                yield from self._forwards(name, offset)
            elif name > first:
                yield from self._forwards(name, 0)

    def backwards(self, only: str = "") -> Iterator[Line]:
        """The lines of all the daily files, or of the `only` one, newest first. Empty ones are left out."""
        names = [only] if only else self.files()
        for name in reversed(names):
            yield from self._backwards(name)

    def first(self) -> Link | None:
        """The oldest record."""
        for line in self.forwards():
            if link := parse(line.text):
                return link
        return None

    def last_in(self, name: str) -> Link | None:
        """The last line of one daily file, unless that is no record."""
        return next((parse(line.text) for line in self.backwards(name)), None)

    def last_signed(self) -> tuple[Line, Link] | None:
        """The newest line that carries a checkpoint. The signature is not checked."""
        for line in self.backwards():
            link = parse(line.text)
            if link and link.signed:
                return line, link
        return None

    def _forwards(self, name: str, at: int) -> Iterator[Line]:
        try:
            file = (self.path / name).open("rb", buffering=_BLOCK)
        except FileNotFoundError:  # pruned since it was listed
            return
        with file:
            self._check_encoding(name, file.read(2))
            file.seek(at)
            for raw in file:
                line = _line(raw, name, at)
                at = line.end
                if line.text:
                    yield line
                if not line.ended:  # what a writer adds next would be taken for a line of its own
                    return

    def _backwards(self, name: str) -> Iterator[Line]:
        try:
            file = (self.path / name).open("rb")
        except FileNotFoundError:
            return
        with file:
            self._check_encoding(name, file.read(2))
            at = file.seek(0, os.SEEK_END)
            held = b""
            while at:
                step = min(at, max(_BLOCK, len(held)))
                at = file.seek(at - step)
                held = file.read(step) + held
                end = len(held)
                while end:
                    start = held.rfind(b"\n", 0, end - 1) + 1
                    if start == 0 and at > 0:  # the line may start in a block that is still unread
                        break
                    line = _line(held[start:end], name, at + start)
                    if line.text:
                        yield line
                    end = start
                held = held[:end]

    def _check_encoding(self, name: str, start: bytes) -> None:
        if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise Unreadable(
                f"{self.path / name} was saved again as UTF-16, as PowerShell's `>` does. "
                "Copy the original file as it is, or convert this one to UTF-8."
            )


def _line(raw: bytes, name: str, start: int) -> Line:
    text = raw
    if start == 0:
        text = raw.removeprefix(codecs.BOM_UTF8)
    return Line(text.rstrip(b"\r\n"), name, start, start + len(raw), raw.endswith(b"\n"))
