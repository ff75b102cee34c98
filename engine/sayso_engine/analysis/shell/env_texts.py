"""Substitutions that read an env file in order to load it, or to pick one value out of it."""

import re

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.env_files import is_env_file
from sayso_engine.analysis.secret_flows import EnvText
from sayso_engine.model.acts import UNKNOWN, Act, Command, Flow, Kind, Source

_KEEP_LINES = frozenset({"cat", "grep", "egrep", "rg", "sort", "uniq", "head", "tail", "xargs", "envsubst"})
_STRUCTURED = (".json", ".yaml", ".yml", ".toml")
_CUT_LINES = frozenset({"cut", "awk", "sed", "tr"})
_GOES_ELSEWHERE = re.compile(r">(?!\s*/dev/null)|/dev/(?!null)|/proc/|\bxargs\s+(?:-\w*[tp]|--verbose)|\bsystem\b")
_TIDIES = re.compile(
    r"(?:\s*+(?:/(?:[^/\\]|\\.)*+/(?:!?d|p)|s/(?:[^/\\]|\\.)*+/(?:export |\\\d|[&='\"\\])*+/[gp]?)\s*+;?)++"
)
"""A sed script that drops lines, comments or quotes, or puts `export` first. It makes no command out of a value."""
_OTHER_DELIMITER = re.compile(r"s([|#@,:])")
_PRINTS_LINES = re.compile(r"(?:!?/[^/]*+/|NF)? ?(?:\{ ?print(?: \$[01])?;? ?\})?")
_LISTS_KEYS = re.compile(r"(?:[\w.\[\]]*+ ?\| ?)?(?:keys(?:_unsorted)?(?:\[\])?|length)")
EXPORTS_IN_A_LOOP = re.compile(r"(?:while|for)\b.*?\b(?:export|declare)\b", re.DOTALL)
_NAMES_A_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]+")


def reads_an_env_file(flow: Flow) -> bool:
    """Whether some of the data came straight from an env file."""
    return any(source[0] == "/" and is_env_file(source) for source in flow.sources)


def note_substitution(analysis: Analysis, written: str, first_act: int, flow: Flow, loop: str = "") -> Flow:
    """Look at a substitution whose acts start at `first_act`, and return what it prints.

    One value that is picked out is a secret like any other. The whole text waits for its command to claim it,
    unless it feeds a loop, written as `loop`, that exports it.
    """
    if not reads_an_env_file(flow):
        return flow
    acts = analysis.acts[first_act:]
    analysis.spend(10 + len(acts) + len(written) // 16)
    reads = [act for act in acts if act.kind is Kind.READ and is_env_file(act.value)]
    commands = [act.command for act in acts if act.kind is Kind.RUN]
    only_reads = all(act.kind in (Kind.RUN, Kind.READ) for act in acts)
    if not (reads and only_reads) or _GOES_ELSEWHERE.search(written):
        return flow
    # These have no assignments to load, and a shell quotes what it cannot make sense of.
    if any(act.value.lower().endswith(_STRUCTURED) for act in reads):
        return flow
    analysis.secrets.in_play = True
    is_plain = all(command.program in _CUT_LINES or _keeps_assignments(command) for command in commands)
    if is_plain and commands and shows_only_names(commands[-1]):
        return Flow(UNKNOWN, flow.sources - take_as_loading(analysis, reads))
    if is_plain and _picks_a_value(commands):
        paths = take_as_loading(analysis, reads)
        return Flow(UNKNOWN, (flow.sources - paths) | {Source.ENV_SECRET})
    if not all(map(_keeps_assignments, commands)):
        return flow
    if EXPORTS_IN_A_LOOP.match(loop):
        take_as_loading(analysis, reads)
    else:
        analysis.secrets.waiting.append(EnvText(written, reads))
    return flow


def shows_only_names(command: Command) -> bool:
    """Whether a filter leaves only the names of the variables or secrets that it is given."""
    arguments = command.arguments
    if command.program == "cut" and not arguments.has("--complement"):
        return arguments.value_of("-d") == ["="] and arguments.value_of("-f") == ["1"]
    return command.program in ("jq", "yq") and any(map(_LISTS_KEYS.fullmatch, arguments.operands[:1]))


def note_unseen_read(analysis: Analysis, path: str, command: Command) -> None:
    """A command takes the contents of the env file at this absolute path, and shows none of them."""
    for each in dict.fromkeys((path, analysis.facts.real(path, analysis.places.workspace))):
        analysis.add(Act(Kind.LOOK, each, command, is_unseen_read=True))


def take_as_loading(analysis: Analysis, reads: list[Act]) -> set[str]:
    """These acts turn out to show nothing by themselves. Returns their paths."""
    for act in reads:
        act.kind = Kind.LOOK
        act.is_unseen_read = True
    paths = {act.value for act in reads}
    analysis.secrets.in_play = True
    analysis.secrets.loaded_texts |= paths
    analysis.secrets.file = reads[0].value.rpartition("/")[2]
    return paths


def _picks_a_value(commands: list[Command]) -> bool:
    """As `grep ^API_KEY= .env | cut -d= -f2` does."""
    if any(command.arguments.has("-v", "--invert-match") and "grep" in command.program for command in commands):
        return False
    cuts = any(command.program in ("cut", "awk", "sed") or command.arguments.has("-o") for command in commands)
    scripts = (word for command in commands for word in command.arguments.operands[:1])
    return cuts and any(_NAMES_A_VARIABLE.search(word) and "export" not in word for word in scripts)


def _keeps_assignments(command: Command) -> bool:
    """Whether `NAME=value` comes out of the command as an assignment, if at all."""
    arguments = command.arguments
    match command.program:
        case "sed":
            scripts = arguments.value_of("-e", "--expression") or arguments.operands[:1]
            return not arguments.has("-f", "--file") and all(map(_only_tidies, scripts))
        case "awk":
            return not arguments.flags and any(map(_PRINTS_LINES.fullmatch, arguments.operands[:1]))
        case "tr":
            return all(re.fullmatch(r"(?:\\+[nr0]|[\s'\"])+", word) for word in arguments.operands)
        case "echo":
            return command.parent is not None and command.parent.program == "xargs"
    return command.program in _KEEP_LINES and not arguments.has("-o", "--only-matching", "-r", "--replace")


def _only_tidies(script: str) -> bool:
    if "/" not in script and (found := _OTHER_DELIMITER.match(script)):
        script = script.replace(found[1], "/")
    return bool(_TIDIES.fullmatch(script))
