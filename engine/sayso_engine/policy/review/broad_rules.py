"""Allow rules that cover everything, such as `Bash(python *)`. A rule about a wrapper covers all that it runs."""

import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.paths import Own, Places
from sayso_engine.analysis.tools import Reader
from sayso_engine.model.acts import Command, Kind
from sayso_engine.model.agents import NO_AGENTS
from sayso_engine.model.arguments import option_set
from sayso_engine.model.calls import Call
from sayso_engine.model.facts import Facts
from sayso_engine.policy.patterns.commands import program_names
from sayso_engine.policy.patterns.lines import has_quoted_wildcard, readings_of
from sayso_engine.policy.patterns.steps import unquoted
from sayso_engine.policy.permissions import Form, Permission
from sayso_engine.policy.review.flaws import Flaw

_ANY = "any-command"
_FILLINGS = (_ANY, f"x {_ANY}", f"run {_ANY}", f"exec {_ANY}", f"exec x {_ANY}", f"x -exec {_ANY} +")
"""What a wildcard may stand for, to see whether the program would then run a command of the caller's choice."""
_INTERPRETERS = option_set(
    "sh bash zsh dash ksh fish eval source . python pypy node nodejs deno bun tsx ts-node ruby perl php lua "
    "osascript pwsh powershell cmd iex invoke-expression invoke-command start-process"
)
_BEFORE_CODE = re.compile(r"-[ceEprlimuxB]{0,3}|--eval|--print|-[Cc]ommand|/c|eval")
_WELL_KNOWN = ("bash", "sh", "python", "python3", "node", "sudo", "env", "npx")
_PLACES = Places("/workspace", "/workspace", "/home", Own(), NO_AGENTS)
_EFFECT = "It lifts the built-in Asks for whatever is run that way."


def why_broad(rule: Permission, reader: Reader) -> Flaw | None:
    """Why an allow rule covers any command at all, or every MCP tool, if it does."""
    if rule.form is Form.TOOL:
        return _of_name(rule)
    if rule.form not in (Form.COMMAND, Form.POWERSHELL):
        return None
    # A line with a heredoc is covered only letter for letter.
    if "<<" in rule.pattern:
        return None
    for steps in readings_of(rule.pattern).values():
        for step in steps:
            if _runs_anything(step.words, rule.form, reader):
                cure = "Name the script or the subcommand, as in Bash(python -m pytest *)."
                return Flaw(f"covers everything, since any command can be written to match it. {_EFFECT}", cure)
    return None


def _of_name(rule: Permission) -> Flaw | None:
    if rule.names("Bash") or rule.names("PowerShell"):
        cure = "Name the commands that you mean, as in Bash(npm test *)."
        return Flaw("covers everything that a shell can run. It lifts the built-in Asks for every command.", cure)
    if rule.names(f"mcp__{_ANY}__{_ANY}"):
        cure = "Name a server and its tools, as in mcp__github__get_*."
        return Flaw("covers everything that any MCP server offers. It lifts the built-in Asks for every tool.", cure)
    return None


def _runs_anything(words: list[str], form: Form, reader: Reader) -> bool:
    at = next((at for at, word in enumerate(words) if "*" in word), None)
    if at is None:
        return False
    fillings: tuple[str, ...] = _FILLINGS
    if has_quoted_wildcard(words[at]):
        fillings = (_ANY,)
    words = unquoted(words)
    start = words[:at]
    stem = words[at].partition("*")[0]
    if not start and any(fnmatchcase(name, f"{stem}*") for name in _WELL_KNOWN):
        return True
    if stem:
        start.append(stem)
    if form is Form.POWERSHELL:
        start = [word.lower() for word in start]
    line = "\n".join(f"{shlex.join(start)} {filling}" for filling in fillings)
    return any(command.program == _ANY or _is_given_code(command) for command in _commands_in(line, reader))


def _commands_in(line: str, reader: Reader) -> Iterator[Command]:
    analysis = Analysis(_PLACES, Facts(), [])
    reader.read(Call(tool="Bash", input={"command": line}), analysis)
    return (act.command for act in analysis.acts if act.kind is Kind.RUN)


def _is_given_code(command: Command) -> bool:
    """Whether an interpreter takes the wildcard as its code, or as the name of its script or module."""
    if _INTERPRETERS.isdisjoint(program_names(command)) or command.words[-1] != _ANY:
        return False
    return all(map(_BEFORE_CODE.fullmatch, command.words[1:-1]))
