"""One of the user's rules, such as `Bash(npm run *)`, `Read(./private/**)` or `mcp__github__merge_*`."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from sayso_base.errors import BadInput
from sayso_base.settings import nearest
from sayso_engine.analysis.paths import Places, absolute
from sayso_engine.model.acts import ADDRESS_KINDS, CHANGES, Act, Command, Kind
from sayso_engine.model.calls import READING_TOOLS, WRITING_TOOLS

_SYNTAX = re.compile(r"([\w*.-]+)(?:\((.+)\))?", re.DOTALL)
_FAMILIES = {"Read": READING_TOOLS, "Edit": WRITING_TOOLS, "Write": WRITING_TOOLS}
KINDS = {
    "Bash": frozenset([Kind.RUN]),
    "WebFetch": ADDRESS_KINDS,
    **dict.fromkeys(READING_TOOLS, frozenset([Kind.READ, Kind.OPEN])),
    **dict.fromkeys(WRITING_TOOLS, CHANGES),
}
"""For each tool that takes a pattern, the acts that the pattern is about."""


@dataclass(frozen=True)
class Permission:
    """A tool, or a tool and a pattern for its commands, paths or domains."""

    text: str
    tool: str
    pattern: str
    file: str
    folders: tuple[str, ...] = ()
    """Where a project's relative path starts: its file's folder, in each spelling. Others start at the workspace."""
    from_cwd: bool = False
    """Whether a path that starts at the workspace also starts at the call's own folder."""

    @classmethod
    def parse(
        cls, text: str, file: str = "policy.toml", folders: tuple[str, ...] = (), *, from_cwd: bool = False
    ) -> "Permission":
        """The rule that a text spells. Raises `BadInput` if it is no rule."""
        match = _SYNTAX.fullmatch(text.strip())
        if not match:
            raise BadInput(f"{text!r:.80} is not a rule. Write Tool or Tool(pattern), such as Bash(npm run *).")
        tool = match[1]
        pattern = (match[2] or "").strip()
        if tool not in KINDS and (pattern or tool.lower() in map(str.lower, KINDS)):
            raise BadInput(f"{text!r:.80} names no tool that takes a pattern. {nearest(tool, KINDS)}")
        if tool == "WebFetch" and pattern not in ("", "*") and not pattern.startswith("domain:"):
            raise BadInput(f"{text!r:.80} must name a domain, such as WebFetch(domain:example.org).")
        if pattern == "*":
            pattern = ""
        return cls(text.strip(), tool, pattern, file, folders, from_cwd)

    def names(self, tool: str) -> bool:
        """Whether it is about this tool, whatever its pattern."""
        is_server = self.tool.startswith("mcp__") and tool.startswith(f"{self.tool}__")
        return is_server or tool in _FAMILIES.get(self.tool, ()) or fnmatchcase(tool, self.tool)

    def is_about(self, act: Act, places: Places) -> bool:
        """Whether its pattern matches the act, whichever tool that comes through."""
        if act.kind not in KINDS[self.tool]:
            return False
        if self.tool == "Bash":
            return any(map(self.matches_line, spellings(act.command)))
        if self.tool == "WebFetch":
            host = re.split("[/?#]", act.value)[0]
            return fnmatchcase(host, self._domain) or host.endswith(f".{self._domain}")
        return self._is_path(act.value, places)

    def matches_line(self, line: str) -> bool:
        """Whether its pattern, read as one for Bash, matches a command's words."""
        pattern = self._command.replace("[", "[[]").replace("?", "[?]")
        return fnmatchcase(line, pattern) or fnmatchcase(line, pattern.removesuffix(" *"))

    def fragments(self) -> list[str]:
        """Literal text that is in all that its pattern matches."""
        if self.tool == "Bash":
            return [each.strip() for each in self._command.split("*")]
        if self.tool == "WebFetch":
            return _literals(self._domain)
        fragments: list[str] = []
        for piece in self.pattern.removeprefix("~").split("/"):
            if piece.startswith(".."):
                # It may cancel what stands before it.
                fragments.clear()
            elif piece != ".":
                fragments += _literals(piece)
        return fragments

    @property
    def _command(self) -> str:
        return re.sub(r":\*$", " *", self.pattern)

    @property
    def _domain(self) -> str:
        return self.pattern.removeprefix("domain:").strip().lower()

    def _is_path(self, path: str, places: Places) -> bool:
        pattern = self.pattern.rstrip("/")
        if pattern.startswith("//"):
            bases = {"/"}
        elif pattern.startswith("~"):
            bases = {places.home}
            pattern = pattern[1:]
        else:
            bases = self._starts(places)
            if "/" not in pattern:
                pattern = f"**/{pattern}"
        for base in bases:
            literal_base = re.sub(r"[*?[]", r"[\g<0>]", base)
            glob = absolute(pattern.lstrip("/"), literal_base)
            if _globs(glob.split("/"), path.split("/")):
                return True
        return False

    def _starts(self, places: Places) -> set[str]:
        if self.folders:
            return set(self.folders)
        if self.from_cwd:
            return {places.workspace, places.cwd}
        return {places.workspace}


def spellings(command: Command) -> set[str]:
    """The lines that an `ask` or `deny` rule is tried on, so that one about `make` is also about `/usr/bin/make`."""
    if not command.words:
        return set()
    return {" ".join(command.words), " ".join((command.program, *command.words[1:])), command.text}


def _literals(glob: str) -> list[str]:
    return re.split(r"[*?]", glob.partition("[")[0])


def _globs(pattern: list[str], path: list[str]) -> bool:
    """Whether the pattern matches the path or a folder above it, as in a .gitignore."""
    reached = {0}
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached, default=len(path) + 1), len(path) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(path) and fnmatchcase(path[at], piece)}
    return bool(reached)
