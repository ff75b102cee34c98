"""Text that is bound for a model: a prompt, or what a tool gave back."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

from msgspec import Meta, Struct

from sayso_engine.model.calls import Folder, Label, Timeout
from sayso_engine.model.verdicts import Verdict
from sayso_engine.pool.parcels import Parcel


class Source(StrEnum):
    """Where content came from: a person's prompt, or a kind of tool."""

    PROMPT = "prompt"
    SHELL = "shell"
    WEB = "web"
    FILE = "file"
    MCP = "mcp"
    AGENT = "agent"


class Content(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Give `text`, or any JSON as `data`. `origin` is the command, address, path or tool that it came from."""

    text: str = ""
    data: Any = None
    source: Source = Source.WEB
    origin: Annotated[str, Meta(max_length=300_000)] = ""
    session: Label = ""
    agent: Label = ""
    cwd: Folder = ""
    host: Label = ""
    timeout: Timeout = None
    observe: bool = False


@dataclass(frozen=True)
class Body:
    """The bulk of a piece of content."""

    text: str
    data: Any


@dataclass(frozen=True)
class Screened:
    """The verdict on content, and what the model is to be given in its place."""

    verdict: Verdict
    repaired: Parcel[Body] | None = None
    """None if the content is to stay as it came."""
    must_replace: bool = False
    """More than colours went, or a secret was masked."""
    note: str = ""
    """For the model, beside the text."""


def rewritten(value: Any, rewrite: Callable[[str, str], str], key: str = "") -> Any:
    """The same shape, with each string passed through `rewrite` together with the key that it stands under."""
    if isinstance(value, str):
        return rewrite(value, key)
    if isinstance(value, list):
        return [rewritten(each, rewrite, key) for each in value]
    if isinstance(value, dict):
        return {rewrite(name, ""): rewritten(each, rewrite, name) for name, each in value.items()}
    return value
