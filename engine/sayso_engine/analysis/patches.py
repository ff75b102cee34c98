"""The files that a patch touches, in Codex's format or as a unified diff."""

import re
from collections.abc import Iterator

from sayso_engine.analysis.edits import Edit
from sayso_engine.model.acts import Kind

_HEADER = re.compile(
    r"^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): *(\S.*)$"
    r"|^--- (?:a/)?([^\t\n]+).*\n\+\+\+ (?:b/)?([^\t\n]+)",
    re.MULTILINE,
)


def is_patch(text: str) -> bool:
    """Whether a text has a patch in it."""
    return ("*** " in text or "\n+++ " in text) and bool(_HEADER.search(text))


def added_files(patch: str) -> list[str]:
    """The names of the files that a patch in Codex's format writes whole, or moves another file to."""
    return [header[2].strip() for header in _HEADER.finditer(patch) if header[1] in ("Add File", "Move to")]


def patch_edits(patch: str) -> list[Edit]:
    """Each hunk as an old text and a new one, and each file that is added as its whole text."""
    edits = []
    name = ""
    for header, body in _sections(patch):
        # The hunks of a file that is moved come after its new name.
        if header[1] != "Move to":
            name = (header[2] or header[4]).strip()
        if header[1] == "Add File":
            edits.append(Edit(name, None, _side(body, "+")))
        else:
            edits += (Edit(name, _side(hunk, " -"), _side(hunk, " +")) for hunk in body.split("\n@@") if hunk.strip())
    return edits


def _sections(patch: str) -> Iterator[tuple[re.Match[str], str]]:
    headers = list(_HEADER.finditer(patch))
    for header, end in zip(headers, [*(each.start() for each in headers[1:]), len(patch)], strict=False):
        yield header, patch[header.end() : end]


def _side(hunk: str, signs: str) -> str:
    """The lines with one of these signs. The first is left out: it is the rest of a header."""
    return "\n".join(line[1:] for line in hunk.split("\n")[1:] if line and line[0] in signs)


def patched(patch: str) -> Iterator[tuple[Kind, str, str]]:
    """What is done to each file, its name, and the lines that it gains."""
    for header, body in _sections(patch):
        added = _side(body, "+")
        if header[1]:
            yield Kind.DELETE if header[1] == "Delete File" else Kind.WRITE, header[2].strip(), added
        else:
            is_deleted = header[4].strip() == "/dev/null"
            yield Kind.DELETE if is_deleted else Kind.WRITE, header[3 if is_deleted else 4].strip() or ".", added
