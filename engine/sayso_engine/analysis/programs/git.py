"""What git does besides its work on the repository, which the catalog's own rules cover.

Which subcommands are stopped, such as a force push, is data in `rules/git.toml`. The options that take a value are in
`model/arguments.py`.
"""

import posixpath
import re

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.patches import patched
from sayso_engine.analysis.programs.git_threats import ALL_CHANGED, cleaning_of_listed, git_threats, threaten_reversal
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import UNKNOWN, Command, Flow, Input, Kind
from sayso_engine.model.arguments import options_first

_SETTING_THAT_RUNS = re.compile("pager|editor|command|fsmonitor", re.IGNORECASE)
_VERBS_THAT_RUN = (["submodule", "foreach"], ["bisect", "run"])
_BEFORE_THE_COMMAND = options_first()
_URL = re.compile(r"[\w+]+://|[\w.-]+@[\w.-]+:")


def _git(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    arguments = command.arguments
    verb, *names = arguments.operands or [""]
    for line in _shell_lines(command, verb, names):
        walk.line(line, None, walk.scope.subshell())

    folder = arguments.options.get("-C", "")
    if folder:
        analysis.touch(Kind.LOOK, folder, command)
    paths = [_path_in(folder, name) for name in names if name and "://" not in name]
    sources = frozenset(analysis.touch(Kind.OPEN, path, command) for path in _shown(command, verb, paths))
    _change_files(analysis, command, verb, paths, stdin)
    if analysis.facts.sees_files:
        for threat in git_threats(command, walk.scope):
            analysis.threaten(threat)
    if verb == "push" and names and _URL.match(names[0]):
        analysis.reach(Kind.SEND, names[0], command)

    if verb == "rev-parse" and "--show-toplevel" in arguments.flags:
        return Flow(analysis.places.workspace + "\n", exact=True)
    if verb not in ("ls-files", "diff"):
        return Flow(UNKNOWN, sources)
    if names or arguments.has("--diff-filter", "-d", "--deleted"):
        return Flow(f"file{UNKNOWN}\n", sources)
    if arguments.has("--others") or "-o" in command.words:
        analysis.untracked_lists[analysis.path(ALL_CHANGED, command)] = cleaning_of_listed(command)
    # With nothing to narrow it, a list of changed files is all of the uncommitted work.
    return Flow(f"{ALL_CHANGED}\n", sources)


def _shell_lines(command: Command, verb: str, names: list[str]) -> list[str]:
    """The lines that git hands to a shell: from its settings, from an alias, and from verbs that run a command."""
    arguments = command.arguments
    words = command.words
    lines = []
    aliases = []
    for setting in arguments.value_of("-c"):
        key, _, value = setting.partition("=")
        if _SETTING_THAT_RUNS.search(key):
            lines.append(value.lstrip("!"))
        if key.lower() == f"alias.{verb}":
            aliases.append(value)
    for alias in aliases:
        lines.append(_expanded_alias(alias, words[words.index(verb) + 1 :]))
    if [verb, *names[:1]] in _VERBS_THAT_RUN:
        after = words[words.index(names[0]) + 1 :]
        lines.append(" ".join(_BEFORE_THE_COMMAND.parse(after).rest))
    lines += arguments.value_of("--exec")
    if verb == "rebase" and "-x" in arguments.flags:
        lines += names[:1]
    return lines


def _expanded_alias(alias: str, words: list[str]) -> str:
    if alias.startswith("!"):
        return " ".join([alias[1:], *words])
    return " ".join(["git", alias, *words])


def _path_in(folder: str, name: str) -> str:
    """The file that an operand names, which may be written as `HEAD:path`."""
    return posixpath.join(folder, name.partition(":")[2] or name)


def _shown(command: Command, verb: str, paths: list[str]) -> list[str]:
    """The files whose contents the command prints."""
    arguments = command.arguments
    if verb in ("show", "diff", "cat-file", "blame") and not arguments.has("--stat", "--name-only", "--quiet"):
        return paths
    if verb == "log" and arguments.has("-p", "--patch"):
        return paths
    if verb == "grep":
        return paths[1:]
    return []


def _change_files(analysis: Analysis, command: Command, verb: str, paths: list[str], stdin: Input) -> None:
    arguments = command.arguments
    if verb in ("checkout", "restore") and not arguments.has("--staged"):
        for path in paths:
            analysis.touch(Kind.WRITE, path, command)
    elif verb in ("apply", "am") and stdin:
        if arguments.has("-R", "--reverse") and not arguments.has("--cached", "--check"):
            threaten_reversal(analysis, command, stdin)
        for kind, name, added in patched(stdin.text):
            analysis.touch(kind, name, command, Flow(added))
    elif verb in ("rm", "mv") and "--cached" not in arguments.flags:
        for path in paths:
            analysis.touch_only(Kind.DELETE, path, command)
    if verb == "mv" and not arguments.has("-n", "--dry-run"):
        for path in paths[:-1]:
            move = analysis.transfer(path, paths[-1], command, is_move=True)
            move.replaces &= arguments.has("-f", "--force")
            analysis.threaten(move)


HANDLERS: Handlers = {"git": _git}
