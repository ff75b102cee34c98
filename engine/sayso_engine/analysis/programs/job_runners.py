"""Programs that run commands many times, side by side or later: `xargs`, `watch`, `tmux`, `at`."""

from collections.abc import Iterable

from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.nested_commands import filled_in, line_within, run_within
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Command, Flow, Input, Sign, joined
from sayso_engine.model.arguments import options_first

_WATCH = options_first("-n --interval")
_TMUX = options_first("-L -S -f")
_TMUX_VERB = options_first("-s -t -n -c -x -y -e -F")
_TMUX_KEYS = {"Enter": "\n", "C-m": "\n"}
_XARGS = options_first("-I -J -n -P -L -d -a -s -E -j --max-args --max-procs --delimiter --arg-file --jobs")


def _watch(walk: Walk, command: Command, stdin: Input) -> Flow:
    words = _WATCH.parse(command.words[1:]).rest
    return line_within(walk, command, " ".join(words), stdin)


def _several(walk: Walk, command: Command, _: Input) -> Flow:
    """Each argument with a space in it is a shell line."""
    flows = [line_within(walk, command, word, NOTHING) for word in command.words[1:] if " " in word]
    return joined([ANYTHING, *flows])


def _tmux(walk: Walk, command: Command, _: Input) -> Flow:
    verb, *rest = _TMUX.parse(command.words[1:]).rest or [""]
    if not verb.startswith(("new", "split", "send", "run", "respawn")):
        return ANYTHING
    line = " ".join(_TMUX_KEYS.get(word, word) for word in _TMUX_VERB.parse(rest).rest)
    scope = walk.scope.subshell()
    # Keys may be meant for any program, so what does not parse is not held against them.
    if verb.startswith("send") and not scope.script:
        scope.script = "tmux"
    line_within(walk, command, line, NOTHING, scope)
    return ANYTHING


def _xargs(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    arguments = _XARGS.parse(command.words[1:])
    options = arguments.options
    stdin = stdin or ANYTHING
    for option in ("-a", "--arg-file"):
        if options.get(option):
            stdin = analysis.read(options[option], command)
    words = arguments.rest or ["echo"]
    if ":::" in words:
        at = words.index(":::")
        given = words[at + 1 :]
        words = words[:at]
    else:
        given = stdin.text.split() or [UNKNOWN]
    items = list(dict.fromkeys(given))
    analysis.spend(len(given))
    sources = walk.sources | stdin.sources
    walk.sources = sources

    marker = options.get("-I") or options.get("-J")
    if not marker and "{}" in " ".join(words):
        marker = "{}"
    runs: Iterable[list[str]]
    if marker:
        runs = (filled_in(analysis, words, marker, item) for item in items)
    else:
        runs = [words + items]
    flows = []
    for each in runs:
        walk.sources = sources
        if command.program == "parallel":
            flows.append(line_within(walk, command, " ".join(each), NOTHING))
        else:
            flows.append(run_within(walk, command, each, NOTHING, bulk=True))
    return joined(flows)


def _at(walk: Walk, command: Command, stdin: Input) -> Flow:
    if stdin and stdin.exact:
        line_within(walk, command, stdin.text, NOTHING)
    elif stdin is None and not command.arguments.flags:
        walk.scope.analysis.sign(Sign.INTERACTIVE, command)
    return NOTHING


HANDLERS: Handlers = {
    "watch": _watch,
    "concurrently conc hyperfine": _several,
    "tmux": _tmux,
    "xargs parallel": _xargs,
    "at batch": _at,
}
