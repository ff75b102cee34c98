"""Reads an archive's files, forwards or backwards, a line at a time."""

import codecs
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
    text: bytes
    """Without a byte-order mark or a line ending."""
    file: str
    start: int
    end: int
    ended: bool


def file_for(moment: int) -> str:
    return f"{iso(moment)[:10]}.jsonl"


def day_of(name: str) -> int:
    """The first moment of a daily file's day."""
    return from_iso(f"{name.removesuffix('.jsonl')}T00:00Z")


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.label_file = path / "archive.json"
        self.key_file = path / "public.key"
        self.clock_file = path / "clock.json"

    def label(self) -> Label | None:
        if not self.label_file.exists():
            return None
        text = read_text(self.label_file)
        try:
            self.check_format(msgspec.json.decode(text, type=_Versioned).format)
            return msgspec.json.decode(text, type=Label)
        except msgspec.DecodeError as error:
            raise Unreadable(f"{self.label_file} is damaged ({error}). Restore it from a backup.") from error

    def check_format(self, found: object) -> None:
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
        first, offset = start or Place()
        return sum((self.path / name).stat().st_size for name in self.files() if name >= first) - offset

    def forwards(self, start: Place | None = None) -> Iterator[Line]:
        first, offset = start or Place()
        for name in self.files():
            if name >= first:
                yield from self._forwards(name, offset if name == first else 0)

    def backwards(self, only: str = "") -> Iterator[Line]:
        for name in [only] if only else reversed(self.files()):
            yield from self._backwards(name)

    def first(self) -> Link | None:
        return next((link for line in self.forwards() if (link := parse(line.text))), None)

    def last_in(self, name: str) -> Link | None:
        """The last line of one daily file, unless that is no record."""
        return next((parse(line.text) for line in self.backwards(name)), None)

    def last_signed(self) -> tuple[Line, Link] | None:
        for line in self.backwards():
            if (link := parse(line.text)) and link.signed:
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
            at, held = file.seek(0, 2), b""
            while at:
                step = min(at, max(_BLOCK, len(held)))
                at = file.seek(at - step)
                held = file.read(step) + held
                end = len(held)
                while end and ((start := held.rfind(b"\n", 0, end - 1) + 1) or not at):
                    if (line := _line(held[start:end], name, at + start)).text:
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
    text = raw if start else raw.removeprefix(codecs.BOM_UTF8)
    return Line(text.rstrip(b"\r\n"), name, start, start + len(raw), raw.endswith(b"\n"))
