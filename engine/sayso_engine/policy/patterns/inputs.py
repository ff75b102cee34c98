"""Patterns about a tool's input: `Skill(deploy)`, `Agent(Plan)`, or any one field, as in `Agent(model:opus)`."""

import re

from sayso_engine.model.calls import Call
from sayso_engine.policy.patterns.wildcards import fits, with_open_end
from sayso_engine.policy.tool_names import usual_name

TOOLS_WITH_A_SUBJECT = frozenset({"Skill", "Agent", "WebSearch"})
"""The tools whose pattern can be the name of what they start, or the text that they search for."""
FIELD = re.compile(r"([A-Za-z_]\w*+) *+: *+(.+)", re.DOTALL)


def is_about_subject(tool: str, pattern: str, call: Call) -> bool:
    """Whether the pattern of a rule about `tool` names the call's skill, sub-agent or query."""
    subject = _subject(call)
    if not subject:
        return False
    pattern = pattern.casefold().removeprefix("/")
    if usual_name(tool) != "Skill":
        return fits(subject, pattern)
    name = subject.partition(" ")[0]
    # `Skill(deploy)` is that skill with any arguments, and `Skill(tools:*)` is each skill of that plug-in.
    if tool != "SlashCommand" and fits(name, pattern):
        return True
    return fits(subject, pattern) or fits(subject, with_open_end(pattern))


def is_about_field(pattern: str, call: Call) -> bool:
    """Whether the pattern is `name:value`, and the call has a field with that name and value."""
    field = FIELD.fullmatch(pattern)
    if not field:
        return False
    value = _as_text(call.input.get(field[1]))
    return value is not None and fits(value, field[2].casefold())


def input_text(call: Call) -> str:
    """Text that has all the literal parts of any pattern that matches the call."""
    fields = [f"{key.casefold()} {_as_text(value)}" for key, value in call.input.items()]
    return "\n".join([_subject(call), *fields])


def _subject(call: Call) -> str:
    tool = usual_name(call.tool)
    subject = ""
    if tool == "Skill":
        name = call.text("skill", "name", "command").strip().removeprefix("/")
        subject = f"{name} {call.text('args')}"
    elif tool == "Agent":
        subject = call.text("subagent_type", "agent_type", "agent_name") or "general-purpose"
    elif tool == "WebSearch":
        subject = call.text("query")
    return " ".join(subject.casefold().split())


def _as_text(value: object) -> str | None:
    if isinstance(value, str | int | float):
        return str(value).casefold()
    return None
