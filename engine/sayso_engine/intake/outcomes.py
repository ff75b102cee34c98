"""Where a call's verdict takes effect, under the holds that stand: it is recorded, or its Ask is published."""

import asyncio
from dataclasses import dataclass, replace
from functools import partial

from msgspec import structs

from sayso_approvals.model.asks import LONGEST_TIMEOUT, Ask, Cause, Choice, Offer
from sayso_approvals.model.drafts import Draft
from sayso_approvals.model.holds import Hold, Holds
from sayso_approvals.model.roster import Roster
from sayso_approvals.model.standing import Found
from sayso_engine.intake.assessment import Assessment, Presentation, present
from sayso_engine.intake.earlier_answers import earlier_answers, gets_past
from sayso_engine.intake.intake import Intake, Request
from sayso_engine.intake.requests import Received
from sayso_engine.intake.store import AnswerUse, HoldsChanged, Recording
from sayso_engine.intake.terms import Terms, terms_for_call, terms_for_rules
from sayso_engine.intake.trust_keeper import TrustKeeper
from sayso_engine.judge.holds import PAUSED, held
from sayso_engine.judge.scores import unasked
from sayso_engine.model.call_identity import Door, Retried, repeated
from sayso_engine.model.calls import Call
from sayso_engine.model.facts import Facts
from sayso_engine.model.verdicts import FindingKind, Level, Verdict, failure
from sayso_engine.policy.route_rules import RouteRule

Outcome = tuple[Verdict, Ask | None]


@dataclass(frozen=True, kw_only=True, slots=True)
class Arrival:
    """How a call came in. `Gate.submit` explains the fields."""

    door: Door
    longest: int
    desk: str
    retried: Retried | None
    facts: Facts


@dataclass(frozen=True, kw_only=True)
class _Case:
    """A call that needs a person."""

    call: Received[Call]
    request: Request
    arrival: Arrival
    unheld: Assessment
    """What the judge said, before any pause."""
    verdict: Verdict
    pause: Hold | None


class Outcomes:
    """Acts on the judge's verdicts."""

    def __init__(self, intake: Intake, trust: TrustKeeper | None) -> None:
        self._intake = intake
        self._store = intake.store
        self._trust = trust

    async def reach(self, call: Received[Call], request: Request, assessment: Assessment, arrival: Arrival) -> Outcome:
        """Record the verdict or open its Ask, and start over if a hold is set or lifted meanwhile."""
        # Stale holds are noticed by a verdict's commit, or beside an Ask's first read, and so cost no round trip.
        holds = self._store.last_holds
        while True:
            try:
                verdict, ask = await self._under(holds, call, request, assessment, arrival)
            except HoldsChanged:
                pass
            else:
                if ask is None or ask.cause is not Cause.RESUME:
                    return verdict, ask
            holds = await self._store.holds()

    async def denial(self, call: Received[Call], request: Request, verdict: Verdict) -> Verdict | None:
        """The recorded Deny, if a rule or a stop denies the call. Otherwise nothing is recorded."""
        holds = await self._store.holds()
        hold = holds.over(request.caller.id, request.session, await self._store.roster())
        verdict = held(verdict, hold)
        is_only_unasked = verdict.has_finding(FindingKind.REFUSAL) and not verdict.has_finding(FindingKind.HOLD)
        if verdict.level is not Level.DENY or is_only_unasked:
            return None
        await self._intake.settle(request, verdict, "call", call.about)
        return verdict

    async def _under(
        self, holds: Holds, call: Received[Call], request: Request, assessment: Assessment, arrival: Arrival
    ) -> Outcome:
        hold = None
        if holds.on_sessions:
            holds, roster = await asyncio.gather(self._store.holds(), self._store.roster())
            hold = holds.over(request.caller.id, request.session, roster)
        request = structs.replace(request, holds_stamp=holds.stamp)
        verdict = assessment.verdict
        if hold:
            verdict = unasked(held(verdict, hold), request.policy.guardrails.loosening, cleared=False)
        if verdict.level is not Level.ASK or call.head.observe:
            return await self._intake.settle(request, verdict, "call", call.about)
        case = _Case(call=call, request=request, arrival=arrival, unheld=assessment, verdict=verdict, pause=hold)
        return await self._put_to_people(case)

    async def _put_to_people(self, case: _Case) -> Outcome:
        """Open an Ask, unless people have answered this call already, or have just denied what it does."""
        request = case.request
        shown = await self._presentation(case)
        if shown is None:
            return await self._intake.settle(request, _too_large_to_ask(case.verdict), "call", case.call.about)
        # This comes before the look for its answer, so that an Ask which closes between the two is not missed.
        if shown.retry and (joined := await self._store.ask_to_join(shown.retry.name)):
            return case.verdict, joined
        terms = _terms(case)
        # A grant stands only while its caller's token is in the roster, which a workload's never is.
        may_grant = _may_grant(case.verdict, terms.rule) and not request.caller.proven
        while True:
            # Together these make one round trip.
            holds, roster, task = await asyncio.gather(
                self._store.holds(), self._store.roster(), self._store.task(request.caller.id, request.session)
            )
            if holds.stamp != request.holds_stamp:
                raise HoldsChanged
            shown = replace(shown, subject=structs.replace(shown.subject, task=task))
            draft = self._draft(case, shown, terms, roster)
            answers = await earlier_answers(self._store, shown, draft, roster, may_grant=may_grant)
            if found := next((each for each in answers if gets_past(each, case.pause)), None):
                answered = replace(repeated(case.verdict, found.answer), loosened=case.verdict.loosened)
                recording = await self._spend(case, answered, found, draft, roster)
                if recording is Recording.RECORDED:
                    return answered, None
                if recording is Recording.STALE:
                    continue
            if case.pause:
                draft = replace(draft, for_pause=case.unheld.verdict.level is Level.ALLOW or bool(answers))
            elif may_grant:
                draft = replace(draft, offer=_offer(shown, request))
            # If the request's key has opened an Ask already, this returns that one.
            return case.verdict, await self._store.open_ask(draft)

    async def _presentation(self, case: _Case) -> Presentation | None:
        request = case.request
        arrival = case.arrival
        reception = self._intake.reception(request.caller)
        call = case.call.whole
        judged = case.unheld.whole
        job = partial(present, call, judged, arrival.facts, arrival.door, reception, case.pause, arrival.retried)
        return await self._intake.run(job, request)

    def _draft(self, case: _Case, shown: Presentation, terms: Terms, roster: Roster) -> Draft:
        verdict = case.verdict
        trust_home = ""
        if self._trust and verdict.trusts:
            trust_home = self._trust.home
        longest = case.arrival.longest
        marks = verdict.marks
        if shown.retry:
            longest = LONGEST_TIMEOUT
            # The call leaves its marks when it spends the Allow. Any earlier, it would be judged as its own sequel.
            marks = {}
        return replace(
            self._intake.draft(shown.subject, case.request, terms, roster, longest),
            retry=shown.retry,
            joining=shown.joining,
            marks=marks,
            loosened=verdict.loosened,
            passes=shown.passes_left,
            refusal=shown.refusal,
            effect_refusals=shown.effect_refusals_left,
            covers=shown.stakes,
            trusts=verdict.trusts,
            trust_home=trust_home,
            desk=case.arrival.desk,
        )

    async def _spend(self, case: _Case, verdict: Verdict, found: Found, draft: Draft, roster: Roster) -> Recording:
        """Record the verdict that a standing answer gives, and take one use of that answer."""
        answer = found.answer
        about = {**case.call.about, "ask": answer.ask, "code": answer.code, "person": ", ".join(answer.names)}
        passes: tuple[str, ...] = ()
        if answer.choice is Choice.ALLOW and (answer.grant or answer.for_retry):
            passes = draft.passes
        if answer.grant:
            about |= {"grant": answer.code, "uses_left": answer.uses - 1}
        about["reason"] = answer.reason
        use = AnswerUse(found=found, roster_stamp=roster.stamp, passes=passes)
        return await self._intake.record(case.request, verdict, "call", about, use)


def _terms(case: _Case) -> Terms:
    request = case.request
    if case.unheld.verdict.level is Level.ALLOW:
        return terms_for_rules(request.policy, request.caller.name, [PAUSED])
    return terms_for_call(request.policy, case.verdict)


def _offer(shown: Presentation, request: Request) -> Offer:
    bounds = request.policy.grants
    return Offer(name=shown.grant, uses=bounds.uses, longest=int(bounds.longest), like=shown.like)


def _may_grant(verdict: Verdict, rule: RouteRule | None) -> bool:
    if verdict.has_finding(FindingKind.SEQUENCE) or verdict.has_finding(FindingKind.TRUST):
        return False
    return rule is None or rule.table.offers_grants


def _too_large_to_ask(verdict: Verdict) -> Verdict:
    cause = f"It needs a person ({', '.join(verdict.rules)}), and is over the 1 MiB that one can be shown. Split it up."
    return replace(failure("error.too_large", cause), stakes=verdict.stakes)
