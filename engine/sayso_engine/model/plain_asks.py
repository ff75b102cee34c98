"""Plain Asks: what a caller may send, and what people are shown of it."""

from typing import Annotated
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from sayso_approvals.model.asks import LONGEST_TITLE, Subject
from sayso_base.errors import BadInput, TooLarge
from sayso_base.text.masking import mask, mask_data
from sayso_engine.model.calls import Folder, Label, Timeout


# The OpenAPI document publishes this name.
class Question(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A plain Ask, which is put to people without being judged."""

    title: str
    detail: str = ""
    fields: dict[Label, str | int | float | bool | None] = {}
    link: Annotated[str, Meta(max_length=2000)] = ""
    topic: Label = ""
    timeout: Timeout = None
    requester: Label = ""
    detached: bool = False
    host: Label = ""
    cwd: Folder = ""


def subject_of_question(question: Question, host: str) -> Subject:
    """What people are shown of a plain Ask, masked. Raises `BadInput` or `TooLarge` if it cannot be shown."""
    if not question.title.strip():
        raise BadInput("An Ask needs a title. Say in a line what people are to decide.")
    if len(question.title) > LONGEST_TITLE:
        raise TooLarge(f"The title is over the limit of {LONGEST_TITLE} characters. Move the rest to the detail.")
    if question.link and not _is_web_link(question.link):
        raise BadInput("The link must be an http:// or https:// address.")
    fields = [(mask(name), _masked_field(name, value)) for name, value in question.fields.items()]
    return Subject(
        title=mask(question.title),
        body=mask(question.detail),
        fields=tuple(fields),
        link=mask(question.link),
        topic=mask(question.topic),
        host=mask(question.host or host),
        cwd=mask(question.cwd),
    )


def _masked_field(name: str, value: object) -> str:
    if not isinstance(value, str):
        value = msgspec.json.encode(value).decode()
    return str(mask_data(value, name))


def _is_web_link(link: str) -> bool:
    try:
        parts = urlsplit(link)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)
