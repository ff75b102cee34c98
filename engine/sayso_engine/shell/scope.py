"""What one shell knows at a point in a line."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tree_sitter import Node

from sayso_engine.acts import UNKNOWN, Command
from sayso_engine.analysis import Analysis

_MOST_VALUES = 32


class Variable(NamedTuple):
    values: tuple[str, ...]
    sources: frozenset[str] = frozenset()


@dataclass(slots=True)
class Function:
    body: Node
    source: bytes
    called: bool = False
    running: bool = False


@dataclass(slots=True)
class Scope:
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
    conditional: int = 0
    """Above zero in code that may not run, where an assignment adds to what a variable may be."""

    def subshell(self) -> "Scope":
        return replace(self, variables=self.saved_variables(), conditional=0)

    def saved_variables(self) -> dict[str, Variable]:
        self.analysis.spend(len(self.variables) // 100)
        return self.variables.copy()

    def get(self, name: str) -> Variable | None:
        if name in self.variables:
            return self.variables[name]
        if name.isdecimal() and name != "0" and self.arguments is not None:
            return Variable(("".join(self.arguments[int(name[:9]) - 1 : int(name[:9])]),))
        places = self.analysis.places
        value = {
            "HOME": places.home,
            "PWD": self.cwd,
            "TMPDIR": "/tmp",
            "TMP": "/tmp",
            "TEMP": "/tmp",
            "RUNNER_TEMP": "/tmp",
            "IFS": " ",
            "SHELL": "/bin/sh",
            "USER": places.home.rpartition("/")[2],
            "XDG_CONFIG_HOME": f"{places.home}/.config",
            "KUBECONFIG": f"{places.home}/.kube/config",
            "SAYSO_HOME": places.own.home or f"{places.home}/.sayso",
            "CLAUDE_PROJECT_DIR": places.workspace,
            "GITHUB_WORKSPACE": places.workspace,
            **{tool.upper(): tool for tool in ("cc", "cxx", "make", "python", "pip", "node", "go", "cargo")},
            "0": self.script,
            "BASH_SOURCE": self.script,
            **dict.fromkeys(("$", "?", "!", "#", "RANDOM"), "0"),
        }.get(name)
        return Variable((value,)) if value else None

    def set(self, name: str, values: tuple[str, ...], sources: frozenset[str] = frozenset()) -> None:
        if self.conditional and (before := self.get(name)):
            values, sources = (*before.values, *values), sources | before.sources
        values = tuple(dict.fromkeys(values))
        self.variables[name] = Variable(
            values if len(values) <= _MOST_VALUES else (*values[:_MOST_VALUES], UNKNOWN), sources
        )

    def give_up(self, why: str) -> None:
        """Some of the line cannot be followed. A script in a file is taken like any other program: on what is plain."""
        if not self.script:
            self.analysis.problem = self.analysis.problem or why
