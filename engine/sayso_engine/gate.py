"""Where a verdict takes effect: each is recorded, and an Ask is published."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from sayso_approvals.approvals import Approvals
from sayso_approvals.asks import LONGEST_TIMEOUT, Ask, Choice, Offer, Subject
from sayso_approvals.errors import Backlogged, BadInput, KeyReused
from sayso_approvals.ledger import Draft
from sayso_approvals.lifecycle import Cancelled
from sayso_approvals.masking import mask
from sayso_approvals.records import Record
from sayso_approvals.roster import Roster
from sayso_approvals.standing import Found
from sayso_approvals.store import Plan
from sayso_approvals.times import parse_duration
from sayso_engine.audience import audience_of
from sayso_engine.callers import Caller
from sayso_engine.calls import Call, Timeout
from sayso_engine.facts import Facts, LocalFacts
from sayso_engine.judge import Judge
from sayso_engine.paths import Own
from sayso_engine.policy import Policy
from sayso_engine.policy_file import PolicyFile
from sayso_engine.questions import Question, subject_of_question
from sayso_engine.route_rules import RouteRule
from sayso_engine.sameness import Door, Names, repeated
from sayso_engine.subjects import excerpt_of, subject_of
from sayso_engine.verdicts import Level, Verdict, failure


@dataclass(frozen=True)
class _Request:
    """What a call and a plain Ask have in common."""

    caller: Caller
    policy: Policy
    digest: str
    key: str
    timeout: int | None
    """What the caller wants, if it says."""
    also_barred: str


class Gate:
    def __init__(
        self, approvals: Approvals, judge: Judge, policy: PolicyFile, channels: Sequence[str], own: Own | None = None
    ) -> None:
        self._own = own or Own()
        self._approvals = approvals
        self._keyring = approvals.store.keyring
        self._judge = judge
        self._policy = policy
        self._channels = channels

    async def submit(
        self, call: Call, caller: Caller, *, key: str = "", longest: int = LONGEST_TIMEOUT, door: Door = Door.API
    ) -> tuple[Verdict, Ask | None]:
        """A repeat under the same key finds the same Ask. `longest` is all the time that the caller has."""
        caller.check_topic("")
        request = await self._request(call, caller, key, call.timeout)
        call = msgspec.structs.replace(call, host=call.host or caller.host)
        marks = await self._approvals.sessions.marks(caller.id, call.session)
        facts, own = (LocalFacts(), self._own) if caller.is_local else (Facts(), Own())
        verdict = self._judge.judge(
            call, request.policy, marks, facts, own, caller=caller.name, relayed=door is Door.PROMPT
        )
        try:
            if verdict.level is Level.ASK and not call.observe:
                return await self._put_to_people(call, request, verdict, door, longest)
            return await self._settle(call, request, verdict)
        except Backlogged as error:
            return failure("error.audit_backlog", str(error)), None

    async def ask(self, question: Question, caller: Caller, *, key: str = "") -> Ask:
        caller.check_topic(question.topic)
        subject = subject_of_question(question, caller.host)
        # A job that is run again finds its Ask by key, perhaps from another machine.
        request = await self._request(msgspec.structs.replace(question, host="", cwd=""), caller, key, question.timeout)
        rule = next((each for each in request.policy.routes_for(caller.name) if each.takes_topic(question.topic)), None)
        draft = self._draft(subject, request, rule, await self._approvals.people.roster())
        return await self._approvals.ledger.open(replace(draft, detached=question.detached))

    async def withdraw(self, caller: Caller, key: str) -> None:
        """Cancel the Ask that the caller opened under this key, if there is one."""
        if key and (ask_id := await self._approvals.ledger.id_under(self._key(caller, key))):
            await self._approvals.ledger.apply(ask_id, Cancelled())

    async def _settle(self, call: Call, request: _Request, verdict: Verdict) -> tuple[Verdict, Ask | None]:
        """Record a verdict that needs nobody's answer."""
        if not await self._commit(call, request, verdict, Plan()):
            return verdict, None
        # The policy has changed since this call was first made. A new Deny holds; otherwise its Ask still decides.
        ask = await self._approvals.ledger.opened_under(request.key, request.digest)
        if ask is None or ask.subject.explanation is None:
            raise KeyReused("The Ask that was opened under this key is gone. Use a new key.")
        if verdict.level is Level.ALLOW:
            return Verdict(Level.ASK, ask.subject.explanation), ask
        await self._approvals.ledger.apply(ask.id, Cancelled())
        await self._commit(call, replace(request, key=""), verdict, Plan())
        return verdict, None

    async def _put_to_people(
        self, call: Call, request: _Request, verdict: Verdict, door: Door, longest: int
    ) -> tuple[Verdict, Ask | None]:
        """Open an Ask, unless people have answered this very call already."""
        policy, rule = request.policy, request.policy.route(verdict.route)
        names = Names(call, door, request.caller.id, self._keyring)
        bounds, grant = policy.grants, names.grant(verdict)
        offer = Offer(name=grant, uses=bounds.uses, longest=int(bounds.longest)) if _may_grant(verdict, rule) else None
        subject = subject_of(call, verdict)
        while True:
            roster = await self._approvals.people.roster()
            draft = replace(
                self._draft(subject, request, rule, roster, longest),
                session=call.session,
                marks=verdict.marks,
                passes=names.passes_left(),
                refusal=names.refusal(),
                offer=offer,
            )
            wanted = [draft.refusal, *names.passes_taken(), *([grant] if offer else [])]
            found = next((f for f in await self._approvals.standing.find(wanted) if _holds(f, draft, roster)), None)
            if found:
                answered = repeated(verdict, found.answer)
                refusal = await self._spend(call, request, answered, found, draft, roster)
                if not refusal:
                    return answered, None
                if refusal != "key":
                    continue
            return verdict, await self._approvals.ledger.open(draft)

    async def _spend(
        self, call: Call, request: _Request, verdict: Verdict, found: Found, draft: Draft, roster: Roster
    ) -> str:
        answer, standing, plan = found.answer, self._approvals.standing, Plan()
        plan.expect("enrolment", self._approvals.people.read_stamp, roster.stamp)
        standing.spend(plan, found)
        about: dict[str, object] = {"ask": answer.ask, "code": answer.code, "person": ", ".join(answer.names)}
        if answer.grant:
            standing.pass_on(plan, answer, draft.passes)
            about |= {"grant": answer.code, "uses_left": answer.uses - 1}
        return await self._commit(call, request, verdict, plan, about | {"reason": answer.reason})

    async def _commit(
        self, call: Call, request: _Request, verdict: Verdict, plan: Plan, more: dict[str, object] | None = None
    ) -> str:
        """Returns "" when the call is recorded, and "key" if an Ask was opened under its key."""
        store = self._approvals.store
        plan.intake = True
        if request.key:
            plan.expect("key", ("GET", store.keys.idempotency(request.key)), None)
        self._approvals.sessions.add(plan, request.caller.id, call.session, verdict.marks)
        plan.record(Record("call", _recorded(call, request, verdict) | (more or {})))
        return await store.commit(plan)

    async def _request(self, sent: Call | Question, caller: Caller, key: str, timeout: Timeout) -> _Request:
        wanted = None if timeout is None else parse_duration(timeout)
        if wanted and wanted > LONGEST_TIMEOUT:
            raise BadInput("The timeout is over the limit of 7 days.")
        digest = self._keyring.digest("request", msgspec.json.encode(sent, order="deterministic"))
        policy = await self._policy.recorded(self._approvals.store)
        return _Request(caller, policy, digest, self._key(caller, key), wanted, sent.requester)

    def _draft(
        self,
        subject: Subject,
        request: _Request,
        rule: RouteRule | None,
        roster: Roster,
        longest: int = LONGEST_TIMEOUT,
    ) -> Draft:
        audience = audience_of(rule, request.caller, request.also_barred, roster)
        limits = [each for each in (request.timeout, rule and rule.table.timeout) if each]
        return Draft(
            subject=subject,
            route=audience.route,
            caller=request.caller.name,
            caller_id=request.caller.id,
            requester=audience.requester,
            barred=audience.barred,
            policy=request.policy.version,
            digest=request.digest,
            key=request.key,
            timeout=int(min(longest, min(limits, default=request.policy.timeout))),
            channels=audience.route.channels or self._channels,
        )

    def _key(self, caller: Caller, key: str) -> str:
        return key and self._keyring.digest("idempotency", msgspec.json.encode([caller.id, key]))


def _may_grant(verdict: Verdict, rule: RouteRule | None) -> bool:
    correlated = any(name.startswith("session.") for name in verdict.rules)
    return not correlated and (rule is None or (rule.table.grants and rule.table.quorum == 1))


def _holds(found: Found, draft: Draft, roster: Roster) -> bool:
    """An Allow stands in for an Ask only if those who gave it could allow that Ask now."""
    answer = found.answer
    if answer.choice is Choice.DENY:
        return True
    if answer.grant and not roster.eligible(answer.grant.route).keys() >= set(answer.people):
        return False
    return len(roster.ever_eligible(draft.route).keys() & set(answer.people)) >= draft.route.quorum


def _recorded(call: Call, request: _Request, verdict: Verdict) -> dict[str, object]:
    detail, cut = excerpt_of(call)
    return {
        "verdict": verdict.level,
        "observed": call.observe,
        "rules": verdict.rules,
        "title": verdict.explanation.summary,
        "tool": call.tool,
        "detail": detail,
        "cut": cut,
        "digest": request.digest,
        "policy": request.policy.version,
        "caller": request.caller.name,
        "requester": request.caller.person,
        "agent": mask(call.agent),
        "host": mask(call.host),
        "cwd": mask(call.cwd),
        "session": call.session,
    }
