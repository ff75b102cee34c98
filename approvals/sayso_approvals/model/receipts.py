"""What a receipt says, and whether that is enough for a deploy. The claims are public: add some, and rename none."""

from msgspec import Struct

from sayso_approvals.model.topic_globs import fits
from sayso_base.errors import Forbidden
from sayso_base.times import SECOND, minute


class BadReceipt(Forbidden):
    """A receipt does not hold."""


class Claims(Struct, frozen=True, kw_only=True):
    """What a receipt vouches for. `iat` and `exp` are in seconds since the epoch, and `ask` is the Ask's code.

    `shown` says that `sub` is the hash of a file which the approvers were given to read.
    """

    iss: str
    jti: str
    sub: str
    iat: int
    exp: int
    topic: str
    approvers: tuple[str, ...]
    requester: str
    caller: str
    policy: str
    ask: str
    shown: bool


class Demands(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a receipt must vouch for. `topic` is a glob, and with `shown`, people must have been given the file."""

    subject: str
    topic: str | None = None
    min_approvers: int = 1
    shown: bool = False


def check_claims(claims: Claims, demands: Demands, now: int) -> None:
    """Raises `BadReceipt`, with the cause, unless the claims meet the demands at `now`."""
    if claims.sub != demands.subject:
        raise BadReceipt(f"The receipt is for {claims.sub}, not for {demands.subject:.500}. That needs its own Ask.")
    if now >= claims.exp * SECOND:
        raise BadReceipt(f"The receipt expired at {minute(claims.exp * SECOND)}. Ask again.")
    if demands.topic is not None and not fits(claims.topic, demands.topic):
        raise BadReceipt(f"The receipt is {spell_topic(claims)}, not on {demands.topic:.200}. Ask on that topic.")
    if len(claims.approvers) < demands.min_approvers:
        who = ", ".join(claims.approvers)
        raise BadReceipt(f"Only {who} allowed it, and {demands.min_approvers} must. Ask on a route with that quorum.")
    if demands.shown and not claims.shown:
        raise BadReceipt("People were shown only the subject, and no file's text. Ask with a text file as --file.")


def spell_topic(claims: Claims) -> str:
    """Such as `on topic prod-eu`."""
    if claims.topic:
        return f"on topic {claims.topic}"
    return "on no topic"
