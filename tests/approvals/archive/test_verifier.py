import codecs
import hashlib
import json
import random

import pytest

from sayso_approvals.archive import chain
from sayso_approvals.archive.folder import Folder
from sayso_base.errors import Unreadable
from sayso_base.times import DAY
from tests.support.archives import prove, write

START = 20_000 * DAY


def batches(**fields):
    """Three days of 8 records, with a checkpoint after every 4th."""
    return [
        [(START + n // 8 * DAY + n, {"number": n + 1, **fields}) for n in range(at, at + 4)] for at in range(0, 24, 4)
    ]


class Files:
    def __init__(self, folder):
        self.folder = folder
        self.checkpoint = write(folder, batches())
        self.paths = sorted(folder.glob("*.jsonl"))
        self.lines = [line for path in self.paths for line in path.read_bytes().splitlines()]

    def fault(self, *anchors):
        for day, path in enumerate(self.paths):
            lines = self.lines[day * 8 : day * 8 + 8 if day < 2 else None]
            path.write_bytes(b"".join(line + b"\n" for line in lines))
        fault = prove(self.folder, anchors=anchors).fault
        return fault and (fault.kind, fault.record)

    def forge(self, first, last):
        """Change a record, and make the hashes again as far as `last`, as anyone can without the key."""
        self.lines[first - 1] = self.lines[first - 1].replace(b'"test"', b'"lies"')
        for at in range(first - 1, last):
            link = chain.parse(self.lines[at])
            sign = link.signed and (lambda seq, own, link=link: link.signed.decode().replace(link.hash, own))
            self.lines[at] = chain.join(link.record, at + 1, chain.digest(self.lines[at - 1]), sign)


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def test_the_format_is_as_documented(files):
    prev = "0" * 64
    for seq, line in enumerate(files.lines, 1):
        own = hashlib.sha256(line[: line.rindex(b',"hash"')]).hexdigest()
        assert {"seq": seq, "prev": prev, "hash": own}.items() <= json.loads(line)["chain"].items()
        prev = hashlib.sha256(line).hexdigest()
    assert files.fault(files.checkpoint) is None
    assert len(files.paths) == 3


def test_any_changed_byte_is_found_in_its_own_record(files):
    chance = random.Random(6)
    for _ in range(60):
        at = chance.randrange(24)
        line = files.lines[at]
        byte = chance.randrange(len(line))
        files.lines[at] = line[:byte] + bytes([line[byte] ^ 1]) + line[byte + 1 :]
        # Nothing after it vouches for the very last signature, so a bad one leaves its whole batch in doubt.
        in_last_signature = at == 23 and byte > line.index(b"sayso1.")
        expected = [("changed", at + 1)]
        if in_last_signature:
            expected.append(("changed", 21))
        assert files.fault() in expected, files.lines[at]
        files.lines[at] = line


@pytest.mark.parametrize("record", [1, 6, 8, 9, 23])
def test_removing_reordering_and_inserting_are_told_apart(files, record):
    whole = list(files.lines)
    at = record - 1
    del files.lines[at]
    assert files.fault() == ("removed", record)
    files.lines.append(whole[at])
    assert files.fault() == ("reordered", record)
    files.lines = [*whole[:record], whole[at], *whole[record:]]
    assert files.fault() == ("inserted", record + 1)
    files.lines = [*whole[:at], b'{"event":"call"}', *whole[at:]]
    assert files.fault() == ("inserted", record)


@pytest.mark.parametrize(("first", "last", "named"), [(6, 6, 6), (8, 8, 8), (9, 9, 9), (6, 24, 5), (24, 24, 21)])
def test_making_the_hashes_again_does_not_help(files, first, last, named):
    files.forge(first, last)
    assert files.fault() == ("changed", named)


def test_a_forged_end_without_signatures_does_not_verify(files):
    for at in range(10, 24):
        files.lines[at] = chain.join(chain.parse(files.lines[at]).record, at + 1, chain.digest(files.lines[at - 1]))
    assert files.fault() == ("unsigned", 9)


def test_a_cut_off_tail_is_found_with_a_checkpoint(files):
    del files.lines[20:]
    assert files.fault() is None
    assert files.fault(files.checkpoint) == ("cut", 21)
    files.paths[2].write_bytes(files.paths[2].read_bytes()[:-300])
    assert prove(files.folder, anchors=[files.checkpoint]).fault.kind == "cut"
    files.lines.clear()
    assert files.fault() == ("empty", 1)
    assert files.fault(files.checkpoint) == ("cut", 1)


def test_a_missing_day_is_named(files):
    files.paths[1].unlink()
    assert prove(files.folder).fault.message == "Records 9 to 16 were removed."


def test_an_archive_made_again_fails_against_the_real_key_or_an_old_checkpoint(files, tmp_path):
    write(tmp_path / "forged", batches(), key="x" * 32)
    assert prove(tmp_path / "forged").fault.kind == "key"
    (tmp_path / "insider").mkdir()
    (tmp_path / "insider/archive.json").write_bytes((tmp_path / "archive.json").read_bytes())
    write(tmp_path / "insider", batches(lie=True))
    assert prove(tmp_path / "insider").ok
    assert prove(tmp_path / "insider", anchors=[files.checkpoint]).fault.kind == "changed"


def test_a_copy_through_windows_verifies_and_can_be_continued(files):
    for path in (*files.paths, files.folder / "archive.json", files.folder / "public.key"):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert prove(files.folder, anchors=[files.checkpoint]).records == 24
    write(files.folder, [[(START + 2 * DAY + 99, {})]])
    assert prove(files.folder).records == 25
    files.paths[1].write_bytes(files.paths[1].read_bytes().replace(b'"number":11', b'"number":12'))
    assert prove(files.folder).fault.record == 11
    files.paths[0].write_text(files.paths[0].read_text("utf-8-sig"), "utf-16")
    with pytest.raises(Unreadable, match="UTF-16"):
        prove(files.folder)


def test_reading_backwards_gives_the_same_lines(tmp_path):
    chance = random.Random(6)
    write(tmp_path, [[(START + n, {"text": "x" * chance.choice([0, 900, 200_000])}) for n in range(30)]])
    folder = Folder(tmp_path)
    assert list(folder.backwards())[::-1] == list(folder.forwards())
    assert len(list(folder.backwards())) == 30
