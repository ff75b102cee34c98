"""The id that git would give a file's contents, worked out without opening its repository."""

import hashlib
import os

from sayso_engine.facts.local import LocalFacts
from sayso_engine.facts.losses.rebuildable import is_data
from sayso_engine.model.budget import Budget

IN_CONFLICT = "merged"
"""Stands among a file's ids for any contents that have a merge's markers."""
_FILES = LocalFacts()
_LARGEST = 4 * 1024 * 1024


def blob_ids(path: str, budget: Budget) -> set[str]:
    """One id, or two if git may store the file with other line ends. None for a large file, or one of data."""
    size = _FILES.size(path)
    if size > _LARGEST or is_data(path) or not os.path.isfile(path):
        return set()
    budget.spend(20 + size // 128)
    data = _FILES.start(path, size)
    ids = {_blob_id(each) for each in {data, data.replace(b"\r\n", b"\n")}}
    if has_conflict_markers(data):
        ids.add(IN_CONFLICT)
    return ids


def has_conflict_markers(data: bytes) -> bool:
    """Whether a file is as a merge left it, at least in part."""
    return b"\n>>>>>>> " in data and (data.startswith(b"<<<<<<< ") or b"\n<<<<<<< " in data)


def _blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
