"""Which recipes make runs for a command, in their order."""

import re
import shlex
from typing import NamedTuple

from sayso_engine.analysis.languages import language_of
from sayso_engine.analysis.paths import absolute, is_glob, within
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.scripts import note_origin
from sayso_engine.analysis.programs.task_runners.make_functions import stem_of
from sayso_engine.analysis.programs.task_runners.make_variables import Definition, for_the_shell
from sayso_engine.analysis.programs.task_runners.makefiles import Makefile, Rule, plain_name
from sayso_engine.analysis.programs.task_runners.task_files import first_there, is_there, matches, usable
from sayso_engine.analysis.programs.task_runners.tasks import Runner, task_handler
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.model.acts import CHANGES, UNKNOWN
from sayso_engine.model.arguments import Arguments, Grammar, option_set
from sayso_engine.model.tasks import task_name

_FILE = ("-f", "--file", "--makefile")
_FOLDER = ("-C", "--directory")
_INCLUDE_FOLDER = ("-I", "--include-dir")
_OLD = ("-o", "--old-file", "--assume-old")
_NEW = ("-W", "--what-if", "--new-file", "--assume-new")
_EVAL = ("-E", "--eval")
_DRY_RUN = ("-n", "--dry-run", "--just-print", "--recon", "-q", "--question", "-t", "--touch")
_MAKE = Grammar(frozenset((*_FILE, *_FOLDER, *_INCLUDE_FOLDER, *_OLD, *_NEW, *_EVAL)))
_TAKE_A_NUMBER = option_set("-j --jobs -l --load-average --max-load")
_NAMES = ("GNUmakefile", "makefile", "Makefile")
_OBJECTS = (".o", ".lo", ".obj", ".d")
"""A rule that compiles one of these does the same for each of the others, of which there may be thousands."""
_OVERRIDE = re.compile(r"([^\s:+?!=]++)\s*+([:+?!]*+=)(.*)", re.DOTALL)
_PREFIX = re.compile(r"[ \t@+-]*+")
_LINE_END = re.compile(r"(?<!\\)\n")
_SHELL_VARIABLE = re.compile(r"\$\$\{?(\w+)")


class _Plan(NamedTuple):
    """How one target is made."""

    prerequisites: list[str]
    order_only: list[str]
    recipes: list[Rule]
    stem: str


def _make(runner: Runner) -> None:
    command = runner.command
    arguments = _MAKE.parse(_own_words([*_inherited_words(runner), *command.words[1:]]))
    if arguments.has("-h", "--help", "-v", "--version"):
        return
    folder = command.cwd
    for each in arguments.value_of(*_FOLDER):
        folder = absolute(each or ".", folder)
    if UNKNOWN in folder:
        return
    files = arguments.value_of(*_FILE)
    if not files and (path := first_there(runner.analysis, folder, _NAMES)):
        files = [path.rpartition("/")[2]]
    if not files and not arguments.has(*_EVAL):
        return
    with runner.entering("make", folder, *files, frozenset(arguments.operands), arguments.has(*_DRY_RUN)) as is_new:
        runner.has_read = True
        if is_new:
            _Run(runner, arguments, folder).follow(files)


def _inherited_words(runner: Runner) -> list[str]:
    """The options and variables that a make hands down to those that it starts."""
    flags = runner.environment.get("MAKEFLAGS")
    if flags is None or len(flags.values) != 1:
        return []
    runner.analysis.spend(len(flags.values[0]))
    try:
        words = shlex.split(flags.values[0])
    except ValueError:
        return []
    return [word for word in words if word in ("-n", "-B") or _OVERRIDE.match(word)]


def _own_words(words: list[str]) -> list[str]:
    """The words without the numbers of jobs, and without `-O`, whose value would pass for more options."""
    kept = []
    for before, word in zip(["", *words], words, strict=False):
        is_number = before in _TAKE_A_NUMBER and (word[:1].isdecimal() or word == UNKNOWN)
        if not is_number and not word.startswith("-O"):
            kept.append(word)
    return kept


class _Run:
    """One run of make."""

    def __init__(self, runner: Runner, arguments: Arguments, folder: str) -> None:
        self._runner = runner
        self._analysis = runner.analysis
        self._arguments = arguments
        self._folder = folder
        self._makefile = Makefile(runner, folder)
        self._variables = self._makefile.variables
        self._is_dry = arguments.has(*_DRY_RUN)
        self._phony: set[str] = set()
        self._remade = dict.fromkeys(arguments.value_of(*_OLD), False)
        """For each target that has been met, whether it is made anew."""
        self._patterns_in_use: set[int] = set()
        self._compiling: set[int] = set()
        """The rules that have been followed for one object file."""
        self._changed: set[str] = set()
        self._acts_seen = 0

    def follow(self, files: list[str]) -> None:
        goals = [plain_name(word) for word in self._arguments.operands if not _OVERRIDE.match(word)]
        self._variables.file = absolute("".join(files[:1]) or _NAMES[-1], self._folder)
        self._variables.defined["MAKECMDGOALS"] = Definition((" ".join(goals),))
        self._take_overrides()
        self._read(files)
        self._phony = {name for rule in self._makefile.rules.get(".PHONY", ()) for name in rule.prerequisites}
        self._remake([*files, *self._makefile.included])
        if not goals and ".DEFAULT_GOAL" in self._variables.defined:
            goals = self._variables.words("$(.DEFAULT_GOAL)")
        for goal in goals:
            if UNKNOWN not in goal:
                self._make(goal)

    def _remake(self, makefiles: list[str]) -> None:
        """make first brings its own files up to date, and does so even in a dry run."""
        is_dry = self._is_dry
        self._is_dry = False
        for name in map(plain_name, makefiles):
            has_a_rule = any(rule.is_sure for rule in self._makefile.rules.get(name, ()))
            if has_a_rule and name not in self._phony:
                self._make(name)
        self._is_dry = is_dry

    def _take_overrides(self) -> None:
        handed_down = []
        if self._is_dry:
            handed_down.append("-n")
        if self._arguments.has("-B", "--always-make"):
            handed_down.append("-B")
        for override in filter(None, map(_OVERRIDE.match, self._arguments.operands)):
            name, operator, text = override.groups()
            self._variables.assign(name, operator, text, is_fixed=True)
            self._makefile.exported[name] = None
            handed_down.append(override[0])
        self._runner.environment.set("MAKEFLAGS", (shlex.join(handed_down),))

    def _read(self, files: list[str]) -> None:
        makefile = self._makefile
        stdin = self._runner.stdin
        makefile.include_folders += [
            absolute(each, self._folder) for each in self._arguments.value_of(*_INCLUDE_FOLDER)
        ]
        for text in self._arguments.value_of(*_EVAL):
            makefile.read(self._variables.file, text)
        for name in files:
            if name not in ("-", "/dev/stdin"):
                makefile.read_file(name or ".")
            elif stdin:
                note_origin(self._analysis, self._runner.command, stdin.sources)
                makefile.read("/dev/stdin", usable(stdin.text))

    def _make(self, target: str) -> bool:
        """Follow what makes a target, and tell whether it is made anew."""
        if target in self._remade:
            return self._remade[target]
        self._remade[target] = False
        self._analysis.spend(10 + len(self._makefile.assignments) // 2)
        plan = self._plan(target)
        assignments = [
            assignment
            for pattern, of_pattern in self._makefile.assignments.items()
            if stem_of(target, pattern) is not None
            for assignment in of_pattern
        ]
        with self._variables.keeping([each.name for each in assignments]):
            for name, operator, text, is_sure in assignments:
                self._variables.assign(name, operator, text, is_sure=is_sure)
            in_use = {id(rule) for rule in plan.recipes if plan.stem and not rule.pattern} - self._patterns_in_use
            self._patterns_in_use |= in_use
            remade = [self._make(each) for each in plan.prerequisites]
            for each in plan.order_only:
                self._make(each)
            self._patterns_in_use -= in_use
            is_remade = any(remade) or self._is_stale(target, plan)
            if is_remade and plan.recipes:
                self._run_recipes(target, plan)
        self._remade[target] = is_remade
        return is_remade

    def _plan(self, target: str) -> _Plan:
        rules = self._makefile.rules.get(target, [])
        # A prerequisite that only a setting adds, as `all: profile` under `ifdef PROFILE`, is not plain.
        if any(rule.is_sure for rule in rules):
            rules = [rule for rule in rules if rule.recipe or not rule.is_opt_in]
        recipes: list[Rule] = []
        stem = ""
        for rule in rules:
            if rule.recipe and rule.is_sure and not rule.adds:
                recipes = []
            if rule.recipe:
                recipes.append(rule)
            if rule.pattern:
                stem = stem_of(target, rule.pattern) or ""
        if not recipes and target not in self._phony:
            stem, recipes = self._by_pattern(target, stem)
        if not rules and not recipes and not self._exists(target):
            recipes = [rule for rule in self._makefile.rules.get(".DEFAULT", ()) if rule.recipe]
        # The prerequisites of the rule with the recipe come first.
        ordered = [*recipes, *rules]
        prerequisites = [name for rule in ordered for name in _with_stem(rule.prerequisites, stem)]
        order_only = [name for rule in ordered for name in _with_stem(rule.order_only, stem)]
        self._analysis.spend(len(prerequisites) + len(order_only))
        return _Plan(list(dict.fromkeys(prerequisites)), order_only, recipes, stem)

    def _by_pattern(self, target: str, otherwise: str) -> tuple[str, list[Rule]]:
        """The pattern rule with the shortest stem, of those whose prerequisites are there or can be made."""
        self._analysis.spend(len(self._makefile.pattern_rules))
        fitting = []
        for pattern, rule in self._makefile.pattern_rules:
            stem = stem_of(target, pattern)
            if stem and rule.recipe and id(rule) not in self._patterns_in_use:
                fitting.append((stem, rule))
        for stem, rule in sorted(fitting, key=lambda each: len(each[0])):
            if all(map(self._can_be_had, _with_stem(rule.prerequisites, stem))):
                return stem, [rule]
        return otherwise, []

    def _can_be_had(self, name: str) -> bool:
        if name in self._makefile.rules or self._exists(name):
            return True
        self._analysis.spend(len(self._makefile.pattern_rules))
        return any(pattern != "%" and stem_of(name, pattern) for pattern, _ in self._makefile.pattern_rules)

    def _exists(self, name: str) -> bool:
        return is_there(self._analysis, absolute(name, self._folder))

    def _is_stale(self, target: str, plan: _Plan) -> bool:
        """Whether a target is made although none of its prerequisites is. `.env: ; cp …` leaves a `.env` alone."""
        if target in self._phony or not self._exists(target) or target in self._arguments.value_of(*_NEW):
            return True
        path = absolute(target, self._folder)
        if not plan.recipes:
            return path in self._analysis.files
        if self._arguments.has("-B", "--always-make") or self._may_have_changed(path):
            return True
        if any(rule.adds and not rule.prerequisites for rule in plan.recipes):
            return True
        self._analysis.spend(6 * len(plan.prerequisites))
        made_at = self._analysis.facts.changed_at(path)
        paths = (absolute(each, self._folder) for each in plan.prerequisites)
        return any(self._analysis.facts.changed_at(each) > made_at for each in paths)

    def _may_have_changed(self, path: str) -> bool:
        """Whether the call may have written or removed a file by now."""
        acts = self._analysis.acts
        self._analysis.spend((len(acts) - self._acts_seen) // 8 + len(self._changed) // 2)
        self._changed.update(act.value for act in acts[self._acts_seen :] if act.kind in CHANGES)
        self._acts_seen = len(acts)
        for each in self._changed:
            if within(path, each) or (is_glob(each) and matches(self._analysis, path, each)):
                return True
        return False

    def _run_recipes(self, target: str, plan: _Plan) -> None:
        together = " ".join(plan.prerequisites)
        automatic = {"@": target, "<": "".join(plan.prerequisites[:1]), "*": plan.stem, "|": " ".join(plan.order_only)}
        automatic |= dict.fromkeys("^+?", together)
        # A prerequisite may have been left out as unknown, and an empty word would change what a command means.
        with self._variables.given({name: value or UNKNOWN for name, value in automatic.items()}):
            for rule in plan.recipes:
                if target.endswith(_OBJECTS):
                    if id(rule) in self._compiling:
                        continue
                    self._compiling.add(id(rule))
                self._variables.file = rule.file
                self._run_recipe(task_name(rule.file, "target", target), rule.recipe)

    def _run_recipe(self, task: str, recipe: list[str]) -> None:
        is_one_shell = ".ONESHELL" in self._makefile.rules
        if is_one_shell:
            recipe = ["\n".join(recipe)]
        language = self._language()
        expanded = [self._variables.readings(written) for written in recipe]
        environment = self._environment(recipe)
        for written, readings in zip(recipe, expanded, strict=True):
            starts_make = "$(MAKE)" in written or "${MAKE}" in written
            for reading in readings:
                lines = _LINE_END.split(for_the_shell(reading))
                commands = [_without_prefix(line) for line in lines]
                if is_one_shell:
                    commands = ["\n".join(commands)]
                for line, text in zip(lines, commands, strict=False):
                    is_forced = starts_make or "+" in line[: len(line) - len(_without_prefix(line))]
                    if text and (is_forced or not self._is_dry):
                        self._runner.run_code(task, language, text, self._folder, environment)

    def _language(self) -> str:
        shell = self._variables.expand("$(SHELL)").strip()
        return language_of("", f"#!{shell}") or "sh"

    def _environment(self, recipe: list[str]) -> Scope:
        """The shell's variables, with those that the Makefile exports."""
        makefile = self._makefile
        scope = self._runner.environment.subshell()
        names = list(makefile.exported)
        if makefile.exports_all or ".EXPORT_ALL_VARIABLES" in makefile.rules:
            names += _SHELL_VARIABLE.findall("\n".join(recipe))
        self._analysis.spend(len(names))
        for name in names:
            if name in self._variables.defined and name != "MAKEFLAGS":
                values = self._variables.readings(f"$({name})")
                # With an unknown part, it is left as any variable of the environment, which may be a secret.
                if any(UNKNOWN in value for value in values):
                    scope.variables.pop(name, None)
                else:
                    scope.set(name, tuple(values))
        return scope


def _with_stem(names: list[str], stem: str) -> list[str]:
    if not stem:
        return names
    return [name.replace("%", stem, 1) for name in names]


def _without_prefix(line: str) -> str:
    """A recipe's line without the `@`, `-` and `+` that are meant for make."""
    return _PREFIX.sub("", line, count=1)


HANDLERS: Handlers = {"make gmake gnumake": task_handler(_make)}
