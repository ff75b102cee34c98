"""What every request goes through, whether a call, a plain Ask or content: its digest, its record and its Ask."""

import time
from collections.abc import Mapping, Sequence

import msgspec

from sayso_approvals.model.asks import LONGEST_TIMEOUT, Ask, Subject
from sayso_approvals.model.drafts import Draft
from sayso_approvals.model.lifecycle import Cancelled
from sayso_approvals.model.records import Record
from sayso_approvals.model.roster import Roster
from sayso_approvals.redis.refusals import Refusal
from sayso_approvals.redis.store import Plan
from sayso_approvals.stores.approvals import Approvals
from sayso_base.errors import Backlogged, BadInput, KeyReused
from sayso_base.times import SECOND, parse_duration
from sayso_engine.intake.audience import audience_of
from sayso_engine.intake.late_records import LateRecords
from sayso_engine.intake.policy_file import PolicyFile
from sayso_engine.intake.requests import Reception
from sayso_engine.intake.terms import Terms
from sayso_engine.model.callers import Caller
from sayso_engine.model.calls import Timeout
from sayso_engine.model.verdicts import Level, Verdict, failure
from sayso_engine.policy.policy import Policy
from sayso_engine.pool.jobs import Job, Runner, Submitter, T


class Request(msgspec.Struct, frozen=True):
    caller: Caller
    policy: Policy
    digest: str
    key: str
    timeout: int | None
    """What the caller wants, if it says."""
    also_barred: str = ""
    session: str = ""
    began: float = msgspec.field(default_factory=time.monotonic)


class Intake:
    def __init__(
        self, approvals: Approvals, policy: PolicyFile, channels: Sequence[str], runner: Runner | None = None
    ) -> None:
        self.runner = runner or Runner()
        self.late_records = LateRecords(approvals.store)
        self.approvals = approvals
        self._store = approvals.store
        self._policy = policy
        self._channels = channels

    def reception(self, caller: Caller) -> Reception:
        return Reception(caller, self._store.keyring)

    async def run(self, job: Job[T], request: Request) -> T:
        """Does pure work for a request, off the event loop if it is heavy."""
        return await self.runner.run(job, Submitter(request.caller.id, request.session))

    async def request(
        self, digest: str, caller: Caller, key: str, timeout: Timeout, requester: str = "", session: str = ""
    ) -> Request:
        wanted = None if timeout is None else parse_duration(timeout)
        if wanted and wanted > LONGEST_TIMEOUT:
            raise BadInput("The timeout is over the limit of 7 days.")
        policy = await self._policy.recorded(self._store)
        return Request(caller, policy, digest, self.key(caller, key), wanted, requester, session)

    def key(self, caller: Caller, key: str) -> str:
        return key and self._store.keyring.digest("idempotency", msgspec.json.encode([caller.id, key]))

    def draft(
        self, subject: Subject, request: Request, terms: Terms, roster: Roster, longest: int = LONGEST_TIMEOUT
    ) -> Draft:
        """The Ask that would be opened on these terms."""
        audience = audience_of(terms.rule, request.caller, request.also_barred, roster, is_personal=terms.is_personal)
        # Heavy judging may have used up some of the caller's time.
        longest = max(1, longest - int(time.monotonic() - request.began) * SECOND)
        return Draft(
            subject=subject,
            route=audience.route,
            caller=request.caller.name,
            caller_id=request.caller.id,
            requester=audience.requester,
            barred=audience.barred,
            policy=terms.policy,
            session=request.session,
            digest=request.digest,
            key=request.key,
            timeout=min(longest, terms.timeout(request.timeout)),
            channels=audience.route.channels or self._channels,
        )

    async def settle(
        self, request: Request, verdict: Verdict, event: str, about: Mapping[str, object]
    ) -> tuple[Verdict, Ask | None]:
        """Record a verdict that needs nobody's answer."""
        if not await self.commit(request, verdict, event, about, Plan()):
            return verdict, None
        # The verdict has changed since this request was first made. A new Deny holds; otherwise its Ask still decides.
        ask = await self.approvals.ledger.opened_under(request.key, request.digest)
        if ask is None or ask.subject.explanation is None:
            raise KeyReused("The Ask that was opened under this key is gone. Use a new key.")
        if verdict.level is Level.ALLOW:
            return Verdict(Level.ASK, ask.subject.explanation), ask
        await self.approvals.ledger.apply(ask.id, Cancelled())
        await self.commit(msgspec.structs.replace(request, key=""), verdict, event, about, Plan())
        return verdict, None

    async def commit(
        self, request: Request, verdict: Verdict, event: str, about: Mapping[str, object], plan: Plan
    ) -> Refusal | None:
        """Returns None when the verdict is recorded, and `Refusal.KEY` if an Ask was opened under its key."""
        plan.intake = True
        if request.key:
            plan.expect(Refusal.KEY, ("GET", self._store.keys.idempotency(request.key)), None)
            plan.once = self._store.keys.idempotency(f"{request.key[:32]}:{request.digest[:16]}:{verdict.level}")
        sessions = self.approvals.sessions
        marks = await sessions.add_ahead(request.caller.id, request.session, verdict.marks)
        sessions.add(plan, request.caller.id, request.session, marks)
        plan.record(_record(request, verdict, event, about))
        return await self._store.commit(plan)

    def turn_away(self, request: Request, error: Backlogged, event: str, about: Mapping[str, object]) -> Verdict:
        """The Deny for a request that the audit log has no room for. It is recorded once there is room."""
        verdict = failure("error.audit_backlog", str(error))
        self.late_records.keep(_record(request, verdict, event, about))
        return verdict


def _record(request: Request, verdict: Verdict, event: str, about: Mapping[str, object]) -> Record:
    said = {"verdict": verdict.level, "rules": verdict.rules, "title": verdict.explanation.summary}
    who = {"caller": request.caller.name, "requester": request.caller.person, "session": request.session}
    under = {"digest": request.digest, "policy": verdict.policy or request.policy.version}
    return Record(event, {**said, **about, **who, **under, **verdict.notes()})
