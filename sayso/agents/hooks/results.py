"""Which tools bring outside text to a model, and the forms in which agents hand that text over."""

import json
from contextlib import suppress
from typing import Any

from sayso_base.errors import BadInput
from sayso_engine.judge.contents import Source
from sayso_engine.model.calls import READING_TOOLS, WRITING_TOOLS, Call, parse_json

_LONGEST_ORIGIN = 8192
_SILENT = WRITING_TOOLS | {
    *("apply_patch", "Delete", "view_image"),
    *("TodoWrite", "todowrite", "write_todos", "update_plan", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode"),
}
_SOURCES = {
    **dict.fromkeys(("Bash", "BashOutput", "Monitor", "PowerShell", "write_stdin"), Source.SHELL),
    **dict.fromkeys(("WebFetch", "WebSearch"), Source.WEB),
    **dict.fromkeys((*READING_TOOLS, "LS", "Skill", "skill", "activate_skill"), Source.FILE),
}


def source_of(call: Call) -> Source | None:
    """None for a tool that only says what the model did. One that is not known is screened."""
    if call.tool in _SILENT:
        return None
    return Source.MCP if "mcp" in call.tool.lower() else _SOURCES.get(call.tool, Source.AGENT)


def origin_of(call: Call) -> str:
    named = "" if source_of(call) is Source.MCP else call.path or call.text("command", "url")
    return named[:_LONGEST_ORIGIN] or call.tool


def unpacked(result: Any) -> Any:
    """JSON that comes as a string is opened, as its escapes would hide characters and the starts of lines."""
    if isinstance(result, str) and result[:1] in ("{", "["):
        with suppress(BadInput):
            return parse_json(result.encode())
    return result


def as_text(result: Any) -> str:
    """For an agent that takes a replacement only as text."""
    if isinstance(result, list):
        return "\n".join(filter(None, map(as_text, result)))
    if not isinstance(result, dict):
        return result if isinstance(result, str) else ""
    if isinstance(result.get("text"), str):
        return str(result["text"])
    if isinstance(result.get("content"), list) and not result.get("structuredContent"):
        return as_text(result["content"])
    return json.dumps(result.get("structuredContent") or result, ensure_ascii=False)
