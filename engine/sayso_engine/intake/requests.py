"""A request once it has been read: what a gateway's event loop needs of it, and the rest in a parcel."""

from collections.abc import Mapping
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sayso_approvals.model.asks import Subject
from sayso_base.keyring import Keyring
from sayso_base.text.masking import mask
from sayso_base.text.visible import clip, reveal_line
from sayso_engine.judge.contents import Content
from sayso_engine.model.callers import Caller
from sayso_engine.model.calls import Call
from sayso_engine.model.plain_asks import Question, subject_of_question
from sayso_engine.pool.parcels import Parcel
from sayso_engine.subjects.subjects import excerpt_of

T = TypeVar("T", Call, Content)

_RECORDED_ORIGIN = 2000


class Received(Struct, Generic[T], frozen=True):
    head: T
    """Without a call's `input`, or content's `text` and `data`."""
    whole: Parcel[T]
    digest: str
    about: Mapping[str, object]
    """What its record says of it, masked."""


class ReceivedQuestion(Struct, frozen=True):
    head: Question
    """Without its `detail` and `fields`."""
    subject: Subject
    digest: str


class Reception(Struct, frozen=True):
    """Reads one caller's requests. Its time grows with their size, so it is used within jobs."""

    caller: Caller
    keyring: Keyring

    def call(self, call: Call) -> Received[Call]:
        digest = self._digest(call)
        call = replace(call, host=call.host or self.caller.host)
        detail, cut = excerpt_of(call)
        about = {"observed": call.observe, "tool": call.tool, "detail": detail, "cut": cut, **_place(call)}
        return Received(replace(call, input={}), Parcel(call), digest, about)

    def content(self, content: Content) -> Received[Content]:
        digest = self._digest(content)
        content = replace(content, host=content.host or self.caller.host)
        detail = shown_origin(content, _RECORDED_ORIGIN)
        about = {"observed": content.observe, "source": content.source, "detail": detail, **_place(content)}
        return Received(replace(content, text="", data=None), Parcel(content), digest, about)

    def question(self, question: Question) -> ReceivedQuestion:
        self.caller.check_topic(question.topic)
        subject = subject_of_question(question, self.caller.host)
        # A job that is run again finds its Ask by key, perhaps from another machine.
        digest = self._digest(replace(question, host="", cwd=""))
        return ReceivedQuestion(replace(question, detail="", fields={}), subject, digest)

    def _digest(self, sent: msgspec.Struct) -> str:
        return self.keyring.digest("request", msgspec.json.encode(sent, order="deterministic"))


def shown_origin(content: Content, length: int = 120) -> str:
    """Where content came from, masked and on one line."""
    return clip(reveal_line(mask(content.origin[: 2 * length + 1000])), length)


def _place(sent: Call | Content) -> dict[str, str]:
    return {"agent": mask(sent.agent), "host": mask(sent.host), "cwd": mask(sent.cwd)}
