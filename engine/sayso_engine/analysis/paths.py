"""Where a path points, worked out from its text alone."""

import posixpath
import re
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase

from sayso_engine.model.acts import UNKNOWN
from sayso_engine.model.agents import Agents

ELSEWHERE = f"/{UNKNOWN}"
"""A folder that cannot be known: after `cd "$x"`, or on another machine."""

_TEMP = re.compile(r"(?:/private)?(?:/tmp|/var/tmp|/var/folders|/dev/shm)/.")
_VITAL = re.compile(
    r"/|/(?:bin|boot|dev|etc|home|lib\w*|opt|proc|root|sbin|srv|sys|usr|var|mnt|media|Applications|Library|System|Users"
    r"|Volumes|private(?:/etc|/var)?|usr/(?:s?bin|lib\w*|local|share|include)|var/lib|System/Library|boot/\w+"
    r"|(?:home|Users)/[^/\0]+)"
)
_OTHERS_HOME = re.compile(r"/(?:root|(?:home|Users)/[^/]+)(?=/|$)")
_EVERYTHING = re.compile(r"\*+|\.\*|\.\[[!^]\.\]\*|\.\?\?\*")
_SYSTEM_SAMPLES = ("/etc", "/usr", "/bin", "/var", "/home", "/lib", "/boot")


class Zone(StrEnum):
    """Where a path lies, by how much a delete there would lose."""

    VITAL = "vital"
    """`/`, a home or a system folder, or all that is in one."""
    WORKSPACE = "workspace"
    """The workspace as a whole."""
    SCRATCH = "scratch"
    """Something in the workspace or in a temp folder."""
    OUTSIDE = "outside"


@dataclass(frozen=True, slots=True)
class Own:
    """What is Sayso's own on the caller's machine."""

    home: str = ""
    pids: frozenset[str] = frozenset()
    redis: str = ""
    """`host:port`, if it is not the private one."""


@dataclass(slots=True)
class Places:
    """The folders that give a path its meaning. Each is absolute and normalised."""

    cwd: str
    workspace: str
    home: str
    own: Own
    agents: Agents

    def portable(self, path: str) -> str:
        """The path as rules spell it: `~` for any home, and `~/.sayso` for Sayso's wherever that is."""
        own = self.own.home
        if own and path.startswith(own) and within(path, own):
            return "~/.sayso" + path[len(own) :]
        if path.startswith(self.home) and within(path, self.home):
            return "~" + path[len(self.home) :]
        if other := _OTHERS_HOME.match(path):
            return "~" + path[other.end() :]
        return path

    def zone(self, path: str) -> Zone:
        """The zone of an absolute path, which may be a glob."""
        whole = path
        if "*" in path:
            whole = _emptied_by(path)
        if _covers(whole, self.home):
            return Zone.VITAL
        if _VITAL.fullmatch(whole) or (is_glob(whole) and any(_covers(whole, each) for each in _SYSTEM_SAMPLES)):
            if whole == self.workspace and whole.startswith(("/srv", "/opt", "/mnt", "/home/", "/Users/")):
                return Zone.WORKSPACE
            return Zone.VITAL
        if _covers(whole, self.workspace):
            if whole == self.workspace:
                return Zone.WORKSPACE
            return Zone.OUTSIDE
        if self.is_in_project(path):
            return Zone.SCRATCH
        if _TEMP.match(path) and not within(path, self.home):
            return Zone.SCRATCH
        return Zone.OUTSIDE

    def is_in_project(self, path: str) -> bool:
        """Whether a path is in the workspace. A session in a home or a system folder does not make all that its own."""
        return within(path, self.workspace) and self.workspace != self.home and not is_vital(self.workspace)

    def riskiest(self, folders: list[str]) -> str:
        """Of the folders that a shell may be in, the one in which a delete would be worst."""
        order = (Zone.SCRATCH, Zone.WORKSPACE, Zone.OUTSIDE, Zone.VITAL)
        return max(folders, key=lambda folder: order.index(self.zone(folder)))


def absolute(path: str, cwd: str) -> str:
    """A path from the root, normalised. One that starts with an unknown part may be anywhere."""
    first = path[:1]
    if first == UNKNOWN:
        path = f"/{path}"
    elif first != "/":
        path = f"{cwd}/{path}"
    if "/." in path or "//" in path or path[-1] == "/":
        # What `..` cancels may stand for any number of folders.
        if UNKNOWN in path and "/.." in path[path.index(UNKNOWN) :]:
            return posixpath.normpath(f"{ELSEWHERE}/{path.rpartition('/..')[2]}").replace("//", "/")
        return "/" + posixpath.normpath(path).lstrip("/")
    return path


def within(path: str, folder: str) -> bool:
    """Whether the path is the folder, or lies in it."""
    return path.startswith(folder) and (len(path) == len(folder) or path[len(folder)] == "/" or folder == "/")


def is_temp(path: str) -> bool:
    """Whether the path lies in one of the system's temp folders."""
    return bool(_TEMP.match(path))


def is_vital(path: str) -> bool:
    """Whether the path is `/`, a system folder or someone's home."""
    return bool(_VITAL.fullmatch(path))


def as_given(word: str, cwd: str) -> str:
    """A word as a path from the root, with its `..` and its last slash left for the disk to resolve."""
    if word[:1] == "/":
        return word
    return f"{cwd.rstrip('/')}/{word}"


def is_glob(path: str) -> bool:
    """Whether the shell would take the path as a pattern."""
    return "*" in path or "?" in path or ("[" in path and path.rfind("]") > path.find("[") + 1)


def glob_cost(glob: str) -> int:
    """What compiling a glob takes from a budget. Each `[` that is never closed has the rest searched again."""
    patterns = [name for name in glob.split("/") if "*" in name or "?" in name or "[" in name]
    return sum(60 + len(each) * (8 + each.count("[", each.rfind("]") + 1) // 16) for each in patterns)


def glob_matches(glob: str, path: str) -> bool:
    """Whether a glob matches as in a shell: folder by folder, and a leading dot only by a dot."""
    patterns = glob.split("/")
    names = path.split("/")
    return len(patterns) == len(names) and all(
        fnmatchcase(name, pattern) and (name[:1] != "." or pattern[:1] == ".")
        for pattern, name in zip(patterns, names, strict=True)
    )


def _emptied_by(glob: str) -> str:
    """`a/*` takes all that is in `a`. Any other path stands for itself."""
    names = glob.split("/")
    while len(names) > 1 and _EVERYTHING.fullmatch(names[-1]):
        names.pop()
    return "/".join(names) or "/"


def _covers(path: str, folder: str) -> bool:
    """Whether deleting the path, which may be a glob, takes the folder with it."""
    if not is_glob(path):
        return within(folder, path)
    return glob_matches(path, "/".join(folder.split("/")[: path.count("/") + 1]))
