"""Judging a call: `(call, policy, session marks, facts) -> verdict`. It changes nothing."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sayso_approvals.asks import Explanation, Mark
from sayso_approvals.errors import BadInput
from sayso_approvals.roster import LOCAL
from sayso_engine.analysis import Analysis
from sayso_engine.budget import Budget
from sayso_engine.call_gates import CallGates, still_found
from sayso_engine.calls import Call
from sayso_engine.catalog import Catalog
from sayso_engine.catalog_findings import CatalogFindings
from sayso_engine.correlation import Marks
from sayso_engine.facts import Facts
from sayso_engine.paths import Own, Places, absolute
from sayso_engine.permissions import Permission, uncovered
from sayso_engine.policy import Policy
from sayso_engine.projects import Project, with_projects, with_trust
from sayso_engine.route_rules import RouteRule
from sayso_engine.routing import route_findings, routed
from sayso_engine.tools import LONGEST_COMMAND, Reader
from sayso_engine.verdicts import Finding, Level, Verdict, failure, resolve

_log = logging.getLogger(__name__)
_NO_FACTS = Facts()
_NO_MARKS: Marks = {}
_NOT_OURS = Own()


class Judge:
    def __init__(self, catalog: Catalog) -> None:
        self._reader = Reader()
        self._catalog = CatalogFindings(catalog, self._reader)
        self._gates = CallGates(self._catalog.rule_denying)

    def judge(
        self,
        call: Call,
        policy: Policy,
        marks: Marks = _NO_MARKS,
        facts: Facts = _NO_FACTS,
        own: Own = _NOT_OURS,
        *,
        caller: str = LOCAL,
        relayed: bool = False,
        scored: Sequence[Finding] = (),
        budget: Budget | None = None,
    ) -> Verdict:
        """`relayed` is for a call that the agent itself wants permission for, which is at least an Ask.

        `scored` is what a decision model made of it.
        """
        try:
            if fault := call.fault:
                return failure("error.bad_call", fault)
            if call.tool == "Bash" and len(call.input["command"][: LONGEST_COMMAND + 1].encode()) > LONGEST_COMMAND:
                return failure("error.too_large", "The command is over the limit of 256 KiB. Put the text in a file.")
            more = [*scored, *([_prompted(call.agent)] if relayed else [])]
            more += [_requested(call.min_verdict)] if call.min_verdict is not Level.ALLOW else []
            analysis = self.analyse(call, facts, own, budget)
            return self._judge(call, policy, marks, analysis, policy.routes_for(caller), more)
        except BadInput as error:
            return failure("error.project_policy", str(error))
        except UnicodeEncodeError:
            return failure("error.bad_call", "The call has bytes that are not UTF-8.")
        except Exception as error:
            _log.exception("Judging a call failed")
            return failure("error.internal", f"Sayso failed while judging it ({type(error).__name__}).")

    def analyse(
        self, call: Call, facts: Facts = _NO_FACTS, own: Own = _NOT_OURS, budget: Budget | None = None
    ) -> Analysis:
        # With no folders given, stand-ins still tell a relative path from `~` and from `/`.
        cwd, home = absolute(call.cwd or "/workspace/~", "/"), absolute(call.home or "/home/~", "/")
        workspace, policies = facts.project(cwd, home)
        analysis = Analysis(Places(cwd, workspace, home, own), facts, policies, budget)
        self._reader.read(call, analysis)
        return analysis

    def _judge(
        self, call: Call, policy: Policy, marks: Marks, analysis: Analysis, routes: list[RouteRule], more: list[Finding]
    ) -> Verdict:
        projects = [Project.read(path) for path in analysis.project_policies]
        trusts = analysis.facts.trusted() if projects else {}
        policy = with_projects(policy, projects, trusts)
        allows = policy.permissions.get(Level.ALLOW, ())

        # No allow rule lifts what a route names.
        catalog = [
            replace(each, clearable=False) if any(route.names_rule(each.rule) for route in routes) else each
            for each in self._catalog.in_acts(analysis, policy)
        ]
        ruled = [*_your_rules(call, policy, analysis), *route_findings(routes, call, analysis)]
        correlated, new_marks = self._catalog.in_session(call, policy, marks, analysis)
        outcome = self._gates.check(call, analysis, policy.guardrails, allows, is_ruled=bool(ruled))
        rest = [*ruled, *correlated, *([_unreadable(analysis.problem)] if analysis.problem else []), *more]

        def verdict_under(allows: Sequence[Permission]) -> Verdict:
            covered = bool(catalog and allows) and not uncovered(allows, call, analysis)
            findings = [replace(each, covered=True) for each in catalog] if covered else catalog
            return resolve([*findings, *still_found(outcome, call, analysis, allows), *rest], new_marks)

        verdict = verdict_under(allows)
        if verdict.level is not Level.DENY and (projects or policy.guardrails.postures.untrusted_directory):
            verdict = with_trust(verdict, verdict_under, policy, projects, analysis, marks, outcome)
        verdict = routed(verdict, routes, analysis)
        if not (outcome.warnings or outcome.loosened or analysis.followed):
            return verdict
        # What is wrong with a project's hooks is so at every call, and is told to a session once.
        told = {f"warned {each.rule}": Mark("warned", ()) for each in outcome.warnings if each.rule.endswith("hooks")}
        return replace(
            verdict,
            marks={**verdict.marks, **told} if verdict.level is not Level.DENY else {},
            scripts=tuple(analysis.followed.items()),
            warnings=tuple(each for each in outcome.warnings if f"warned {each.rule}" not in marks),
            loosened=tuple(dict.fromkeys(outcome.loosened)),
        )


def _your_rules(call: Call, policy: Policy, analysis: Analysis) -> Iterator[Finding]:
    for level in (Level.DENY, Level.ASK):
        for permission in policy.permissions.get(level, ()):
            yield from (_your_rule(level, permission, part) for part in permission.objects_to(call, analysis))


def _your_rule(level: Level, permission: Permission, excerpt: str) -> Finding:
    asks = level is Level.ASK
    explanation = Explanation(
        summary="A call that your policy asks about" if asks else "A call that your policy forbids",
        what=f"It matches {permission.text} under `permissions.{level}` in {permission.file}.",
        why_risky=f"Your policy says that {permission.text} {'needs a person to agree' if asks else 'must never run'}.",
        normal_use="Whoever wrote the rule knows when such a call is in order.",
        suggested_action="Check that it is wanted now." if asks else "Do the work another way, or tell the person.",
    )
    return Finding(f"permissions.{level}", level, explanation, excerpt)


def _unreadable(problem: str) -> Finding:
    explanation = Explanation(
        summary="A command that Sayso cannot fully read",
        what=problem,
        why_risky=f"{problem} So no rule can vouch for what it does.",
        normal_use="Generated scripts and unusual shell syntax.",
        suggested_action="Read it yourself, or have it written as plainer commands.",
    )
    return Finding("shell.unreadable", Level.ASK, explanation)


def _requested(level: Level) -> Finding:
    explanation = Explanation(
        summary="A call that its caller wants approved" if level is Level.ASK else "A call that its caller ruled out",
        what=f"The caller set its lowest verdict to {level}.",
        why_risky="The caller marked it as one that must not run unattended.",
        normal_use="Deploys and other steps that always need a person's word.",
        suggested_action="Check that it is wanted now.",
    )
    return Finding("caller.min_verdict", level, explanation)


def _prompted(agent: str) -> Finding:
    explanation = Explanation(
        summary=f"{agent} asks for permission",
        what="The agent would have asked at its own terminal, and its prompts are relayed here.",
        why_risky="The agent's own settings do not let it do this unasked.",
        normal_use="Any step of a job that is left to run alone.",
        suggested_action="Check that it belongs to the job.",
    )
    return Finding("agent.prompt", Level.ASK, explanation)
