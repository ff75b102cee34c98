"""Where a path points, worked out from its text alone."""

import posixpath
from dataclasses import dataclass

_TEMP_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/var/folders", "/private/var/folders")


@dataclass(frozen=True)
class Places:
    """The folders that give a path its meaning. Each is absolute and normalised."""

    workspace: str
    home: str
    sayso_homes: tuple[str, ...]

    @classmethod
    def of(cls, cwd: str, home: str, sayso_home: str) -> "Places":
        # With no folders given, stand-ins still tell a relative path from `~` and from `/`.
        home = absolute(home, "/") if home else "/home/~"
        homes = (f"{home}/.sayso", sayso_home) if sayso_home else (f"{home}/.sayso",)
        return cls(absolute(cwd, "/") if cwd else "/workspace/~", home, homes)

    def is_scratch(self, path: str) -> bool:
        """Inside the workspace or a temp folder, and not the whole of either."""
        if within(self.workspace, path):
            return False
        roots = [] if within(path, self.home) else [*_TEMP_FOLDERS]
        roots += [] if within(self.home, self.workspace) else [self.workspace]
        return any(within(path, root) and path != root for root in roots)


def absolute(path: str, cwd: str) -> str:
    return "/" + posixpath.normpath(posixpath.join(cwd, path)).lstrip("/")


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
