"""What a command may write and see. Working it out changes nothing on disk; the backends enforce it."""

import os
import sys

from . import known_paths, repository
from .errors import NotRun

LAUNCHER = "sandbox"
STATE = "sandbox.d"
SOCKET = "gateway.sock"
_MOST_LINKS = 40


class Request:
    """What was asked for. `folder` decides the workspace, and `own` is where Sayso is installed."""

    mode = "required"
    network = True
    agent = ""
    writable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()

    def __init__(self, folder: str, home: str, user_home: str, own: list[str]) -> None:
        self.folder, self.home, self.user_home, self.own = folder, home, user_home, own
        self.environ = dict(os.environ)


def within(path: str, *folders: str) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


class Policy:
    """Every path is free of symbolic links. In `read_only` and `to_make`, a folder ends in `/`."""

    def __init__(self, request: Request) -> None:
        self._request, self._links = request, dict[str, str]()
        self.network = request.network
        self.user_home = os.path.realpath(request.user_home)
        self.home = os.path.realpath(request.home)
        self.folder = os.path.realpath(request.folder)
        self.workspace = repository.workspace_of(self.folder, self.user_home)
        self.git = repository.git_folders(self.workspace)
        self.path = [each for each in request.environ.get("PATH", os.defpath).split(":") if each.startswith("/")]
        self.python = os.path.realpath(sys.executable)
        self._agents = known_paths.agent_files(self.user_home, request.environ)
        self.to_make: list[str] = []
        """Caches and an agent's state that are missing, and could not be made from inside."""
        # This file would send git to another folder for its configuration, and git takes no empty one in its place.
        self.absent = [path for each in self.git[:1] if not os.path.lexists(path := f"{each}/commondir")]
        """What is not there, is not to be, and can have no placeholder."""
        self.writable = self._writable()
        self.hidden = self._hidden()
        self.read_only = self._read_only()
        self.links = {path: to for path, to in self._links.items() if within(os.path.dirname(path), *self.writable)}
        """Links on the way to a protected path, which the command could replace."""
        self.read_only += [
            f"{parent}/"
            for parent in map(os.path.dirname, self.links)
            if os.path.basename(parent) in known_paths.AGENT_FOLDERS and parent not in self.writable
        ]
        self._check()

    @property
    def environment(self) -> dict[str, str]:
        """Without Sayso's secrets, or the addresses of sockets that are out of reach."""
        kept = {
            name: value
            for name, value in self._request.environ.items()
            if name not in (*known_paths.SOCKET_VARIABLES, "SAYSO_TOKEN", "SAYSO_KEY")
            and not (name.startswith("SAYSO_") and "__" in name)
        }
        return kept | {"SAYSO_SANDBOX": "1"}

    @property
    def needed(self) -> list[str]:
        """What must stay in sight even if it lies in a folder that the sandbox makes private."""
        own = [sys.base_prefix, *self._request.own, *self.path]
        return [self.user_home, *{os.path.realpath(each) for each in own if os.path.isdir(each)}]

    def _writable(self) -> list[str]:
        found = [self.workspace, *self.git[:1]]
        for path in self._request.writable:
            if os.path.exists(path := self._expanded(path)):
                found.append(self._unless_planted(path))
        for name, program in known_paths.CACHES.items():
            name = name.replace(".cache/", "Library/Caches/") if sys.platform == "darwin" and program != "uv" else name
            if os.path.isdir(path := f"{self.user_home}/{name}"):
                found.append(self._unless_planted(path))
            elif program and any(os.access(f"{each}/{program}", os.X_OK) for each in self.path):
                found.append(self._made(f"{path}/"))
        for path in self._agents[self._request.agent].state if self._request.agent else ():
            found.append(self._unless_planted(path) if os.path.exists(path) else self._made(path))
        return [each for each in dict.fromkeys(found) if each == self.workspace or not within(each, self.workspace)]

    def _unless_planted(self, path: str) -> str:
        """A link in the workspace may be an earlier command's, so it opens nothing more."""
        links: dict[str, str] = {}
        real = _resolve(path, links)
        return self.workspace if any(within(link, self.workspace) for link in links) else real

    def _made(self, path: str) -> str:
        if not within(real := self._unless_planted(path), self.workspace):
            self.to_make.append(real + "/" * path.endswith("/"))
        return real

    def _hidden(self) -> list[str]:
        request, home = self._request, self.user_home
        paths = [*(f"{home}/{name}" for name in known_paths.CREDENTIALS.split()), *known_paths.SYSTEM_CREDENTIALS]
        if config := request.environ.get("XDG_CONFIG_HOME"):
            paths += [config + name[7:] for name in known_paths.CREDENTIALS.split() if name.startswith(".config/")]
        paths += [login for name, agent in self._agents.items() if name != request.agent for login in agent.logins]
        for name in known_paths.SOCKET_VARIABLES:
            address = request.environ.get(name, "").removeprefix("unix://").removeprefix("unix:path=").partition(",")[0]
            paths += [address] if address.startswith("/") and not os.path.isdir(address) else []
        readable = [os.path.realpath(self._expanded(each)) for each in request.readable]
        paths = [each for each in paths if os.path.exists(each) and os.path.realpath(each) not in readable]
        paths += filter(os.path.exists, (*map(self._expanded, request.hidden), f"{home}/.sayso"))
        found = list(dict.fromkeys(_resolve(each, self._links) for each in (request.home, *paths)))
        return [each for each in found if each == self.home or not within(os.path.dirname(each), *found)]

    def _read_only(self) -> list[str]:
        request, home = self._request, self.user_home
        agents = [*self._agents.values(), *known_paths.agent_files(home, {}).values()]
        paths = [path for agent in agents for path in agent.settings]
        paths += [
            f"{folder}/{name}" for folder in (self.workspace, self.folder) for name in known_paths.PROJECT_SETTINGS
        ]
        paths += repository.controls(self.git[0]) if self.git else []
        paths += [f"{home}/.ssh/", f"{request.environ.get('XDG_CACHE_HOME') or f'{home}/.cache'}/sayso/"]

        projects, folder = [*self.writable], self.folder
        while folder != self.workspace:
            projects.append(folder)
            folder = os.path.dirname(folder)
        names = (*known_paths.PROJECT_SETTINGS, *known_paths.PROJECT_PROGRAMS)
        present = [f"{folder}/{name}" for folder in projects for name in names]
        present += [f"{home}/{name}" for name in known_paths.START_UP.split()]
        present += [] if os.path.isdir(dot_git := f"{self.workspace}/.git") else [dot_git]
        # A project's own environment must take new packages. Any other folder of programs is used outside too.
        is_project = not within(home, self.workspace)
        programs = [os.path.realpath(each) for each in (*self.path, *request.own)]
        programs = [each for each in programs if not (is_project and within(each, self.workspace))]
        present += [each for each in (*programs, sys.base_prefix) if not within(self.workspace, each)]
        paths += [each.rstrip("/") + "/" * os.path.isdir(each) for each in present if os.path.exists(each)]

        if request.agent == "opencode":
            paths = [part for path in dict.fromkeys(paths) for part in self._for_opencode(path)]

        found = []
        for path in dict.fromkeys(paths):
            real = _resolve(path, self._links)
            if within(real, *self.writable) and not within(real, *self.hidden):
                found.append(real + "/" * path.endswith("/"))
        return list(dict.fromkeys(found))

    def _for_opencode(self, path: str) -> list[str]:
        """opencode writes to any `.opencode` that it finds, and does not start if it cannot."""
        if not path.endswith("/.opencode/"):
            return [path]
        if os.path.lexists(path[:-1]):
            return [path + name for name in known_paths.OPENCODE_SETTINGS.split()]
        self.absent.append(path[:-1])
        return []

    def _check(self) -> None:
        for path in self.writable:
            if path == "/" or within(path, "/proc", "/sys") or path == "/dev":
                raise NotRun(f"A sandbox in which {path} is writable would hold nothing in. Use a project's folder.")
            for hidden in self.hidden:
                if within(path, hidden):
                    raise NotRun(f"{path} cannot be writable, since the sandbox hides {hidden}. Use another folder.")

    def _expanded(self, path: str) -> str:
        return self.user_home + path[1:] if path.startswith("~/") else os.path.join(self.workspace, path)


def _resolve(path: str, links: dict[str, str]) -> str:
    """As `realpath`, but it notes each link on the way."""
    real, waiting, followed = "", path.split("/")[::-1], 0
    while waiting:
        if (name := waiting.pop()) in ("", "."):
            continue
        if name == "..":
            real = real.rpartition("/")[0]
            continue
        try:
            target = os.readlink(f"{real}/{name}")
        except OSError:
            real = f"{real}/{name}"
            continue
        if (followed := followed + 1) > _MOST_LINKS:
            raise NotRun(f"{path} is a loop of symbolic links. Remove it.")
        links[f"{real}/{name}"] = target
        real = "" if target.startswith("/") else real
        waiting += target.split("/")[::-1]
    return real or "/"
