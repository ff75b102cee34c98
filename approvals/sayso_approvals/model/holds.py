"""Holds: a pause, a stop or a freeze, and what it covers. These shapes are stored, as an Ask's are."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from sayso_approvals.model.asks import LONGEST_REASON
from sayso_approvals.model.roster import Roster
from sayso_approvals.model.topic_globs import may_fit
from sayso_base.errors import BadInput
from sayso_base.text.masking import mask_prose
from sayso_base.times import iso, minute


class HoldKind(StrEnum):
    """What a hold does to the calls that it covers."""

    PAUSE = "pause"
    """Each call is at least an Ask."""
    STOP = "stop"
    """Each call is a Deny, and so is each open Ask."""
    FREEZE = "freeze"
    """Each Ask on its topics is denied, and no receipt for them can be spent."""

    @property
    def done(self) -> str:
        """The word for a session or a topic that it covers."""
        if self is HoldKind.PAUSE:
            return "paused"
        if self is HoldKind.FREEZE:
            return "frozen"
        return "stopped"


class Scope(Struct, frozen=True, kw_only=True):
    """One session of one caller, all of one person's callers, some topics, or with nothing set, all callers."""

    caller_id: str = ""
    session: str = ""
    person_id: str = ""
    topics: str = ""
    """A glob, in lower case."""

    def covers(self, caller_id: str, session: str, roster: Roster) -> bool:
        """Whether a call of this caller and session is within it."""
        if self.session:
            return self.caller_id == caller_id and self.session == session
        if self.person_id:
            person = roster.person_behind(caller_id)
            return person is not None and person.id == self.person_id
        return True


class Hold(Struct, frozen=True, kw_only=True):
    """A pause, a stop or a freeze. It stands until someone lifts it, or until its time is over."""

    kind: HoldKind
    scope: Scope
    by: str
    """The name of whoever set it."""
    by_id: str = ""
    """Their id, if they are a person."""
    by_admin: bool = False
    reason: str = ""
    at: int = 0
    until: int = 0
    """When a freeze ends by itself, or 0."""

    @property
    def name(self) -> str:
        """What it is stored under. An admin's hold has a place of its own, so that no other can replace it."""
        scope = self.scope
        if scope.topics:
            return f"topics:{scope.topics}"
        rank = "admin" if self.by_admin else "own"
        return f"{rank}:{scope.person_id}:{scope.caller_id}:{scope.session}"

    @property
    def sentence(self) -> str:
        """Who did what, and why."""
        told = f"{self.by} {self._deed}"
        if self.until:
            told += f" until {minute(self.until)}"
        if self.reason:
            told += f": {self.reason.rstrip('.')}"
        return f"{told}."

    @property
    def _deed(self) -> str:
        if self.scope.topics:
            return f"froze {self.scope.topics}"
        if self.scope.person_id:
            return f"{self.kind.done} all their sessions"
        if self.scope.session:
            return f"{self.kind.done} this session"
        return f"{self.kind.done} all sessions"

    @property
    def ends_at(self) -> str | None:
        """`until`, as JSON gives it."""
        if self.until:
            return iso(self.until)
        return None

    def stands_at(self, now: int) -> bool:
        """Whether its time is not yet over."""
        return not self.until or now < self.until


def hold_reason(text: str) -> str:
    """A person's reason as a hold keeps it, masked. Raises `BadInput` for one that is too long."""
    if len(text) > LONGEST_REASON:
        raise BadInput(f"The reason is over the limit of {LONGEST_REASON:,} characters. Shorten it.")
    return mask_prose(text.strip())


class Holds:
    """Every hold at one moment."""

    def __init__(self, stamp: str = "", holds: Iterable[Hold] = ()) -> None:
        self.stamp = stamp
        """Changes with every change to the holds, so that a commit can tell that these are stale."""
        self.all = tuple(holds)
        self.on_sessions = tuple(hold for hold in self.all if hold.kind is not HoldKind.FREEZE)
        self.freezes = tuple(hold for hold in self.all if hold.kind is HoldKind.FREEZE)
        """With any whose time is over, and which the sweeper has not yet lifted."""

    def freezes_at(self, now: int) -> list[Hold]:
        """The freezes whose time is not over, the oldest first."""
        return sorted((hold for hold in self.freezes if hold.stands_at(now)), key=lambda hold: hold.at)

    def freeze_on(self, topic: str, now: int) -> Hold | None:
        """The freeze that decides for this topic: the one that ends last."""
        covering = [hold for hold in self.freezes_at(now) if may_fit(topic, hold.scope.topics)]
        return max(covering, key=lambda hold: (not hold.until, hold.until), default=None)

    def over(self, caller_id: str, session: str, roster: Roster) -> Hold | None:
        """The hold that decides for this caller and session: a stop before a pause, and then the newest."""
        covering = [hold for hold in self.on_sessions if hold.scope.covers(caller_id, session, roster)]
        return max(covering, key=lambda hold: (hold.kind is HoldKind.STOP, hold.at), default=None)
