"""What a store is handed to open an Ask."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sayso_approvals.model.asks import Ask, Delivery, Mark, Offer, Route, Subject, Trust
from sayso_approvals.model.retries import Retry
from sayso_base.codes import new_ask_code, new_id


@dataclass(frozen=True, kw_only=True)
class Joining:
    """How requests about one call share a pending Ask. Each name is that of a pass.

    A request that has joined an Ask is not allowed by it. It comes again, to spend the pass that the Allow leaves.
    """

    needs: str
    """If a pending Ask will leave this pass, the request joins it."""
    leaves: str
    """Otherwise it opens an Ask, which those who need this pass join."""


@dataclass(frozen=True, kw_only=True)
class Draft:
    """An Ask before it has an id, a code and a deadline. `Ask` explains the fields that the two share."""

    subject: Subject
    route: Route
    caller: str
    caller_id: str
    requester: str = ""
    requester_ids: tuple[str, ...] = ()
    barred: tuple[str, ...] = ()
    policy: str = ""
    loosened: tuple[str, ...] = ()
    session: str = ""
    digest: str
    key: str = ""
    detached: bool = False
    retry: Retry | None = None
    joining: Joining | None = None
    desk: str = ""
    for_pause: bool = False
    timeout: int
    channels: Sequence[str] = ()
    passes: tuple[str, ...] = ()
    refusal: str = ""
    effect_refusals: tuple[str, ...] = ()
    covers: tuple[str, ...] | None = None
    offer: Offer | None = None
    trusts: tuple[Trust, ...] = ()
    trust_home: str = ""
    unaskable: str = ""
    """Why nobody may be asked, if that is so. The Ask then closes at once."""
    marks: Mapping[str, Mark] = field(default_factory=dict)


def new_ask(draft: Draft, now: int) -> Ask:
    """The pending Ask that the draft becomes at `now`, with a random id and code."""
    passes = draft.passes
    if draft.retry:
        # A role of format 1 knows of no retries. This way it too keeps an Allow for one, if only briefly.
        passes = (*passes, draft.retry.name)
    return Ask(
        id=new_id(),
        code=new_ask_code(),
        subject=draft.subject,
        route=draft.route,
        caller=draft.caller,
        caller_id=draft.caller_id,
        requester=draft.requester,
        requester_ids=draft.requester_ids,
        barred=draft.barred,
        policy=draft.policy,
        loosened=draft.loosened,
        session=draft.session,
        digest=draft.digest,
        key=draft.key,
        passes=passes,
        refusal=draft.refusal,
        effect_refusals=draft.effect_refusals,
        covers=draft.covers,
        offer=draft.offer,
        trusts=draft.trusts,
        trust_home=draft.trust_home,
        marks=dict(draft.marks),
        detached=draft.detached or draft.retry is not None,
        retry=draft.retry,
        desk=draft.desk,
        for_pause=draft.for_pause,
        created=now,
        deadline=now + draft.timeout,
        deliveries=tuple(Delivery(channel=channel) for channel in draft.channels),
    )
