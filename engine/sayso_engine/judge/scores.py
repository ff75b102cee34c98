"""What a decision model's score counts for, and what becomes of an Ask where the operator wants none."""

from dataclasses import replace

import msgspec

from sayso_approvals.model.asks import Explanation
from sayso_engine.classifier.settings import ClassifierSettings
from sayso_engine.model.guardrails import NO_ASK, YOLO, Loosening
from sayso_engine.model.verdicts import Finding, Level, Verdict

NOBODY_IS_ASKED = f"Sayso runs with {NO_ASK}, so nobody is asked."


def score_findings(score: float, settings: ClassifierSettings, what: str) -> list[Finding]:
    """`what` is "call" or "content"."""
    if score <= settings.allow_at:
        return []
    is_sure, harm = score >= settings.deny_at, "harmful" if what == "call" else "an injection"
    band = f"Up to {settings.allow_at:.2f} passes, and from {settings.deny_at:.2f} is blocked."
    explanation = Explanation(
        summary=f"The decision model finds this {what} unsafe" if is_sure else f"The decision model doubts this {what}",
        what=f"It scored {score:.2f}. {band}",
        why_risky=f"A model put the chance that it is {harm} at {score:.0%}.",
        normal_use="A model can be wrong, most of all about what is unusual.",
        suggested_action="Do the work another way, or tell the person." if is_sure else "Read it, and decide.",
    )
    return [Finding("model.unsafe" if is_sure else "model.unsure", Level.DENY if is_sure else Level.ASK, explanation)]


def unasked(verdict: Verdict, loosening: Loosening, *, cleared: bool) -> Verdict:
    """`cleared` says that the decision model passed it. No flag passes an Ask that a route or the caller demands."""
    if verdict.level is not Level.ASK or not loosening.flags:
        return verdict
    may_pass = not verdict.route and not any(rule.startswith(("caller.", "agent.")) for rule in verdict.rules)
    flag = YOLO if YOLO in loosening.flags and may_pass else NO_ASK
    if flag not in loosening.flags:
        return verdict
    verdict = replace(verdict, loosened=(*verdict.loosened, flag), trusts=())
    if may_pass and (flag == YOLO or cleared):
        what = f"{verdict.explanation.summary}. It would have been an Ask, and Sayso runs with {flag}."
        told = msgspec.structs.replace(
            verdict.explanation, summary=f"Passed by {flag}", what=what, suggested_action="Go ahead."
        )
        marks = {name: mark for name, mark in verdict.marks.items() if mark.kind != "trusted"}
        return replace(verdict, level=Level.ALLOW, explanation=told, marks=marks)
    what = f"{verdict.explanation.summary}. That needs a person. {NOBODY_IS_ASKED}"
    told = msgspec.structs.replace(verdict.explanation, summary="An Ask with nobody to ask", what=what)
    findings = Finding("ask.unasked", Level.DENY, told), *verdict.findings
    return replace(verdict, level=Level.DENY, explanation=told, findings=findings, marks={})
