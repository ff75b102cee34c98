"""What is harmless alone and dangerous in sequence. Only a session's marks are remembered of its earlier calls."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, auto

from msgspec.structs import replace

from sayso_approvals.model.asks import Explanation, Mark
from sayso_approvals.model.marks import SomeMarks
from sayso_base.text.visible import clip
from sayso_engine.analysis.env_files import is_env_file
from sayso_engine.analysis.paths import Places, within
from sayso_engine.analysis.secret_flows import ANY_VARIABLE, FROM_ENV_FILE, inherited_among
from sayso_engine.model.acts import ADDRESS_KINDS, UNKNOWN, Act, Kind, Sign, Source
from sayso_engine.model.budget import Budget
from sayso_engine.model.verdicts import Finding, FindingKind, Level

Marks = Mapping[str, Mark]

_PRIVATE = "private"
_UNTRUSTED = "untrusted"
_FULL = "full"
"""Stands for marks that were too many to keep. Every file then counts as marked."""
_MOST_MARKS = 10_000
"""From one call. They pass through the event loop, and an Ask holds them until it is allowed."""
_FETCHED = "download"
_DECODED = "decoded"
_SCRIPT = "script"
_STAGED = "staged"
_LOADED = "loaded"
"""The session's shell was left with secrets in its variables. In place of rules, the mark has their names' digests."""
_MOST_NAMES = 500
_READS = (Kind.READ, Kind.OPEN)
ABOUT_THE_SESSION = (_PRIVATE, _UNTRUSTED, _FULL, _LOADED)
"""The names of the marks that are on no file, and that most calls' judging may need."""
# In a home, these hold programs and their caches rather than a person's own things.
_TOOLING = re.compile(
    r"~/(?:\.(?:cache|local|npm|nvm|pyenv|cargo|rustup|m2|gradle|venvs?|virtualenvs|conda|bun"
    r"|vscode[\w-]*)|go|\w*conda3?|miniforge3|Library/Caches|bin)(?:/|$)|.*/(?:site-packages|node_modules)/"
)
_PRIVATE_ELSEWHERE = re.compile(
    r"/(?:etc/(?:passwd|shadow|ssl/private)|var/(?:mail|spool/mail|backups|log/auth))|.*/\.env\b"
)
_CARRIES_DATA = re.compile(r"\A[^?]*+\?.{80}|(?<![A-Za-z0-9+=%])[A-Za-z0-9+=%]{60}", re.DOTALL)

RULES = {
    "session.download_then_run": Explanation(
        summary="Run a file that was downloaded or decoded",
        what="It runs a file whose contents came from the network, or out of an encoding.",
        why_risky="Nobody has vouched for what is in it.",
        normal_use="Running a tool's installer.",
        suggested_action="Read the file first, or install from a package manager.",
    ),
    "session.script_then_run": Explanation(
        summary="Run a script that was written with a risky command in it",
        what="It runs a file into which a command was written that Sayso would have stopped.",
        why_risky="Putting a command in a file does not make it safer.",
        normal_use="Writing a deploy or clean-up script, and trying it.",
        suggested_action="Read the script, or run its commands one by one.",
    ),
    "session.staged_then_sent": Explanation(
        summary="Send a file that private data was put into",
        what="It sends out a file that was made from private data.",
        why_risky="Copying or packing data first is how it is taken without being noticed.",
        normal_use="Making a backup, and storing it elsewhere.",
        suggested_action="Check what is in the file, and who gets it.",
    ),
    "session.loaded_then_shown": Explanation(
        summary="Show a secret that an earlier call loaded",
        what="It prints or sends a variable, or reads a file, that an earlier call may have put a secret into.",
        why_risky="What an agent reads goes to its model's provider, and can be repeated anywhere.",
        normal_use="Checking that a setting was loaded.",
        suggested_action="Test whether it is set without printing it, or pass it straight to a program.",
    ),
    "session.trifecta": Explanation(
        summary="Send data out after reading both private data and untrusted content",
        what="It sends something to another machine.",
        why_risky="Text from outside may have told the agent to send what it has read.",
        normal_use="Research that ends in a message or a request.",
        suggested_action="Check what is being sent, and to whom.",
    ),
}


class _Origin(IntEnum):
    """Where a file's contents came from, the most telling first."""

    DOWNLOAD = auto()
    SECRET = auto()
    PRIVATE_DATA = auto()
    MARKED_FILE = auto()
    DECODING = auto()


class Correlation:
    """Goes through one call's acts in order, so that a sequence within a line counts as one across calls does."""

    def __init__(
        self,
        earlier: Marks,
        places: Places,
        judge_script: Callable[[str, str], list[Finding]],
        describe: Callable[[str], str],
        budget: Budget,
    ) -> None:
        """`describe` masks text, since marks are stored."""
        self._earlier = earlier
        self._places = places
        self._judge_script = judge_script
        self._mask = describe
        self._spend = budget.spend
        self._names: dict[str, str] = {}
        self._marks: dict[str, Mark] = {}
        self._origins: dict[str, _Origin] = {}
        """For a file that is written in steps, the most telling origin of any step so far."""
        self._texts: dict[str, list[Act]] = {}
        """The steps of each file whose text alone decides its mark."""
        self._unjudged: set[str] = set()
        """A file's text is judged when its mark is needed, and not after each line that is appended."""
        self._staged: dict[str, list[str]] | None = None
        """For each folder, the names within it that have been marked as staged."""

    def finish(self) -> dict[str, Mark]:
        """The marks that the call adds to its session, should it run."""
        if not (self._unjudged or self._marks):
            return {}
        for path in sorted(self._unjudged):
            self._judge_text(path)
        return _bounded(self._marks)

    def cut_short(self, rest: Sequence[Act]) -> dict[str, Mark]:
        """In place of `finish`, once the budget has run out. A file that was not looked at counts as marked."""
        unread = Mark(_SCRIPT, ("a call that was too long to read",))
        for act in rest:
            if act.kind is Kind.WRITE:
                self._unjudged.add(act.value)
            elif act.kind in (Kind.READ, Kind.OPEN, Kind.SIGN):
                self._marks.setdefault(_PRIVATE, Mark(_PRIVATE, unread.steps))
                self._marks.setdefault(_UNTRUSTED, Mark(_UNTRUSTED, unread.steps))
        return _bounded(self._marks | {self._mask(path): unread for path in self._unjudged})

    def follow(self, act: Act) -> Finding | None:
        """Takes in the call's next act. Gives a finding if the act completes a dangerous sequence."""
        kind = act.kind
        if kind in _READS:
            if self._is_private(act.value):
                self._mark(_PRIVATE, _PRIVATE, act)
            if self._earlier and kind is Kind.READ:
                return self._read(act)
        elif kind is Kind.WRITE:
            self._written(act)
        elif kind is Kind.EXECUTE:
            return self._executed(act)
        elif kind is Kind.SIGN:
            if act.value == Sign.READS_UNTRUSTED:
                self._mark(_UNTRUSTED, _UNTRUSTED, act)
            elif act.value in (Sign.READS_PRIVATE, Sign.DUMPS_ENVIRONMENT):
                self._mark(_PRIVATE, _PRIVATE, act)
            elif act.value == Sign.LOADS_VARIABLES:
                self._load(act)
            elif act.value == Sign.SHOWS_VARIABLES:
                return self._shown(act)
        elif _sends_data(act):
            return self._sent(act) or self._sent_variables(act)
        elif kind in ADDRESS_KINDS:
            return self._sent_variables(act)
        return None

    def _load(self, act: Act) -> None:
        """Some agents keep one shell from call to call, so its variables may still be there."""
        self._spend(20 + 2 * len(act.flow.sources) + len(act.command.text[:1000]) // 2)
        digests = set(map(_digest, act.flow.sources))
        if before := self._get(_LOADED):
            if digests.issubset(before.rules):
                return
            digests.update(before.rules)
        if len(digests) > _MOST_NAMES:
            digests = {_digest(ANY_VARIABLE)}
        self._marks[_LOADED] = Mark(_LOADED, (self._step(act.command.text),), tuple(sorted(digests)))

    def _loaded_into(self, act: Act) -> Mark | None:
        """The mark of an earlier call that loaded one of the variables in an act's flow."""
        variables = inherited_among(act.flow.sources)
        if not variables or not (mark := self._earlier.get(_LOADED)):
            return None
        self._spend(2 * len(variables) + len(mark.rules) // 16)
        if {_digest(each) for each in (ANY_VARIABLE, *variables)}.isdisjoint(mark.rules):
            return None
        return mark

    def _shown(self, act: Act) -> Finding | None:
        if mark := self._loaded_into(act):
            return _finding("session.loaded_then_shown", act, mark.steps)
        return None

    def _sent_variables(self, act: Act) -> Finding | None:
        """An address that is itself a variable was most likely loaded along with the secret."""
        if not act.remote or act.value.partition("/")[0] == UNKNOWN:
            return None
        return self._shown(act)

    def _read(self, act: Act) -> Finding | None:
        # Writing a secret to a file also leaves this mark, which most sessions never have.
        if not self._earlier.get(_PRIVATE):
            return None
        name = self._describe(act.value)
        mark = self._stored(name)
        if mark and mark.kind == _STAGED and mark.rules and name in self._earlier:
            return _finding("session.loaded_then_shown", act, mark.steps, mark.rules)
        return None

    def _written(self, act: Act) -> None:
        flow = act.flow
        path = act.value
        files = sorted(source for source in flow.sources if source[0] == "/")
        carried = next(filter(None, map(self._on, files)), None)
        if not act.appends:
            # Text that is written afresh replaces what was there, and its mark with it.
            if not flow.exact:
                self._judge_text(path)
            self._origins.pop(path, None)
            self._texts.pop(path, None)
        if rule := self._rule_guarding(act):
            self._mark(_PRIVATE, _PRIVATE, act)
            self._mark_origin(act, _Origin.SECRET, Mark(_STAGED, (), (rule,)))
        elif Source.DOWNLOAD in flow.sources:
            self._mark_origin(act, _Origin.DOWNLOAD, Mark(_FETCHED, ()))
        elif Source.PRIVATE in flow.sources or any(map(self._is_private, files)):
            self._mark_origin(act, _Origin.PRIVATE_DATA, Mark(_STAGED, ()))
        elif carried:
            self._mark_origin(act, _Origin.MARKED_FILE, carried)
        elif Source.DECODED in flow.sources:
            self._mark_origin(act, _Origin.DECODING, Mark(_DECODED, ()))
        elif path not in self._origins:
            self._texts.setdefault(path, []).append(act)
            self._unjudged.add(path)

    def _rule_guarding(self, write: Act) -> str:
        """The rule about printing the secret that an act writes to a file, or "" if it writes none."""
        sources = write.flow.sources
        # What was downloaded must keep that mark, and an env file has a rule of its own.
        if not sources or Source.DOWNLOAD in sources or is_env_file(write.value):
            return ""
        if Source.ENV_SECRET in sources:
            return "secrets.env_file"
        if Source.SECRET_STORE in sources or not FROM_ENV_FILE.isdisjoint(sources) or self._loaded_into(write):
            return "secrets.print"
        return ""

    def _mark_origin(self, act: Act, origin: _Origin, mark: Mark) -> None:
        """Marks the file that an act writes, unless an earlier step gave it a more telling origin."""
        path = act.value
        if origin <= self._origins.get(path, origin):
            self._origins[path] = origin
            self._unjudged.discard(path)
            self._mark(path, mark.kind, act, mark.steps, mark.rules)

    def _judge_text(self, path: str) -> None:
        if path not in self._unjudged:
            return
        acts = self._texts[path]
        self._spend(1 + len(acts) // 4 + sum(len(act.flow.text) for act in acts) // 256)
        text = "".join(act.flow.text for act in acts)
        findings = []
        if len(text) > 4:
            findings = self._judge_script(path, text)
        self._unjudged.remove(path)
        if findings:
            rules = tuple(dict.fromkeys(each.rule for each in findings))
            self._mark(path, _SCRIPT, acts[-1], (findings[0].excerpt,), rules)
        elif all(act.flow.exact for act in acts) and self._get(path):
            # All of it was written afresh.
            self._marks[self._describe(path)] = Mark("", ())

    def _executed(self, act: Act) -> Finding | None:
        mark = self._on(act.value, within_too=False) or self._get(_FULL)
        if mark is None or mark.kind == _STAGED:
            return None
        if mark.kind == _SCRIPT:
            return _finding("session.script_then_run", act, mark.steps, mark.rules)
        return _finding("session.download_then_run", act, mark.steps, mark.rules)

    def _sent(self, act: Act) -> Finding | None:
        self._spend(100)
        files = sorted(source for source in act.flow.sources if source[0] == "/")
        for file in files:
            mark = self._on(file) or self._get(_FULL)
            if mark and mark.kind in (_STAGED, _FULL):
                return _finding("session.staged_then_sent", act, mark.steps)
        private = self._get(_PRIVATE)
        untrusted = self._get(_UNTRUSTED)
        if not (private and untrusted):
            return None
        now = ""
        if act.command.text:
            now = f" And now: `{self._step(act.command.text)}`."
        return _finding("session.trifecta", act, (*untrusted.steps, *private.steps), now=now)

    def _is_private(self, path: str) -> bool:
        places = self._places
        if within(path, places.workspace) and places.workspace != places.home:
            return "/.env" in path and not path.endswith(("example", "sample", "template")) and "/.env/" not in path
        portable = places.portable(path)
        if portable[0] == "~":
            return not (_TOOLING.match(portable) or self._is_an_agents(portable))
        return bool(_PRIVATE_ELSEWHERE.match(path))

    def _is_an_agents(self, portable: str) -> bool:
        """Whether a path in a home is in an agent's own folder, or in the one that holds its skills."""
        agents = self._places.agents
        folders = [*agents.folders, *(folder.rpartition("/")[0] for folder in agents.skill_folders)]
        return any(within(portable, f"~/{folder}") for folder in folders if folder)

    def _describe(self, path: str) -> str:
        """The name under which a path's mark is stored: the path, masked."""
        if path not in self._names:
            self._spend(3 + len(path) // 4)
            self._names[path] = self._mask(path)
        return self._names[path]

    def _get(self, name: str) -> Mark | None:
        self._judge_text(name)
        if not self._marks and not self._earlier:
            return None
        return self._stored(self._describe(name))

    def _stored(self, name: str) -> Mark | None:
        mark = self._marks.get(name) or self._earlier.get(name)
        # A mark with no kind stands for one that was taken away.
        if mark and mark.kind:
            return mark
        return None

    def _on(self, path: str, *, within_too: bool = True) -> Mark | None:
        """The mark on a file, or on a folder that it was unpacked into, or on anything staged within a folder."""
        self._judge_text(path)
        folder = path
        while folder and (self._marks or self._earlier):
            self._spend(2 + len(folder) // 128)
            counts = (folder == path or folder.count("/") > 1) and folder != self._places.workspace
            if counts and (mark := self._get(folder)):
                return mark
            folder = folder.rpartition("/")[0]
        # Nothing is staged before something private has been read.
        if not (within_too and self._get(_PRIVATE)):
            return None
        folder = path.rstrip("*/")
        if isinstance(self._earlier, SomeMarks):
            self._earlier.need_within(folder)
        for name in self._staged_names().get(folder, ()):
            self._spend(1)
            mark = self._stored(name)
            if mark and mark.kind == _STAGED:
                return mark
        return None

    def _staged_names(self) -> dict[str, list[str]]:
        if self._staged is None:
            self._spend((len(self._marks) + len(self._earlier)) // 4)
            self._staged = {}
            for name, mark in (*self._marks.items(), *self._earlier.items()):
                self._index(name, mark)
        return self._staged

    def _index(self, name: str, mark: Mark) -> None:
        if self._staged is None or mark.kind != _STAGED:
            return
        folder = name
        while folder:
            self._spend(1 + len(folder) // 128)
            folder = folder.rpartition("/")[0]
            self._staged.setdefault(folder, []).append(name)

    def _mark(self, name: str, kind: str, act: Act, steps: tuple[str, ...] = (), rules: tuple[str, ...] = ()) -> None:
        is_on_a_file = name[0] == "/"
        # The session's own marks keep the first step that set them.
        if not is_on_a_file and self._get(name):
            return
        # A script's mark quotes the risky command in it, and not the one that wrote it.
        if kind != _SCRIPT or not steps:
            steps = (*steps[-3:], act.command.text)
        self._spend(sum(20 + len(each[:1000]) // 2 for each in steps))
        mark = Mark(kind, tuple(map(self._step, dict.fromkeys(steps))), rules)
        self._marks[self._describe(name)] = mark
        self._index(self._describe(name), mark)

    def _step(self, text: str) -> str:
        return clip(self._mask(text[:1000]).partition("\n")[0], 160)


def _sends_data(act: Act) -> bool:
    """A fetch counts if its address is long enough to carry data to another machine."""
    if act.kind is Kind.FETCH:
        return act.remote and bool(_CARRIES_DATA.search(act.value))
    return act.kind is Kind.SEND or act.kind is Kind.UPLOAD


def _digest(variable: str) -> str:
    """A name is read from an env file, where a stray line of a key can look like one. So it is not stored."""
    return hashlib.sha256(variable.encode()).hexdigest()[:8]


def _bounded(marks: dict[str, Mark]) -> dict[str, Mark]:
    if len(marks) <= _MOST_MARKS:
        return marks
    # These may be what makes a later call a Deny, or are about no file.
    kept = {name: mark for name, mark in marks.items() if mark.rules or name in ABOUT_THE_SESSION}
    return kept | {_FULL: Mark(_FULL, (f"a call that wrote over {_MOST_MARKS:,} files that need watching",))}


def read_untrusted(step: str) -> dict[str, Mark]:
    """The mark for content that a classifier flagged. It takes the place of any less telling one."""
    return {_UNTRUSTED: Mark(_UNTRUSTED, (step,))}


def _finding(rule: str, act: Act, steps: tuple[str, ...], rules: tuple[str, ...] = (), now: str = "") -> Finding:
    usual = RULES[rule]
    history = "; then ".join(f"`{step}`" for step in steps)
    earlier = f"Earlier in this session: {history}.{now}"
    explanation = replace(usual, what=f"{usual.what} {earlier}", why_risky=f"{usual.why_risky} {earlier}")
    return Finding(rule, Level.ASK, explanation, act.command.text, recalls=rules, kind=FindingKind.SEQUENCE)
