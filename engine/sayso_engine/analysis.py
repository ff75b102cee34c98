"""Collects the acts of one call."""

import re
from pathlib import Path

from sayso_engine.acts import ANYTHING, UNKNOWN, Act, Command, Flow, Kind, Sign
from sayso_engine.budget import Budget
from sayso_engine.facts import Facts
from sayso_engine.paths import ELSEWHERE, Places, absolute

_ADDRESS = re.compile(r"(?:[\w+.-]+://)?(?:[^/?#\s]*@)?(\[[^\]/]*\]|[^/:?#\s]*)(?::[^/?#]*)?(.*)", re.DOTALL)
_THIS_MACHINE = re.compile(
    r"(?:(?:[\w.-]+\.)?localhost|127\.[\d.]+|0\.0\.0\.0|\[?::1\]?|host\.docker\.internal)(?:[/?#]|$)"
)


class Analysis:
    def __init__(
        self, places: Places, facts: Facts, project_policies: list[Path], budget: Budget | None = None
    ) -> None:
        self.places = places
        self.project_policies = project_policies
        self.facts = facts
        self.acts: list[Act] = []
        self.problem = ""
        """Why some of the call could not be followed."""
        self.files: dict[str, Flow] = {}
        """What the call itself has written so far."""
        self.heredocs: list[tuple[str, bool]] = []
        """Each body, and whether it is expanded."""
        self.unmet: set[int] = set()
        """Heredocs that were lifted out of the text, and not yet met in its tree."""
        self.flagged: set[Command] = set()
        """The commands that met a catalog rule."""
        self.followed: dict[str, str] = {}
        """The scripts that were followed, with their text."""
        self.printer: Command | None = None
        """The last command that printed a secret variable. That matters only if the text reaches the caller."""
        self.budget = budget or Budget()

    def spend(self, cost: int) -> None:
        self.budget.spend(cost)

    def sign(self, sign: Sign, command: Command) -> None:
        self.acts.append(Act(Kind.SIGN, sign, command))

    def path(self, word: str, command: Command) -> str:
        return absolute(word, command.cwd)

    def touch(self, kind: Kind, word: str, command: Command, flow: Flow = ANYTHING) -> str:
        """An act on the file that a word names. Returns its path."""
        path = absolute(word, command.cwd)
        self.acts.append(Act(kind, path, command, flow))
        if kind is Kind.WRITE:
            self.files[path] = flow
        elif kind is Kind.LOOK:
            return path
        # Deleting or moving a link leaves its target alone, unless the name ends in a slash.
        is_the_link = kind in (Kind.DELETE, Kind.DELETE_TREE, Kind.MOVE) and not word.endswith(("/", "/."))
        folder, slash, name = path.rpartition("/") if is_the_link else (path, "", "")
        if folder and not command.cwd.startswith(ELSEWHERE):
            real = self.facts.real(folder, self.places.workspace)
            if real != folder and (real := self._respelt(real + slash + name)) != path:
                self.acts.append(Act(kind, real, command, flow))
        return path

    def read(self, word: str, command: Command) -> Flow:
        path = self.touch(Kind.READ, word, command)
        known = self.files.get(path, ANYTHING)
        return Flow(known.text, known.sources | {path}, known.exact)

    def reach(self, kind: Kind, address: str, command: Command, flow: Flow = ANYTHING) -> bool:
        """An act on a URL or a host. False if that is this machine, to which nothing counts as sent."""
        parts = _ADDRESS.match(address.strip().replace("\\", "/"))
        value = parts[1].lower().rstrip(".") + parts[2] if parts else UNKNOWN
        is_remote = not _THIS_MACHINE.match(value)
        self.acts.append(Act(kind if is_remote else Kind.FETCH, value, command, flow, is_remote))
        return is_remote

    def _respelt(self, real: str) -> str:
        """A workspace or a home may itself lie behind a link. Paths in them keep the caller's spelling."""
        for folder in (self.places.workspace, self.places.own.home, self.places.home):
            if folder and f"{real}/".startswith(f"{(target := self.facts.real(folder))}/"):
                return folder + real[len(target) :]
        return real
