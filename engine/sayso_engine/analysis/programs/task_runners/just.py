"""Which recipes just runs for a command, in their order."""

import re

from sayso_engine.analysis.languages import language_of
from sayso_engine.analysis.paths import absolute
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.task_runners.just_expressions import Values
from sayso_engine.analysis.programs.task_runners.justfiles import NAMES, Recipe, read_justfile
from sayso_engine.analysis.programs.task_runners.task_files import folder_of, nearest
from sayso_engine.analysis.programs.task_runners.tasks import Runner, task_handler
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.model.acts import UNKNOWN
from sayso_engine.model.arguments import Arguments, option_set, options_first
from sayso_engine.model.tasks import task_name

_JUST = options_first(
    "-f --justfile -d --working-directory -E --dotenv-path --dotenv-filename --shell --shell-arg --color --chooser "
    "--command-color --dump-format --list-heading --list-prefix --tempdir --timestamp-format --ceiling --group"
)
_RUN_NO_RECIPE = option_set(
    "-l --list -s --show --summary --dump --json --fmt -e --edit --init --variables --groups --choose --completions "
    "--changelog --man --usage -h --help -V --version -n --dry-run"
)
_OVERRIDE = re.compile(r"[A-Za-z_][\w-]*=")
_LINE_END = re.compile(r"(?<!\\)\n")


def _just(runner: Runner) -> None:
    command = runner.command
    words, overrides = _without_settings(command.words[1:])
    arguments = _JUST.parse(words)
    if arguments.has(*_RUN_NO_RECIPE):
        return
    words = arguments.rest
    while words and _OVERRIDE.match(words[0]):
        name, _, value = words.pop(0).partition("=")
        overrides[name] = value
    start = command.cwd
    # `just web/build` is `build` of the justfile for `web`.
    if words and "/" in words[0]:
        folder, _, name = words.pop(0).rpartition("/")
        start = absolute(f"{folder}/", start)
        if name:
            words.insert(0, name)
    if given := arguments.first_value("-f", "--justfile"):
        path = absolute(given, command.cwd)
    else:
        path = nearest(runner.analysis, start, *NAMES)
    if not path:
        return
    folder = absolute(arguments.first_value("-d", "--working-directory") or folder_of(path), command.cwd)
    if arguments.has("-c", "--command"):
        runner.run_words(words, folder)
    else:
        _Module(runner, arguments, path, folder, overrides).follow(words)


def _without_settings(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """The words without each `--set NAME VALUE`, and what those set."""
    kept = []
    overrides = {}
    remaining = iter(words)
    for word in remaining:
        if word == "--set":
            name = next(remaining, "")
            overrides[name] = next(remaining, "")
        else:
            kept.append(word)
    return kept, overrides


class _Module:
    """One justfile in one run of just."""

    def __init__(self, runner: Runner, arguments: Arguments, path: str, folder: str, overrides: dict[str, str]) -> None:
        self._runner = runner
        self._arguments = arguments
        self._overrides = overrides
        self._justfile = read_justfile(runner, path)
        self._folder = absolute("".join(self._justfile.settings.get("working-directory", ())) or ".", folder)
        self._values = Values(runner, self._justfile, self._folder, overrides)
        self._done: set[tuple[str, ...]] = set()
        self._modules: dict[str, _Module] = {}
        if self._justfile.is_set("dotenv-load") and (env_file := nearest(runner.analysis, self._folder, ".env")):
            runner.load_settings(env_file)

    def follow(self, words: list[str]) -> None:
        """Follow the recipes that the words name, or else the default one."""
        if self._arguments.has("--evaluate"):
            self._evaluate()
            return
        words = self._take(words)
        while words:
            words = self._take(words)

    def _take(self, words: list[str]) -> list[str]:
        """Follow the first recipe that the words name, and return the words that are not its arguments."""
        justfile = self._justfile
        self._runner.analysis.spend(10 + len(words) // 8)
        name, *rest = words or [justfile.default]
        name, *inner = justfile.aliases.get(name, name).split("::")
        if justfile.modules.get(name):
            return self._module(name)._take(inner + rest)
        if name not in justfile.recipes:
            self._fall_back(words)
            return []
        parameters = justfile.recipes[name][0].parameters
        count = len(parameters)
        if parameters and parameters[-1].takes_the_rest:
            count = len(rest)
        self._run(name, rest[:count])
        return rest[count:]

    def _module(self, name: str) -> "_Module":
        if name not in self._modules:
            path = self._justfile.modules[name]
            self._modules[name] = _Module(self._runner, self._arguments, path, folder_of(path), {})
        return self._modules[name]

    def _fall_back(self, words: list[str]) -> None:
        folder = folder_of(self._justfile.path)
        if not self._justfile.is_set("fallback") or folder == "/":
            return
        if path := nearest(self._runner.analysis, folder_of(folder), *NAMES):
            _Module(self._runner, self._arguments, path, folder_of(path), self._overrides).follow(words)

    def _evaluate(self) -> None:
        """just works out every variable before it runs a recipe, and so runs every backtick."""
        self._runner.analysis.spend(len(self._justfile.variables) // 4)
        for name in self._justfile.variables:
            self._values.variable(name)

    def _run(self, name: str, arguments: list[str]) -> None:
        self._runner.has_read = True
        if (name, *arguments) in self._done:
            return
        self._done.add((name, *arguments))
        given = frozenset([*arguments, *self._overrides.items()])
        with self._runner.entering(self._justfile.path, name, given) as is_new:
            if is_new:
                self._evaluate()
                for recipe in self._justfile.recipes[name]:
                    parameters = self._parameters(recipe, arguments)
                    self._run_dependencies(recipe, parameters, after=False)
                    self._run_body(recipe, parameters, arguments)
                    self._run_dependencies(recipe, parameters, after=True)

    def _parameters(self, recipe: Recipe, arguments: list[str]) -> dict[str, str]:
        values: dict[str, str] = {}
        self._runner.analysis.spend(len(recipe.parameters))
        for at, parameter in enumerate(recipe.parameters):
            if at >= len(arguments):
                values[parameter.name] = self._values.value(parameter.default, values)
            elif parameter.takes_the_rest:
                values[parameter.name] = " ".join(arguments[at:])
            else:
                values[parameter.name] = arguments[at]
        return values

    def _run_dependencies(self, recipe: Recipe, parameters: dict[str, str], *, after: bool) -> None:
        if self._arguments.has("--no-deps"):
            return
        for dependency in recipe.dependencies:
            if dependency.is_after == after:
                self._take([dependency.name, *self._values.values(dependency.arguments, parameters)])

    def _run_body(self, recipe: Recipe, parameters: dict[str, str], arguments: list[str]) -> None:
        task = task_name(recipe.file, "recipe", recipe.name)
        folder = absolute("".join(recipe.attributes.get("working-directory", ())) or ".", self._folder)
        if "no-cd" in recipe.attributes:
            folder = self._runner.command.cwd
        environment = self._environment(recipe, parameters, arguments)
        if recipe.body.startswith("#!") or "script" in recipe.attributes:
            texts = [recipe.body]
        else:
            texts = [line.lstrip().lstrip("@-") for line in _LINE_END.split(recipe.body)]
        language = self._language(recipe)
        for text in filter(None, texts):
            self._runner.run_code(task, language, self._values.filled_in(text, parameters), folder, environment)

    def _language(self, recipe: Recipe) -> str:
        if recipe.body.startswith("#!"):
            return language_of("", recipe.body)
        settings = self._justfile.settings
        program = settings.get("shell")
        if "script" in recipe.attributes:
            program = recipe.attributes["script"] or settings.get("script-interpreter")
        if not program:
            return "sh"
        return language_of("", f"#!{' '.join(program)}")

    def _environment(self, recipe: Recipe, parameters: dict[str, str], arguments: list[str]) -> Scope:
        justfile = self._justfile
        exports_all = justfile.is_set("export")
        self._runner.analysis.spend(len(justfile.variables))
        names = [name for name in justfile.variables if exports_all or name in justfile.exported]
        exported = {name: self._values.variable(name) for name in names}
        exported |= {each.name: parameters[each.name] for each in recipe.parameters if exports_all or each.is_exported}
        scope = self._runner.environment.subshell()
        for name, value in exported.items():
            scope.variables.pop(name, None)
            # What is unknown is left as any variable of the environment, which may be a secret.
            if value != UNKNOWN:
                scope.set(name, (value,))
        if justfile.is_set("positional-arguments") or "positional-arguments" in recipe.attributes:
            scope.arguments = [*arguments, *list(parameters.values())[len(arguments) :]]
        return scope


HANDLERS: Handlers = {"just": task_handler(_just)}
