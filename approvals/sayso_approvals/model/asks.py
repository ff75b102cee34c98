"""What an Ask is. These shapes are stored in Redis: add fields with defaults, and rename none."""

from enum import StrEnum

from msgspec import Struct, field

from sayso_approvals.model.answers import Answer, AnswerForm, Ticks
from sayso_approvals.model.artifacts import Artifact
from sayso_approvals.model.places import Places, Requirement
from sayso_approvals.model.retries import Retry
from sayso_base.times import DAY, HOUR

KEPT = 7 * DAY
"""How long a closed Ask stays readable."""
LONGEST_TIMEOUT = 7 * DAY
LONGEST_TITLE = 200
LONGEST_REASON = 1000
MOST_REMINDERS = 10
CLI = "cli"
"""The channel of a vote that came with a token."""
CONSOLE = "console"
"""The channel of a vote from the web console."""

Metadata = dict[str, str | int | float | bool | None]


class State(StrEnum):
    """Whether an Ask is open, or how it closed. Only `allowed` lets anything go ahead."""

    PENDING = "pending"
    ALLOWED = "allowed"
    DENIED = "denied"
    EXPIRED = "expired"
    UNDELIVERABLE = "undeliverable"
    CANCELLED = "cancelled"


class Choice(StrEnum):
    """What a vote says."""

    ALLOW = "allow"
    DENY = "deny"


class Kind(StrEnum):
    """What an Ask is about. All but the first are an agent's, and go to the session's person alone."""

    REQUEST = "request"
    """A call, content, or a plain Ask, which may be a question."""
    QUESTION = "question"
    PLAN = "plan"
    TURN = "turn"
    """A turn has ended. The answer is the next instruction."""


class Cause(StrEnum):
    """What closed an Ask, where that was neither a vote, nor time, nor its caller."""

    DESK = "desk"
    """The agent's own prompt was answered at the desk. The Ask is `cancelled`."""
    STOP = "stop"
    """Its session was stopped. The Ask is `denied`."""
    RESUME = "resume"
    """It waited only for a pause, which was lifted. The Ask is `cancelled`, and its call is to be judged afresh."""
    FREEZE = "freeze"
    """Its topic is frozen. The Ask is `denied`."""


class Explanation(Struct, frozen=True, kw_only=True):
    """Why a call was flagged, in words for the person who decides and for the agent."""

    summary: str
    what: str
    why_risky: str
    normal_use: str
    suggested_action: str


class Mark(Struct, frozen=True):
    """Something that a session has done, which its later calls are judged with. Its text is masked."""

    kind: str
    steps: tuple[str, ...]
    rules: tuple[str, ...] = ()


class Trust(Struct, frozen=True, kw_only=True):
    """A decision about a folder."""

    folder: str
    digest: str = ""
    """The digest of the folder's `.sayso.toml` when the decision was made. Empty if it had none."""
    trusted: bool = True
    by: str = ""
    at: int = 0


class Excerpt(Struct, frozen=True, kw_only=True):
    """Lines to show beside a call, under Sayso's own words for what they are."""

    label: str
    text: str = ""
    """Empty if the label says it all."""


class Hunk(Struct, frozen=True, kw_only=True):
    """One place where the contents that a call writes differ from the file that is there."""

    at: int
    """The line of the new contents where it starts, counted from 0."""
    added: int
    """How many lines are new from there on."""
    removed: tuple[str, ...] = ()
    unshown: int = 0
    """How many more lines it removes, for which there was no room."""


class Subject(Struct, frozen=True, kw_only=True):
    """What people are asked about. Its text is masked already, and never changes."""

    title: str
    body: str = ""
    """The whole call, a plain Ask's detail, or the text of its file."""
    tool: str = ""
    """Empty for a plain Ask."""
    flagged: tuple[str, ...] = ()
    """The commands that caused the Ask, in `body` or in a script that it runs."""
    excerpts: tuple[Excerpt, ...] = ()
    """The flagged commands that `body` does not show, by where they are from, and how many more there are."""
    hunks: tuple[Hunk, ...] = ()
    """What a write changes in the file that it replaces, if that may be shown."""
    fields: tuple[tuple[str, str], ...] = ()
    link: str = ""
    topic: str = ""
    agent: str = ""
    host: str = ""
    cwd: str = ""
    rules: tuple[str, ...] = ()
    explanation: Explanation | None = None
    stakes: tuple[str, ...] = ()
    """What is known to be at stake. If there are any, the first of `fields` repeats them for format 1."""
    kind: Kind = Kind.REQUEST
    form: AnswerForm | None = None
    """What it takes for an answer, if it is a question."""
    project: str = ""
    branch: str = ""
    task: str = ""
    """What the session's person told the agent to do."""
    claim: str = ""
    """The agent's own description of the call, which nothing has checked."""
    artifact: Artifact | None = None
    """What its receipt is to vouch for. If there is one, the last `artifact_fields` of `fields` repeat it."""
    artifact_fields: int = 0
    metadata: Metadata = {}
    """For the caller's own programs. No card shows it."""
    proven: tuple[tuple[str, str], ...] = ()
    """What the issuer of the caller's identity token says of it, by claim."""

    @property
    def other_fields(self) -> tuple[tuple[str, str], ...]:
        """The fields to show where the stakes and the artifact have places of their own."""
        fields = self.fields[: len(self.fields) - self.artifact_fields]
        if self.stakes:
            return fields[1:]
        return fields


class Route(Struct, frozen=True, kw_only=True):
    """Who may answer, how many must agree, and where they are asked. People are named by id."""

    name: str = ""
    """Which of the policy's routes it came from, if any."""
    quorum: int = 1
    group: str = ""
    people: tuple[str, ...] = ()
    """With no group, no people and no `require`, everyone enrolled may answer."""
    require: Requirement = ()
    """In place of a group. The quorum is then the sum of its places."""
    barred: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    """Empty for every channel."""
    dm: bool = True
    remind: int = 0
    """The time between reminders, or 0 for none."""
    escalation: str = ""
    """The group that is added after `escalate_after`."""
    escalate_after: int = 0
    escalated: bool = False
    private: bool = False
    """It leads to its people's direct chats alone: to no room, and to no channel that only tells."""

    def uses(self, channel: str) -> bool:
        """Whether prompts go to this channel, and an Allow counts there."""
        return not self.channels or channel in self.channels


NOWHERE = Route(quorum=0, people=("*",), channels=("*",))
"""No person or channel can have that name. It is stored in place of a route that format 1 must not follow."""


class Likeness(Struct, frozen=True, kw_only=True):
    """The calls that count as like one call, within its session."""

    name: str
    """The name under which a grant for them would stand."""
    pattern: str
    """As people are shown it, such as `npm publish *`."""
    rules: tuple[str, ...]
    """What was found in the call. One with any other finding is not like it."""


class Offer(Struct, frozen=True, kw_only=True):
    """The grant that people may give in place of a single Allow."""

    name: str
    """The name under which the grant would stand."""
    uses: int
    longest: int
    like: Likeness | None = None
    """The wider grant, for calls like this one, if that is offered too."""

    @property
    def usual(self) -> int:
        """How long a grant lasts that is given with the button."""
        return min(HOUR, self.longest)


class Vote(Struct, frozen=True, kw_only=True):
    """One person's answer to an Ask, with where and when it was given."""

    person_id: str
    person: str
    choice: Choice
    channel: str
    at: int
    reason: str = ""
    """Why a Deny was given, or an Allow's note for the agent."""
    account: str = ""
    grant: int = 0
    """For how long the same call is allowed again."""
    like: bool = False
    """The grant is for calls like this one."""
    answer: Answer | None = None
    """With an Allow of a question: what was chosen or written."""


class Reach(StrEnum):
    """Whether an Ask's prompt has got through on a channel."""

    WAITING = "waiting"
    SENT = "sent"
    FAILED = "failed"
    NOBODY = "nobody"
    """The channel has no one to show this Ask to."""


class Delivery(Struct, frozen=True, kw_only=True):
    """How far the prompt got on one channel."""

    channel: str
    status: Reach = Reach.WAITING
    to: tuple[str, ...] = ()
    problem: str = ""


class Ask(Struct, frozen=True, kw_only=True):
    """A request for people's approval, with all that has happened to it. Only `lifecycle.step` changes it.

    Times are milliseconds since the epoch, by Redis's clock.
    """

    id: str
    code: str
    subject: Subject
    route: Route
    caller: str
    """The token's name, or `local`."""
    caller_id: str
    """Unlike the name, never reused."""
    requester: str = ""
    """The name of the person on the caller's token, or whom its identity token names."""
    requester_ids: tuple[str, ...] = ()
    """The ids of that person, and of one whom the caller names as the requester. If either is removed, it ends."""
    barred: tuple[str, ...] = ()
    """The names behind `route.barred`."""
    policy: str = ""
    """The version of the policy under which it was opened."""
    loosened: tuple[str, ...] = ()
    """The operator's flags that bore on it."""
    session: str = ""
    digest: str
    """Keyed digest of the exact request."""
    key: str = ""
    """Keyed digest of the caller's id and idempotency key."""
    marks: dict[str, Mark] = {}
    """What its session is to remember, if it is allowed."""
    passes: tuple[str, ...] = ()
    """The standing answers that it leaves, if it is allowed."""
    refusal: str = ""
    """The standing answer that it leaves, if it is denied."""
    effect_refusals: tuple[str, ...] = ()
    """The further ones that it then leaves, for calls that do the same in other words."""
    covers: tuple[str, ...] | None = None
    """Keyed digests of the stakes, beyond which its passes and its grant do not hold. None from format 1."""
    offer: Offer | None = None
    trusts: tuple[Trust, ...] = ()
    """The folders that its answer decides about, in the home that `trust_home` names."""
    trust_home: str = ""
    detached: bool = False
    """It stays open whether or not its caller is waiting."""
    retry: Retry | None = None
    """Set if its agent cannot wait until the deadline. It is then `detached`."""
    desk: str = ""
    """If it relays an agent's own prompt, which the desk can answer too: what the agent's later events know it by."""
    for_pause: bool = False
    """But for a pause, its call would have been allowed."""
    created: int
    deadline: int
    state: State = State.PENDING
    closed: int = 0
    reason: str = ""
    cause: Cause | None = None
    votes: tuple[Vote, ...] = ()
    places: Places | None = None
    """How far the Allows meet its route's `require`, once there are any."""
    ticks: tuple[Ticks, ...] = ()
    deliveries: tuple[Delivery, ...] = ()
    reminders: int = 0
    waits_begun: int = field(default=0, name="attachment")
    """A dropped wait cancels the Ask only if no newer wait has begun."""
    abandon_at: int = 0
    """When it is cancelled unless its caller waits again, or 0."""
    revision: int = 0
    """Raised by each change that people or the caller can see."""

    @property
    def pending(self) -> bool:
        """Whether it is still open, as of its last step."""
        return self.state is State.PENDING

    @property
    def counted(self) -> int:
        """How many Allows count towards the quorum. One too many from a group does not."""
        if self.places:
            return self.places.filled
        return sum(vote.choice is Choice.ALLOW for vote in self.votes)

    @property
    def awaits_a_repeat(self) -> bool:
        """Whether a change of groups has filled every place. Only a vote closes an Ask, so it then takes one more."""
        return self.pending and self.places is not None and not self.places.wanted

    @property
    def ends(self) -> int:
        """When it closes if nobody answers."""
        return min(self.deadline, self.abandon_at or self.deadline)

    @property
    def escalates(self) -> int:
        """When the escalation group is added. The deadline, if that is not to happen."""
        if self.route.escalation and not self.route.escalated:
            return self.created + self.route.escalate_after
        return self.deadline

    @property
    def reminds(self) -> int:
        """When the next reminder is due. The deadline, if none is."""
        if self.route.remind and self.reminders < MOST_REMINDERS:
            return self.created + self.route.remind * (self.reminders + 1)
        return self.deadline

    @property
    def due(self) -> int:
        """When the sweeper must next look."""
        return min(self.ends, self.escalates, self.reminds)

    @property
    def granted(self) -> int:
        """The length of the grant that it was allowed with, or 0."""
        if self.state is State.ALLOWED and self.votes:
            return self.votes[-1].grant
        return 0

    @property
    def answer(self) -> Answer | None:
        """What a question was answered with. None while it is open, and if it closed in any other way."""
        if self.state is State.ALLOWED and self.votes:
            return self.votes[-1].answer
        return None

    @property
    def note(self) -> str:
        """What those who allowed it wrote for the agent. Of several people's notes, each is a line with a name."""
        noted = [vote for vote in self.votes if vote.reason]
        if self.state is not State.ALLOWED or not noted:
            return ""
        if len(noted) == 1:
            return noted[0].reason
        return "\n".join(f"{vote.person}: {vote.reason}" for vote in noted)

    @property
    def about_agent(self) -> str:
        """Whether an agent that cannot wait long still does, and what an Allow then means. Empty for other Asks."""
        if self.retry and self.pending:
            return self.retry.while_open
        if self.retry and self.state is State.ALLOWED:
            return self.retry.once_allowed
        return ""

    def ticks_of(self, person_id: str) -> Ticks | None:
        """What this person has ticked so far."""
        return next((each for each in self.ticks if each.person_id == person_id), None)

    def delivery(self, channel: str) -> Delivery | None:
        """How far the prompt got on this channel. None if the channel has no part in the Ask."""
        return next((each for each in self.deliveries if each.channel == channel), None)
