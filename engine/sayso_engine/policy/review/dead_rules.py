"""Rules that can match nothing, each with the rule that was probably meant."""

import difflib
import re
from fnmatch import fnmatchcase

from sayso_engine.model.verdicts import Level
from sayso_engine.policy.patterns.inputs import FIELD, TOOLS_WITH_A_SUBJECT
from sayso_engine.policy.patterns.steps import KEYWORDS, steps_in
from sayso_engine.policy.permissions import Form, Permission
from sayso_engine.policy.review.flaws import Flaw, matches_nothing
from sayso_engine.policy.tool_names import KNOWN_TOOLS, TRANSLATED, usual_name

_BY_LOWER_CASE = {tool.lower(): tool for tool in sorted(KNOWN_TOOLS, reverse=True)}
_UNKNOWN = "no known tool has that name."
_PROGRAM = re.compile(r"[a-z][a-z0-9.-]*+\*?")
_MISSPELT_MCP = re.compile(r"mcp[_.-]++(.*)", re.IGNORECASE)
_MAIN_INPUT = re.compile(r"(?:command|file_path|notebook_path|path) *+: *+(?!\*$)(.+)", re.DOTALL)
_HOME_VARIABLE = re.compile(r"\$HOME\b|\$\{HOME\}")
_PROJECT_VARIABLE = re.compile(r"\$\{?(?:PWD|CLAUDE_PROJECT_DIR)\b\}?")
_ALTERNATIVES = re.compile(r"\{([^{},]*+(?:,[^{},]*+)++)\}")
_SYSTEM_FOLDER = re.compile(r"/(?:Users|home|root|etc|usr|var|opt|tmp|mnt)/")
_HOST = re.compile(r"(?:[\w+*.-]++://)?(?:[^/@]*+@)?(\[[^\]]*+\][^/:]*+|[^/:#\s]*+)")


def why_dead(rule: Permission, level: Level) -> Flaw | None:
    """Why a rule under this verdict matches nothing, or may not. A route's pattern is matched as an `ask` rule is."""
    if rule.form is Form.TOOL:
        return _of_name(rule)
    if rule.form is Form.INPUT:
        return _of_input(rule, level)
    if rule.form is Form.DOMAIN:
        return _of_domain(rule)
    if main := _MAIN_INPUT.fullmatch(rule.pattern):
        return matches_nothing("the pattern takes no field's name.", f"Write {rule.tool}({main[1]}).")
    if rule.form is Form.PATH:
        return _of_path(rule)
    return _of_command(rule, level)


def _of_name(rule: Permission) -> Flaw | None:
    name = rule.tool
    if mcp := _MISSPELT_MCP.fullmatch(name):
        return _of_mcp_name(name, mcp[1])
    # `refund(*)` is how a person says that the tool is one of their own agent's.
    if name in KNOWN_TOOLS or rule.text.endswith(")"):
        return None
    if "*" in name and any(fnmatchcase(tool, name) for tool in KNOWN_TOOLS):
        return None
    if "*" in name and (name.startswith("*") or "mcp__".startswith(name.partition("*")[0])):
        return None
    if_own = f"If it is a tool of your own agent, write {name}(*)."
    if name in TRANSLATED:
        return matches_nothing(f"such calls arrive as {TRANSLATED[name]}.", f"Write {TRANSLATED[name]}. {if_own}")
    meant = _nearest_tool(name)
    if _PROGRAM.fullmatch(name):
        cure = f"For the command, write Bash({name.removesuffix('*')} *)."
        if meant:
            cure += f" For the tool, write {meant}."
        return matches_nothing(_UNKNOWN, f"{cure} {if_own}")
    if meant:
        return matches_nothing(_UNKNOWN, f"Write {meant}. {if_own}")
    return Flaw(f"may match nothing: {_UNKNOWN}", f"{if_own} For a command, write Bash({name} *).")


def _nearest_tool(name: str) -> str:
    """The known tool of which this is a misspelling, or ""."""
    close = difflib.get_close_matches(name.lower(), _BY_LOWER_CASE, n=1, cutoff=0.85)
    if close:
        return _BY_LOWER_CASE[close[0]]
    return ""


def _of_mcp_name(name: str, rest: str) -> Flaw | None:
    if not rest:
        return matches_nothing("it names no server.", "Write mcp__SERVER, or mcp__* for them all.")
    if name.endswith("__"):
        return matches_nothing("it stops before the tool's name.", f"Write mcp__{rest}*.")
    if name.startswith("mcp__") or name == "mcp_*":
        return None
    if "__" not in rest:
        rest = re.sub(r"[_.]", "__", rest, count=1)
    return matches_nothing("MCP tools are named mcp__SERVER__TOOL.", f"Write mcp__{rest}.")


def _of_input(rule: Permission, level: Level) -> Flaw | None:
    if rule.tool == "Cd":
        return matches_nothing("Sayso does not see Claude Code's /cd.", f"For the files, write Read({rule.pattern}).")
    if usual_name(rule.tool) in TOOLS_WITH_A_SUBJECT:
        return None
    if not FIELD.fullmatch(rule.pattern):
        return matches_nothing(f"{rule.tool} takes no such pattern.", f"Write {rule.tool}.")
    if rule.tool.startswith("mcp__") and rule.tool.count("__") < 2:
        return matches_nothing("a field belongs to one tool.", f"Write {rule.tool}__TOOL({rule.pattern}).")
    if rule.tool not in KNOWN_TOOLS and (meant := _nearest_tool(rule.tool)):
        return matches_nothing(_UNKNOWN, f"Write {meant}({rule.pattern}).")
    if level is Level.ALLOW:
        cure = f"Put it under ask or deny, or write {rule.tool} to allow the whole tool."
        return matches_nothing("one field of a call is not enough to allow it.", cure)
    return None


def _of_domain(rule: Permission) -> Flaw | None:
    given = rule.pattern.removeprefix("domain:").strip()
    found = _HOST.match(given)
    host = ""
    if found:
        host = found[1].strip(".,'\"")
    if host and host == given:
        return None
    cure = f"Write WebFetch(domain:{host or 'example.org'})."
    return matches_nothing("only the name of one host is compared.", cure)


def _of_path(rule: Permission) -> Flaw | None:
    tool = rule.tool
    path = rule.pattern
    if path.startswith("!"):
        return matches_nothing("a rule cannot make an exception to another.", "Remove it, and narrow the other rule.")
    if path[0] in "'\"" and path[-1] == path[0]:
        return matches_nothing("the quotes would be part of the name.", f"Write {tool}({path[1:-1]}).")
    for variable, start in ((_HOME_VARIABLE, "~"), (_PROJECT_VARIABLE, ".")):
        if found := variable.match(path):
            return matches_nothing("a path takes no variables.", f"Write {tool}({start}{path[found.end() :]}).")
    if path.endswith(":*"):
        return matches_nothing("`:*` is for commands.", f"Write {tool}({path.removesuffix(':*')}*).")
    if braces := _ALTERNATIVES.search(path):
        rules = [f"{tool}({path.replace(braces[0], each, 1)})" for each in braces[1].split(",")]
        return matches_nothing("a path takes no braces.", f"Write {' and '.join(rules)}.")
    if _SYSTEM_FOLDER.match(path):
        cure = f"For the root, write {tool}(/{path}). For the workspace, write {tool}(.{path})."
        return Flaw("may match nothing: a path with one slash starts at the workspace.", cure)
    return None


def _of_command(rule: Permission, level: Level) -> Flaw | None:
    tool = rule.tool
    pattern = rule.pattern
    first, _, rest = pattern.partition(" ")
    if pattern.startswith(f"{tool}(") and pattern.endswith(")"):
        return matches_nothing("it has a rule inside it.", f"Write {pattern}.")
    if pattern.startswith("^"):
        plain = pattern[1:].removesuffix("$").replace(".*", "*")
        return matches_nothing("a pattern is not a regular expression.", f"Write {tool}({plain}).")
    if pattern == ":*":
        return matches_nothing("no command stands before the `:*`.", f"For every command, write {tool}.")
    if first.endswith(":*") and rest:
        return matches_nothing("`:*` counts only at the end.", f"Write {tool}({first.removesuffix(':*')} * {rest}).")
    if rule.form is Form.POWERSHELL:
        return None
    if first.startswith("#") and not steps_in(pattern):
        return matches_nothing("it is a comment.", "Remove it.")
    if level is Level.ALLOW and _is_part_of_a_statement(pattern):
        cure = "Write a rule for each command inside it, such as Bash(npm test *)."
        return matches_nothing("it is only a part of a loop or a condition.", cure)
    return None


def _is_part_of_a_statement(pattern: str) -> bool:
    pattern = pattern.removesuffix(":*")
    if pattern.partition(" ")[0] not in KEYWORDS:
        return False
    return not any(step.text in ("done", "fi", "esac") for step in steps_in(pattern)[1:])
