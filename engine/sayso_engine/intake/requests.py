"""A request once it has been read: what a gateway's event loop needs of it, and the rest in a parcel."""

from collections.abc import Mapping
from typing import Generic, TypeVar

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from sayso_approvals.model.asks import Subject
from sayso_base.keyring import Keyring
from sayso_base.text.masking import mask
from sayso_engine.judge.contents import Content
from sayso_engine.judge.screening import shown_origin
from sayso_engine.model.callers import Caller
from sayso_engine.model.calls import Call
from sayso_engine.model.plain_asks import Question, subject_of_question
from sayso_engine.pool.parcels import Parcel
from sayso_engine.subjects.subjects import excerpt_of

T = TypeVar("T", Call, Content)

_RECORDED_ORIGIN = 2000


class Received(Struct, Generic[T], frozen=True):
    """A call or a piece of content, split into a small head and the whole, which only jobs open."""

    head: T
    """Without a call's `input`, or content's `text` and `data`."""
    whole: Parcel[T]
    digest: str
    about: Mapping[str, object]
    """What the audit record says of the request, masked."""


class ReceivedQuestion(Struct, frozen=True):
    """A plain Ask, with its bulk already turned into what people are shown."""

    head: Question
    """Without its `detail`, `fields` and `file`."""
    subject: Subject
    digest: str


class Reception(Struct, frozen=True):
    """Reads one caller's requests. That takes time in proportion to their size, so it is done within jobs."""

    caller: Caller
    keyring: Keyring

    def call(self, call: Call) -> Received[Call]:
        """Digest a call as it was sent, and work out what its record will say."""
        # A gateway of format 1 never saw the `KUBECONFIG`, and a repeat must find the Ask that it opened.
        digest = self._digest(replace(call, kubeconfig=UNSET))
        call = replace(call, host=call.host or self.caller.host)
        detail, cut = excerpt_of(call)
        about = {"observed": call.observe, "tool": call.tool, "detail": detail, "cut": cut, **_place(call)}
        return Received(replace(call, input={}), Parcel(call), digest, about)

    def content(self, content: Content) -> Received[Content]:
        """Digest content as it was sent, and work out what its record will say."""
        digest = self._digest(content)
        content = replace(content, host=content.host or self.caller.host)
        detail = shown_origin(content, _RECORDED_ORIGIN)
        about = {"observed": content.observe, "source": content.source, "detail": detail, **_place(content)}
        return Received(replace(content, text="", data=None), Parcel(content), digest, about)

    def question(self, question: Question) -> ReceivedQuestion:
        """Digest a plain Ask, and make its subject. Raises `Forbidden` if the caller may not use its topic."""
        self.caller.check_topic(question.topic)
        subject = subject_of_question(question, self.caller.host)
        # A job that is run again finds its Ask by key, perhaps from another machine.
        asked = replace(question, host="", cwd="")
        # What is not used is left out, so that an Ask which is no question has the digest that format 1 gave it.
        asked = replace(
            asked, options=asked.options or UNSET, multiple=asked.multiple or UNSET, text=asked.text or UNSET
        )
        digest = self._digest(replace(asked, metadata=asked.metadata or UNSET))
        return ReceivedQuestion(replace(question, detail="", fields={}, file=UNSET), subject, digest)

    def _digest(self, sent: msgspec.Struct) -> str:
        return self.keyring.digest("request", msgspec.json.encode(sent, order="deterministic"))


def _place(sent: Call | Content) -> dict[str, str]:
    return {"agent": mask(sent.agent), "host": mask(sent.host), "cwd": mask(sent.cwd)}
