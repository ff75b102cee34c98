"""The files that a patch touches, in Codex's format or as a unified diff."""

import re
from collections.abc import Iterator

from sayso_engine.acts import Kind

_HEADER = re.compile(
    r"^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): *(\S.*)$"
    r"|^--- (?:a/)?([^\t\n]+).*\n\+\+\+ (?:b/)?([^\t\n]+)",
    re.MULTILINE,
)


def patched(patch: str) -> Iterator[tuple[Kind, str, str]]:
    """What is done to each file, its name, and the lines that it gains."""
    headers = list(_HEADER.finditer(patch))
    for header, end in zip(headers, [*(each.start() for each in headers[1:]), len(patch)], strict=False):
        added = "\n".join(line[1:] for line in patch[header.end() : end].split("\n") if line[:1] == "+")
        if header[1]:
            yield Kind.DELETE if header[1] == "Delete File" else Kind.WRITE, header[2].strip(), added
        else:
            is_deleted = header[4].strip() == "/dev/null"
            yield Kind.DELETE if is_deleted else Kind.WRITE, header[3 if is_deleted else 4].strip() or ".", added
