"""The `subject` and the `file` of a plain Ask: what a caller may send, and what becomes of them."""

import hashlib

from msgspec import Struct

from sayso_approvals.model.artifacts import LONGEST_NAME, Artifact, SentFile
from sayso_base.errors import BadInput, TooLarge
from sayso_base.text.file_text import readable
from sayso_base.text.masking import mask
from sayso_base.text.visible import reveal_line
from sayso_engine.model.calls import Label

LARGEST_FILE = 8 * 1024 * 1024


# The OpenAPI document publishes this name.
class File(Struct, frozen=True, forbid_unknown_fields=True):
    """What the Ask is for. The gateway hashes `content`, and people can read it, masked, if it is text."""

    content: bytes
    name: Label = ""


def name_of_content(content: bytes) -> str:
    """The subject that stands for a file with these bytes."""
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def named_artifact(name: str) -> Artifact:
    """The artifact that the caller only names. Raises `BadInput` unless people can be shown that name exactly."""
    if not name.strip():
        raise BadInput("The subject is empty. Name what the Ask is for, such as a commit, or leave it out.")
    if len(name) > LONGEST_NAME:
        raise TooLarge(f"The subject is over the limit of {LONGEST_NAME} characters. Give its hash, or send a file.")
    if reveal_line(name) != name or name != " ".join(name.split()):
        raise BadInput(f"The subject {mask(name)!r:.100} has blanks or characters that people could not see.")
    if mask(name) != name:
        raise BadInput("The subject seems to hold a secret, and cards and receipts show it whole. Give its hash.")
    return Artifact(name=name)


def sent_artifact(file: File, claimed_name: str) -> tuple[Artifact, str]:
    """The artifact that a file is, and its masked text. Raises `BadInput` if the caller calls it something else."""
    if not file.content:
        raise BadInput("The file is empty, so there is nothing to approve. Check the step that writes it.")
    if len(file.content) > LARGEST_FILE:
        raise TooLarge("The file is over the limit of 8 MiB. Give `sha256:` and its hash as the subject instead.")
    name = name_of_content(file.content)
    if claimed_name and claimed_name != name:
        raise BadInput(
            f"The file's hash is {name}, and the subject says otherwise. With a file, leave the subject out."
        )
    # Secrets cannot be masked in what is not text, such as a zipped plan, so none of it is shown.
    is_text = b"\0" not in file.content
    text = ""
    if is_text:
        text = readable(file.content.decode("utf-8-sig", "backslashreplace"))
    sent = SentFile(name=mask(file.name), size=len(file.content), is_shown=is_text)
    return Artifact(name=name, file=sent), text
