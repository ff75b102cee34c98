"""Proves an archive from its files and a public key, or names the first record that is wrong."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from sayso_approvals.archive import chain
from sayso_approvals.archive.chain import Link
from sayso_approvals.archive.folder import Folder, Line, Place
from sayso_approvals.archive.signatures import Checkpoint, PublicKey
from sayso_base.times import iso

# A good signature vouches for every line before it, so only one in this many is checked, unless that one is bad.
_SIGNATURES = 500
# How often to look whether a write that is under way has ended, and the seconds between two looks.
_GLANCES = 10
_GLANCE = 0.05
_TORN = "If the archiver was killed as it wrote, it mends this when it starts. If not, the end was tampered with."


class Fault(Struct, frozen=True):
    """The first thing that is wrong with an archive."""

    kind: str
    """changed, removed, reordered, inserted, cut, unsigned, key or empty."""
    record: int
    message: str
    file: str = ""
    line: int = 0


class Proof(Struct, kw_only=True):
    """What `verify` found: the records that are vouched for, and the fault if there is one."""

    ok: bool = False
    key: str
    records: int = 0
    """How many a signature vouches for."""
    first: int = 0
    last: int = 0
    since: str = ""
    until: str = ""
    checkpoint: str = ""
    """The last good one."""
    notes: list[str] = []
    fault: Fault | None = None


class _Pruned(Struct):
    event: str
    archive: str
    through: int
    proof: str


class _Seen(NamedTuple):
    link: Link
    file: str
    line: int


class _RunStart(NamedTuple):
    """The first of the records that one checkpoint covers."""

    seq: int
    file: str
    line: int


class _Unchecked(NamedTuple):
    """A signed line whose signature has not been checked yet."""

    checkpoint: Checkpoint | None
    seq: int
    moment: int


class _Broken(Exception):
    def __init__(self, kind: str, record: int, message: str, file: str = "", line: int = 0) -> None:
        self.fault = Fault(kind, record, message, file, line)


def verify(
    folder: Folder, key: PublicKey, anchors: Sequence[Checkpoint] = (), advance: Callable[[int], None] = lambda _: None
) -> Proof:
    """Checks the whole chain. `anchors` are checkpoints that were kept elsewhere. `advance` is told the bytes read."""
    folder.label()
    walk = _Walk(folder, key, anchors, advance)
    try:
        walk.run()
        walk.proof.ok = True
    except _Broken as broken:
        walk.proof.fault = broken.fault
    return walk.proof


class _Walk:
    def __init__(
        self, folder: Folder, key: PublicKey, anchors: Sequence[Checkpoint], advance: Callable[[int], None]
    ) -> None:
        self._folder = folder
        self._key = key
        self._anchors = anchors
        self._advance = advance
        self.proof = Proof(key=key.text)
        self._unchecked: list[_Unchecked] = []
        self._starts: list[_RunStart] = []
        """Where each run of records that ends in an unchecked checkpoint starts."""

    def run(self) -> None:
        self._check_anchors()
        try:
            last = self._follow()
        finally:
            # A bad signature before the fault that was found comes first.
            self._settle()
        for anchor in self._anchors:
            if anchor.seq > last:
                raise _cut(last + 1, anchor.seq)
            if anchor.seq < self.proof.first:
                self.proof.notes.append(f"The checkpoint of record {anchor.seq} proves nothing: that one was pruned.")
        if self._starts:
            seq, file, line = self._starts[0]
            raise _Broken("unsigned", seq, f"{_span(seq, last)} not signed. {_TORN}", file, line)
        if not last:
            raise _Broken("empty", 1, "There are no records: none was archived yet, or the daily files were removed.")

    def _check_anchors(self) -> None:
        if not self._anchors:
            return
        ours = self._last_checkpoint()
        for anchor in self._anchors:
            if not self._key.signed(anchor):
                message = (
                    f"The checkpoint of record {anchor.seq} was not signed with this key. Either it was copied "
                    "wrongly or is another installation's, or the archive was signed again with another key."
                )
                raise _Broken("key", anchor.seq, message)
            if ours and ours.archive != anchor.archive:
                message = f"The checkpoint is of the archive {anchor.archive}, and this is another, {ours.archive}."
                raise _Broken("key", anchor.seq, message)

    def _last_checkpoint(self) -> Checkpoint | None:
        found = self._folder.last_signed()
        if found is None:
            return None
        _, link = found
        return link.checkpoint

    def _follow(self) -> int:
        """Walks the chain, and gives the last record's number."""
        lines = self._lines()
        before: _Seen | None = None
        anchors = {anchor.seq: anchor.hash for anchor in self._anchors}
        seq = self._start()
        self.proof.first = seq
        for line, number in lines:
            link = chain.parse(line.text)
            if link is None or link.seq != seq or not link.intact:
                raise self._diagnose(seq, link, line, number, (each for each, _ in lines))
            if before is None:
                self.proof.since = iso(link.moment)
            elif link.prev != chain.digest(before.link.line):
                raise self._unlinked(before, _Seen(link, line.file, number))
            if len(self._starts) == len(self._unchecked):
                self._starts.append(_RunStart(seq, line.file, number))
            if link.signed:
                self._unchecked.append(_Unchecked(link.checkpoint, seq, link.moment))
                if len(self._unchecked) == _SIGNATURES:
                    self._settle()
            if anchors and anchors.get(seq, link.hash) != link.hash:
                message = (
                    f"Record {seq} is not the one that the checkpoint vouches for: it, or one before, was changed."
                )
                raise _Broken("changed", seq, message, line.file, number)
            before = _Seen(link, line.file, number)
            seq += 1
        return seq - 1

    def _lines(self) -> Iterator[tuple[Line, int]]:
        """Each line, with its number in its file."""
        end = self._end()
        file = ""
        number = 0
        for line in self._folder.forwards():
            if end and (line.file, line.start) >= end:
                return
            if line.file != file:
                file = line.file
                number = 0
            number += 1
            self._advance(line.end - line.start)
            yield line, number

    def _end(self) -> Place | None:
        """Where to stop, so as not to run into a write that is under way. None if the last line stays unsigned."""
        for _ in range(_GLANCES):
            line = next(self._folder.backwards(), None)
            if line is None:
                break
            link = chain.parse(line.text)
            if link and link.signed:
                return Place(line.file, line.end)
            time.sleep(_GLANCE)
        return None

    def _start(self) -> int:
        """The record that must come first: 1, unless the key's holder has pruned."""
        first = self._folder.first()
        if first is None or first.seq == 1:
            return 1
        ours = self._last_checkpoint()
        for line in self._folder.backwards():
            if b'"event":"audit.pruned"' not in line.text:
                continue
            try:
                leave = msgspec.json.decode(line.text, type=_Pruned)
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue
            is_ours = not ours or ours.archive == leave.archive
            if is_ours and self._key.let_prune(leave.archive, leave.through, leave.proof):
                self.proof.notes.append(f"{_span(1, min(first.seq - 1, leave.through))} pruned under audit.retain.")
                return min(first.seq, leave.through + 1)
        return 1

    def _settle(self) -> None:
        """Checks the signatures that have gathered, and extends the proof as far as they are good."""
        unchecked = self._unchecked
        self._unchecked = []
        if not unchecked:
            return
        good = 0
        if self._is_good(unchecked[-1].checkpoint):
            good = len(unchecked)
        while good < len(unchecked) and self._is_good(unchecked[good].checkpoint):
            good += 1
        if good:
            checkpoint, seq, moment = unchecked[good - 1]
            self.proof.last = seq
            self.proof.until = iso(moment)
            self.proof.checkpoint = str(checkpoint)
            self.proof.records = seq - self.proof.first + 1
        del self._starts[:good]
        if good == len(unchecked):
            return
        checkpoint, last, _ = unchecked[good]
        first, file, line = self._starts[0]
        if checkpoint and not self.proof.records:
            message = (
                f"The first checkpoint, at record {last}, was not signed with this key. "
                "Either the key is not this archive's, or the archive was rewritten from its start."
            )
            raise _Broken("key", first, message, file, line)
        if first == last:
            which = f"Record {first}"
        else:
            which = f"One of the records {first} to {last}"
        message = f"{which} was changed or removed, and the chain made again: the signature at record {last} fails."
        raise _Broken("changed", first, message, file, line)

    def _is_good(self, checkpoint: Checkpoint | None) -> bool:
        return checkpoint is not None and self._key.signed(checkpoint)

    def _unlinked(self, before: _Seen, after: _Seen) -> _Broken:
        """Both lines match their own hashes, so one of them was changed and given a new hash."""
        if self._is_good(before.link.checkpoint):
            before = after
        elif self._unchecked and self._unchecked[-1].seq == before.link.seq:
            self._unchecked.pop()
        seq = before.link.seq
        return _Broken("changed", seq, f"Record {seq} was changed.", before.file, before.line)

    def _diagnose(self, seq: int, link: Link | None, line: Line, number: int, rest: Iterator[Line]) -> _Broken:
        """The fault of a line that should be record `seq` and is not. The lines that follow tell which it is."""
        at = line.file, number
        if link and link.intact and link.seq > seq:
            if any(_is_record(later, seq) for later in rest):
                message = f"Record {seq} was reordered: record {link.seq} is in its place, and it comes later."
                return _Broken("reordered", seq, message, *at)
            return _Broken("removed", seq, f"{_span(seq, link.seq - 1)} removed.", *at)
        following = next(rest, None)
        if following is None and link is None and not line.ended:
            known = max((anchor.seq for anchor in self._anchors), default=0)
            if known >= seq:
                return _cut(seq, known)
            return _Broken("unsigned", seq, f"Record {seq} is torn. {_TORN}", *at)
        if link and link.intact:
            return _Broken("inserted", seq, f"A second record {link.seq} was inserted after record {seq - 1}.", *at)
        if following and _is_record(following, seq):
            return _Broken("inserted", seq, f"A line was inserted after record {seq - 1}.", *at)
        return _Broken("changed", seq, f"Record {seq} was changed.", *at)


def _cut(first: int, last: int) -> _Broken:
    return _Broken("cut", first, f"{_span(first, last)} cut off: the checkpoint was made after record {last}.")


def _span(first: int, last: int) -> str:
    if first == last:
        return f"Record {first} was"
    return f"Records {first} to {last} were"


def _is_record(line: Line, seq: int) -> bool:
    link = chain.parse(line.text)
    return link is not None and link.seq == seq
