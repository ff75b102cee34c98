"""Programs that start package scripts without being a package manager: `run-s`, `concurrently`, `turbo`."""

import re
import shlex

from sayso_engine.analysis.programs import interpreters, job_runners
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.task_runners.packages import (
    Package,
    package_around,
    run_script,
    selected,
    workspace_around,
)
from sayso_engine.analysis.programs.task_runners.task_files import matches
from sayso_engine.analysis.programs.task_runners.tasks import Runner, task_handler
from sayso_engine.model.arguments import Arguments, Grammar, option_set, options_first

_NODE = options_first("--run -r --require --import --env-file -e --eval -p --print")
_RUN_ALL = Grammar(option_set("--max-parallel --npm-path"))
_PLACEHOLDER = re.compile(r"\{([@*]|\d{1,3})(?::[-=]([^{}]*+))?\}")
_MONOREPO = Grammar(option_set("-F --filter --scope --ignore --concurrency --cache-dir --log-order --output-logs"))
_SHORTCUT = re.compile(r"(?:npm|pnpm|yarn|bun|node):(\S+)(.*)", re.DOTALL)


def _node(runner: Runner) -> None:
    """`node --run` has no pre and post scripts."""
    words = runner.command.words[1:]
    if not any(word.startswith("--run") for word in words):
        return
    arguments = _NODE.parse(words)
    name = arguments.first_value("--run")
    if name and (package := package_around(runner, runner.command.cwd)):
        run_script(runner, package, name, arguments.rest, hooks=False)


def _run_all(runner: Runner) -> None:
    arguments = _RUN_ALL.parse(runner.command.words[1:])
    package = package_around(runner, runner.command.cwd)
    if package is None or arguments.has("--help", "-h"):
        return

    def filled(placeholder: re.Match[str]) -> str:
        given = arguments.rest
        if placeholder[1].isdecimal():
            given = given[int(placeholder[1]) - 1 :][:1]
        runner.analysis.spend(sum(map(len, given)))
        return shlex.join(given) or placeholder[2] or ""

    for task in _own_operands(arguments):
        pattern, *more = _words_in(_PLACEHOLDER.sub(filled, task)) or [""]
        for name in package.scripts:
            if _fits(runner, name, pattern):
                run_script(runner, package, name, _passed_on(more), hooks=True)


def _fits(runner: Runner, name: str, pattern: str) -> bool:
    """In these patterns `*` stops at a colon, and `**` does not."""
    return matches(runner.analysis, name, pattern) and ("**" in pattern or name.count(":") == pattern.count(":"))


def _concurrently(runner: Runner) -> None:
    shortcuts = list(filter(None, map(_SHORTCUT.match, runner.command.words[1:])))
    if not shortcuts:
        return
    if package := package_around(runner, runner.command.cwd):
        for shortcut in shortcuts:
            _run_shortcut(runner, package, shortcut[1], _passed_on(_words_in(shortcut[2])))
    # Its other arguments are shell lines, which its other handler follows.
    runner.has_read = False


def _run_shortcut(runner: Runner, package: Package, pattern: str, arguments: list[str]) -> None:
    """`lint:*(!fix)` is each script that starts so, apart from those with `fix` in the rest."""
    glob, _, rest = pattern.partition("(!")
    left_out = rest.removesuffix(")")
    for name in package.scripts:
        if matches(runner.analysis, name, glob) and not (left_out and left_out in name[glob.find("*") :]):
            run_script(runner, package, name, arguments, hooks=True)


def _in_each_package(runner: Runner) -> None:
    """`lerna run build`, `turbo run build lint` and `turbo build`."""
    command = runner.command
    arguments = _MONOREPO.parse(command.words[1:])
    names = _own_operands(arguments)
    if names[:1] == ["run"]:
        names = names[1:]
    elif command.program == "lerna":
        return
    if not names or arguments.has("--help", "-h", "--dry", "--dry-run", "--graph"):
        return
    workspace = workspace_around(runner, command.cwd)
    if workspace is None:
        return
    selectors = arguments.value_of("-F", "--filter", "--scope")
    selectors += [f"!{each}" for each in arguments.value_of("--ignore")]
    packages = selected(runner, workspace.members or [workspace.root], selectors, command.cwd)
    for task in names:
        owner, _, name = task.rpartition("#")
        for package in packages:
            if owner in ("", package.name):
                run_script(runner, package, name, arguments.rest, hooks=True)


def _own_operands(arguments: Arguments) -> list[str]:
    """The operands before `--`."""
    return arguments.operands[: len(arguments.operands) - len(arguments.rest)]


def _words_in(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()


def _passed_on(words: list[str]) -> list[str]:
    """Those of `npm run`'s words that reach the script."""
    return Grammar().parse(words).operands


HANDLERS: Handlers = {
    "node nodejs": task_handler(_node, interpreters),
    "npm-run-all npm-run-all2 run-s run-p": task_handler(_run_all),
    "concurrently conc": task_handler(_concurrently, job_runners),
    "turbo lerna": task_handler(_in_each_package),
}
