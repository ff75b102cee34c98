"""A tool call, in the tool names and inputs that every agent's are translated to, and reading one from JSON."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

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
    """One use of a tool that an agent or a program wants to make, and where it comes from."""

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
    # These are left out of the JSON when they are not set, so a request keeps the digest that format 1 gave it.
    destructive: bool | UnsetType = UNSET
    """The MCP server's `destructiveHint` for the tool."""
    kubeconfig: Folder | UnsetType = UNSET
    """The caller's `KUBECONFIG`. It can only tighten a verdict."""

    def text(self, *keys: str) -> str:
        """The first of these inputs that is a string."""
        for key in keys:
            value = self.input.get(key)
            if isinstance(value, str):
                return value
        return ""

    @property
    def fault(self) -> str:
        """Why the call cannot be judged as the tool that it names, or ""."""
        if needed := _NEEDS.get(self.tool):
            if not isinstance(self.input.get(needed), str):
                return f"A {self.tool} call needs `input.{needed}`, a string."
        elif known := _SPELLINGS.get(self.tool.strip().lower()):
            return f"There is no tool {self.tool!r}. Write it as {known}."
        return ""

    @property
    def path(self) -> str:
        """The file or folder of a file tool."""
        if self.tool in WRITING_TOOLS or self.tool in READING_TOOLS:
            return self.text("file_path", "notebook_path", "path")
        return ""


def parse_json(data: bytes) -> Any:
    """A request's JSON as Python values. Raises `BadInput`, or `TooLarge` if it is nested too deeply.

    Half a surrogate pair, as when an agent cuts its text in the middle of an emoji, is read as U+FFFD.
    """
    try:
        value = msgspec.json.decode(_without_half_pairs(data.removeprefix(b"\xef\xbb\xbf")))
    except RecursionError:
        raise TooLarge(_TOO_DEEP) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        if not data.strip():
            raise BadInput("The input is empty.") from None
        raise BadInput(f"The input is not JSON: {error}.") from None
    if data.count(b"{") + data.count(b"[") > _DEEPEST:
        _check_depth(value)
    return value


def _without_half_pairs(data: bytes) -> bytes:
    if not _SURROGATE.search(data):
        return data
    return _ESCAPE.sub(lambda found: found[1] or rb"\ufffd", data)


def _check_depth(value: Any) -> None:
    """Goes down one level at a time, keeping only the objects and arrays of each."""
    nests = [[value]]
    for _ in range(_DEEPEST + 1):
        members = chain.from_iterable(map(_members, nests))
        nests = [each for each in members if type(each) in (dict, list)]
    if nests:
        raise TooLarge(_TOO_DEEP)


def _members(nest: dict[str, Any] | list[Any]) -> Iterable[Any]:
    if isinstance(nest, dict):
        return nest.values()
    return nest


def to_shape(value: object, shape: type[T]) -> T:
    """Parsed JSON as a struct. Raises `BadInput`, naming the field, if it does not fit."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        hint = _spelling_hint(value, shape)
        raise BadInput(f"{_shortened(str(error))}. {hint}".strip()) from None


def _spelling_hint(value: object, shape: type) -> str:
    """Suggests a field for the first key that the struct does not have."""
    if not isinstance(value, dict):
        return ""
    known = getattr(shape, "__struct_fields__", ())
    for key in value:
        if key not in known:
            return nearest(key[:_LONGEST_QUOTE], known)
    return ""


def _shortened(complaint: str) -> str:
    """msgspec quotes a bad key or value in full, and then says where it stands."""
    if len(complaint) <= 2 * _LONGEST_QUOTE:
        return complaint
    return f"{complaint[:_LONGEST_QUOTE]}…{complaint[-_LONGEST_QUOTE:]}"
