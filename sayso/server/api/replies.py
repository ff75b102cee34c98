"""The shapes of the gateway's replies, for `/openapi.json`."""

from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from sayso_approvals.model.asks import Choice, Delivery, Excerpt, Explanation, State
from sayso_approvals.model.roster import Role
from sayso_engine.model.verdicts import Level


class Vote(Struct):
    person: str
    choice: Choice
    channel: str
    at: datetime
    reason: str


class Offer(Struct):
    """The bounds of the grant that people may give."""

    uses: int
    longest_seconds: int


class Given(Struct):
    """The grant that it was allowed with."""

    id: str
    expires_at: datetime


class Grant(Struct):
    id: str
    ask: str
    person: str
    expires_at: datetime
    uses_left: int
    title: str
    detail: str
    cwd: str
    caller: str
    session: str


class Ask(Struct):
    """Go ahead only if `allowed` is true. Text from the request comes back masked."""

    id: str
    code: str
    state: State
    allowed: bool
    title: str
    created: datetime
    deadline: datetime
    closed: datetime | None
    quorum: int
    route: str
    group: str
    escalated: str
    requester: str
    barred: list[str]
    policy: str
    votes: list[Vote]
    offer: Offer | None
    grant: Given | None
    reason: str
    deliveries: list[Delivery]
    tool: str
    detail: str
    flagged: list[str]
    excerpts: list[Excerpt]
    fields: dict[str, str]
    link: str
    topic: str
    rules: list[str]
    explanation: Explanation | None
    caller: str
    agent: str
    host: str
    cwd: str
    session: str
    detached: bool
    revision: int


class AnsweredAsk(Ask):
    message: str


class Warned(Struct):
    rule: str
    summary: str


class Verdict(Struct):
    """If `verdict` is `ask`, wait for the outcome of the Ask in `ask`. An observed call has none."""

    verdict: Level
    rules: list[str]
    explanation: Explanation
    ask: Ask | UnsetType = UNSET
    observed: bool | UnsetType = UNSET
    warnings: list[Warned] | UnsetType = UNSET
    loosened: list[str] | UnsetType = UNSET


class Screened(Verdict, kw_only=True):
    """Use `text` or `data` only if the verdict, or its Ask, allows. `note` is for the model."""

    text: str | None
    data: Any
    changed: bool
    note: str


class Sealed(Struct):
    block: str


class Verified(Struct):
    """`text` is the prompt without the blocks that `stripped` gives the causes for."""

    text: str
    valid: bool
    blocks: list[str]
    stripped: list[str]


class Guardrails(Struct):
    postures: dict[str, str]
    loosened: list[str]
    off: bool


class PairingCode(Struct):
    code: str
    person: str
    expires_at: datetime


class SignInLink(Struct):
    """`url` works once, and gives the token's role."""

    url: str
    person: str
    expires_at: datetime


class ChannelTest(Struct):
    """The message is on its way to the channel's rooms, and to the `people` who are paired there."""

    channel: str
    people: list[str]


class Account(Struct):
    channel: str
    type: str
    id: str
    paired_at: datetime
    enrolled_by: str


class Token(Struct):
    name: str
    role: Role
    person: str | None
    topics: list[str]
    created_at: datetime
    created_by: str


class Person(Struct):
    name: str
    id: str
    groups: list[str]
    aliases: list[str]
    accounts: list[Account]
    tokens: list[Token]
    enrolled_at: datetime
    enrolled_by: str
    last_answer_at: datetime | None


class CreatedToken(Token):
    """`token` is the secret, which is never shown again."""

    token: str


class Alive(Struct):
    alive: Literal[True]


class Ready(Struct):
    ready: Literal[True]


class Problem(Struct):
    """`detail` gives the cause and the cure."""

    type: str
    title: str
    status: int
    detail: str
