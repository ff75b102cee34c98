"""One of the user's rules, such as `Bash(npm run *)`, `Read(./private/**)` or `mcp__github__merge_*`."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from fnmatch import fnmatchcase

from sayso_base.errors import BadInput
from sayso_base.settings import nearest
from sayso_engine.analysis.paths import Places, absolute
from sayso_engine.model.acts import ADDRESS_KINDS, CHANGES, Act, Command, Kind
from sayso_engine.model.calls import READING_TOOLS, WRITING_TOOLS
from sayso_engine.policy.patterns.inputs import FIELD
from sayso_engine.policy.patterns.wildcards import fits, with_open_end
from sayso_engine.policy.tool_names import KNOWN_TOOLS, TRANSLATED, usual_name

_SYNTAX = re.compile(r"([\w*.-]+)(?:\((.+)\))?", re.DOTALL)
_OLD_SLASH_COMMAND = re.compile(r"(SlashCommand):(/.+)")
_FAMILIES = {"Read": READING_TOOLS, "Edit": WRITING_TOOLS, "Write": WRITING_TOOLS}
_CASE_MATTERS = {tool.lower(): tool for tool in ("Bash", "WebFetch", *READING_TOOLS, *WRITING_TOOLS)}
KINDS = {
    "Bash": frozenset([Kind.RUN]),
    "WebFetch": ADDRESS_KINDS,
    **dict.fromkeys((*READING_TOOLS, "LS"), frozenset([Kind.READ, Kind.OPEN])),
    **dict.fromkeys(WRITING_TOOLS, CHANGES),
}
"""For each tool whose pattern is about acts, the kinds of those acts."""
_SHELL_FIELDS = frozenset({"run_in_background", "dangerouslyDisableSandbox", "description", "timeout"})
_OTHER_FIELDS = frozenset({"offset", "limit", "pages", "replace_all", "edit_mode", "output_mode", "pattern", "prompt"})
_SHORT_OPTIONS = re.compile(r"-[A-Za-z]+")
_NOT_LITERAL = re.compile(r"""[\s*=&|;<>()'"\\]+""")


class Form(Enum):
    """What a rule's pattern is about."""

    TOOL = auto()
    """It has no pattern."""
    COMMAND = auto()
    POWERSHELL = auto()
    PATH = auto()
    DOMAIN = auto()
    INPUT = auto()


@dataclass(frozen=True)
class Permission:
    """A tool, or a tool and a pattern for its commands, paths, domains or input."""

    text: str
    tool: str
    pattern: str
    form: Form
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
        text = text.strip()
        match = _SYNTAX.fullmatch(text) or _OLD_SLASH_COMMAND.fullmatch(text)
        if not match:
            raise BadInput(f"{text!r:.80} is not a rule. Write Tool or Tool(pattern), such as {_example(text)}.")
        tool = match[1]
        pattern = (match[2] or "").strip()
        if _CASE_MATTERS.get(tool.lower(), tool) != tool:
            raise BadInput(f"{text!r:.80} names no tool. {nearest(tool, _CASE_MATTERS.values())}")
        if pattern == "*":
            pattern = ""
        form = _form_of(tool, pattern)
        if form is Form.INPUT and not _may_have_input(tool, pattern):
            raise BadInput(f"{text!r:.80} names no tool that takes a pattern. {_tool_hint(tool, pattern)}")
        if form is Form.DOMAIN and not pattern.startswith("domain:"):
            raise BadInput(f"{text!r:.80} must name a domain, such as WebFetch(domain:example.org).")
        return cls(text, tool, pattern, form, file, folders, from_cwd)

    def names(self, tool: str) -> bool:
        """Whether it is about this tool, whatever its pattern."""
        if self.tool.startswith("mcp__") and tool.startswith(f"{self.tool}__"):
            return True
        if tool in _FAMILIES.get(self.tool, ()):
            return True
        return fnmatchcase(tool, self.tool) or usual_name(tool) == usual_name(self.tool)

    def is_about(self, act: Act, places: Places) -> bool:
        """Whether its pattern, just as it is spelt, matches an act of one of its `KINDS`, through whichever tool."""
        if self.form is Form.COMMAND:
            return any(map(self.matches_line, spellings(act.command)))
        if self.form is Form.DOMAIN:
            host = re.split("[/?#]", act.value)[0]
            return fnmatchcase(host, self._domain) or host.endswith(f".{self._domain}")
        if self.tool == "LS" and (act.kind is not Kind.LOOK or act.is_unseen_read):
            return False
        return self._is_path(act.value, places)

    def matches_line(self, line: str) -> bool:
        """Whether its pattern, read as one for Bash, matches a command's words."""
        return fits(line, with_open_end(self.pattern))

    def fragments(self) -> list[str]:
        """Literal text that is in all that its pattern matches."""
        if self.form is Form.COMMAND:
            words = _NOT_LITERAL.split(self.pattern.removesuffix(":*"))
            # The letters of `-rf` may come in any order.
            return [word for word in words if word and not _SHORT_OPTIONS.fullmatch(word)]
        if self.form is Form.DOMAIN:
            return _literals(self._domain)
        if self.form is Form.INPUT:
            return re.split(r"[\s*:/]+", self.pattern.casefold())
        fragments: list[str] = []
        for piece in self.pattern.removeprefix("~").split("/"):
            if piece.startswith(".."):
                # It may cancel what stands before it.
                fragments.clear()
            elif piece != ".":
                fragments += _literals(piece)
        return fragments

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


def _form_of(tool: str, pattern: str) -> Form:
    if not pattern:
        return Form.TOOL
    if _is_a_field(tool, pattern):
        return Form.INPUT
    if tool == "Bash":
        return Form.COMMAND
    if tool == "PowerShell":
        return Form.POWERSHELL
    if tool == "WebFetch":
        return Form.DOMAIN
    if tool in KINDS:
        return Form.PATH
    return Form.INPUT


def _is_a_field(tool: str, pattern: str) -> bool:
    """Whether the pattern names one of the tool's lesser inputs, and so is no command, path or domain."""
    field = FIELD.fullmatch(pattern)
    if not field:
        return False
    if tool in ("Bash", "PowerShell"):
        return field[1] in _SHELL_FIELDS and pattern != "timeout:*"
    return field[1] in _OTHER_FIELDS


def _may_have_input(tool: str, pattern: str) -> bool:
    """A misspelt `Bsh(rm *)` must not load. Claude Code's `Cd(…)` must, though it is about no tool."""
    if tool in KNOWN_TOOLS or tool == "Cd":
        return True
    field = FIELD.fullmatch(pattern)
    if "*" in tool or not field:
        return False
    return tool.startswith("mcp__") or field[2] != "*"


def _example(text: str) -> str:
    if re.fullmatch(r"[\w./-]+ [^()]{1,60}", text):
        return f"Bash({text})"
    return "Bash(npm run *)"


def _tool_hint(tool: str, pattern: str) -> str:
    if tool in TRANSLATED:
        return f"Write {TRANSLATED[tool]}({pattern:.80})."
    if tool.startswith("mcp__"):
        return "Leave the brackets out, or name one tool and one of its inputs, as in mcp__db__query(database:prod)."
    hint = nearest(tool, [*KINDS, "PowerShell", "Skill", "Agent"])
    if tool.islower():
        return f"For a command, write Bash({tool:.40} {pattern:.80}). {hint}"
    return hint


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
