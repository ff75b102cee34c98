"""The user's own rules, in Claude Code's syntax: `Bash(npm run *)`, `Read(./private/**)`, `mcp__github__merge_*`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from sayso_approvals.errors import BadInput
from sayso_approvals.settings import nearest
from sayso_engine.acts import ADDRESS_KINDS, CHANGES, Act, Command, Kind
from sayso_engine.analysis import Analysis
from sayso_engine.calls import READING_TOOLS, WRITING_TOOLS, Call
from sayso_engine.paths import Places, absolute

_SYNTAX = re.compile(r"([\w*.-]+)(?:\((.+)\))?", re.DOTALL)
_FAMILIES = {"Read": READING_TOOLS, "Edit": WRITING_TOOLS, "Write": WRITING_TOOLS}
_KINDS = {
    "Bash": frozenset([Kind.RUN]),
    "WebFetch": ADDRESS_KINDS,
    **dict.fromkeys(READING_TOOLS, frozenset([Kind.READ, Kind.OPEN])),
    **dict.fromkeys(WRITING_TOOLS, CHANGES),
}
"""For each tool that takes a pattern, the acts that the pattern is about."""
# These need no rule of their own, unless they change a file or the catalog flags them.
_INERT = frozenset(
    {"", "cd", "pushd", "popd", "echo", "printf", "true", "pwd", "ls", "cat", "head", "tail", "grep", "wc", "sort"}
    | {"set", "sleep", "test"}
)


@dataclass(frozen=True)
class Permission:
    text: str
    tool: str
    pattern: str
    file: str

    @classmethod
    def parse(cls, text: str, file: str = "policy.toml") -> "Permission":
        match = _SYNTAX.fullmatch(text.strip())
        if not match:
            raise BadInput(f"{text!r:.80} is not a rule. Write Tool or Tool(pattern), such as Bash(npm run *).")
        tool, pattern = match[1], (match[2] or "").strip()
        if tool not in _KINDS and (pattern or tool.lower() in map(str.lower, _KINDS)):
            raise BadInput(f"{text!r:.80} names no tool that takes a pattern. {nearest(tool, _KINDS)}")
        if tool == "WebFetch" and pattern not in ("", "*") and not pattern.startswith("domain:"):
            raise BadInput(f"{text!r:.80} must name a domain, such as WebFetch(domain:example.org).")
        return cls(text.strip(), tool, "" if pattern == "*" else pattern, file)

    def objects_to(self, call: Call, analysis: Analysis) -> list[str]:
        """As an `ask` or `deny` rule: the parts of the call that it is about, whichever tool they come through."""
        if not self.pattern:
            return [""] if self.names(call.tool) else []
        return list(dict.fromkeys(act.command.text for act in analysis.acts if self._is_about(act, analysis.places)))

    def _is_about(self, act: Act, places: Places) -> bool:
        if act.kind not in _KINDS[self.tool]:
            return False
        if self.tool == "Bash":
            return self.matches_command(act.command, by_any_path=True)
        if self.tool == "WebFetch":
            host, domain = re.split("[/?#]", act.value)[0], self.pattern.removeprefix("domain:").strip().lower()
            return fnmatchcase(host, domain) or host.endswith(f".{domain}")
        return self._is_path(act.value, places)

    def matches_command(self, command: Command, *, by_any_path: bool) -> bool:
        """With `by_any_path`, a rule about `make` is also about `/usr/bin/make`."""
        if self.tool != "Bash" or not command.words:
            return False
        pattern = re.sub(r":\*$", " *", self.pattern).replace("[", "[[]").replace("?", "[?]")
        lines = {" ".join(command.words)}
        if by_any_path:
            lines |= {" ".join((command.program, *command.words[1:])), command.text}
        return any(fnmatchcase(line, pattern) or fnmatchcase(line, pattern.removesuffix(" *")) for line in lines)

    def names(self, tool: str) -> bool:
        is_server = self.tool.startswith("mcp__") and tool.startswith(f"{self.tool}__")
        return is_server or tool in _FAMILIES.get(self.tool, ()) or fnmatchcase(tool, self.tool)

    def _is_path(self, path: str, places: Places) -> bool:
        pattern = self.pattern.rstrip("/")
        if pattern.startswith("//"):
            base = "/"
        elif pattern.startswith("~"):
            base, pattern = places.home, pattern[1:]
        else:
            base, pattern = places.workspace, pattern if "/" in pattern else f"**/{pattern}"
        glob = absolute(pattern.lstrip("/"), re.sub(r"[*?[]", r"[\g<0>]", base))
        return _globs(glob.split("/"), path.split("/"))


def _globs(pattern: list[str], path: list[str]) -> bool:
    """Whether the pattern matches the path or a folder above it, as in a .gitignore."""
    reached = {0}
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached, default=len(path) + 1), len(path) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(path) and fnmatchcase(path[at], piece)}
    return bool(reached)


def uncovered(allows: Sequence[Permission], call: Call, analysis: Analysis) -> list[Command]:
    """The commands of a call that no allow rule covers. A rule about a wrapper or a script covers what that runs."""
    if any(not allow.pattern and allow.names(call.tool) for allow in allows):
        return []
    if call.tool != "Bash":
        acts = [act for act in analysis.acts if act.kind not in (Kind.SIGN, Kind.LOOK)]
        return [act.command for act in acts if not any(a.pattern and a._is_about(act, analysis.places) for a in allows)]

    def is_covered(command: Command | None) -> bool:
        while command and not any(allow.matches_command(command, by_any_path=False) for allow in allows):
            command = command.parent
        return command is not None

    acting = {act.command for act in analysis.acts if act.kind in CHANGES or act.command in analysis.flagged}
    commands = dict.fromkeys(act.command for act in analysis.acts)
    needing = (each for each in commands if each in acting or not (each.wraps or each.program in _INERT))
    return [command for command in needing if not is_covered(command)]
