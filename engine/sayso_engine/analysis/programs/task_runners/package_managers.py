"""Which scripts npm, pnpm, yarn and bun run for a command, and in which packages."""

import re
from dataclasses import dataclass, field

from sayso_engine.analysis.paths import absolute
from sayso_engine.analysis.programs import interpreters, wrappers
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.task_runners.packages import (
    Package,
    package_around,
    package_in,
    run_script,
    selected,
    workspace_around,
)
from sayso_engine.analysis.programs.task_runners.task_files import first_there, matches, nearest, text_of
from sayso_engine.analysis.programs.task_runners.tasks import Runner, task_handler
from sayso_engine.model.arguments import Arguments, Grammar, option_set, options_first


@dataclass(frozen=True)
class _Manager:
    valued: str
    """Its options that take a value."""
    own_verbs: frozenset[str]
    """Where a script can be run by its name alone, the names that are the tool's own."""
    installing: str
    """The project's own scripts that an install runs."""
    folder_options: tuple[str, ...]
    filter_options: tuple[str, ...] = ()
    every_package_options: tuple[str, ...] = ()


_INSTALLING = "preinstall install postinstall"
_PREPARING = "preprepare prepare postprepare"
_SHARED_VERBS = "add create exec help info init install link outdated pack publish remove run unlink why"
_MANAGERS = {
    "npm": _Manager(
        valued="-w -C -m --workspace --prefix --loglevel --registry --tag --script-shell --userconfig --cache --omit "
        "--include --otp --access --message --preid --node-options --pack-destination --install-strategy",
        own_verbs=frozenset(),
        installing=f"{_INSTALLING} prepublish {_PREPARING}",
        folder_options=("--prefix", "-C"),
        filter_options=("-w", "--workspace"),
        every_package_options=("--workspaces", "--ws", "-ws"),
    ),
    "pnpm": _Manager(
        valued="-C -F --dir --prefix --filter --filter-prod --reporter --loglevel --workspace-concurrency --registry "
        "--resume-from --store-dir --tag --access --otp --publish-branch --pack-destination",
        own_verbs=option_set(
            f"{_SHARED_VERBS} audit bin c config dedupe deploy dlx doctor env fetch i import licenses list ln ls patch "
            "prune rb rebuild rm root server setup store un uninstall up update upgrade version"
        ),
        installing=f"pnpm:devPreinstall {_INSTALLING} {_PREPARING}",
        folder_options=("-C", "--dir", "--prefix"),
        filter_options=("-F", "--filter", "--filter-prod"),
        every_package_options=("-r", "--recursive"),
    ),
    "yarn": _Manager(
        valued="-j --cwd --cache-folder --modules-folder --mutex --network-timeout --registry --new-version --tag "
        "--include --exclude --from --jobs",
        own_verbs=option_set(
            f"{_SHARED_VERBS} audit autoclean bin cache config dlx global import licenses list login logout node npm "
            "owner policies tag team upgrade version versions workspace workspaces"
        ),
        installing=f"{_INSTALLING} prepublish prepare",
        folder_options=("--cwd",),
    ),
    "bun": _Manager(
        valued="-F -c -r --cwd --filter --config --env-file --preload --shell --elide-lines --registry --tag",
        own_verbs=option_set(f"{_SHARED_VERBS} a audit build i patch pm repl rm test update upgrade x"),
        installing=f"{_INSTALLING} {_PREPARING}",
        folder_options=("--cwd",),
        filter_options=("-F", "--filter"),
        every_package_options=("--workspaces",),
    ),
}
_OPTIONS_FIRST = {name: options_first(manager.valued) for name, manager in _MANAGERS.items()}
_OPTIONS_ANYWHERE = {name: Grammar(option_set(manager.valued)) for name, manager in _MANAGERS.items()}

_RUN = option_set("run run-script rum urn")
_EXEC = option_set("exec x dlx")
_INSTALL = option_set("install i in ins inst insta instal isnt isntall add ci clean-install ic install-clean")
_INSTALL_AND_TEST = option_set("install-test it install-ci-test cit clean-install-test sit")
_SHORTHANDS = {"test": "test", "t": "test", "tst": "test", "start": "start", "stop": "stop", "restart": "restart"}
_PACKING = "prepack prepare postpack"
_LIFECYCLES = {
    "pack": _PACKING,
    "publish": f"prepublishOnly {_PACKING} publish postpublish",
    "version": "preversion version postversion",
    "rebuild": f"{_INSTALLING} prepare",
}
_IGNORES_SCRIPTS = re.compile(r"^ignore-scripts[ \t]*=[ \t]*true", re.MULTILINE)
_PROGRAM = re.compile(r"[\w-]+")
_MODERN_YARN = re.compile(r"yarn@(?![01]\.)")
_SIMPLE_EXPRESSION = re.compile(r"(?:[\w:-]|\.[*+]?+)*+")


@dataclass
class _Request:
    """What a package manager's words ask for."""

    verb: str = ""
    rest: list[str] = field(default_factory=list)
    """The words after the verb. After `run`, the first is the script's name."""
    levels: list[Arguments] = field(default_factory=list)
    """The tool's own options, which may stand before and after each verb."""
    selectors: list[str] = field(default_factory=list)
    is_for_every_package: bool = False
    in_each_package: list[str] = field(default_factory=list)
    """The words with which yarn starts itself again in each package that is chosen."""

    def has(self, *options: str) -> bool:
        return any(level.has(*options) for level in self.levels)

    def is_on(self, *options: str) -> bool:
        given = [level.options[each] for level in self.levels for each in options if each in level.options]
        return bool(given) and given[-1] != "false"

    def values(self, *options: str) -> list[str]:
        return [value for level in self.levels for value in level.value_of(*options)]

    def take(self, grammar: Grammar, words: list[str]) -> list[str]:
        """Note the options at the start of these words, and return the rest."""
        self.levels.append(grammar.parse(words))
        return self.levels[-1].rest


def _npm_request(words: list[str]) -> _Request:
    """npm takes every option before `--` for its own."""
    words = ["--workspaces" if word == "-ws" else word for word in words]
    arguments = _OPTIONS_ANYWHERE["npm"].parse(words)
    verb, *rest = arguments.operands or [""]
    if verb in _EXEC:
        rest = ["--", *rest]
    return _Request(verb, rest, [arguments])


def _request(program: str, words: list[str]) -> _Request:
    """The others hand a script all the words after its name."""
    grammar = _OPTIONS_FIRST[program]
    request = _Request()
    words = request.take(grammar, words)
    if program == "yarn" and words[:1] == ["workspace"]:
        request.selectors = words[1:2]
        request.in_each_package = words[2:]
        return request
    if program == "yarn" and words[:2] in (["workspaces", "run"], ["workspaces", "foreach"]):
        request.is_for_every_package = True
        request.in_each_package = request.take(grammar, words[2:])
        request.selectors = request.values("--include") + [f"!{each}" for each in request.values("--exclude")]
        return request
    if program == "pnpm" and words[:1] in (["recursive"], ["multi"], ["m"]):
        request.is_for_every_package = True
        words = request.take(grammar, words[1:])
    if words:
        request.verb = words[0]
    elif program == "yarn":
        request.verb = "install"
    request.rest = words[1:]
    if request.verb in _RUN:
        request.rest = request.take(grammar, request.rest)
    elif request.verb in _MANAGERS[program].own_verbs - _EXEC:
        request.levels.append(_OPTIONS_ANYWHERE[program].parse(request.rest))
        request.rest = request.levels[-1].operands
    return request


class _Invocation:
    """One command of a package manager."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._program = runner.command.program
        self._manager = _MANAGERS[self._program]
        if self._program == "npm":
            self._request = _npm_request(runner.command.words[1:])
        else:
            self._request = _request(self._program, runner.command.words[1:])
        self._selectors = self._request.selectors + self._request.values(*self._manager.filter_options)
        self._folder = runner.command.cwd
        for folder in self._request.values(*self._manager.folder_options)[-1:]:
            self._folder = absolute(folder or ".", self._folder)

    def follow(self) -> None:
        request = self._request
        verb = request.verb
        if request.has("--help", "-h", "--version", "-v"):
            return
        self._runner.environment.set("INIT_CWD", (self._runner.command.cwd,))
        self._runner.environment.set("npm_execpath", (self._program,))
        is_bare_name = self._program != "npm" and verb not in self._manager.own_verbs
        if request.in_each_package:
            for package in self._chosen_packages():
                self._runner.run_words([self._program, *request.in_each_package], package.folder)
        elif verb in _RUN:
            if request.rest:
                self._run(request.rest[0], request.rest[1:])
        elif verb in _EXEC and not is_bare_name:
            self._execute([verb, *request.rest])
        elif verb in _SHORTHANDS and self._program in ("npm", "pnpm"):
            self._run(_SHORTHANDS[verb], request.rest)
        elif verb in _INSTALL_AND_TEST and self._program in ("npm", "pnpm"):
            self._install()
            self._run("test", [])
        elif is_bare_name and verb != "ci":
            self._run(verb, request.rest)
        elif verb in _INSTALL:
            self._install()
            if is_bare_name:
                self._run(verb, request.rest)
        elif verb in _LIFECYCLES:
            self._lifecycle(verb)

    def _run(self, name: str, arguments: list[str]) -> None:
        found = False
        for package in self._packages():
            for script in self._scripts_named(package, name):
                found = True
                self._run_script(package, script, arguments)
        if self._program == "npm" or (self._program == "pnpm" and self._request.verb in _RUN):
            return
        # With no such script, it is the name of an installed program. A script of that name may well start it too.
        is_bare_name = self._request.verb == name
        if is_bare_name and (arguments or not found):
            self._as_a_program([name, *arguments], beside_a_script=found)
        elif not found and _PROGRAM.fullmatch(name):
            for folder in self._folders():
                self._runner.run_words([name, *arguments], folder)

    def _as_a_program(self, words: list[str], *, beside_a_script: bool) -> None:
        runner = self._runner
        if self._program == "bun":
            return
        if beside_a_script:
            wrappers.run_wrapped(runner.walk, runner.command, runner.stdin)
        else:
            self._execute(words)

    def _scripts_named(self, package: Package, name: str) -> list[str]:
        scripts = package.scripts
        if name == "restart" and self._program == "pnpm":
            return ["stop", "restart", "start"]
        if name in scripts:
            return [name]
        if name == "restart" and self._program == "npm":
            return ["prerestart", "stop", "start", "postrestart"]
        if name == "start" and self._program == "npm":
            # With no `start`, npm runs server.js between these.
            return ["prestart", "poststart"]
        if self._program == "pnpm" and len(name) > 2 and name[0] == name[-1] == "/":
            globs = _globs_for(name[1:-1])
            return [each for each in scripts if any(matches(self._runner.analysis, each, glob) for glob in globs)]
        return []

    def _run_script(self, package: Package, name: str, arguments: list[str]) -> None:
        if self._program in ("yarn", "bun") and arguments[:1] == ["--"]:
            arguments = arguments[1:]
        hooks = f"pre{name}" in package.scripts or f"post{name}" in package.scripts
        if hooks and self._program == "npm":
            hooks = not self._ignores_scripts(package)
        elif hooks and self._program == "yarn":
            hooks = not self._is_modern_yarn(package)
        run_script(self._runner, package, name, arguments, hooks=hooks)

    def _execute(self, words: list[str]) -> None:
        """The command is left to the tool's other handler, and only moved to the folders that were chosen."""
        if self._program == "npm" and not self._chooses_packages:
            return
        if self._request.has("-c", "--call", "--shell-mode") and self._program != "bun":
            return
        folders = self._folders()
        if folders != [self._runner.command.cwd]:
            for folder in folders:
                self._runner.run_words([self._program, *words], folder)

    def _install(self) -> None:
        request = self._request
        # npm runs none of the project's own scripts when it is given packages to add.
        if request.has("-g", "--global", "--lockfile-only") or (request.rest and self._program in ("npm", "pnpm")):
            return
        package = package_around(self._runner, self._folder)
        if package is None:
            return
        packages = [package]
        if self._chooses_packages:
            packages = self._packages()
        elif workspace := workspace_around(self._runner, package.folder):
            is_whole = workspace.root.path == package.path or self._program != "npm"
            if is_whole and package in (workspace.root, *workspace.members):
                packages = [*workspace.members, workspace.root]
        self._run_each(packages, self._manager.installing)

    def _lifecycle(self, verb: str) -> None:
        request = self._request
        is_only_shown = verb == "version" and not request.rest and self._program != "yarn"
        is_for_other_packages = verb != "version" and request.rest not in ([], ["."])
        if not is_only_shown and not is_for_other_packages:
            self._run_each(self._packages(), _LIFECYCLES[verb])

    def _run_each(self, packages: list[Package], names: str) -> None:
        for package in packages:
            present = [name for name in names.split() if name in package.scripts]
            if present and not self._ignores_scripts(package):
                for name in present:
                    run_script(self._runner, package, name, [], hooks=False)

    @property
    def _is_for_the_root(self) -> bool:
        if self._program == "pnpm":
            return self._request.has("-w", "--workspace-root")
        return self._program == "yarn" and self._request.has("-T", "--top-level")

    @property
    def _chooses_packages(self) -> bool:
        request = self._request
        if request.is_for_every_package or self._selectors:
            return True
        options = self._manager.every_package_options
        return request.is_on(*options) or (self._program == "pnpm" and request.has(*options))

    def _packages(self) -> list[Package]:
        """The packages that the command is for."""
        runner = self._runner
        request = self._request
        if self._chooses_packages or self._is_for_the_root:
            return self._chosen_packages()
        if request.has(*self._manager.folder_options) and self._program in ("npm", "pnpm"):
            package = package_in(runner, self._folder)
        else:
            package = package_around(runner, self._folder)
        if package is None:
            return []
        return [package]

    def _chosen_packages(self) -> list[Package]:
        workspace = workspace_around(self._runner, self._folder)
        if workspace is None:
            return []
        if not self._chooses_packages:
            return [workspace.root]
        packages = selected(self._runner, workspace.members, self._selectors, self._folder)
        has_root = self._request.has("--include-workspace-root", "-A", "--all") or self._is_for_the_root
        if has_root or not workspace.members or workspace.root.name in self._selectors:
            return [workspace.root, *packages]
        return packages

    def _folders(self) -> list[str]:
        if self._chooses_packages or self._is_for_the_root:
            return [package.folder for package in self._chosen_packages()] or [self._folder]
        return [self._folder]

    def _ignores_scripts(self, package: Package) -> bool:
        request = self._request
        if request.has("--ignore-scripts", "--no-ignore-scripts"):
            return request.is_on("--ignore-scripts") and not request.has("--no-ignore-scripts")
        analysis = self._runner.analysis
        path = first_there(analysis, package.folder, [".npmrc"])
        if not path or self._program not in ("npm", "pnpm"):
            return False
        return bool(_IGNORES_SCRIPTS.search(text_of(analysis, path, self._runner.command)))

    def _is_modern_yarn(self, package: Package) -> bool:
        """Since version 2, yarn runs no pre or post script around one that is named."""
        if _MODERN_YARN.match(str(package.fields.get("packageManager"))):
            return True
        return bool(nearest(self._runner.analysis, package.folder, ".yarnrc.yml"))


def _globs_for(expression: str) -> list[str]:
    """A simple regular expression as globs. Running one from a command line could take any time."""
    globs = []
    for choice in expression.split("|"):
        core = choice.removeprefix("^").removesuffix("$")
        if not _SIMPLE_EXPRESSION.fullmatch(core):
            return []
        glob = core.replace(".*", "*").replace(".+", "?*").replace(".", "?")
        if not choice.startswith("^"):
            glob = f"*{glob}"
        if not choice.endswith("$"):
            glob = f"{glob}*"
        globs.append(glob)
    return globs


def _follow(runner: Runner) -> None:
    _Invocation(runner).follow()


HANDLERS: Handlers = {" ".join(_MANAGERS): task_handler(_follow, interpreters, wrappers)}
