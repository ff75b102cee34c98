"""A tool call, with Claude Code's tool names and inputs, and reading one from JSON."""

import re
from itertools import chain
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from sayso_base.errors import BadInput, TooLarge
from sayso_base.settings import nearest
from sayso_engine.model.verdicts import Level

T = TypeVar("T")

LARGEST_REQUEST = 16 * 1024 * 1024
_DEEPEST = 100
_TOO_DEEP = f"The JSON is nested deeper than the limit of {_DEEPEST}."
_LONGEST_QUOTE = 200
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(rb"(\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\u[dD][89a-fA-F][0-9a-fA-F]{2}")
"""In JSON: a backslash or a whole surrogate pair, which stay, or else half a pair."""

Label = Annotated[str, Meta(max_length=200)]
Folder = Annotated[str, Meta(max_length=4096)]
Timeout = Label | int | float | None

WRITING_TOOLS = frozenset({"Write", "Edit", "MultiEdit", "NotebookEdit"})
_NEEDS = {"Bash": "command", "WebFetch": "url", "Read": "file_path", "Write": "file_path", "Edit": "file_path"}
_SPELLINGS = {tool.lower(): tool for tool in _NEEDS}
READING_TOOLS = frozenset({"Read", "Grep", "Glob", "NotebookRead"})


class Call(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    tool: Annotated[str, Meta(min_length=1, max_length=200)]
    input: dict[str, Any]
    cwd: Folder = ""
    home: Folder = ""
    session: Label = ""
    agent: Label = ""
    host: Label = ""
    timeout: Timeout = None
    requester: Label = ""
    min_verdict: Level = Level.ALLOW
    call_id: Label = ""
    """The agent's own id for the call, where both its hook and its MCP server are given one."""
    proxied: bool = False
    """It comes from the MCP proxy, so the agent's hook may have asked about it already."""
    unoffered: bool = False
    """The MCP server has never listed this tool."""
    observe: bool = False
    """Judge and record it, but block nothing and ask nobody."""

    def text(self, *keys: str) -> str:
        """The first of these inputs that is a string."""
        for key in keys:
            if isinstance(value := self.input.get(key), str):
                return value
        return ""

    @property
    def fault(self) -> str:
        """What keeps it from being judged as the tool that it names, if anything."""
        known = _SPELLINGS.get(self.tool.strip().lower(), self.tool)
        if known != self.tool:
            return f"There is no tool {self.tool!r}. Write it as {known}."
        if known in _NEEDS and not isinstance(self.input.get(_NEEDS[known]), str):
            return f"A {known} call needs `input.{_NEEDS[known]}`, a string."
        return ""

    @property
    def path(self) -> str:
        """The file or folder of a file tool."""
        is_file_tool = self.tool in WRITING_TOOLS or self.tool in READING_TOOLS
        return self.text("file_path", "notebook_path", "path") if is_file_tool else ""


def parse_json(data: bytes) -> Any:
    """Half a surrogate pair, as when an agent cuts its text in the middle of an emoji, is read as U+FFFD."""
    try:
        value = msgspec.json.decode(_without_half_pairs(data.removeprefix(b"\xef\xbb\xbf")))
    except RecursionError:
        raise TooLarge(_TOO_DEEP) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"The input is not JSON: {error}." if data.strip() else "The input is empty.") from None
    if data.count(b"{") + data.count(b"[") > _DEEPEST:
        _check_depth(value)
    return value


def _without_half_pairs(data: bytes) -> bytes:
    if not _SURROGATE.search(data):
        return data
    return _ESCAPE.sub(lambda found: found[1] or rb"\ufffd", data)


def _check_depth(value: Any) -> None:
    nests = [[value]]
    for _ in range(_DEEPEST + 1):
        members = (nest.values() if isinstance(nest, dict) else nest for nest in nests)
        nests = [each for each in chain.from_iterable(members) if type(each) in (dict, list)]
    if nests:
        raise TooLarge(_TOO_DEEP)


def to_shape(value: object, shape: type[T]) -> T:
    """Parsed JSON as a struct. Raises `BadInput`, naming the field, if it does not fit."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        known = getattr(shape, "__struct_fields__", ())
        unknown = [key for key in value if key not in known] if isinstance(value, dict) else []
        hint = nearest(unknown[0][:_LONGEST_QUOTE], known) if unknown else ""
        raise BadInput(f"{_shortened(str(error))}. {hint}".strip()) from None


def _shortened(complaint: str) -> str:
    """msgspec quotes a bad key or value in full, and then says where it stands."""
    if len(complaint) <= 2 * _LONGEST_QUOTE:
        return complaint
    return f"{complaint[:_LONGEST_QUOTE]}…{complaint[-_LONGEST_QUOTE:]}"
