"""Which tools bring outside text to a model, and where that text is from."""

from sayso_engine.judge.contents import Source
from sayso_engine.model.calls import READING_TOOLS, WRITING_TOOLS, Call

_LONGEST_ORIGIN = 8192
_OTHER_FILE_TOOLS = {"apply_patch", "Delete", "view_image"}
_PLANNING_TOOLS = {"TodoWrite", "todowrite", "write_todos", "update_plan", "EnterPlanMode", "ExitPlanMode"}
_SILENT = WRITING_TOOLS | _OTHER_FILE_TOOLS | _PLANNING_TOOLS | {"AskUserQuestion"}
_SOURCES = {
    **dict.fromkeys(("Bash", "BashOutput", "Monitor", "PowerShell", "write_stdin"), Source.SHELL),
    **dict.fromkeys(("WebFetch", "WebSearch"), Source.WEB),
    **dict.fromkeys((*READING_TOOLS, "LS", "Skill", "skill", "activate_skill"), Source.FILE),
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
