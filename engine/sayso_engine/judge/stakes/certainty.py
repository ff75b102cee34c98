"""Whether a probe looks where a command will act, and what else in the line could change what it finds.

A fact may quiet an Ask only if the command is plainly run, in a known folder, and has no rival that matters.
"""

import re
from functools import cached_property

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.languages import SHELLS
from sayso_engine.model.acts import CHANGES, Command, Kind
from sayso_engine.model.arguments import option_set
from sayso_engine.model.calls import Call

_TRANSPARENT = option_set(
    "env time nice timeout command builtin exec stdbuf eval find xargs sayso npx bunx npm pnpm yarn bun make just "
    "gmake run-s npm-run-all npm-run-all2 corepack composer"
).union(SHELLS)
"""These run a command on this machine, as this user, and on the files that the gateway sees."""
_ONLY_LOOK = option_set(
    "cd pushd popd pwd ls cat head tail grep egrep rg wc echo printf test [ true false : sleep du df stat file tree "
    "cut tr sort uniq jq date which basename dirname realpath readlink set exit find xargs diff mkdir"
)
_GIT_ONLY_LOOKS = option_set("status log diff show rev-parse rev-list ls-files describe shortlog blame grep merge-base")
_GIT_LISTS = re.compile(r"(?:branch|tag|remote)(?: (?:-[avrl]+|--(?:all|list|show-current)))*|(?:stash|worktree) list")
_NOTE = re.compile(r"/tmp/[\w.-]+\.(?:diff|patch|log|txt)")
"""To write such a file changes nothing that a probe looks at."""
_ENTER = ("cd", "pushd")
_STARTS_SOMEWHERE = re.compile(r"""\s*cd ["']?[/~][^$`;&|\n]*&&[^;|\n]*\Z""")
_WORKS_OUT_A_PATH = re.compile(r"`|\$(?!\{?HOME\b)|~[+-]|\b(?:xargs|HOME=)")
_OUT_OF_ORDER = re.compile(r"(?<![&<>|])&(?![&>])|[<>]\(|\b(?:done|trap|alias|coproc|function)\b|\(\s*\)")
"""Background jobs, loops, and code that is kept for later."""


class Certainty:
    """What can be said for sure about the commands of one call."""

    def __init__(self, call: Call, analysis: Analysis) -> None:
        self._call = call
        self._analysis = analysis

    def runs_here(self, command: Command) -> bool:
        """Whether the command is not known to run on another machine, or in a container."""
        return not self._analysis.is_elsewhere(command)

    def is_plainly_run(self, command: Command) -> bool:
        """Whether all of the call was read, and nothing around the command could change where or as whom it runs."""
        if self._analysis.problem or command.is_thinned:
            return False
        # An MCP server may have its files anywhere.
        if self._call.tool.startswith("mcp__"):
            return False
        return all(outer.program in _TRANSPARENT or _is_a_script(outer) for outer in command.outward())

    @cached_property
    def knows_the_folder(self) -> bool:
        """Whether each command surely runs in the folder that the analysis has for it."""
        analysis = self._analysis
        if analysis.has_unsure_folder:
            return False
        entered = [act.value for act in analysis.acts if act.kind is Kind.LOOK and act.command.program in _ENTER]
        analysis.spend(5 * len(entered))
        if entered and (self._is_out_of_order or any("CDPATH" in line for line in analysis.lines)):
            return False
        if not all(map(analysis.facts.is_folder, entered)):
            return False
        if self._call.cwd and self._call.agent not in analysis.places.agents.hiding_folders:
            return True
        return len(analysis.lines) == 1 and bool(_STARTS_SOMEWHERE.match(analysis.lines[0]))

    def knows_the_place(self, *, is_relative: bool) -> bool:
        """Whether a path is surely the one that is meant. Even one from the root may come from `$PWD`."""
        if not is_relative and not any(map(_WORKS_OUT_A_PATH.search, self._analysis.lines)):
            return True
        return self.knows_the_folder

    def rivals(self, command: Command) -> list[Command]:
        """The commands that may change something before this one runs, or while it does."""
        end = self._positions[command]
        if self._is_out_of_order or (command.parent and command.parent.program in ("xargs", "find")):
            end = len(self._analysis.acts)
        self._analysis.spend((len(self._analysis.pipelines) + len(self._active)) // 8)
        for first, last in self._analysis.pipelines:
            if first <= self._positions[command] < last:
                end = max(end, last)
        own = {command, *command.outward()}
        return [each for each in self._active if self._positions[each] < end and each not in own]

    @cached_property
    def _is_out_of_order(self) -> bool:
        return any(map(_OUT_OF_ORDER.search, self._analysis.lines))

    @cached_property
    def _positions(self) -> dict[Command, int]:
        """Each command's last act. What it substitutes into its words has run by then."""
        return {act.command: at for at, act in enumerate(self._analysis.acts)}

    @cached_property
    def _active(self) -> list[Command]:
        changing = set()
        for act in self._analysis.acts:
            is_a_note = act.kind is Kind.WRITE and _NOTE.fullmatch(act.value)
            if (act.kind in CHANGES or act.kind is Kind.EXECUTE) and not is_a_note:
                changing.add(act.command)
        return [each for each in self._positions if each in changing or not _only_looks(each)]


def _is_a_script(command: Command) -> bool:
    return command.program.endswith(".sh")


def _only_looks(command: Command) -> bool:
    """A transparent wrapper does nothing but what it runs, which is a command of its own."""
    if not command.words or (command.wraps and command.program in _TRANSPARENT):
        return True
    if command.program != "git":
        return command.program in _ONLY_LOOK
    operands = command.arguments.operands
    if not operands or command.arguments.has("-c", "--output"):
        return False
    return operands[0] in _GIT_ONLY_LOOKS or bool(_GIT_LISTS.fullmatch(" ".join(command.words[1:])))
