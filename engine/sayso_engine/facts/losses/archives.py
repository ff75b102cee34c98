"""The files that unpacking an archive would replace with other contents."""

import os
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from sayso_engine.model.stakes.threats import Unpacking

_LARGEST = 64 * 1024 * 1024
"""A larger archive could not be read in a probe's time, and is passed over."""

_Member = tuple[str, int, Callable[[], bytes]]
"""A file's name, its size, and a way to read it."""


def replaced_by(threat: Unpacking) -> Iterator[str]:
    """The real path of each file that would be replaced."""
    if not os.path.isfile(threat.archive) or os.path.getsize(threat.archive) > _LARGEST:
        return
    for name, size, read in _members(threat.archive):
        if threat.members and not any(fnmatchcase(f"{name}/", f"{each.rstrip('/')}/*") for each in threat.members):
            continue
        path = os.path.join(threat.path, *name.lstrip("/").split("/")[threat.stripped :])
        if os.path.islink(path) or not os.path.isfile(path):
            continue
        if os.path.getsize(path) != size or Path(path).read_bytes() != read():
            yield os.path.realpath(path)


def _members(archive: str) -> Iterator[_Member]:
    """An archive in a format that Python cannot read has none."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            yield from ((each.name, each.size, partial(_from_tar, tar, each)) for each in tar if each.isfile())
    elif zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as packed:
            yield from ((each.filename, each.file_size, partial(packed.read, each)) for each in packed.infolist())


def _from_tar(tar: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    file = tar.extractfile(member)
    assert file, "it is a regular file"
    return file.read()
