"""What happens when one simple command runs: it is recorded, and handed to whatever knows its program."""

import re
from collections.abc import Collection, Iterator

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.languages import SHELLS
from sayso_engine.analysis.paths import Zone, is_glob
from sayso_engine.analysis.programs import (
    coding_agents,
    databases,
    git,
    http_clients,
    interpreters,
    job_runners,
    kubernetes,
    network_tools,
    processes,
    remote_shells,
    sayso_commands,
    shell_builtins,
    task_runners,
    wrappers,
)
from sayso_engine.analysis.programs.files import file_commands, file_search, file_transfers, text_filters
from sayso_engine.analysis.programs.handlers import Handler
from sayso_engine.analysis.programs.scripts import note_origin, run_executable
from sayso_engine.analysis.programs.secrets import env_loaders
from sayso_engine.analysis.programs.secrets.watch import MAY_BRING_SECRETS, run_watched
from sayso_engine.analysis.programs.unknown.destructive_verbs import note_destructive_verb
from sayso_engine.analysis.programs.unknown.guessed_commands import run_guessed
from sayso_engine.analysis.programs.unknown.knowledge import Knowledge
from sayso_engine.analysis.programs.unknown.opened_files import open_arguments
from sayso_engine.analysis.secret_flows import used_up
from sayso_engine.analysis.shell.readings import Choice
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.shortcuts import is_repeat
from sayso_engine.analysis.shell.values import THINNED
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Act, Command, Flow, Input, Kind, Source

_MODULES = (
    databases,
    file_commands,
    file_search,
    file_transfers,
    git,
    http_clients,
    interpreters,
    job_runners,
    network_tools,
    processes,
    remote_shells,
    shell_builtins,
    text_filters,
    wrappers,
    # These take over some programs of the modules above, and hand back what is not theirs.
    env_loaders,
    kubernetes,
    sayso_commands,
    task_runners,
)
_VERSIONED = re.compile(r"(python|pypy|pip|ruby|perl|php|node|lua)[0-9.]+|(mkfs|newfs)[._]\w+|([\w.-]+)@[\w.^~-]+")


class ProgramTable:
    """Every known program by its name. A `Walk` is handed this as its `Programs`."""

    def __init__(self, agent_programs: Collection[str]) -> None:
        self._handlers: dict[str, Handler] = dict.fromkeys(agent_programs, coding_agents.start_agent)
        for module in _MODULES:
            for names, handler in module.HANDLERS.items():
                self._handlers.update(dict.fromkeys(names.split(), handler))
        self._knowledge = Knowledge(self._handlers, agent_programs)

    def run(self, walk: Walk, command: Command, stdin: Input) -> Flow:
        """Add the acts of a simple command, and return what it prints."""
        if walk.scope.analysis.secrets.in_play or command.program in MAY_BRING_SECRETS:
            return run_watched(walk, command, stdin, self._run)
        return self._run(walk, command, stdin)

    def _run(self, walk: Walk, command: Command, stdin: Input) -> Flow:
        scope = walk.scope
        analysis = scope.analysis
        sources = walk.sources
        words = command.words
        analysis.spend(4 + len(words) // 4)
        program = command.program
        handler = self._handlers.get(program)
        if not handler and (versioned := _VERSIONED.fullmatch(program)):
            program = versioned[versioned.lastindex or 0]
            command.program = program
            handler = self._handlers.get(program)
        if not handler and program in analysis.places.agents.programs_by_package:
            program = analysis.places.agents.programs_by_package[program]
            command.program = program
            handler = self._handlers[program]

        if sources and Source.THINNED in sources:
            command.is_thinned = True
        # A wrapper, a shell or `eval` hands its words on to the commands that it runs.
        parent = command.parent
        if parent and parent.is_thinned and parent.script == command.script:
            command.is_thinned = True
        if stdin and program in SHELLS and Source.THINNED in stdin.sources:
            command.is_thinned = True
        analysis.has_thinned |= command.is_thinned

        is_named_by_path = "/" in words[0]
        function = scope.functions.get(words[0])
        if scope.script:
            # A delete, or a program that we know nothing about, has the same acts each time.
            is_plain = program == "rm" or not (handler or is_named_by_path or function)
            carries_data = scope.is_heard or stdin or sources - THINNED
            if is_plain and not carries_data and is_repeat(command, scope):
                return ANYTHING
        analysis.spend(20 + 3 * len(words) + (sum(map(len, words)) + len(sources)) // 8)
        if stdin:
            analysis.carry(stdin)
        analysis.acts.append(Act(Kind.RUN, program, command))

        if function:
            # Within a function, its own name may stand for the program, as in `ls() { command ls -l; }`.
            is_again = function.running > 0
            command.wraps = not is_again
            flow = walk.call(function, words[1:], stdin)
            # A function that is named after a program may have been defined in a branch that does not run.
            if not handler and not is_again:
                return flow
            walk.sources = sources
        if not handler and (UNKNOWN in program or is_glob(program)):
            _run_undecided(scope, command, sources)
            return ANYTHING
        if is_named_by_path or (parent and program.endswith((".py", ".js", ".ts"))):
            run_executable(walk, command, stdin)
            walk.sources = sources

        first = len(analysis.acts)
        if handler:
            printed = handler(walk, command, stdin)
            if printed is not None:
                if program in self._knowledge.partly_handled and not command.wraps:
                    self._guess(walk, command, stdin, sources)
                return printed
        open_arguments(analysis, command)
        inputs = [act.value for act in analysis.acts[first:] if act.kind is Kind.OPEN]
        if stdin:
            inputs += stdin.sources
        passed_on = used_up(sources.union(inputs))
        if program not in self._knowledge.take_text and not _was_followed(analysis, command):
            passed_on |= self._guess(walk, command, stdin, sources)
        return Flow(UNKNOWN, passed_on)

    def _guess(self, walk: Walk, command: Command, stdin: Input, sources: frozenset[str]) -> frozenset[str]:
        """Add what the words alone give away. Returns the sources of what any command among them prints."""
        walk.sources = sources
        guessed = run_guessed(walk, command, stdin, self._knowledge)
        note_destructive_verb(walk.scope.analysis, command, guessed.own_words, self._knowledge)
        return guessed.sources

    def one_for_each_program(self, words: list[str], program: Choice, scope: Scope) -> Iterator[list[str]]:
        """Readings of a command whose program may be any of many, as `$CC` in a `configure`.

        Programs that we know nothing about all do the same with their arguments, so one of them is given every word.
        """
        rest = words[program.end :]
        others: dict[str, None] = {}
        their_words: list[str] = []
        known: set[tuple[str, ...]] = set()
        for option in program.options:
            name = ""
            if option:
                name = option[0].rpartition("/")[2].lower()
            if (name, *option[1:]) in known:
                continue
            if not option or name in self._handlers or name in scope.functions or _VERSIONED.fullmatch(name):
                known.add((name, *option[1:]))
                scope.analysis.spend(len(rest) // 8)
                if option or rest:
                    yield option + rest
            else:
                others[option[0]] = None
                their_words += option[1:]
        for at, name in enumerate(others):
            if at == 0:
                yield [name, *dict.fromkeys(their_words + rest)]
            else:
                yield [name]


def _was_followed(analysis: Analysis, command: Command) -> bool:
    """Whether the program is a script that has been read, so that what it does with its words need not be guessed."""
    return "/" in command.words[0] and analysis.path(command.words[0], command) in analysis.followed


def _run_undecided(scope: Scope, command: Command, sources: frozenset[str]) -> None:
    """A command whose program is a glob, or comes from a value that is not known."""
    analysis = scope.analysis
    note_origin(analysis, command, sources)
    name = command.words[0]
    # `build/test_*` is one of the project's own programs, whichever it turns out to be.
    if "/" in name and analysis.places.zone(analysis.path(name, command)) is Zone.SCRATCH:
        return
    scope.give_up("Which program it runs is decided only when it runs.")
