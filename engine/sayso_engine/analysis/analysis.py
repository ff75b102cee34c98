"""Collects the acts of one call."""

import ast
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from sayso_engine.analysis.env_files import is_env_file
from sayso_engine.analysis.footprints import Footprint
from sayso_engine.analysis.paths import ELSEWHERE, Places, absolute, as_given, glob_cost, is_glob
from sayso_engine.analysis.secret_flows import Secrets
from sayso_engine.analysis.written_files import WrittenFiles
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Act, Command, Flow, Kind, Sign, joined
from sayso_engine.model.budget import Budget
from sayso_engine.model.facts import Facts, as_text
from sayso_engine.model.stakes.cluster_uses import ClusterUse
from sayso_engine.model.stakes.threats import Clean, FileSearch, Overwrite, Removal, Threat, Transfer

_ADDRESS = re.compile(r"(?:[\w+.-]+://)?(?:[^/?#\s]*@)?(\[[^\]/]*\]|[^/:?#\s]*)(?::[^/?#]*)?(.*)", re.DOTALL)
_THIS_MACHINE = re.compile(
    r"(?:(?:[\w.-]+\.)?localhost|127\.[\d.]+|0\.0\.0\.0|\[?::1\]?|host\.docker\.internal)(?:[/?#]|$)"
)
_TOO_INTRICATE = "It is too long or too intricate for Sayso to read all of it."
_UNLINKS = (Kind.DELETE, Kind.DELETE_TREE, Kind.MOVE)
_DELETES = (Kind.DELETE, Kind.DELETE_TREE)
_ALREADY_THERE = Flow(f"{UNKNOWN}\n")


class Analysis:
    """The acts of one call, and what must be remembered while they are collected.

    An act is paid for when it is added, along with matching it later. So what was seen is always judged.
    """

    def __init__(
        self, places: Places, facts: Facts, project_policies: list[Path], budget: Budget | None = None
    ) -> None:
        self.places = places
        self.project_policies = project_policies
        self.facts = facts
        self.acts: list[Act] = []
        self.files = WrittenFiles()
        """What the call itself has written so far."""
        self.heredocs: list[tuple[str, bool]] = []
        """Each body, and whether it is expanded."""
        self.unmet: set[int] = set()
        """Heredocs that were lifted out of the text, and not yet met in its tree."""
        self.flagged: set[Command] = set()
        """The commands that met a catalog rule."""
        self.followed: dict[str, str] = {}
        """The scripts that were followed, with their text."""
        self.running: set[object] = set()
        """The scripts and functions that are being followed just now, each with what it was given."""
        self.outcomes: dict[object, list[Any]] = {}
        """The cache of `shell/shortcuts.py`: the results of code in a long script, by the code and its inputs."""
        self.python_nodes: dict[str, list[ast.AST]] = {}
        """The last Python that was parsed. A script that one call writes and runs is read twice."""
        self.footprint: Footprint | None = None
        """The footprint of the innermost code that is being followed for that cache."""
        self.definitions = 0
        """How often a function has been given a new body."""
        self.passed_over: dict[tuple[str, str], set[str]] = {}
        """The words of each command of a long script that only tests or prints, by its program and its text."""
        self.has_thinned = False
        """Whether the words of some command may come in combinations that were not tried."""
        self.thinned: dict[tuple[str, ...], tuple[str, ...]] = {}
        """What is kept of each set of values that has been thinned."""
        self.words: dict[tuple[str, ...], frozenset[str]] = {}
        """The words in each set of values that has been compared."""
        self.untried_flags: set[str] = set()
        """Options that any thinned command may have, besides its words."""
        self.commands: set[tuple[object, ...]] = set()
        """The simple commands that a long script has run, so that their repeats can be passed over."""
        self.lines: list[str] = []
        """Each piece of shell code that was followed."""
        self.pipelines: list[tuple[int, int]] = []
        """Where in `acts` each pipeline starts and ends."""
        self.has_unsure_folder = False
        """Whether a shell may be in any of several folders, of which only one was followed."""
        self.remote_shells: set[Command] = set()
        """The commands that run others on another machine, or in a container."""
        self.clusters: list[ClusterUse] = []
        self.threats: list[Threat] = []
        """What the call would destroy, in order. It stays empty for a caller whose files are not seen."""
        self.searches: dict[str, FileSearch] = {}
        """Each run of `find`, by the paths that stand for its results."""
        self.untracked_lists: dict[str, Clean] = {}
        """Each run of `git ls-files --others`, as the threat of deleting its lines, by their stand-in."""
        self.absent: list[str] = []
        """The files that are known not to be there in the code that is being followed."""
        self.loss_rules: dict[Command, dict[str, None]] = {}
        """The rules that a command meets by what a probe found that it would lose."""
        self.lost: dict[Command, str] = {}
        """A digest of all that each such command would lose."""
        self.stakes: dict[Command, list[str]] = {}
        """What each command puts at stake, in short sentences. Its findings carry them."""
        self.harmless: set[tuple[str, Command]] = set()
        """Each rule that a probe has found to have no cause to ask, with the command that meets it."""
        self._on_disk: dict[str, str] = {}
        self._real: dict[str, str] = {}
        self._slow_mounts = facts.slow_mounts()
        self._globs: set[str] = set()
        self.printer: Command | None = None
        """The last command that printed a secret variable. That matters only if the text reaches the caller."""
        self.secrets = Secrets()
        self.budget = budget or Budget()
        self.spend = self.budget.spend
        self._problem = ""
        self._limit = ""

    @property
    def limit_met(self) -> str:
        """Which of Sayso's own bounds kept some of the call from being read, if any did."""
        if self.budget.left < 0:
            return _TOO_INTRICATE
        return self._limit

    @property
    def problem(self) -> str:
        """Why some of the call could not be followed. With any, the call is at least an Ask."""
        return self.limit_met or self._problem

    def acts_by_command(self) -> dict[Command, list[Act]]:
        """The acts so far, by the command that does them."""
        acts: dict[Command, list[Act]] = {}
        for act in self.acts:
            acts.setdefault(act.command, []).append(act)
        return acts

    def give_up(self, why: str) -> None:
        """Note that some of the call cannot be known beforehand. The first reason is kept."""
        self._problem = self._problem or why

    def cut_short(self, why: str = _TOO_INTRICATE) -> None:
        """Note that a bound was met. Unlike `give_up`, this counts in a script too, or padding could hide things."""
        self._limit = self._limit or why

    def sign(self, sign: Sign, command: Command) -> None:
        """Add an act for something that only following the whole line can show."""
        self.spend(25)
        self.acts.append(Act(Kind.SIGN, sign, command))

    def stake(self, sentence: str, command: Command) -> None:
        """Say what a command puts at stake. It is shown, masked, only if the command meets a rule."""
        self.spend(5 + len(sentence) // 4)
        # The words of a command in such a file are its contents.
        if not is_env_file(command.script):
            self.stakes.setdefault(command, []).append(sentence)

    def query(self, text: str, command: Command) -> None:
        """Add an act for a statement, or a file of them, that is given to a database."""
        self.spend(20 + len(text) // 2)
        self.acts.append(Act(Kind.QUERY, text, command))

    def on_disk(self, path: str) -> str:
        """The text of a script or a file of statements, whatever its size. A shell passes over its NUL bytes."""
        if path not in self._on_disk:
            self._on_disk[path] = self._from_disk(path)
        self.spend(len(self._on_disk[path]) // 1024)
        return self._on_disk[path]

    def _from_disk(self, path: str) -> str:
        size = self.facts.size(path)
        if not size:
            return ""
        self.spend(40)
        if size // 8 > self.budget.left:
            self.budget.leave_the_loop()
            self.cut_short("It uses a file that is too large for Sayso to read all of it.")
            return ""
        self.spend(size // 8)
        return as_text(self.facts.start(path, size).replace(b"\0", b""))

    def is_elsewhere(self, command: Command) -> bool:
        """Whether a command is known to run on another machine, or in a container."""
        return not self.remote_shells.isdisjoint(command.outward())

    def path(self, word: str, command: Command) -> str:
        """The absolute path that one of a command's words names."""
        return absolute(word, command.cwd)

    def touch(self, kind: Kind, word: str, command: Command, flow: Flow = ANYTHING, appends: bool = False) -> str:
        """Add an act on the file that a word names, and on its target if it is a link. Returns the file's path."""
        if kind in _DELETES:
            self.threaten_removal(word, command, is_recursive=kind is Kind.DELETE_TREE)
        return self.touch_only(kind, word, command, flow, appends)

    def touch_only(self, kind: Kind, word: str, command: Command, flow: Flow = ANYTHING, appends: bool = False) -> str:
        """As `touch`, for a delete that loses nothing, or whose threat is added separately."""
        path = absolute(word, command.cwd)
        self.mind_mounts(path)
        self.add(Act(kind, path, command, flow, False, appends))
        if self.footprint and kind is Kind.WRITE:
            self.footprint.written.add(path)
        if appends:
            self.files.append(path, flow)
        elif kind is Kind.WRITE:
            self.files.put(path, flow)
        elif kind is Kind.LOOK:
            return path
        # Deleting or moving a link leaves its target alone, unless the name ends in a slash.
        if kind in _UNLINKS and not word.endswith(("/", "/.")):
            resolved, slash, name = path.rpartition("/")
            kept = slash + name
        else:
            resolved = path
            kept = ""
        if not resolved or command.cwd.startswith(ELSEWHERE):
            return path
        real = self._real.get(resolved)
        if real is None:
            real = self.facts.real(resolved, self.places.workspace)
            self._real[resolved] = real
        if real != resolved:
            target = self._respelt(real + kept)
            if target != path:
                self.add(Act(kind, target, command, flow, False, appends))
        return path

    def overwrite(self, word: str, command: Command, flow: Flow = ANYTHING) -> None:
        """Add a write that replaces all that the file holds."""
        self.touch(Kind.WRITE, word, command, flow)
        self.threaten_overwrite(word, command, flow)

    def move(self, source: str, target: str, command: Command) -> None:
        """Add the acts of moving a file or a folder."""
        self.touch(Kind.MOVE, source, command)
        self.touch(Kind.MOVE, target, command)
        self.threaten(self.transfer(source, target, command, is_move=True))

    def mind_mounts(self, path: str) -> None:
        """Leave the event loop before a look at a path that may hang."""
        if self._slow_mounts and f"{path}/".startswith(self._slow_mounts):
            self.budget.leave_the_loop()

    def threaten(self, threat: Threat) -> None:
        """Add something that the call would destroy."""
        if self.facts.sees_files:
            self.spend(10)
            self.mind_mounts(threat.path)
            self.threats.append(threat)

    def threaten_removal(self, word: str, command: Command, *, is_recursive: bool) -> None:
        """Add the threat of deleting what a word names."""
        if not self.facts.sees_files:
            return
        path = as_given(word, command.cwd)
        removal = Removal(command=command, path=path, is_relative=word[:1] != "/", is_recursive=is_recursive)
        if clean := self.untracked_lists.get(path):
            self.threaten(replace(clean, command=command))
        removal.search = self._search_behind(word, command)
        self.threaten(removal)

    def threaten_overwrite(self, word: str, command: Command, flow: Flow) -> None:
        """Add the threat of replacing all that a file holds."""
        if not self.facts.sees_files or absolute(word, command.cwd) in self.absent:
            return
        overwrite = Overwrite(command=command, path=as_given(word, command.cwd), is_relative=word[:1] != "/")
        if flow.exact:
            overwrite.text = flow.text
        self.threaten(overwrite)

    def transfer(self, source: str, target: str, command: Command, *, is_move: bool) -> Transfer:
        """The threat of a plain copy or move, for its program to adjust and add."""
        transfer = Transfer(
            command=command,
            path=as_given(target, command.cwd),
            is_relative=target[:1] != "/" or source[:1] != "/",
            source=as_given(source, command.cwd),
            is_move=is_move,
        )
        path = absolute(target, command.cwd)
        made_from = self.files.get(absolute(source, command.cwd)) or ANYTHING
        transfer.is_edit = path in made_from.sources
        transfer.replaces = not transfer.is_edit and path not in self.absent
        if self._search_behind(source, command):
            transfer.source = f"/{UNKNOWN}"
        return transfer

    def _search_behind(self, word: str, command: Command) -> FileSearch | None:
        """A word can stand for a search's results only if it was handed to the command."""
        is_handed = command.parent or command.program == "find" or "$" in command.text or "`" in command.text
        if not (self.searches and is_handed):
            return None
        return self.searches.get(absolute(word, command.cwd))

    def append(self, word: str, command: Command, flow: Flow) -> None:
        """Add a write to the end of the file that a word names."""
        path = absolute(word, command.cwd)
        if path not in self.files:
            self.touch(Kind.WRITE, word, command, joined([_ALREADY_THERE, flow]))
        else:
            self.touch(Kind.WRITE, word, command, flow, appends=not self.files.is_empty(path))

    def add(self, act: Act) -> None:
        """Add an act on a path or an address, and pay for it."""
        cost = 22 + len(act.value) // 4 + 2 * len(act.flow.sources)
        self.spend(cost)
        if is_glob(act.value):
            self.spend(100)
            self.compile_glob(act.value)
        self.acts.append(act)

    def compile_glob(self, glob: str) -> None:
        """Pay for compiling a glob, which `fnmatch` does only once."""
        if glob not in self._globs:
            self.spend(glob_cost(glob))
            self._globs.add(glob)

    def read(self, word: str, command: Command) -> Flow:
        """Add a read of the file that a word names, and return what is known of its contents."""
        path = self.touch(Kind.READ, word, command)
        known = self.written(path) or ANYTHING
        return Flow(known.text, known.sources | {path}, known.exact)

    def written(self, path: str) -> Flow | None:
        """What the call itself has put into a file."""
        flow = self.files.get(path)
        if flow:
            self.carry(flow)
        if self.footprint and path not in self.footprint.written:
            self.footprint.read.setdefault(path, self.files.state(path))
        return flow

    def carry(self, flow: Flow) -> None:
        """Pay for handing data on, which may copy it."""
        self.spend(len(flow.text) // 64 + len(flow.sources) // 8)

    def reach(self, kind: Kind, address: str, command: Command, flow: Flow = ANYTHING) -> bool:
        """Add an act on a URL or a host. False if that is this machine, to which nothing counts as sent."""
        parts = _ADDRESS.match(address.strip().replace("\\", "/"))
        value = UNKNOWN
        if parts:
            value = parts[1].lower().rstrip(".") + parts[2]
        is_remote = not _THIS_MACHINE.match(value)
        if not is_remote:
            kind = Kind.FETCH
        self.add(Act(kind, value, command, flow, is_remote))
        return is_remote

    def _respelt(self, real: str) -> str:
        """A workspace or a home may itself lie behind a link. Paths in them keep the caller's spelling."""
        for folder in (self.places.workspace, self.places.own.home, self.places.home):
            if not folder:
                continue
            target = self.facts.real(folder)
            if f"{real}/".startswith(f"{target}/"):
                return folder + real[len(target) :]
        return real
