"""Finding and reading the files that tasks are kept in, as the call will find them when it gets there."""

import json
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from sayso_base import jsonc
from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.paths import absolute, is_glob
from sayso_engine.analysis.shell.lifted_text import MARK
from sayso_engine.model.acts import UNKNOWN, Command, Kind, Source

_FOREIGN = frozenset([Source.DOWNLOAD, Source.DECODED])
_UNUSABLE = re.compile(f"[\x01\x02{MARK}\ud800-\udfff]")
"""The shell's own markers, and halves of a character, which JSON's escapes can spell."""


def is_there(analysis: Analysis, path: str) -> bool:
    """Whether something is at the path, or the call has written it."""
    analysis.spend(6 + len(path) // 64)
    analysis.mind_mounts(path)
    return path in analysis.files or (UNKNOWN not in path and analysis.facts.exists(path))


def first_there(analysis: Analysis, folder: str, names: Iterable[str]) -> str:
    """The path of the first of these files that is in the folder, or ""."""
    for name in names:
        path = f"{folder.rstrip('/')}/{name}"
        if is_there(analysis, path):
            return path
    return ""


def nearest(analysis: Analysis, folder: str, *names: str) -> str:
    """The path of the nearest of these files, in the folder or above it, or ""."""
    if UNKNOWN in folder:
        return ""
    for each in upward(folder):
        if path := first_there(analysis, each, names):
            return path
    return ""


def upward(folder: str) -> Iterator[str]:
    """The folder, and then each that it lies in."""
    while folder != "/":
        yield folder
        folder = folder_of(folder)
    yield "/"


def folder_of(path: str) -> str:
    """The folder that an absolute path lies in."""
    return path.rpartition("/")[0] or "/"


def text_of(analysis: Analysis, path: str, command: Command) -> str:
    """A file's text, with what the call has written to it."""
    analysis.mind_mounts(path)
    written = analysis.written(path)
    if written is None:
        return usable(analysis.on_disk(path))
    if written.sources & _FOREIGN:
        analysis.touch(Kind.EXECUTE, path, command)
    if written.exact:
        return usable(written.text.removeprefix("\ufeff").replace("\r\n", "\n"))
    # The call may have added to the file, edited it, or copied another over it.
    copied = sorted(source for source in written.sources if source[0] == "/" and source != path)
    texts = [analysis.on_disk(each) for each in (path, *copied)]
    added = written.text.strip(f"{UNKNOWN}\n")
    return usable("\n".join(filter(None, [*texts, added])))


def object_in(analysis: Analysis, path: str, command: Command) -> dict[str, Any]:
    """The object in a JSON file. A broken file has none, and its tool would run nothing."""
    text = text_of(analysis, path, command)
    try:
        return as_object(json.loads(text))
    except ValueError:
        analysis.spend(len(text))
    try:
        return as_object(jsonc.loads(text))
    except ValueError:
        return {}


def as_object(value: object) -> dict[str, Any]:
    """A JSON value that should be an object, or an empty one."""
    if isinstance(value, dict):
        return value
    return {}


def as_texts(value: object) -> list[str]:
    """The strings in a JSON value that should be one string, or a list of them."""
    if not isinstance(value, list):
        value = [value]
    return [each for each in value if isinstance(each, str)]


def usable(text: str) -> str:
    """The text without characters that the shell's reader cannot take."""
    return _UNUSABLE.sub("\ufffd", text)


def matches(analysis: Analysis, name: str, glob: str) -> bool:
    """Whether a name is the one that is given, or fits it as a glob."""
    analysis.spend(1 + len(name) // 32)
    if not is_glob(glob):
        return name == glob
    analysis.compile_glob(glob)
    return fnmatchcase(name, glob)


def paths_matching(analysis: Analysis, glob: str, folder: str) -> list[str]:
    """The paths that fit a glob. `**` is any number of folders, apart from hidden ones and installed packages."""
    whole = absolute(glob, folder)
    paths = [""]
    for pattern in whole.split("/")[1:]:
        if pattern == "**":
            paths = _with_all_below(analysis, paths)
        elif is_glob(pattern):
            paths = [each for path in paths for each in _children(analysis, path, pattern)]
        else:
            analysis.spend(len(paths))
            paths = [f"{path}/{pattern}" for path in paths]
    return [path for path in paths if is_there(analysis, path)]


def _children(analysis: Analysis, folder: str, pattern: str) -> list[str]:
    analysis.spend(20)
    analysis.mind_mounts(folder)
    found = []
    for name in analysis.facts.names_in(folder or "/"):
        is_hidden = name.startswith(".") and not pattern.startswith(".")
        if matches(analysis, name, pattern) and not is_hidden:
            found.append(usable(f"{folder}/{name}"))
    return sorted(found)


def _with_all_below(analysis: Analysis, folders: list[str]) -> list[str]:
    found = list(folders)
    for folder in found:
        for child in _children(analysis, folder, "*"):
            analysis.spend(15)
            # A link could lead back up.
            if not child.endswith("/node_modules") and analysis.facts.real(child, folder) == child:
                found.append(child)
    return found
