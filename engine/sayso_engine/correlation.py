"""What is harmless alone and dangerous in sequence. Only a session's marks are remembered of its earlier calls."""

import re
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from sayso_approvals.asks import Explanation, Mark
from sayso_approvals.visible import clip
from sayso_engine.acts import Act, Kind, Sign, Source
from sayso_engine.paths import Places, within
from sayso_engine.verdicts import Finding, Level

Marks = Mapping[str, Mark]

_MOST_MARKS = 500
_PRIVATE, _UNTRUSTED, _FULL = "private", "untrusted", "full"
_FETCHED, _DECODED, _SCRIPT, _STAGED = "download", "decoded", "script", "staged"
# In a home, these hold programs and their caches rather than a person's own things.
_TOOLING = re.compile(
    r"~/(?:\.(?:cache|local|npm|nvm|pyenv|cargo|rustup|m2|gradle|venvs?|virtualenvs|conda|bun|claude|codex|gemini|cursor"
    r"|vscode[\w-]*)|go|\w*conda3?|miniforge3|Library/Caches|bin)(?:/|$)|.*/(?:site-packages|node_modules)/"
)
_PRIVATE_ELSEWHERE = re.compile(
    r"/(?:etc/(?:passwd|shadow|ssl/private)|var/(?:mail|spool/mail|backups|log/auth))|.*/\.env\b"
)
_CARRIES_DATA = re.compile(r"[^?]*\?.{80}|.{0,2000}[A-Za-z0-9+=%]{60}", re.DOTALL)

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
    "session.trifecta": Explanation(
        summary="Send data out after reading both private data and untrusted content",
        what="It sends something to another machine.",
        why_risky="Text from outside may have told the agent to send what it has read.",
        normal_use="Research that ends in a message or a request.",
        suggested_action="Check what is being sent, and to whom.",
    ),
}


class Correlation:
    """Goes through one call's acts in order, so that a sequence within a line counts as one across calls does."""

    def __init__(
        self,
        earlier: Marks,
        places: Places,
        judge_script: Callable[[str, str], list[Finding]],
        describe: Callable[[str], str],
    ) -> None:
        """`describe` masks text, since marks are stored."""
        self._earlier = earlier
        self._places = places
        self._judge_script = judge_script
        self._describe = describe
        self.marks: dict[str, Mark] = {}
        """What this call adds, should it run."""

    def follow(self, act: Act) -> Finding | None:
        kind = act.kind
        if kind is Kind.READ or kind is Kind.OPEN:
            if self._is_private(act.value):
                self._mark(_PRIVATE, _PRIVATE, act)
        elif kind is Kind.WRITE:
            self._written(act)
        elif kind is Kind.EXECUTE:
            return self._executed(act)
        elif kind is Kind.SIGN:
            if act.value == Sign.READS_UNTRUSTED:
                self._mark(_UNTRUSTED, _UNTRUSTED, act)
            elif act.value in (Sign.READS_PRIVATE, Sign.DUMPS_ENVIRONMENT):
                self._mark(_PRIVATE, _PRIVATE, act)
        elif (
            kind is Kind.SEND
            or kind is Kind.UPLOAD
            or (kind is Kind.FETCH and act.remote and _CARRIES_DATA.match(act.value))
        ):
            return self._sent(act)
        return None

    def _written(self, act: Act) -> None:
        flow, path = act.flow, act.value
        carried = [mark for source in sorted(flow.sources) if source[0] == "/" and (mark := self._on(source))]
        if Source.DOWNLOAD in flow.sources:
            self._mark(path, _FETCHED, act)
        elif Source.PRIVATE in flow.sources or any(self._is_private(each) for each in flow.sources if each[0] == "/"):
            self._mark(path, _STAGED, act)
        elif carried:
            self._mark(path, carried[0].kind, act, carried[0].steps, carried[0].rules)
        elif Source.DECODED in flow.sources:
            self._mark(path, _DECODED, act)
        elif len(flow.text) > 4 and (findings := self._judge_script(path, flow.text)):
            self._mark(path, _SCRIPT, act, (findings[0].excerpt,), tuple(dict.fromkeys(each.rule for each in findings)))
        elif flow.exact and self._get(path):
            # All of it was written afresh.
            self.marks[self._describe(path)] = Mark("", ())

    def _executed(self, act: Act) -> Finding | None:
        mark = self._on(act.value) or self._get(_FULL)
        if mark is None or mark.kind == _STAGED:
            return None
        rule = "session.script_then_run" if mark.kind == _SCRIPT else "session.download_then_run"
        return _finding(rule, act, mark.steps, mark.rules)

    def _sent(self, act: Act) -> Finding | None:
        for source in sorted(act.flow.sources):
            if source[0] == "/" and (mark := self._on(source) or self._get(_FULL)) and mark.kind in (_STAGED, _FULL):
                return _finding("session.staged_then_sent", act, mark.steps)
        private, untrusted = self._get(_PRIVATE), self._get(_UNTRUSTED)
        if not (private and untrusted):
            return None
        now = f" And now: `{self._step(act.command.text)}`." if act.command.text else ""
        return _finding("session.trifecta", act, (*untrusted.steps, *private.steps), now=now)

    def _is_private(self, path: str) -> bool:
        places = self._places
        if within(path, places.workspace) and places.workspace != places.home:
            return "/.env" in path and not path.endswith(("example", "sample", "template")) and "/.env/" not in path
        portable = places.portable(path)
        return not _TOOLING.match(portable) if portable[0] == "~" else bool(_PRIVATE_ELSEWHERE.match(path))

    def _get(self, name: str) -> Mark | None:
        if not self.marks and not self._earlier:
            return None
        name = self._describe(name)
        mark = self.marks.get(name) or self._earlier.get(name)
        return mark if mark and mark.kind else None

    def _on(self, path: str) -> Mark | None:
        """The mark on a file, or on a folder that it was unpacked into, or on anything within a folder."""
        folder = path
        while folder and (self.marks or self._earlier):
            if (
                (mark := self._get(folder))
                and (folder == path or folder.count("/") > 1)
                and folder != self._places.workspace
            ):
                return mark
            folder = folder.rpartition("/")[0][:1000]
        inside = (name for name in (*self.marks, *self._earlier) if name.startswith(f"{path.rstrip('*/')}/"))
        return next((mark for name in inside if (mark := self._get(name)) and mark.kind == _STAGED), None)

    def _mark(self, name: str, kind: str, act: Act, steps: tuple[str, ...] = (), rules: tuple[str, ...] = ()) -> None:
        # A session that floods its marks does not get to lose any: from then on every file counts as marked.
        if name[0] == "/" and len(self.marks) + len(self._earlier) >= _MOST_MARKS:
            name = kind = _FULL
        if name[0] == "/" or not self._get(name):
            said = (*steps[-3:], act.command.text) if kind != _SCRIPT or not steps else steps
            steps = tuple(map(self._step, dict.fromkeys(said)))
            self.marks[self._describe(name)] = Mark(kind, steps, rules)

    def _step(self, text: str) -> str:
        return clip(self._describe(text[:1000]).partition("\n")[0], 160)


def read_untrusted(step: str) -> dict[str, Mark]:
    """The mark for content that a classifier flagged. It takes the place of any less telling one."""
    return {_UNTRUSTED: Mark(_UNTRUSTED, (step,))}


def _finding(rule: str, act: Act, steps: tuple[str, ...], rules: tuple[str, ...] = (), now: str = "") -> Finding:
    usual, earlier = (
        RULES[rule],
        "Earlier in this session: " + "; then ".join(f"`{step}`" for step in steps) + f".{now}",
    )
    explanation = replace(usual, what=f"{usual.what} {earlier}", why_risky=f"{usual.why_risky} {earlier}")
    return Finding(rule, Level.ASK, explanation, act.command.text, recalls=rules)
