import errno
import os
import stat

import pytest

from sayso_base.atomic_files import replace_file


@pytest.fixture
def path(tmp_path):
    file = tmp_path / "file"
    file.write_bytes(b"old")
    return file


@pytest.fixture
def umask():
    before = os.umask(0o022)
    yield os.umask
    os.umask(before)


def names(folder):
    return sorted(each.name for each in folder.iterdir())


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_reader_of_the_old_file_still_sees_all_of_it(path):
    with path.open("rb") as reader:
        replace_file(path, b"new")
        assert reader.read() == b"old"
    assert path.read_bytes() == b"new"
    assert names(path.parent) == ["file"]


def test_the_file_is_private_by_default(path):
    replace_file(path, b"new")
    assert mode_of(path) == 0o600


@pytest.mark.parametrize(
    ("mask", "apply_umask", "expected"), [(0o077, False, 0o640), (0o077, True, 0o600), (0o022, True, 0o640)]
)
def test_the_umask_narrows_the_mode_only_on_request(path, umask, mask, apply_umask, expected):
    umask(mask)
    replace_file(path, b"new", mode=0o640, apply_umask=apply_umask)
    assert mode_of(path) == expected


def test_the_owner_is_set_before_the_file_takes_its_place(path, monkeypatch):
    seen = []
    monkeypatch.setattr(os, "fchown", lambda _, user, group: seen.append((user, group, path.read_bytes())))
    replace_file(path, b"new", owner=(12, 34))
    assert seen == [(12, 34, b"old")]


def test_short_writes_lose_nothing(path, monkeypatch):
    write = os.write
    monkeypatch.setattr(os, "write", lambda descriptor, data: write(descriptor, data[:2]))
    replace_file(path, b"a longer text")
    assert path.read_bytes() == b"a longer text"


@pytest.mark.parametrize("draft_name", ["", ".new"])
@pytest.mark.parametrize("step", ["write", "fsync"])
def test_a_full_disk_leaves_the_old_file_and_no_draft(path, monkeypatch, step, draft_name):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, step, full)
        replace_file(path, b"new", draft_name=draft_name)
    assert path.read_bytes() == b"old"
    assert names(path.parent) == ["file"]


def test_a_named_draft_that_a_kill_left_behind_is_cleared_by_the_next_write(path):
    path.with_name(".new").write_bytes(b"half of something longer")
    replace_file(path, b"new", draft_name=".new")
    assert path.read_bytes() == b"new"
    assert names(path.parent) == ["file"]


def test_a_durable_write_syncs_the_file_before_the_rename_and_the_folder_after(path, monkeypatch):
    synced = []

    def note(descriptor):
        is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
        synced.append((is_folder, path.read_bytes()))

    monkeypatch.setattr(os, "fsync", note)
    replace_file(path, b"new", durable=True)
    assert synced == [(False, b"old"), (True, b"new")]
