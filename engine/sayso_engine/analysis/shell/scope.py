"""What one shell knows at a point in a line."""

from dataclasses import dataclass, field

from tree_sitter import Node

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.shell.values import FEW_COMBINATIONS, MOST_COMBINATIONS, Variable, either
from sayso_engine.model.acts import Command

Held = dict[str, list[Variable]]
"""For each variable that a branch assigns, what it held before each assignment."""

UNSET = Variable(())
"""What a variable held before it was first assigned."""

_LONG_UNDER_WAY = 100_000
_USUAL = {
    **dict.fromkeys(("TMPDIR", "TMP", "TEMP", "RUNNER_TEMP"), "/tmp"),
    "IFS": " ",
    "SHELL": "/bin/sh",
    **{tool.upper(): tool for tool in ("cc", "cxx", "make", "python", "pip", "node", "go", "cargo")},
    **dict.fromkeys(("$", "?", "!", "#", "RANDOM"), "0"),
}


@dataclass(slots=True)
class Function:
    """A shell function that the line has defined."""

    body: Node
    source: bytes
    text: str
    exits: bool
    """It always ends the shell, so what it assigns is never seen."""
    called: bool = False
    running: int = 0
    """How many calls of it are under way."""


@dataclass(slots=True)
class Scope:
    """One shell's folder, variables and functions, and where its output goes."""

    analysis: Analysis
    cwd: str
    variables: dict[str, Variable] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    arguments: list[str] | None = None
    """`$1` and on, if they are known."""
    folders: tuple[str, ...] = ()
    """Where `cd -` and `popd` go back to."""
    parent: Command | None = None
    script: str = ""
    depth: int = 0
    captured: bool = False
    """What is printed here goes into a word, not to the caller."""
    is_heard: bool = False
    """What is printed here goes into a word, a pipe or a file."""
    held: Held | None = None
    """None, except in code that may not run."""

    def subshell(self) -> "Scope":
        """A shell that starts as this one is, and whose changes stay its own."""
        return Scope(
            self.analysis,
            self.cwd,
            self.saved_variables(),
            self.functions,
            self.arguments,
            self.folders,
            self.parent,
            self.script,
            self.depth,
            self.captured,
            self.is_heard,
        )

    def saved_variables(self) -> dict[str, Variable]:
        """A copy of the variables, to go back to later."""
        self.analysis.spend(2 + len(self.variables) // 64)
        return self.variables.copy()

    def restore(self, names: list[str], saved: dict[str, Variable]) -> None:
        """Give these variables what they held when `saved` was taken."""
        for name in names:
            if name in saved:
                self.variables[name] = saved[name]
            else:
                self.variables.pop(name, None)

    def get(self, name: str) -> Variable | None:
        """What a variable may hold, or None if nothing is known of it."""
        self.note_use(name)
        return self._value(name)

    def note_use(self, name: str) -> None:
        """Note in the footprint that what happens next depends on this variable."""
        if footprint := self.analysis.footprint:
            footprint.use(name, self.variables.get(name, UNSET).since)

    def _value(self, name: str) -> Variable | None:
        if name in self.variables:
            return self.variables[name]
        if name.isdecimal() and name != "0" and self.arguments is not None:
            number = int(name.lstrip("0")[:9] or "0")
            return Variable(("".join(self.arguments[number - 1 : number]),))
        value = _USUAL.get(name) or self._from_places(name)
        if not value:
            return None
        return Variable((value,))

    def _from_places(self, name: str) -> str:
        places = self.analysis.places
        match name:
            case "HOME":
                return places.home
            case "PWD":
                return self.cwd
            case "USER":
                return places.home.rpartition("/")[2]
            case "XDG_CONFIG_HOME":
                return f"{places.home}/.config"
            case "KUBECONFIG":
                return f"{places.home}/.kube/config"
            case "SAYSO_HOME":
                return places.own.home or f"{places.home}/.sayso"
            case "GITHUB_WORKSPACE":
                return places.workspace
            case "0" | "BASH_SOURCE":
                return self.script
        if name in places.agents.shell_project_variables:
            return places.workspace
        return ""

    def set(
        self, name: str, values: tuple[str, ...], sources: frozenset[str] = frozenset(), since: int | None = None
    ) -> None:
        """Assign a variable. `since` is for values that come from earlier assignments."""
        if footprint := self.analysis.footprint:
            footprint.assigned.add(name)
        if since is None:
            since = self.analysis.budget.spent
        if self.held is not None:
            self.held.setdefault(name, []).append(self._value(name) or UNSET)
        variable = Variable(values, sources, since)
        if len(values) > 1 and self.is_long_under_way:
            variable = self.either([variable])
        elif len(values) > 1:
            self.analysis.spend(len(values) // 4)
            variable = Variable(tuple(dict.fromkeys(values)), sources, since)
        self.variables[name] = variable

    def either(self, variables: list[Variable]) -> Variable:
        """A variable that may be any of these."""
        return either(variables, self.analysis, sparing=self.is_long_under_way)

    @property
    def is_long_under_way(self) -> bool:
        """Whether this is a script that has taken so much work already that shortcuts are needed."""
        return bool(self.script) and self.analysis.budget.spent > _LONG_UNDER_WAY

    @property
    def most_combinations(self) -> int:
        """Up to this many, the values of a command's words are tried in every combination."""
        if self.is_long_under_way:
            return FEW_COMBINATIONS
        return MOST_COMBINATIONS

    def enter_branch(self) -> Held | None:
        """Start on code that may not run. Returns what `leave_branch` needs."""
        outer = self.held
        self.held = {}
        return outer

    def leave_branch(self, outer: Held | None) -> dict[str, Variable]:
        """After a branch, a variable may hold anything that it held before or within it. Returns what it assigned."""
        assigned = {}
        for name, held in (self.held or {}).items():
            if name not in self.variables:
                continue
            assigned[name] = self.variables[name]
            self.analysis.spend(1)
            if held == [UNSET]:
                self.variables[name] = Variable(assigned[name].values, assigned[name].sources)
            elif held:
                self.variables[name] = self.either([*held, assigned[name]])
            if outer is not None:
                outer.setdefault(name, [])
        self.held = outer
        return assigned

    def riskiest(self, folders: list[str]) -> str:
        """Of the folders that this shell may now be in, the one in which a delete would be worst."""
        folders = list(dict.fromkeys(folders))
        if len(folders) == 1:
            return folders[0]
        self.analysis.has_unsure_folder = True
        self.analysis.spend(sum(8 + len(each) // 16 for each in folders))
        return self.analysis.places.riskiest(folders)

    def give_up(self, why: str) -> None:
        """Note that some of the line cannot be followed. A script in a file is exempt: only what is plain counts."""
        if not self.script:
            self.analysis.give_up(why)


def gist_of(arguments: list[str] | None) -> tuple[frozenset[str], ...]:
    """A key that tells whether a script or function which calls itself has been given anything new.

    `dir/*/*` after `dir/*` is not new, nor is an unknown word.
    """
    return tuple(frozenset(word.split("/")) for word in arguments or () if word.strip("\0\x01 "))
