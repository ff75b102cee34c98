"""Plain Asks: what a caller may send, and what people are shown of it."""

from typing import Annotated
from urllib.parse import urlsplit

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from sayso_approvals.model.answers import LONGEST_LABEL, MOST_OPTIONS, AnswerForm, Option
from sayso_approvals.model.artifacts import Artifact
from sayso_approvals.model.asks import LONGEST_TITLE, Excerpt, Metadata, Route, Subject
from sayso_base.errors import BadInput, TooLarge
from sayso_base.text.masking import mask, mask_data
from sayso_engine.model.calls import Folder, Label, Timeout
from sayso_engine.model.sent_artifacts import File, named_artifact, sent_artifact

_LARGEST_METADATA = 4096
_LONGEST_DETAIL_BESIDE_FILE = 4000


# The OpenAPI document publishes this name.
class Question(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A plain Ask, which is put to people without being judged.

    It is a question if it has `options`, of which one is chosen, or with `multiple` several, or if it takes `text`.
    Otherwise it may name what it is for, as a `subject` or a `file`, and is then allowed with a receipt.
    """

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
    options: list[str] | UnsetType = UNSET
    multiple: bool | UnsetType = UNSET
    text: bool | UnsetType = UNSET
    subject: str | UnsetType = UNSET
    file: File | UnsetType = UNSET
    metadata: Metadata | UnsetType = UNSET


def subject_of_question(question: Question, host: str) -> Subject:
    """What people are shown of a plain Ask, masked. Raises `BadInput` or `TooLarge` if it cannot be shown."""
    if not question.title.strip():
        raise BadInput("An Ask needs a title. Say in a line what people are to decide.")
    if len(question.title) > LONGEST_TITLE:
        raise TooLarge(f"The title is over the limit of {LONGEST_TITLE} characters. Move the rest to the detail.")
    if question.link and not _is_web_link(question.link):
        raise BadInput("The link must be an http:// or https:// address.")
    fields = [(mask(name), _masked_field(name, value)) for name, value in question.fields.items()]
    shown = Subject(
        title=mask(question.title),
        body=mask(question.detail),
        fields=tuple(fields),
        link=mask(question.link),
        topic=mask(question.topic),
        host=mask(question.host or host),
        cwd=mask(question.cwd),
        form=_form(question),
        metadata=_metadata(question.metadata or {}),
    )
    return _naming_its_artifact(shown, question)


def with_artifact(shown: Subject, artifact: Artifact) -> Subject:
    """What people are shown, with this artifact in place of any that it had."""
    fields = (*shown.other_fields, *artifact.as_fields)
    return replace(shown, artifact=artifact, fields=fields, artifact_fields=len(artifact.as_fields))


def _naming_its_artifact(shown: Subject, question: Question) -> Subject:
    if question.subject is UNSET and question.file is UNSET:
        return shown
    if shown.form:
        raise BadInput("A question takes no subject or file: its answer may be a no, and must give no receipt.")
    if question.file is UNSET:
        return with_artifact(shown, named_artifact(question.subject or ""))
    if len(shown.body) > _LONGEST_DETAIL_BESIDE_FILE:
        raise TooLarge(f"Beside a file, the detail may have {_LONGEST_DETAIL_BESIDE_FILE:,} characters. Shorten it.")
    artifact, text = sent_artifact(question.file, question.subject or "")
    # The body is the file alone, so that nothing else of the caller's can pass for a part of it.
    if shown.body.strip():
        shown = replace(shown, excerpts=(Excerpt(label="The caller adds, beside the file:", text=shown.body),))
    return with_artifact(replace(shown, body=text), artifact)


def _metadata(sent: Metadata) -> Metadata:
    """A value is masked for its looks alone, since an app needs back even one that it calls `resume_token`."""
    if len(msgspec.json.encode(sent)) > _LARGEST_METADATA:
        raise TooLarge("The metadata is over the limit of 4 KiB. Keep the data in your app, and send its id.")
    metadata: Metadata = {}
    for key, value in sent.items():
        if isinstance(value, str):
            value = mask(value)
        metadata[mask(key)] = value
    return metadata


def check_answerable(subject: Subject, route: Route) -> None:
    """Raises `BadInput` for a question whose route has a quorum: people could each give another answer."""
    if subject.form and route.quorum > 1:
        raise BadInput(
            f"A question takes one person's answer, but its route ({route.name}) needs {route.quorum} people. "
            "Use a topic with a quorum of 1, or ask for a plain Allow or Deny."
        )


def _form(question: Question) -> AnswerForm | None:
    """What it takes for an answer. None if it is only to be allowed or denied."""
    if question.options == [] and not question.text:
        raise BadInput("The list of options is empty, so there is nothing to choose. Give some, or leave it out.")
    labels = question.options or []
    if question.multiple and not labels:
        raise BadInput("Several can be chosen only where there are options. Give some, or leave `multiple` out.")
    if not (labels or question.text):
        return None
    return AnswerForm(options=_options(labels), multiple=bool(question.multiple), text=bool(question.text))


def _options(labels: list[str]) -> tuple[Option, ...]:
    if len(labels) > MOST_OPTIONS:
        raise BadInput(f"{len(labels)} options are over the limit of {MOST_OPTIONS}. Offer fewer, or take text.")
    shown: list[str] = []
    for number, label in enumerate(labels, 1):
        if not label.strip():
            raise BadInput(f"Option {number} is empty. Give it a label.")
        if len(label) > LONGEST_LABEL:
            raise BadInput(f"Option {number} is over the limit of {LONGEST_LABEL} characters. Shorten it.")
        if label.splitlines() != [label]:
            raise BadInput(f"Option {number} has a line break. Keep each label to one line.")
        masked = mask(label).strip()
        if masked in shown:
            first = shown.index(masked) + 1
            raise BadInput(f"Options {first} and {number} would both show as {masked!r:.80}. Label them differently.")
        shown.append(masked)
    return tuple(Option(label) for label in shown)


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
