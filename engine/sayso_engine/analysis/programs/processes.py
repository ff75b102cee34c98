"""Programs that find and end processes, which may be Sayso's own."""

import re

from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import NOTHING, UNKNOWN, Command, Flow, Input, Sign, Source

_OWN_PROCESSES = re.compile(r"sayso|^\W*redis(?:-server)?\W*$", re.IGNORECASE)


def _find_processes(walk: Walk, command: Command, _: Input) -> Flow:
    if not any(_OWN_PROCESSES.search(word) for word in command.arguments.operands):
        return Flow(UNKNOWN)
    if command.program in ("pkill", "killall"):
        walk.scope.analysis.sign(Sign.TOUCHES_SAYSO, command)
    return Flow(UNKNOWN, frozenset([Source.SAYSO]))


def _kill(walk: Walk, command: Command, _: Input) -> Flow:
    analysis = walk.scope.analysis
    words = command.words[1:]
    is_ours = Source.SAYSO in walk.sources or any(word.lstrip("-") in analysis.places.own.pids for word in words)
    if is_ours and "-0" not in words:
        analysis.sign(Sign.TOUCHES_SAYSO, command)
    return NOTHING


HANDLERS: Handlers = {
    "pgrep pidof pkill killall": _find_processes,
    "kill": _kill,
}
