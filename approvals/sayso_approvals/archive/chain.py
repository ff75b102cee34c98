"""One line of the archive: a record, with `chain` as its last key. This format is public.

    {"id":"…","at":"…",…,"chain":{"seq":7,"prev":"…","hash":"…","checkpoint":"…"}}

`seq` counts from 1. `prev` is the SHA-256 of the whole line before, without its line ending. `hash` is the SHA-256 of
this line up to `,"hash"`. The last line of each write has a `checkpoint`, which signs its `hash`.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

import msgspec

from sayso_approvals.archive.signatures import Checkpoint
from sayso_approvals.stores.audit_stream import id_moment
from sayso_base.times import from_iso

ORIGIN = "0" * 64
"""The `prev` of the first record."""

_OPENING = b',"chain":{"seq":'
_CHAIN = re.compile(
    rb',"chain":\{"seq":([1-9][0-9]{0,17}),"prev":"([0-9a-f]{64})"(,)"hash":"([0-9a-f]{64})"'
    rb'(?:,"checkpoint":"(sayso1\.[0-9a-f]{12}\.[1-9][0-9]{0,17}\.[0-9a-f]{64}\.[\w-]{86})")?\}\}'
)
_ID = re.compile(rb'\{"id":"([0-9]{1,15}-[0-9]{1,20})"')
_DATE = re.compile(rb'\{"id":"[0-9-]+","at":"([0-9T:.-]+Z)"')


class Link(NamedTuple):
    """One line of the archive, parsed."""

    line: bytes
    id: str
    seq: int
    prev: str
    hash: str
    signed: bytes | None
    """The checkpoint's text, if the line has one."""
    chain_at: int
    """Where `,"chain"` starts in the line."""
    hash_at: int
    """Where `,"hash"` starts in the line."""

    @property
    def record(self) -> bytes:
        """The record as Redis gave it, without `chain`."""
        return self.line[: self.chain_at] + b"}"

    @property
    def moment(self) -> int:
        """The record's date, from `at`. A line that was damaged there goes by its id."""
        if date := _DATE.match(self.line):
            with suppress(ValueError):
                return from_iso(date[1].decode())
        return id_moment(self.id)

    @property
    def intact(self) -> bool:
        """Whether the line matches its own hash."""
        return digest(self.line[: self.hash_at]) == self.hash

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The line's checkpoint, or None if it has none or has another line's. The signature is not checked."""
        if not self.signed:
            return None
        found = Checkpoint.parse(self.signed.decode())
        if found.seq != self.seq or found.hash != self.hash:
            return None
        return found


def digest(data: bytes) -> str:
    """The hash that `prev` and `hash` hold."""
    return sha256(data).hexdigest()


def encode(record: object) -> bytes:
    """Compact JSON, as the archive holds it."""
    return msgspec.json.encode(record)


def join(record: bytes, seq: int, prev: str, sign: Callable[[int, str], Checkpoint] | None = None) -> bytes:
    """The line for an encoded record, without a line ending. With `sign`, it carries a checkpoint."""
    start = b'%b%b%d,"prev":"%b"' % (record[:-1], _OPENING, seq, prev.encode())
    own = digest(start)
    signed = ""
    if sign:
        signed = f',"checkpoint":"{sign(seq, own)}"'
    return start + f',"hash":"{own}"{signed}}}}}'.encode()


def parse(line: bytes) -> Link | None:
    """The line's parts, or None if it is not in the archive's format. No hash is checked."""
    chain = _CHAIN.fullmatch(line, max(0, line.rfind(_OPENING)))
    name = _ID.match(line)
    if not chain or not name:
        return None
    seq, prev, _, own, signed = chain.groups()
    return Link(line, name[1].decode(), int(seq), prev.decode(), own.decode(), signed, chain.start(), chain.start(3))
