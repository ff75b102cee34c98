"""What the user's and the projects' `ask` and `deny` rules, and the routes' patterns, find in a call."""

from collections.abc import Iterator

from sayso_approvals.model.asks import Explanation
from sayso_engine.judge.route_choice import route_findings
from sayso_engine.judge.untried_readings import possible_objections
from sayso_engine.model.budget import TooIntricate
from sayso_engine.model.verdicts import Finding, FindingKind, Level
from sayso_engine.policy.permissions import Permission
from sayso_engine.policy.policy import Policy
from sayso_engine.policy.projects import Projects
from sayso_engine.policy.search import Search

_UNTRIED = "It has a command that may meet one of your rules, in a way that was too much work for Sayso to try."
_UNFINISHED = Explanation(
    summary="A call that is too large to compare with your rules",
    what="Comparing all of its commands and paths with your policy would take more work than one call may.",
    why_risky="A part that was not compared may be one that your policy forbids, or routes to other people.",
    normal_use="Generated scripts, under a policy with many similar patterns.",
    suggested_action="Split it into smaller calls.",
)


def rule_findings(search: Search, policy: Policy, projects: Projects, caller: str) -> list[Finding]:
    """A finding for each `ask` rule, `deny` rule and route pattern that the call matches.

    A call that cannot be compared with every rule is denied, since nobody could tell who may allow it.
    """
    findings: list[Finding] = []
    if not (projects.files or policy.has_patterns):
        return findings
    try:
        for finding in _each_finding(search, policy, projects, caller):
            findings.append(finding)
    except TooIntricate:
        findings.append(Finding("error.too_large", Level.DENY, _UNFINISHED, kind=FindingKind.ERROR))
    return findings


def _each_finding(search: Search, policy: Policy, projects: Projects, caller: str) -> Iterator[Finding]:
    for level in (Level.DENY, Level.ASK):
        for rules in filter(None, (policy.rules(level), *projects.tightening(level))):
            matched = set()
            for position, part in rules.objections(search):
                matched.add((position, part))
                yield _your_rule(level, rules[position], part)
            for position, part in possible_objections(rules, search):
                if (position, part) in matched:
                    continue
                if rules[position].matches_line(part):
                    yield _your_rule(level, rules[position], part)
                else:
                    search.analysis.cut_short(_UNTRIED)
    yield from route_findings(policy.routes, caller, search)


def _your_rule(level: Level, permission: Permission, excerpt: str) -> Finding:
    if level is Level.ASK:
        summary = "A call that your policy asks about"
        demand = "needs a person to agree"
        advice = "Check that it is wanted now."
    else:
        summary = "A call that your policy forbids"
        demand = "must never run"
        advice = "Do the work another way, or tell the person."
    explanation = Explanation(
        summary=summary,
        what=f"It matches {permission.text} under `permissions.{level}` in {permission.file}.",
        why_risky=f"Your policy says that {permission.text} {demand}.",
        normal_use="Whoever wrote the rule knows when such a call is in order.",
        suggested_action=advice,
    )
    return Finding(f"permissions.{level}", level, explanation, excerpt, kind=FindingKind.PERMISSION)
