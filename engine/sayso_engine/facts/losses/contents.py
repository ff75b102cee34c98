"""The id that git would give a file's contents, worked out without opening its repository."""

import hashlib
import os

from sayso_engine.facts.losses.rebuildable import is_data
from sayso_engine.model.budget import Budget
from sayso_engine.model.facts import Facts

_LARGEST = 4 * 1024 * 1024


def blob_ids(path: str, facts: Facts, budget: Budget) -> set[str]:
    """One id, or two if git may store the file with other line ends. None for a large file, or one of data."""
    size = facts.size(path)
    if size > _LARGEST or is_data(path) or not os.path.isfile(path):
        return set()
    budget.spend(20 + size // 128)
    data = facts.start(path, size)
    return {_blob_id(each) for each in {data, data.replace(b"\r\n", b"\n")}}


def _blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
