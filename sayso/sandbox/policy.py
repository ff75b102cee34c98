"""What a command may write and see. Working it out changes nothing on disk; the backends enforce it."""

import os
import sys

from . import known_paths, repository
from .agent_paths import AgentPaths, expanded
from .errors import NotRun
from .paths import distinct, is_missing, marked, resolve, within

LAUNCHER = "sandbox"
STATE = "sandbox.d"
SOCKET = "gateway.sock"


class Request:
    """What was asked for. `folder` decides the workspace, and `own` is where Sayso is installed."""

    mode = "required"
    network = True
    agent = ""
    """The name of the agent that itself runs in the sandbox, and so needs its state and its login."""
    session = ""
    """Commands that have the same one share a temp folder."""
    is_wrapped = False
    """It is an agent's shell command, so a model reads its output."""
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


class Policy:
    """The paths that a request comes to, free of symbolic links. In `read_only` and `to_make`, a folder ends in `/`."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._links: dict[str, str] = {}
        self.network = request.network
        self.session = request.session
        self.is_wrapped = request.is_wrapped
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
        """What is not there, is not to be, and gets no placeholder, since git and packing tools would meet that."""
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

    @property
    def private_caches(self) -> dict[str, str]:
        """The caches that a session has its own of: the variable that moves each, and where the user's is."""
        found = {}
        for variable, name in known_paths.PRIVATE_CACHES.items():
            path = os.path.realpath(self._folder_variables.get(variable) or self._places(name)[-1])
            if not within(path, *self.writable, *self.hidden):
                found[variable] = path
        return found

    @property
    def program_caches(self) -> list[str]:
        """Where tools keep programs that they have fetched, and that also run outside."""
        names = [*known_paths.PROGRAM_CACHES, *known_paths.PRIVATE_CACHES.values()]
        return [os.path.realpath(path) for name in names for path in self._places(name)]

    @property
    def agent_temp(self) -> list[str]:
        """What the agent that runs in the sandbox writes in a Mac's shared /tmp. A `*` stands for part of a name."""
        return [each.replace("$UID", str(os.getuid())) for each in self._agent_state() if each.startswith("/")]

    def trusted_program(self, name: str) -> str:
        """The path of a program, or "". Never one that a sandboxed command could have put on the PATH."""
        for folder in ("/usr/bin", "/usr/local/bin", *self.path):
            program = f"{folder}/{name}"
            if not os.access(program, os.X_OK):
                continue
            may_be_planted = any(within(os.path.realpath(each), *self.writable) for each in (folder, program))
            if not may_be_planted:
                return program
        return ""

    def is_agents_folder(self, path: str) -> bool:
        """Whether a folder holds an agent's settings files. One such as `.github`, with a folder of hooks, does not."""
        names = {os.path.dirname(name) for name in self._project_settings() if not name.endswith("/")}
        return any(path.endswith(f"/{name}") for name in names if name)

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
            places = self._places(name)
            found += [self._unless_planted(path) for path in places if os.path.isdir(path)]
            is_there = os.path.isdir(places[-1])
            if not is_there and program and any(os.access(f"{each}/{program}", os.X_OK) for each in self.path):
                found.append(self._made(f"{places[-1]}/"))
        for path in self._agent_paths(tuple(each for each in self._agent_state() if not each.startswith("/"))):
            if os.path.exists(path):
                found.append(self._unless_planted(path))
            else:
                found.append(self._made(path))
        return [each for each in distinct(found) if each == self.workspace or not within(each, self.workspace)]

    def _unless_planted(self, path: str) -> str:
        """A link in the workspace may be an earlier command's, so it opens nothing more."""
        links: dict[str, str] = {}
        real = resolve(path, links)
        if any(within(link, self.workspace) for link in links):
            return self.workspace
        return real

    def _made(self, path: str) -> str:
        """The real path of something that is missing. Unless it is in the workspace, it is noted in `to_make`."""
        real = self._unless_planted(path)
        if not within(real, self.workspace):
            self.to_make.append(marked(real, is_folder=path.endswith("/")))
        return real

    def _hidden(self) -> list[str]:
        request = self._request
        readable = [os.path.realpath(self._expanded(each)) for each in request.readable]
        secrets = [*self._credentials(), *self._sockets()]
        paths = [each for each in secrets if os.path.exists(each) and os.path.realpath(each) not in readable]
        always = [*map(self._expanded, request.hidden), f"{self.user_home}/.sayso"]
        paths += filter(os.path.exists, always)
        found = distinct([resolve(each, self._links) for each in (request.home, *paths)])
        return [each for each in found if each == self.home or not within(os.path.dirname(each), *found)]

    def _credentials(self) -> list[str]:
        paths = list(known_paths.SYSTEM_CREDENTIALS)
        for name in known_paths.CREDENTIALS.split():
            paths += [f"{self.user_home}/{name}", *known_paths.moved(name, self._folder_variables)]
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
        kept = self._in_reach(self._kept_even_if_missing())
        paths = self._project_controls()
        for path in self._kept_if_present():
            if os.path.exists(path):
                paths.append(marked(path.rstrip("/"), is_folder=os.path.isdir(path)))
        more = self._in_reach(paths)
        with_placeholders = [each.rstrip("/") for each in kept]
        for path in (each.rstrip("/") for each in more):
            if is_missing(path) and not within(path, *with_placeholders):
                self.absent.append(path)
        return distinct(kept + more)

    def _in_reach(self, paths: list[str]) -> list[str]:
        """The real paths of those that the command could otherwise write."""
        if self._request.agent:
            paths = self._with_written_folder_open(paths, self._request.agents[self._request.agent])
        found = []
        for path in distinct(paths):
            real = resolve(path, self._links)
            if within(real, *self.writable) and not within(real, *self.hidden):
                found.append(marked(real, is_folder=path.endswith("/")))
        return distinct(found)

    def _kept_even_if_missing(self) -> list[str]:
        home = self.user_home
        paths = []
        # An agent may next be started without the variables that move its settings.
        for variables in (self._folder_variables, {}):
            for agent in self._request.agents.values():
                paths += [expanded(template, home, variables) for template in agent.settings]
        if self.git:
            paths += repository.controls(self.git[0])
        cache = self._request.environ.get("XDG_CACHE_HOME") or f"{home}/.cache"
        return [*paths, f"{home}/.ssh/", f"{cache}/sayso/"]

    def _project_controls(self) -> list[str]:
        paths = []
        for folder in (self.workspace, self.folder):
            for name in (*self._project_settings(), *self._project_programs()):
                paths.append(f"{folder}/{name}")
        if self.git:
            # This file would send git to another folder for its configuration, and git takes no empty one in its place.
            paths.append(f"{self.git[0]}/commondir")
        return paths

    def _kept_if_present(self) -> list[str]:
        projects = list(self.writable)
        folder = self.folder
        while folder != self.workspace:
            projects.append(folder)
            folder = os.path.dirname(folder)
        names = [*self._project_settings(), *self._project_programs(), *known_paths.PROJECT_PROGRAMS]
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

    def _project_programs(self) -> list[str]:
        return [name for agent in self._request.agents.values() for name in agent.project_programs]

    def _with_written_folder_open(self, paths: list[str], agent: AgentPaths) -> list[str]:
        """The paths, with the settings in a folder that the agent must write to in place of that folder."""
        if not agent.written_folder:
            return paths
        kept = []
        for path in distinct(paths):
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
        parents = map(os.path.dirname, self.links)
        return [f"{each}/" for each in parents if self.is_agents_folder(each) and each not in self.writable]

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

    def _places(self, name: str) -> list[str]:
        return known_paths.places(name, self.user_home, self._folder_variables)

    def _agent_state(self) -> tuple[str, ...]:
        if not self._request.agent:
            return ()
        return self._request.agents[self._request.agent].state

    def _agent_paths(self, templates: tuple[str, ...]) -> list[str]:
        return [expanded(template, self.user_home, self._folder_variables) for template in templates]


def _is_withheld(variable: str) -> bool:
    is_setting = variable.startswith("SAYSO_") and "__" in variable
    is_credential = variable in ("SAYSO_TOKEN", "SAYSO_TOKEN_FILE", "SAYSO_KEY")
    return is_setting or is_credential or variable in known_paths.SOCKET_VARIABLES
