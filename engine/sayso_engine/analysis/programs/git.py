"""What git does besides its work on the repository, which the catalog's own rules cover."""

import posixpath
import re
from typing import TYPE_CHECKING

from sayso_engine.analysis.patches import patched
from sayso_engine.analysis.programs.wrappers import split_options
from sayso_engine.model.acts import UNKNOWN, Command, Flow, Input, Kind

if TYPE_CHECKING:
    from sayso_engine.analysis.programs.table import Handlers
    from sayso_engine.analysis.shell.walk import Walk


def _git(walk: "Walk", command: Command, stdin: Input) -> Flow:
    arguments, analysis = command.arguments, walk.scope.analysis
    verb, *names = arguments.operands or [""]
    settings = [value.partition("=") for value in arguments.value_of("-c")]
    lines = [value.lstrip("!") for key, _, value in settings if re.search("(?i)pager|editor|command|fsmonitor", key)]
    for key, _, value in settings:
        if key.lower() == f"alias.{verb}":
            lines.append(
                " ".join(
                    [
                        value[1:] if value.startswith("!") else f"git {value}",
                        *command.words[command.words.index(verb) + 1 :],
                    ]
                )
            )
    if [verb, *names[:1]] in (["submodule", "foreach"], ["bisect", "run"]):
        lines.append(" ".join(split_options(command.words[command.words.index(names[0]) + 1 :], set())[1]))
    lines += arguments.value_of("--exec") + (names[:1] if verb == "rebase" and "-x" in arguments.flags else [])
    for line in lines:
        walk.line(line, None, walk.scope.subshell())

    folder = "/".join(arguments.value_of("-C")[-1:])
    if folder:
        analysis.touch(Kind.LOOK, folder, command)
    paths = [posixpath.join(folder, name.partition(":")[2] or name) for name in names if name and "://" not in name]
    sources: frozenset[str] = frozenset()
    if verb in ("show", "diff", "cat-file", "blame") and not arguments.has("--stat", "--name-only", "--quiet"):
        sources = frozenset(analysis.touch(Kind.OPEN, path, command) for path in paths)
    elif (verb == "log" and arguments.has("-p", "--patch")) or verb == "grep":
        sources = frozenset(analysis.touch(Kind.OPEN, path, command) for path in paths[verb == "grep" :])
    elif verb in ("checkout", "restore") and not arguments.has("--staged"):
        for path in paths:
            analysis.touch(Kind.WRITE, path, command)
    elif verb in ("apply", "am") and stdin:
        for kind, name, added in patched(stdin.text):
            analysis.touch(kind, name, command, Flow(added))
    elif verb in ("rm", "mv") and "--cached" not in arguments.flags:
        for path in paths:
            analysis.touch(Kind.DELETE, path, command)
    elif verb == "push" and names and re.match(r"[\w+]+://|[\w.-]+@[\w.-]+:", names[0]):
        analysis.reach(Kind.SEND, names[0], command)
    if verb == "rev-parse" and "--show-toplevel" in arguments.flags:
        return Flow(analysis.places.workspace + "\n", exact=True)
    # With nothing to narrow it, a list of changed files is all of the uncommitted work.
    is_everything = not names and not arguments.has("--diff-filter", "-d", "--deleted")
    listed = f"{'changed' if is_everything else 'file'}{UNKNOWN}\n"
    return Flow(listed if verb in ("ls-files", "diff") else UNKNOWN, sources)


HANDLERS: "Handlers" = {"git": _git}
