"""Following a task's lines on behalf of the command that names it."""

import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType

from sayso_engine.analysis.programs.env_loading import load_file
from sayso_engine.analysis.programs.handlers import Handler
from sayso_engine.analysis.programs.inline_code.follower import follow_code
from sayso_engine.analysis.programs.nested_commands import line_within, run_within
from sayso_engine.analysis.programs.task_runners.task_files import usable
from sayso_engine.analysis.programs.unknown.opened_files import open_arguments
from sayso_engine.analysis.secret_flows import used_up
from sayso_engine.analysis.shell.env_texts import note_substitution
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import NOTHING, UNKNOWN, Command, Flow, Input, Kind, Source
from sayso_engine.model.tasks import UNKNOWN_IN_TEXT

_GUARDED = frozenset([Source.SECRET_VARIABLE, Source.DOWNLOAD, Source.DECODED])
_PLAIN_WORD = re.compile(r"[\w@%+=:,./*?\0-]+")


class Runner:
    """One command of a task runner, and what has been followed for it."""

    def __init__(self, walk: Walk, command: Command, stdin: Input) -> None:
        self.walk = walk
        self.command = command
        self.stdin = stdin
        self.analysis = walk.scope.analysis
        self.environment = walk.scope.subshell()
        """The variables that its tasks start with."""
        self.environment.arguments = None
        self.has_read = False
        """Whether what the command names was found, so that it is no unknown program."""
        self._given = walk.sources
        self._printed: set[str] = set()

    def run(self, task: str, line: str, folder: str, environment: Scope | None = None) -> None:
        """Follow one of a task's shell lines, in a shell of its own."""
        scope = self._shell_for(task, line, folder, environment)
        self._printed |= self._follow(line, self.stdin, scope).sources

    def output_of(self, task: str, line: str, folder: str) -> Flow:
        """Follow a line whose output becomes a value."""
        scope = self._shell_for(task, line, folder)
        scope.captured = True
        scope.is_heard = True
        first_act = len(self.analysis.acts)
        return note_substitution(self.analysis, line, first_act, self._follow(line, NOTHING, scope))

    def load_settings(self, path: str) -> None:
        """Put an env file's variables into the tasks' environment. Their values stay unknown."""
        load_file(self.environment, self.command, path)

    def is_guarded(self, printed: Flow) -> bool:
        """Whether it matters where some output goes: it is a secret, or was downloaded or decoded."""
        return bool(self.analysis.secrets.among(printed.sources) or printed.sources & _GUARDED)

    def run_code(self, task: str, language: str, code: str, folder: str, environment: Scope) -> None:
        """Follow a task that is written in the given language, if that is one that we know."""
        if language == "sh":
            self.run(task, code, folder, environment)
        elif language:
            scope = self._shell_for(task, code, folder, environment)
            holder = Command([], self.command.text, folder, self.command, task)
            follow_code(self.walk, holder, language, usable(code), scope)

    def run_words(self, words: list[str], folder: str) -> None:
        """Follow a command that is given on the runner's own command line."""
        scope = self.environment.subshell()
        scope.cwd = folder
        self.has_read = True
        self.walk.sources = self._given
        self._printed |= run_within(self.walk, self.command, words, self.stdin, scope=scope).sources

    @contextmanager
    def entering(self, *task: object) -> Iterator[bool]:
        """Gives False if this very task is being followed already, which ends a cycle."""
        running = self.analysis.running
        if task in running:
            yield False
            return
        running.add(task)
        try:
            yield True
        finally:
            running.remove(task)

    def finish(self) -> Flow:
        """What the command prints. Its own arguments may be files that a task opens."""
        acts = self.analysis.acts
        first = len(acts)
        open_arguments(self.analysis, self.command)
        opened = [act.value for act in acts[first:] if act.kind is Kind.OPEN]
        given = used_up(self._given.union(opened, (self.stdin or NOTHING).sources))
        return Flow(UNKNOWN, given.union(self._printed))

    def _shell_for(self, task: str, text: str, folder: str, environment: Scope | None = None) -> Scope:
        self.has_read = True
        followed = self.analysis.followed
        earlier = followed.get(task, "")
        self.analysis.spend(5 + len(earlier) // 256)
        written = usable(text).replace(UNKNOWN, UNKNOWN_IN_TEXT) + "\n"
        followed[task] = earlier + written
        scope = (environment or self.environment).subshell()
        scope.cwd = folder
        scope.script = task
        scope.functions = {}
        scope.folders = ()
        return scope

    def _follow(self, line: str, stdin: Input, scope: Scope) -> Flow:
        wraps = self.command.wraps
        flow = line_within(self.walk, self.command, usable(line), stdin, scope)
        # A task is a command in its own right, which an allow rule must cover.
        self.command.wraps = wraps
        return flow


def task_handler(follow: Callable[[Runner], None], *otherwise: ModuleType) -> Handler:
    """A handler that looks behind names with `follow`. Where that finds nothing, the other modules' handler is used."""
    others: dict[str, Handler] = {}
    for module in otherwise:
        for names, handler in module.HANDLERS.items():
            others.update(dict.fromkeys(names.split(), handler))

    def handle(walk: Walk, command: Command, stdin: Input) -> Flow | None:
        if _can_look(walk, command):
            runner = Runner(walk, command, stdin)
            follow(runner)
            if runner.has_read:
                return runner.finish()
        if other := others.get(command.program):
            return other(walk, command, stdin)
        return None

    return handle


def _can_look(walk: Walk, command: Command) -> bool:
    """Whether the command runs on the files that the gateway sees."""
    analysis = walk.scope.analysis
    return analysis.facts.sees_files and not analysis.is_elsewhere(command)


def with_arguments(line: str, arguments: list[str]) -> str:
    """A script's line with more words at its end. A glob among them stays one, as the caller's shell expands it."""
    return " ".join([line, *map(_quoted, arguments)])


def _quoted(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    return UNKNOWN.join(map(shlex.quote, word.split(UNKNOWN)))
