"""Jobs for the gateway's pool that read the bodies of callers' requests, and write the replies that can be as large."""

from typing import TypeVar

import msgspec
from msgspec import Struct, UnsetType
from msgspec.structs import replace

from sayso.server.api import replies
from sayso_base.text.sealing import BlockKind, Sealer
from sayso_engine.intake.requests import Received, ReceivedQuestion, Reception
from sayso_engine.judge.contents import Body, Content
from sayso_engine.model.budget import Budget
from sayso_engine.model.calls import Call, Label, parse_json, to_shape
from sayso_engine.model.plain_asks import Question
from sayso_engine.pool.parcels import Bytes, Parcel

T = TypeVar("T")


class NewSeal(Struct, frozen=True, forbid_unknown_fields=True):
    """Instructions, a profile and tools are sealed only if `trusted` says that the text is the caller's own."""

    kind: BlockKind
    text: str
    session: Label = ""
    trusted: bool = False


class Prompt(Struct, frozen=True, forbid_unknown_fields=True):
    text: str
    session: Label = ""


def read_call(
    body: Bytes, reception: Reception, home: str, kubeconfig: str | UnsetType, budget: Budget
) -> Received[Call]:
    """Parses a call. `home` and `kubeconfig` are the caller's, unless the call says."""
    call = _shaped(body, Call, budget)
    return reception.call(replace(call, home=call.home or home, kubeconfig=call.kubeconfig or kubeconfig))


def read_question(body: Bytes, reception: Reception, budget: Budget) -> ReceivedQuestion:
    """Parses the request for a plain Ask."""
    return reception.question(_shaped(body, Question, budget))


def read_content(body: Bytes, reception: Reception, budget: Budget) -> Received[Content]:
    """Parses content that is to be screened."""
    return reception.content(_shaped(body, Content, budget))


def with_content(screened: replies.Screened, content: Parcel[Body] | Parcel[Content], budget: Budget) -> Bytes:
    """The reply to screening, filled in with the text and data that may be read."""
    body = content.open(budget)
    return Bytes.json(replace(screened, text=body.text, data=body.data))


def seal(body: Bytes, reception: Reception, budget: Budget) -> Bytes:
    """Parses a `NewSeal`, and gives the encoded reply with the sealed block."""
    wanted = _shaped(body, NewSeal, budget)
    scope = _scope(reception, wanted.session)
    block = Sealer(reception.keyring).seal(wanted.kind, wanted.text, scope=scope, trusted=wanted.trusted)
    return Bytes.json(replies.Sealed(block))


def verify(body: Bytes, reception: Reception, budget: Budget) -> Bytes:
    """Parses a `Prompt`, and gives the encoded reply with its bad blocks stripped."""
    prompt = _shaped(body, Prompt, budget)
    found = Sealer(reception.keyring).verify(prompt.text, scope=_scope(reception, prompt.session))
    return Bytes.json(
        replies.Verified(
            text=found.text, valid=not found.stripped, blocks=list(found.blocks), stripped=list(found.stripped)
        )
    )


def _shaped(body: Bytes, shape: type[T], budget: Budget) -> T:
    return to_shape(parse_json(body.read(budget)), shape)


def _scope(reception: Reception, session: str) -> str:
    return msgspec.json.encode([reception.caller.id, session]).decode()
