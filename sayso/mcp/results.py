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
    method = request["method"]
    result = said.get("result")
    if method == SAMPLING:
        return dict(without_binary({"params": said.get("params")}))
    part: Json
    if method in _GREETINGS:
        part = {"result": {"instructions": messages.part(result).get("instructions")}}
    elif method in (*_RESULTS, *_LISTS):
        if isinstance(result, dict):
            result = {key: value for key, value in result.items() if key not in _OPAQUE}
        part = {"result": result, "error": said.get("error")}
    else:
        return None
    if not has_text(part):
        return None
    return dict(without_binary(part))


def repaired(request: Json, said: Json, screened: Json) -> Json:
    """The message, with what came back for its `outside_text`."""
    parts = {key: with_binary(value, said[key]) for key, value in screened.items() if key in said}
    result = said.get("result")
    if isinstance(result, dict):
        kept = {key: value for key, value in result.items() if key in _OPAQUE or request["method"] in _GREETINGS}
        parts["result"] = kept | parts["result"]
    return said | parts


async def seal(request: Json, answer: Json, sealed: Callable[[str], Awaitable[str]]) -> None:
    """Fences each text of the answer, in place.

    Clients show a model structured content in place of the text, and that cannot be fenced. So it becomes text, and
    tools lose their output schemas.
    """
    method = request["method"]
    result = messages.part(answer, "result")
    error = messages.part(answer, "error")
    if method == messages.LIST:
        for tool in _each(result, "tools"):
            tool.pop("outputSchema", None)
    if method not in (*_TOOL_RESULTS, "resources/read"):
        return
    blocks = _each(result, "content")
    structured = result.pop("structuredContent", None)
    if structured is not None and not any("text" in block for block in blocks):
        blocks.append({"type": "text", "text": json.dumps(structured, ensure_ascii=False)})
        result["content"] = blocks
    resources = [messages.part(block, "resource") for block in blocks]
    for block in (*blocks, *resources, *_each(result, "contents")):
        if isinstance(block.get("text"), str):
            block["text"] = await sealed(block["text"])
    if isinstance(error.get("message"), str):
        error["message"] = await sealed(error["message"])


def noted(request: Json, answer: Json, note: str) -> Json:
    """The answer, with Sayso's note to the model as its last text if it is a tool's result."""
    result = messages.part(answer, "result")
    if note and request["method"] in _TOOL_RESULTS and isinstance(result.get("content"), list):
        result["content"].append({"type": "text", "text": note})
    return answer


def withheld(request: Json, answer: Json, reason: str) -> Json:
    """What the client gets in place of an answer that may not be passed on."""
    if request["method"] in _GREETINGS:
        return answer | {"result": {key: value for key, value in answer["result"].items() if key != "instructions"}}
    if request["method"] in _TOOL_RESULTS:
        reason += " The tool itself has run."
    return refused(request, reason)


def refused(request: Json, reason: str) -> Json:
    """The response that tells the client why its request came to nothing."""
    if request["method"] in _TOOL_RESULTS:
        return messages.denial(request, reason)
    return messages.error(request["id"], messages.INTERNAL_ERROR, reason)


def _each(result: Json, key: str) -> list[Any]:
    """The objects in the list at this key, if a list is there."""
    items = result.get(key)
    if not isinstance(items, list):
        return []
    return [each for each in items if isinstance(each, dict)]
