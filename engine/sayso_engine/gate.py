"""Where a verdict takes effect: each is recorded, and an Ask is published."""

from dataclasses import replace
from functools import partial

import msgspec

from sayso_approvals.asks import LONGEST_TIMEOUT, Ask, Choice, Offer
from sayso_approvals.errors import Backlogged
from sayso_approvals.ledger import Draft
from sayso_approvals.lifecycle import Cancelled
from sayso_approvals.masking import mask
from sayso_approvals.roster import Roster
from sayso_approvals.standing import Found
from sayso_approvals.store import Plan
from sayso_engine.callers import Caller
from sayso_engine.calls import Call
from sayso_engine.classifier.stages import Classifier, ClassifierFailed
from sayso_engine.facts import Facts, LocalFacts
from sayso_engine.guardrails import NO_ASK
from sayso_engine.intake import Intake, Request
from sayso_engine.judge import Judge, folders_of
from sayso_engine.paths import Own
from sayso_engine.project_files import ProjectFiles
from sayso_engine.projects import Projects
from sayso_engine.questions import Question, subject_of_question
from sayso_engine.route_rules import RouteRule
from sayso_engine.sameness import Door, Names, repeated
from sayso_engine.scores import NOBODY_IS_ASKED, score_findings, unasked
from sayso_engine.subjects import excerpt_of, subject_of
from sayso_engine.terms import terms_for_call, terms_for_topic
from sayso_engine.trust_keeping import TrustKeeper
from sayso_engine.verdicts import Level, Verdict, failure


class Gate:
    def __init__(
        self,
        intake: Intake,
        judge: Judge,
        own: Own | None = None,
        trust: TrustKeeper | None = None,
        classifier: Classifier | None = None,
        projects: ProjectFiles | None = None,
    ) -> None:
        self._intake = intake
        self._approvals = intake.approvals
        self._judge = judge
        self._own = own or Own()
        self._trust = trust
        self._facts = LocalFacts()
        self._classifier = classifier
        self._projects = projects or ProjectFiles()

    async def submit(
        self, call: Call, caller: Caller, *, key: str = "", longest: int = LONGEST_TIMEOUT, door: Door = Door.API
    ) -> tuple[Verdict, Ask | None]:
        """A repeat under the same key finds the same Ask. `longest` is all the time that the caller has."""
        caller.check_topic("")
        request = await self._intake.request(call, caller, key, call.timeout, call.requester, call.session)
        call = msgspec.structs.replace(call, host=call.host or caller.host)
        verdict = await self._verdict(call, request, door)
        try:
            if verdict.level is Level.ASK and not call.observe:
                return await self._put_to_people(call, request, verdict, door, longest)
            return await self._intake.settle(request, verdict, "call", _recorded(call))
        except Backlogged as error:
            return failure("error.audit_backlog", str(error)), None

    async def ask(self, question: Question, caller: Caller, *, key: str = "") -> Ask:
        caller.check_topic(question.topic)
        subject = subject_of_question(question, caller.host)
        # A job that is run again finds its Ask by key, perhaps from another machine.
        sent = msgspec.structs.replace(question, host="", cwd="")
        request = await self._intake.request(sent, caller, key, question.timeout, question.requester)
        terms = terms_for_topic(request.policy, caller.name, question.topic)
        draft = self._intake.draft(subject, request, terms, await self._approvals.people.roster())
        if NO_ASK in request.policy.guardrails.loosening.flags:
            draft = replace(draft, unaskable=NOBODY_IS_ASKED, channels=(), loosened=(NO_ASK,))
        return await self._approvals.ledger.open(replace(draft, detached=question.detached))

    async def withdraw(self, caller: Caller, key: str) -> None:
        """Cancel the Ask that the caller opened under this key, if there is one."""
        if key and (ask_id := await self._approvals.ledger.id_under(self._intake.key(caller, key))):
            await self._approvals.ledger.apply(ask_id, Cancelled())

    async def _verdict(self, call: Call, request: Request, door: Door) -> Verdict:
        caller, classifier = request.caller, self._classifier
        marks = await self._approvals.sessions.marks(caller.id, call.session)
        facts, own = (self._facts, self._own) if caller.is_local else (Facts(), Own())
        judge = partial(
            self._judge.judge, call, request.policy, marks, facts, own, caller=caller.name, relayed=door is Door.PROMPT
        )
        projects = await self._projects_of(call, caller)
        verdict, cleared = judge(projects=projects), False
        if verdict.trusts and self._trust:
            # People may have answered about this directory a moment ago.
            await self._trust.collect()
            projects = replace(projects, trusts=await self._trust.recorded())
            verdict = judge(projects=projects)
        if classifier and classifier.judges_calls and verdict.level is not Level.DENY:
            try:
                score = await classifier.score_call(call.tool, subject_of(call, verdict).body, mask(call.cwd))
            except ClassifierFailed as error:
                return failure("error.classifier", str(error))
            scored = score_findings(score, classifier.settings, "call")
            verdict, cleared = judge(projects=projects, scored=scored) if scored else verdict, not scored
        return unasked(verdict, request.policy.guardrails.loosening, cleared=cleared)

    async def _projects_of(self, call: Call, caller: Caller) -> Projects:
        """The projects' files that count for the call, and the decisions about folders that are on record."""
        if not caller.is_local:
            return Projects()
        files = await self._projects.applying(*folders_of(call))
        return Projects(files, await self._trust.recorded() if self._trust else {})

    async def _put_to_people(
        self, call: Call, request: Request, verdict: Verdict, door: Door, longest: int
    ) -> tuple[Verdict, Ask | None]:
        """Open an Ask, unless people have answered this very call already."""
        terms = terms_for_call(request.policy, verdict)
        names = Names(call, door, request.caller.id, self._approvals.store.keyring)
        bounds, grant = request.policy.grants, names.grant(verdict)
        may_grant = _may_grant(verdict, terms.rule)
        offer = Offer(name=grant, uses=bounds.uses, longest=int(bounds.longest)) if may_grant else None
        subject = subject_of(call, verdict, self._facts if request.caller.is_local else Facts())
        while True:
            roster = await self._approvals.people.roster()
            draft = replace(
                self._intake.draft(subject, request, terms, roster, longest),
                marks=verdict.marks,
                loosened=verdict.loosened,
                passes=names.passes_left(),
                refusal=names.refusal(verdict),
                offer=offer,
                trusts=verdict.trusts,
                trust_home=self._trust.home if self._trust and verdict.trusts else "",
            )
            wanted = [draft.refusal, *names.passes_taken(), *([grant] if offer else [])]
            found = next((f for f in await self._approvals.standing.find(wanted) if _holds(f, draft, roster)), None)
            if found:
                answered = replace(repeated(verdict, found.answer), loosened=verdict.loosened)
                refusal = await self._spend(call, request, answered, found, draft, roster)
                if not refusal:
                    return answered, None
                if refusal != "key":
                    continue
            return verdict, await self._approvals.ledger.open(draft)

    async def _spend(
        self, call: Call, request: Request, verdict: Verdict, found: Found, draft: Draft, roster: Roster
    ) -> str:
        answer, standing, plan = found.answer, self._approvals.standing, Plan()
        plan.expect("enrolment", self._approvals.people.read_stamp, roster.stamp)
        standing.spend(plan, found)
        about = _recorded(call) | {"ask": answer.ask, "code": answer.code, "person": ", ".join(answer.names)}
        if answer.grant:
            standing.pass_on(plan, answer, draft.passes)
            about |= {"grant": answer.code, "uses_left": answer.uses - 1}
        return await self._intake.commit(request, verdict, "call", about | {"reason": answer.reason}, plan)


def _may_grant(verdict: Verdict, rule: RouteRule | None) -> bool:
    once = any(name.startswith(("session.", "guardrail.untrusted_directory")) for name in verdict.rules)
    return not once and (rule is None or (rule.table.grants and rule.table.quorum == 1))


def _holds(found: Found, draft: Draft, roster: Roster) -> bool:
    """An Allow stands in for an Ask only if those who gave it could allow that Ask now."""
    answer = found.answer
    if answer.choice is Choice.DENY:
        return True
    if answer.grant and not roster.eligible(answer.grant.route).keys() >= set(answer.people):
        return False
    return len(roster.ever_eligible(draft.route).keys() & set(answer.people)) >= draft.route.quorum


def _recorded(call: Call) -> dict[str, object]:
    detail, cut = excerpt_of(call)
    origin = {"agent": mask(call.agent), "host": mask(call.host), "cwd": mask(call.cwd)}
    return {"observed": call.observe, "tool": call.tool, "detail": detail, "cut": cut, **origin}
