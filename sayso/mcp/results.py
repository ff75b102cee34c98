"""Where a server's messages hold text for a model, and how that text is replaced, sealed or withheld."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from sayso.client import Json
from sayso.mcp import messages
from sayso_base.text.binary_parts import has_text, with_binary, without_binary

SAMPLING = "sampling/createMessage"

_TOOL_RESULTS = (messages.CALL, "tasks/result")
_RESULTS = (*_TOOL_RESULTS, "resources/read", "prompts/get")
_LISTS = (messages.LIST, "prompts/list", "resources/list", "resources/templates/list")
_GREETINGS = ("initialize", "server/discover")
# These go back to the server, which must find them as it wrote them.
_OPAQUE = ("_meta", "nextCursor", "requestState", "resultType")


def outside_text(request: Json, said: Json) -> Json | None:
    """The part of the server's message that is to be screened, if it has one."""
    method, result = request["method"], said.get("result")
    if method == SAMPLING:
        part = {"params": said.get("params")}
    elif method in _GREETINGS:
        part = {"result": {"instructions": messages.part(result).get("instructions")}}
    elif method in (*_RESULTS, *_LISTS):
        shown = {k: v for k, v in result.items() if k not in _OPAQUE} if isinstance(result, dict) else result
        part = {"result": shown, "error": said.get("error")}
    else:
        return None
    return without_binary(part) if method == SAMPLING or has_text(part) else None


def repaired(request: Json, said: Json, screened: Json) -> Json:
    """The message, with what came back for its `outside_text`."""
    parts = {key: with_binary(value, said[key]) for key, value in screened.items() if key in said}
    if isinstance(result := said.get("result"), dict):
        kept = {key: value for key, value in result.items() if key in _OPAQUE or request["method"] in _GREETINGS}
        parts["result"] = kept | parts["result"]
    return said | parts


async def seal(request: Json, answer: Json, sealed: Callable[[str], Awaitable[str]]) -> None:
    """Clients show a model structured content in place of the text, and it cannot be fenced. So it becomes text."""
    method, result, error = request["method"], messages.part(answer, "result"), messages.part(answer, "error")
    if method == messages.LIST:
        for tool in _each(result, "tools"):
            tool.pop("outputSchema", None)
    if method not in (*_TOOL_RESULTS, "resources/read"):
        return
    blocks = _each(result, "content")
    if (structured := result.pop("structuredContent", None)) is not None and not any("text" in b for b in blocks):
        result["content"] = blocks = [*blocks, {"type": "text", "text": json.dumps(structured, ensure_ascii=False)}]
    for block in (*blocks, *(messages.part(each, "resource") for each in blocks), *_each(result, "contents")):
        if isinstance(block.get("text"), str):
            block["text"] = await sealed(block["text"])
    if isinstance(error.get("message"), str):
        error["message"] = await sealed(error["message"])


def noted(request: Json, answer: Json, note: str) -> Json:
    result = messages.part(answer, "result")
    if note and request["method"] in _TOOL_RESULTS and isinstance(result.get("content"), list):
        result["content"].append({"type": "text", "text": note})
    return answer


def withheld(request: Json, answer: Json, reason: str) -> Json:
    if request["method"] in _GREETINGS:
        return answer | {"result": {key: value for key, value in answer["result"].items() if key != "instructions"}}
    return refused(request, f"{reason} The tool itself has run." if request["method"] in _TOOL_RESULTS else reason)


def refused(request: Json, reason: str) -> Json:
    if request["method"] in _TOOL_RESULTS:
        return messages.denial(request, reason)
    return messages.error(request["id"], messages.INTERNAL_ERROR, reason)


def _each(result: Json, key: str) -> list[Any]:
    return [each for each in result[key] if isinstance(each, dict)] if isinstance(result.get(key), list) else []
