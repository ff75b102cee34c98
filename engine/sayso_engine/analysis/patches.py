"""The files that a patch touches, in the format of `apply_patch` or as a unified diff."""

import re
from collections.abc import Iterator

from sayso_engine.analysis.edits import Edit
from sayso_engine.model.acts import Kind

_HEADER = re.compile(
    r"^[ \t]*\*\*\* (?P<action>Add File|Update File|Delete File|Move to): *(?P<name>\S.*)$"
    r"|^--- (?:a/)?(?P<old>[^\t\n]+).*\n\+\+\+ (?:b/)?(?P<new>[^\t\n]+)",
    re.MULTILINE,
)


def is_patch(text: str) -> bool:
    """Whether a text has a patch in it."""
    return ("*** " in text or "\n+++ " in text) and bool(_HEADER.search(text))


def added_files(patch: str) -> list[str]:
    """The names of the files that a patch in the format of `apply_patch` writes whole, or moves another file to."""
    return [header["name"].strip() for header in _HEADER.finditer(patch) if header["action"] in ("Add File", "Move to")]


def patch_edits(patch: str) -> list[Edit]:
    """Each hunk as an old text and a new one, and each file that is added as its whole text."""
    edits = []
    name = ""
    for header, body in _sections(patch):
        # The hunks of a file that is moved come after its new name.
        if header["action"] != "Move to":
            name = (header["name"] or header["new"]).strip()
        if header["action"] == "Add File":
            edits.append(Edit(name, None, _side(body, "+")))
        else:
            hunks = [hunk for hunk in body.split("\n@@") if hunk.strip()]
            edits += [Edit(name, _side(hunk, " -"), _side(hunk, " +")) for hunk in hunks]
    return edits


def _sections(patch: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each file's header, with the text up to the next."""
    headers = list(_HEADER.finditer(patch))
    ends = [header.start() for header in headers[1:]] + [len(patch)]
    for header, end in zip(headers, ends, strict=False):
        yield header, patch[header.end() : end]


def _side(hunk: str, signs: str) -> str:
    """The lines with one of these signs. The first is left out: it is the rest of a header."""
    return "\n".join(line[1:] for line in hunk.split("\n")[1:] if line and line[0] in signs)


def patched(patch: str) -> Iterator[tuple[Kind, str, str]]:
    """What is done to each file, its name, and the lines that it gains."""
    for header, body in _sections(patch):
        added = _side(body, "+")
        if header["action"] == "Delete File":
            yield Kind.DELETE, header["name"].strip(), added
        elif header["action"]:
            yield Kind.WRITE, header["name"].strip(), added
        elif header["new"].strip() == "/dev/null":
            yield Kind.DELETE, header["old"].strip() or ".", added
        else:
            yield Kind.WRITE, header["new"].strip() or ".", added
