"""A tool call, with Claude Code's tool names and inputs."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from sayso_engine.verdicts import Level

Label = Annotated[str, Meta(max_length=200)]
Folder = Annotated[str, Meta(max_length=4096)]
Timeout = str | int | float | None

WRITING_TOOLS = frozenset({"Write", "Edit", "MultiEdit", "NotebookEdit"})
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

    def text(self, *keys: str) -> str:
        """The first of these inputs that is a string."""
        return next((value for key in keys if isinstance(value := self.input.get(key), str)), "")

    @property
    def path(self) -> str:
        """The file or folder of a file tool."""
        is_file_tool = self.tool in WRITING_TOOLS or self.tool in READING_TOOLS
        return self.text("file_path", "notebook_path", "path") if is_file_tool else ""
