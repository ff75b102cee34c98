"""The files that Sayso's own commands read, send and write, of those commands that an agent may run."""

from sayso_engine.analysis.network_flows import contents_of, with_home
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.wrappers import run_wrapped
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import UNKNOWN, Command, Flow, Input, Kind, joined
from sayso_engine.model.arguments import Grammar, option_set, words_after

_TOKEN_FILE = "SAYSO_TOKEN_FILE"
_AUDIENCE = "SAYSO_AUDIENCE"
_VERIFY = Grammar(option_set("--subject --file --topic --min-approvers --jwks"))


def _sayso(walk: Walk, command: Command, stdin: Input) -> Flow | None:
    walk.scope.note_use(_TOKEN_FILE)
    if token_file := walk.scope.variables.get(_TOKEN_FILE):
        _send(walk, command, stdin, list(token_file.values))
    walk.scope.note_use(_AUDIENCE)
    if _AUDIENCE in walk.scope.variables:
        # In GitHub Actions this fetches the job's login to whichever service is named, and sends it on.
        walk.scope.analysis.reach(Kind.UPLOAD, UNKNOWN, command, Flow(UNKNOWN, walk.sources))
    match command.arguments.operands:
        case ["ask" | "wait", *_]:
            _ask(walk, command, stdin)
        case ["verify", *_]:
            receipts = _VERIFY.parse(command.words[1:]).operands[1:]
            _read(walk, command, stdin, [*receipts, *_values(command, "--file"), *_values(command, "--jwks")])
        case ["policy", "test", *files]:
            _read(walk, command, stdin, files)
    return run_wrapped(walk, command, stdin)


def _ask(walk: Walk, command: Command, stdin: Input) -> None:
    analysis = walk.scope.analysis
    _send(walk, command, stdin, _values(command, "--file"))
    for name in _values(command, "--receipt"):
        analysis.overwrite(with_home(analysis, name), command)


def _send(walk: Walk, command: Command, stdin: Input, names: list[str]) -> None:
    """The files go to whichever gateway the environment names."""
    if sent := _read(walk, command, stdin, names):
        walk.scope.analysis.reach(Kind.UPLOAD, UNKNOWN, command, joined([Flow(UNKNOWN, walk.sources), *sent]))


def _read(walk: Walk, command: Command, stdin: Input, names: list[str]) -> list[Flow]:
    """Even a file that is only checked can leak: an error may quote it, or give its hash."""
    return [contents_of(walk.scope.analysis, command, name, stdin) for name in names if name]


def _values(command: Command, option: str) -> list[str]:
    return [*words_after(command.words, option), *command.arguments.value_of(option)]


HANDLERS: Handlers = {"sayso": _sayso}
