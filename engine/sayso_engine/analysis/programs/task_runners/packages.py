"""A `package.json`, and the workspace that it belongs to."""

import re
from dataclasses import dataclass
from typing import Any

from sayso_engine.analysis.paths import absolute, within
from sayso_engine.analysis.programs.task_runners.task_files import (
    as_object,
    as_texts,
    first_there,
    folder_of,
    matches,
    nearest,
    object_in,
    paths_matching,
    text_of,
    upward,
    usable,
)
from sayso_engine.analysis.programs.task_runners.tasks import Runner, with_arguments
from sayso_engine.model.acts import UNKNOWN
from sayso_engine.model.tasks import task_name

_PNPM_PACKAGES = re.compile(r"^packages:((?:.*+)(?:\n(?:[ \t#-].*+)?+)*+)", re.MULTILINE)
_YAML_ITEM = re.compile(r"""#.*+|"([^"\n]*+)"|'([^'\n]*+)'|(?!-\s)([^\s,\[\]"'#]++)""")
_SETTING = re.compile(r"npm_package_config_(\w+)")
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")


@dataclass(frozen=True)
class Package:
    """One `package.json`."""

    path: str
    fields: dict[str, Any]

    @property
    def folder(self) -> str:
        return folder_of(self.path)

    @property
    def name(self) -> str:
        return "".join(as_texts(self.fields.get("name")))

    @property
    def scripts(self) -> dict[str, Any]:
        return as_object(self.fields.get("scripts"))

    @property
    def needs(self) -> set[str]:
        """The names of the packages that it depends on."""
        return {name for kind in _DEPENDENCIES for name in as_object(self.fields.get(kind))}


def package_in(runner: Runner, folder: str) -> Package | None:
    """The package in this very folder."""
    return _package_at(runner, first_there(runner.analysis, folder, ["package.json"]))


def package_around(runner: Runner, folder: str) -> Package | None:
    """The package that a folder lies in."""
    return _package_at(runner, nearest(runner.analysis, folder, "package.json"))


def _package_at(runner: Runner, path: str) -> Package | None:
    if not path:
        return None
    return Package(path, object_in(runner.analysis, path, runner.command))


def run_script(runner: Runner, package: Package, name: str, arguments: list[str], *, hooks: bool) -> None:
    """Follow a script, if the package has it. With `hooks`, its pre and post scripts are followed too."""
    line = package.scripts.get(name)
    if not isinstance(line, str):
        return
    if hooks:
        run_script(runner, package, f"pre{name}", [], hooks=False)
    runner.has_read = True
    with runner.entering(package.path, name, frozenset(arguments)) as is_new:
        if is_new:
            whole = _settings_for(package, line) + with_arguments(line, arguments)
            runner.run(task_name(package.path, "script", usable(name)), whole, package.folder)
    if hooks:
        run_script(runner, package, f"post{name}", [], hooks=False)


def _settings_for(package: Package, line: str) -> str:
    """Assignments of what the line uses from the package's `config`. As part of the text, they are part of a grant."""
    config = as_object(package.fields.get("config"))
    lines = []
    for name in dict.fromkeys(_SETTING.findall(line)):
        for value in as_texts(config.get(name)):
            lines.append(with_arguments("", [value]).replace(" ", f"npm_package_config_{name}=", 1) + "\n")
    return "".join(lines)


@dataclass(frozen=True)
class Workspace:
    """The packages of one repository. A package that is in no workspace is the root of an empty one."""

    root: Package
    members: list[Package]


def workspace_around(runner: Runner, folder: str) -> Workspace | None:
    """The workspace that a folder lies in."""
    if UNKNOWN in folder:
        return None
    for each in upward(folder):
        root = package_in(runner, each) or Package(absolute("package.json", each), {})
        if globs := _member_globs(runner, root):
            return Workspace(root, _members(runner, root.folder, globs))
    if package := package_around(runner, folder):
        return Workspace(package, [])
    return None


def _member_globs(runner: Runner, root: Package) -> list[str]:
    analysis = runner.analysis
    if path := first_there(analysis, root.folder, ["pnpm-workspace.yaml"]):
        text = text_of(analysis, path, runner.command)
        analysis.spend(len(text) // 4)
        if listed := _PNPM_PACKAGES.search(text):
            return [glob for item in _YAML_ITEM.findall(listed[1]) if (glob := "".join(item))]
    workspaces = root.fields.get("workspaces")
    if globs := as_texts(as_object(workspaces).get("packages", workspaces)):
        return globs
    if path := first_there(analysis, root.folder, ["lerna.json"]):
        return as_texts(object_in(analysis, path, runner.command).get("packages", "packages/*"))
    return []


def _members(runner: Runner, root: str, globs: list[str]) -> list[Package]:
    paths: dict[str, None] = {}
    for glob in globs:
        found = paths_matching(runner.analysis, f"{usable(glob).removeprefix('!')}/package.json", root)
        for path in found:
            if glob.startswith("!"):
                paths.pop(path, None)
            else:
                paths[path] = None
    return [Package(path, object_in(runner.analysis, path, runner.command)) for path in paths]


def selected(runner: Runner, packages: list[Package], selectors: list[str], folder: str) -> list[Package]:
    """The packages that pnpm's filters choose, whose forms include the other tools'. With no filter, all of them."""
    wanted = [each for each in selectors if not each.startswith("!")]
    paths = {package.path for package in packages if not wanted}
    for selector in wanted:
        paths.update(package.path for package in _chosen(runner, packages, selector, folder))
    for selector in selectors:
        # What changed since a commit is not known, so it leaves nothing out.
        if selector.startswith("!") and "[" not in selector:
            paths.difference_update(package.path for package in _chosen(runner, packages, selector[1:], folder))
    return [package for package in packages if package.path in paths]


def _chosen(runner: Runner, packages: list[Package], selector: str, folder: str) -> list[Package]:
    core = selector.removeprefix("...").removesuffix("...").strip("^").partition("[")[0].strip("{}")
    named = [package for package in packages if not core or _is_named(runner, package, core, folder)]
    chosen = list(named)
    if selector.endswith("..."):
        chosen += _related(runner, packages, named, dependents=False)
    if selector.startswith("..."):
        chosen += _related(runner, packages, named, dependents=True)
    if "^" in selector:
        return chosen[len(named) :]
    return chosen


def _is_named(runner: Runner, package: Package, selector: str, folder: str) -> bool:
    analysis = runner.analysis
    unscoped = package.name.rpartition("/")[2]
    if matches(analysis, package.name, selector) or matches(analysis, unscoped, selector):
        return True
    path = absolute(selector, folder)
    if selector == ".":
        return package.folder == path
    return within(package.folder, path) or ("/" in selector and matches(analysis, package.folder, path))


def _related(runner: Runner, packages: list[Package], start: list[Package], *, dependents: bool) -> list[Package]:
    """All that these packages depend on, or else all that depend on them."""
    reached = list(start)
    seen = {package.path for package in start}
    needs = {package.path: package.needs for package in packages}
    for package in reached:
        runner.analysis.spend(2 * len(packages))
        for other in packages:
            if dependents:
                is_related = package.name in needs[other.path]
            else:
                is_related = other.name in needs[package.path]
            if is_related and other.path not in seen:
                seen.add(other.path)
                reached.append(other)
    return reached[len(start) :]
