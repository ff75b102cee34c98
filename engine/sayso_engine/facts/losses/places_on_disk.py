"""Turns a threat's paths into the real ones that they name."""

import glob
import os
import re
from collections.abc import Iterator

from sayso_engine.analysis.paths import is_glob
from sayso_engine.model.acts import UNKNOWN
from sayso_engine.model.stakes.threats import Transfer

_SET_WITH_A_CLASS = re.compile(r"\[[^\[\]]{0,64}(?:\[:\w{1,9}:\][^\[\]]{0,64})+\]")


def real_entry(path: str) -> str:
    """A path with the links on the way to it followed. A link at its end is followed only if a slash comes after."""
    folder, name = os.path.split(path)
    if name in ("", ".", ".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder), name)


def named_by(path: str) -> Iterator[str]:
    """What a path or a glob names on the disk. Brackets may be part of a name, as in `app/[id].tsx`."""
    if UNKNOWN in path:
        return
    if os.path.lexists(path):
        yield path
    if is_glob(path):
        yield from (each for each in glob.iglob(_escaped_start(path), recursive=True) if each != path)


def _escaped_start(pattern: str) -> str:
    """The folders that exist under their very names are no patterns."""
    folder = pattern
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return glob.escape(folder) + as_pythons_glob(pattern[len(folder) :])


def as_pythons_glob(pattern: str) -> str:
    """A shell's glob for `fnmatch`. A set with a class such as `[:lower:]` in it is taken to match any character."""
    return _SET_WITH_A_CLASS.sub("?", pattern).replace("[^", "[!")


def ends_of(transfer: Transfer) -> Iterator[tuple[str, str]]:
    """Each source of a copy or a move, with the path that it gets. A source that is not there yet is given too."""
    is_inside = transfer.goes_inside and (transfer.path.endswith("/") or os.path.isdir(transfer.path))
    for source in list(named_by(transfer.source)) or [transfer.source]:
        if is_inside:
            yield source, os.path.join(transfer.path, os.path.basename(source.rstrip("/")))
        else:
            yield source, transfer.path


def is_repository(folder: str) -> bool:
    """Whether a folder is the top of a working tree. An empty `.git` makes none."""
    return os.path.isfile(f"{folder}/.git") or os.path.lexists(f"{folder}/.git/objects")


def root_above(folder: str) -> str:
    """The top of the working tree that a folder is in, or ""."""
    while len(folder) > 1 and not is_repository(folder):
        folder = os.path.dirname(folder)
    return folder.rstrip("/")
