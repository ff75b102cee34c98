"""The user's own rules, in Claude Code's syntax: `Bash(npm run *)`, `Read(./private/**)`, `mcp__github__merge_*`."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from sayso_approvals.errors import BadInput
from sayso_approvals.settings import nearest
from sayso_engine.calls import READING_TOOLS, WRITING_TOOLS, Call
from sayso_engine.paths import Places, absolute
from sayso_engine.shell import Command

_SYNTAX = re.compile(r"([\w*.-]+)(?:\((.+)\))?", re.DOTALL)
_FAMILIES = {"Read": READING_TOOLS, "Edit": WRITING_TOOLS, "Write": WRITING_TOOLS}
_TAKE_A_PATTERN = frozenset({"Bash", "WebFetch", *READING_TOOLS, *WRITING_TOOLS})


@dataclass(frozen=True)
class Permission:
    text: str
    tool: str
    pattern: str

    @classmethod
    def parse(cls, text: str) -> "Permission":
        match = _SYNTAX.fullmatch(text.strip())
        if not match:
            raise BadInput(f"{text!r:.80} is not a rule. Write Tool or Tool(pattern), such as Bash(npm run *).")
        tool, pattern = match[1], (match[2] or "").strip()
        if tool not in _TAKE_A_PATTERN and (pattern or tool.lower() in map(str.lower, _TAKE_A_PATTERN)):
            raise BadInput(f"{text!r:.80} names no tool that takes a pattern. {nearest(tool, _TAKE_A_PATTERN)}")
        if tool == "WebFetch" and pattern not in ("", "*") and not pattern.startswith("domain:"):
            raise BadInput(f"{text!r:.80} must name a domain, such as WebFetch(domain:example.org).")
        return cls(text.strip(), tool, "" if pattern == "*" else pattern)

    def matches_call(self, call: Call, places: Places) -> bool:
        """For a shell line, true only of a rule that is about every line."""
        if not self._names(call.tool):
            return False
        if not self.pattern:
            return True
        if call.tool == "WebFetch":
            return _is_domain(call.text("url"), self.pattern.removeprefix("domain:").strip().lower())
        return call.tool != "Bash" and self._is_path(absolute(call.path, places.workspace), places)

    def matches_command(self, command: Command, *, by_any_path: bool) -> bool:
        """With `by_any_path`, a rule about `make` is also about `/usr/bin/make`."""
        if self.tool != "Bash" or not command.words:
            return False
        pattern = re.sub(r":\*$", " *", self.pattern).replace("[", "[[]").replace("?", "[?]")
        lines = {" ".join(command.words)}
        if by_any_path:
            lines |= {" ".join((command.program, *command.words[1:])), command.text}
        return any(fnmatchcase(line, pattern) or fnmatchcase(line, pattern.removesuffix(" *")) for line in lines)

    def _names(self, tool: str) -> bool:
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


def _is_domain(url: str, domain: str) -> bool:
    try:
        host = (urlsplit(url.replace("\\", "/") if "://" in url else f"//{url}").hostname or "").rstrip(".")
    except ValueError:
        return False
    return fnmatchcase(host, domain) or host.endswith(f".{domain}")
