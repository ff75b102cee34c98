"""What a command may write and see. Working it out changes nothing on disk; the backends enforce it."""

import os
import sys

from . import known_paths, repository
from .agent_paths import AgentPaths, expanded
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
    """The name of the agent that itself runs in the sandbox, and so needs its state and its login."""
    writable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()

    def __init__(self, folder: str, home: str, user_home: str, own: list[str], agents: dict[str, AgentPaths]) -> None:
        self.folder = folder
        self.home = home
        self.user_home = user_home
        self.own = own
        self.agents = agents
        self.environ = dict(os.environ)


class OuterSandbox:
    """A sandbox that this process already runs in."""

    def __init__(self, workspace: str, *, network: bool) -> None:
        self.workspace = workspace
        self.network = network


def within(path: str, *folders: str) -> bool:
    """Whether a path is one of the folders, or lies below one."""
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


class Policy:
    """The paths that a request comes to, free of symbolic links. In `read_only` and `to_make`, a folder ends in `/`."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._links: dict[str, str] = {}
        self.network = request.network
        self.user_home = os.path.realpath(request.user_home)
        self.home = os.path.realpath(request.home)
        self.folder = os.path.realpath(request.folder)
        self.workspace = repository.workspace_of(self.folder, self.user_home)
        self.git = repository.git_folders(self.workspace)
        self.path = [each for each in request.environ.get("PATH", os.defpath).split(":") if each.startswith("/")]
        self.python = os.path.realpath(sys.executable)
        # A variable moves an agent's files only if it holds an absolute path.
        self._folder_variables = {name: value for name, value in request.environ.items() if value.startswith("/")}
        self.to_make: list[str] = []
        """Caches and an agent's state that are missing, and could not be made from inside."""
        self.absent: list[str] = []
        """What is not there, is not to be, and can have no placeholder."""
        # This file would send git to another folder for its configuration, and git takes no empty one in its place.
        if self.git and not os.path.lexists(f"{self.git[0]}/commondir"):
            self.absent.append(f"{self.git[0]}/commondir")
        self.writable = self._writable()
        self.hidden = self._hidden()
        self.read_only = self._read_only()
        self.links = {path: to for path, to in self._links.items() if within(os.path.dirname(path), *self.writable)}
        """Links on the way to a protected path, which the command could replace."""
        self.read_only += self._agent_folders_with_links()
        self._check()

    @property
    def environment(self) -> dict[str, str]:
        """The command's variables: without Sayso's secrets, or the addresses of sockets that are out of reach."""
        kept = {name: value for name, value in self._request.environ.items() if not _is_withheld(name)}
        return kept | {"SAYSO_SANDBOX": "1"}

    @property
    def needed(self) -> list[str]:
        """What must stay in sight even if it lies in a folder that the sandbox makes private."""
        own = [sys.base_prefix, *self._request.own, *self.path]
        return [self.user_home, *{os.path.realpath(each) for each in own if os.path.isdir(each)}]

    def writable_folders_above(self, *paths: str) -> set[str]:
        """The folders that a command could rename, and so move one of these paths out from under its protection."""
        folders = set()
        for path in paths:
            folder = os.path.dirname(path)
            while within(folder, *self.writable):
                folders.add(folder)
                folder = os.path.dirname(folder)
        return folders

    def is_kept_by(self, outer: OuterSandbox) -> bool:
        """Whether an outer sandbox is at least as tight as this policy, in its workspace and its network."""
        return within(outer.workspace, self.workspace) and (self.network or not outer.network)

    def _writable(self) -> list[str]:
        found = [self.workspace, *self.git[:1]]
        for path in map(self._expanded, self._request.writable):
            if os.path.exists(path):
                found.append(self._unless_planted(path))
        for name, program in known_paths.CACHES.items():
            if sys.platform == "darwin" and program != "uv":
                name = name.replace(".cache/", "Library/Caches/")
            path = f"{self.user_home}/{name}"
            if os.path.isdir(path):
                found.append(self._unless_planted(path))
            elif program and any(os.access(f"{each}/{program}", os.X_OK) for each in self.path):
                found.append(self._made(f"{path}/"))
        if self._request.agent:
            for path in self._agent_paths(self._request.agents[self._request.agent].state):
                if os.path.exists(path):
                    found.append(self._unless_planted(path))
                else:
                    found.append(self._made(path))
        return [each for each in _distinct(found) if each == self.workspace or not within(each, self.workspace)]

    def _unless_planted(self, path: str) -> str:
        """A link in the workspace may be an earlier command's, so it opens nothing more."""
        links: dict[str, str] = {}
        real = _resolve(path, links)
        if any(within(link, self.workspace) for link in links):
            return self.workspace
        return real

    def _made(self, path: str) -> str:
        """The real path of something that is missing. Unless it is in the workspace, it is noted in `to_make`."""
        real = self._unless_planted(path)
        if not within(real, self.workspace):
            self.to_make.append(_marked(real, is_folder=path.endswith("/")))
        return real

    def _hidden(self) -> list[str]:
        request = self._request
        readable = [os.path.realpath(self._expanded(each)) for each in request.readable]
        secrets = [*self._credentials(), *self._sockets()]
        paths = [each for each in secrets if os.path.exists(each) and os.path.realpath(each) not in readable]
        always = [*map(self._expanded, request.hidden), f"{self.user_home}/.sayso"]
        paths += filter(os.path.exists, always)
        found = _distinct([_resolve(each, self._links) for each in (request.home, *paths)])
        return [each for each in found if each == self.home or not within(os.path.dirname(each), *found)]

    def _credentials(self) -> list[str]:
        names = known_paths.CREDENTIALS.split()
        paths = [f"{self.user_home}/{name}" for name in names]
        paths += known_paths.SYSTEM_CREDENTIALS
        if config := self._request.environ.get("XDG_CONFIG_HOME"):
            paths += [config + name.removeprefix(".config") for name in names if name.startswith(".config/")]
        for name, agent in self._request.agents.items():
            if name != self._request.agent:
                paths += self._agent_paths(agent.logins)
        return paths

    def _sockets(self) -> list[str]:
        paths = []
        for name in known_paths.SOCKET_VARIABLES:
            address = self._request.environ.get(name, "")
            path = address.removeprefix("unix://").removeprefix("unix:path=").partition(",")[0]
            if path.startswith("/") and not os.path.isdir(path):
                paths.append(path)
        return paths

    def _read_only(self) -> list[str]:
        paths = self._kept_even_if_missing()
        for path in self._kept_if_present():
            if os.path.exists(path):
                paths.append(_marked(path.rstrip("/"), is_folder=os.path.isdir(path)))
        if self._request.agent:
            paths = self._with_written_folder_open(paths, self._request.agents[self._request.agent])
        found = []
        for path in _distinct(paths):
            real = _resolve(path, self._links)
            if within(real, *self.writable) and not within(real, *self.hidden):
                found.append(_marked(real, is_folder=path.endswith("/")))
        return _distinct(found)

    def _kept_even_if_missing(self) -> list[str]:
        home = self.user_home
        paths = []
        # An agent may next be started without the variables that move its settings.
        for variables in (self._folder_variables, {}):
            for agent in self._request.agents.values():
                paths += [expanded(template, home, variables) for template in agent.settings]
        for folder in (self.workspace, self.folder):
            paths += [f"{folder}/{name}" for name in self._project_settings()]
        if self.git:
            paths += repository.controls(self.git[0])
        cache = self._request.environ.get("XDG_CACHE_HOME") or f"{home}/.cache"
        return [*paths, f"{home}/.ssh/", f"{cache}/sayso/"]

    def _kept_if_present(self) -> list[str]:
        projects = list(self.writable)
        folder = self.folder
        while folder != self.workspace:
            projects.append(folder)
            folder = os.path.dirname(folder)
        names = [*self._project_settings(), *known_paths.PROJECT_PROGRAMS]
        for agent in self._request.agents.values():
            names += agent.project_programs
        paths = [f"{project}/{name}" for project in projects for name in names]
        paths += [f"{self.user_home}/{name}" for name in known_paths.START_UP.split()]
        dot_git = f"{self.workspace}/.git"
        if not os.path.isdir(dot_git):
            paths.append(dot_git)
        return paths + self._program_folders()

    def _program_folders(self) -> list[str]:
        """A project's own environment must take new packages. Any other folder of programs is used outside too."""
        folders = [os.path.realpath(each) for each in (*self.path, *self._request.own)]
        is_project = not within(self.user_home, self.workspace)
        if is_project:
            folders = [each for each in folders if not within(each, self.workspace)]
        return [each for each in (*folders, sys.base_prefix) if not within(self.workspace, each)]

    def _project_settings(self) -> list[str]:
        names = list(known_paths.PROJECT_SETTINGS)
        for agent in self._request.agents.values():
            names += agent.project_settings
        return names

    def _with_written_folder_open(self, paths: list[str], agent: AgentPaths) -> list[str]:
        """The paths, with the settings in a folder that the agent must write to in place of that folder."""
        if not agent.written_folder:
            return paths
        kept = []
        for path in _distinct(paths):
            folder = path.removesuffix("/")
            if not path.endswith(f"/{agent.written_folder}"):
                kept.append(path)
            elif os.path.lexists(folder):
                kept += [path + name for name in agent.written_folder_settings]
            else:
                self.absent.append(folder)
        return kept

    def _agent_folders_with_links(self) -> list[str]:
        """The agents' folders that hold one of `links`. Nothing can be mounted on a link, so its folder is kept."""
        names = {os.path.dirname(name.rstrip("/")) for name in self._project_settings()} - {""}
        parents = map(os.path.dirname, self.links)
        return [f"{each}/" for each in parents if os.path.basename(each) in names and each not in self.writable]

    def _check(self) -> None:
        for path in self.writable:
            if path == "/" or within(path, "/proc", "/sys") or path == "/dev":
                raise NotRun(f"A sandbox in which {path} is writable would hold nothing in. Use a project's folder.")
            for hidden in self.hidden:
                if within(path, hidden):
                    raise NotRun(f"{path} cannot be writable, since the sandbox hides {hidden}. Use another folder.")

    def _expanded(self, path: str) -> str:
        """A path from the config or the command line, which may start at `~` or in the workspace."""
        if path.startswith("~/"):
            return self.user_home + path[1:]
        return os.path.join(self.workspace, path)

    def _agent_paths(self, templates: tuple[str, ...]) -> list[str]:
        return [expanded(template, self.user_home, self._folder_variables) for template in templates]


def _is_withheld(variable: str) -> bool:
    is_setting = variable.startswith("SAYSO_") and "__" in variable
    return is_setting or variable in ("SAYSO_TOKEN", "SAYSO_KEY") or variable in known_paths.SOCKET_VARIABLES


def _marked(path: str, *, is_folder: bool) -> str:
    if is_folder:
        return f"{path}/"
    return path


def _distinct(paths: list[str]) -> list[str]:
    return list(dict.fromkeys(paths))


def _resolve(path: str, links: dict[str, str]) -> str:
    """As `realpath`, but it notes each link on the way in `links`, with its target."""
    real = ""
    waiting = path.split("/")[::-1]
    followed = 0
    while waiting:
        name = waiting.pop()
        if name in ("", "."):
            continue
        if name == "..":
            real = real.rpartition("/")[0]
            continue
        try:
            target = os.readlink(f"{real}/{name}")
        except OSError:
            real = f"{real}/{name}"
            continue
        followed += 1
        if followed > _MOST_LINKS:
            raise NotRun(f"{path} is a loop of symbolic links. Remove it.")
        links[f"{real}/{name}"] = target
        if target.startswith("/"):
            real = ""
        waiting += target.split("/")[::-1]
    return real or "/"
