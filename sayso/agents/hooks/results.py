"""Which tools bring outside text to a model, and where that text is from."""

from sayso.agents.registry import AGENTS, GUARDED
from sayso_engine.judge.contents import Source
from sayso_engine.model.calls import READING_TOOLS, WRITING_TOOLS, Call

_LONGEST_ORIGIN = 8192

# A tool is known by its name alone, whichever agent calls it.
_SILENT = WRITING_TOOLS | {"apply_patch"} | {tool for agent in AGENTS.values() for tool in agent.silent_tools}
_SHELL_TOOLS = {"Bash"} | {tool for agent in AGENTS.values() for tool in agent.shell_tools}
_SOURCES = {
    **dict.fromkeys(_SHELL_TOOLS, Source.SHELL),
    **dict.fromkeys(("WebFetch", "WebSearch"), Source.WEB),
    **dict.fromkeys((*READING_TOOLS, "LS", *GUARDED.skill_tools), Source.FILE),
}


def source_of(call: Call) -> Source | None:
    """The kind of text that a call brings. None if it only says what the model did. An unknown tool is screened."""
    if call.tool in _SILENT:
        return None
    if "mcp" in call.tool.lower():
        return Source.MCP
    return _SOURCES.get(call.tool, Source.AGENT)


def origin_of(call: Call) -> str:
    """The file, command or address that a call's result came from, or else the tool's name."""
    if source_of(call) is Source.MCP:
        return call.tool
    named = call.path or call.text("command", "url")
    return named[:_LONGEST_ORIGIN] or call.tool
