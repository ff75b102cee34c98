"""What happens when one simple command runs: it is recorded, and handed to whatever knows its program."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from sayso_engine.analysis.paths import Zone, is_glob
from sayso_engine.analysis.programs import (
    builtins,
    databases,
    files,
    filters,
    git,
    interpreters,
    network,
    remote,
    wrappers,
)
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.shortcuts import is_repeat
from sayso_engine.analysis.shell.values import THINNED
from sayso_engine.analysis.shell.words import Choice
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Act, Command, Flow, Input, Kind, Source

if TYPE_CHECKING:
    from sayso_engine.analysis.shell.walk import Walk

Handlers = dict[str, Callable[["Walk", Command, Input], Flow | None]]
"""By programs' names. Each gives what the command prints, or None to have it treated as any other program."""

_HANDLERS: Handlers = {
    name: handler
    for module in (builtins, databases, files, filters, git, interpreters, network, remote, wrappers)
    for names, handler in module.HANDLERS.items()
    for name in names.split()
}
_VERSIONED = re.compile(r"(python|pypy|pip|ruby|perl|php|node|lua)[0-9.]+|(mkfs|newfs)[._]\w+|([\w.-]+)@[\w.^~-]+")
_NOT_PASSED_ON = frozenset([Source.SECRET_VARIABLE])


def one_for_each_program(words: list[str], program: Choice, scope: Scope) -> Iterator[list[str]]:
    """Readings of a command whose program may be any of many, as `$CC` in a `configure`.

    Programs that we know nothing about all do the same with their arguments, so one of them is given every word.
    """
    rest = words[program.end :]
    others: dict[str, None] = {}
    their_words: list[str] = []
    known: set[tuple[str, ...]] = set()
    for option in program.options:
        name = option[0].rpartition("/")[2].lower() if option else ""
        if (name, *option[1:]) in known:
            continue
        if not option or name in _HANDLERS or name in scope.functions or _VERSIONED.fullmatch(name):
            known.add((name, *option[1:]))
            scope.analysis.spend(len(rest) // 8)
            if option or rest:
                yield option + rest
        else:
            others[option[0]] = None
            their_words += option[1:]
    for at, name in enumerate(others):
        yield [name, *dict.fromkeys(their_words + rest)] if at == 0 else [name]


def run(walk: "Walk", command: Command, stdin: Input) -> Flow:
    scope, program, sources = walk.scope, command.program, walk.sources
    analysis = scope.analysis
    words = command.words
    analysis.spend(4 + len(words) // 4)
    if program not in _HANDLERS and (versioned := _VERSIONED.fullmatch(program)):
        command.program = program = versioned[versioned.lastindex or 0]
    # A wrapper, a shell or `eval` hands its words on to the commands that it runs.
    parent = command.parent
    command.is_thinned |= Source.THINNED in sources or bool(
        parent and parent.is_thinned and parent.script == command.script
    )
    if stdin and Source.THINNED in stdin.sources and program in interpreters.SHELLS:
        command.is_thinned = True
    analysis.has_thinned |= command.is_thinned
    # A delete, or a program that we know nothing about, has the same acts each time.
    is_plain = program == "rm" or not (program in _HANDLERS or "/" in words[0] or words[0] in scope.functions)
    if scope.script and is_plain and not (scope.is_heard or stdin or sources - THINNED) and is_repeat(command, scope):
        return ANYTHING
    analysis.spend(20 + 3 * len(words) + (sum(map(len, words)) + len(sources)) // 8)
    if stdin:
        analysis.carry(stdin)
    analysis.acts.append(Act(Kind.RUN, program, command))

    if scope.functions and (function := scope.functions.get(command.words[0])):
        # Within a function, its own name may stand for the program, as in `ls() { command ls -l; }`.
        is_again = function.running > 0
        command.wraps = not is_again
        flow = walk.call(function, command.words[1:], stdin)
        # A function that is named after a program may have been defined in a branch that does not run.
        if program not in _HANDLERS and not is_again:
            return flow
        walk.sources = sources
    if program not in _HANDLERS and (UNKNOWN in program or is_glob(program)):
        interpreters.note_origin(analysis, command, sources)
        # `build/test_*` is one of the project's own programs, whichever it turns out to be.
        if "/" in command.words[0] and analysis.places.zone(analysis.path(command.words[0], command)) is Zone.SCRATCH:
            return ANYTHING
        scope.give_up("Which program it runs is decided only when it runs.")
        return ANYTHING
    if "/" in command.words[0] or (command.parent and program.endswith((".py", ".js", ".ts"))):
        interpreters.executable(walk, command, stdin)
        walk.sources = sources

    first = len(analysis.acts)
    handler = _HANDLERS.get(program)
    printed = handler(walk, command, stdin) if handler else None
    if printed is not None:
        return printed
    files.unknown_program(analysis, command)
    opened = [act.value for act in analysis.acts[first:] if act.kind is Kind.OPEN]
    return Flow(UNKNOWN, sources.union(opened, stdin.sources if stdin else ()) - _NOT_PASSED_ON)
