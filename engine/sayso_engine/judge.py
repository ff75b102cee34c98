"""Judging a call: `(call, policy, session marks, facts) -> verdict`. It changes nothing."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import msgspec

from sayso_approvals.asks import Explanation
from sayso_approvals.errors import BadInput
from sayso_approvals.masking import mask
from sayso_approvals.roster import LOCAL
from sayso_engine.acts import Kind
from sayso_engine.analysis import Analysis
from sayso_engine.calls import Call
from sayso_engine.catalog import Catalog
from sayso_engine.correlation import Correlation, Marks
from sayso_engine.facts import Facts
from sayso_engine.paths import Own, Places, absolute
from sayso_engine.permissions import Permission, uncovered
from sayso_engine.policy import Policy, with_project_rules
from sayso_engine.routing import route_findings, routed
from sayso_engine.tools import LONGEST_COMMAND, Reader
from sayso_engine.verdicts import Finding, Level, Verdict, failure, resolve

_log = logging.getLogger(__name__)
_NO_FACTS = Facts()
_NO_MARKS: Marks = {}
_NOT_OURS = Own()


class Judge:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._reader = Reader()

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
    ) -> Verdict:
        """`relayed` is for a call that the agent itself wants permission for, which is at least an Ask."""
        try:
            if fault := call.fault:
                return failure("error.bad_call", fault)
            if call.tool == "Bash" and len(call.input["command"][: LONGEST_COMMAND + 1].encode()) > LONGEST_COMMAND:
                return failure("error.too_large", "The command is over the limit of 256 KiB. Put the text in a file.")
            analysis, routes = self.analyse(call, facts, own), policy.routes_for(caller)
            findings, new_marks = self._findings(call, policy, marks, analysis)
            findings += route_findings(routes, call, analysis)
            findings += [_requested(call.min_verdict)] if call.min_verdict is not Level.ALLOW else []
            findings += [_prompted(call.agent)] if relayed else []
            verdict = routed(resolve(findings, new_marks), routes, analysis)
            return replace(verdict, scripts=tuple(analysis.followed.items())) if analysis.followed else verdict
        except BadInput as error:
            return failure("error.project_policy", str(error))
        except UnicodeEncodeError:
            return failure("error.bad_call", "The call has bytes that are not UTF-8.")
        except Exception as error:
            _log.exception("Judging a call failed")
            return failure("error.internal", f"Sayso failed while judging it ({type(error).__name__}).")

    def analyse(self, call: Call, facts: Facts = _NO_FACTS, own: Own = _NOT_OURS) -> Analysis:
        # With no folders given, stand-ins still tell a relative path from `~` and from `/`.
        cwd, home = absolute(call.cwd or "/workspace/~", "/"), absolute(call.home or "/home/~", "/")
        workspace, policies = facts.project(cwd, home)
        analysis = Analysis(Places(cwd, workspace, home, own), facts, policies)
        self._reader.read(call, analysis)
        return analysis

    def _findings(self, call: Call, policy: Policy, marks: Marks, analysis: Analysis) -> tuple[list[Finding], Marks]:
        places = analysis.places
        policy = with_project_rules(policy, analysis.project_policies)

        def judge_script(path: str, text: str) -> list[Finding]:
            script = Analysis(places, _NO_FACTS, [])
            # Within one line a script is followed when it is run, so this is only for the session's later calls.
            if call.session:
                self._reader.read_script(path, text, script)
            return list(self._catalog_findings(script, policy))

        findings = list(self._catalog_findings(analysis, policy))
        if findings and (allows := policy.permissions.get(Level.ALLOW)) and not uncovered(allows, call, analysis):
            findings = [replace(finding, covered=True) for finding in findings]
        for level in (Level.DENY, Level.ASK):
            for permission in policy.permissions.get(level, ()):
                findings += (_your_rule(level, permission, part) for part in permission.objects_to(call, analysis))

        correlation = Correlation(marks, places, judge_script, mask)
        for act in analysis.acts:
            finding = correlation.follow(act) if act.kind is not Kind.RUN else None
            if finding and finding.recalls and act.value in analysis.followed:
                # The script has just been followed with its real arguments, which tells more than its mark does.
                findings += [finding] if any(each.script for each in analysis.flagged) else []
            elif finding:
                recalled = (name for name in finding.recalls if name in self._catalog.rules)
                findings += [*(self._finding(name, policy, finding.excerpt) for name in recalled), finding]
        if analysis.problem:
            findings.append(_unreadable(analysis.problem))
        return findings, correlation.marks

    def _catalog_findings(self, analysis: Analysis, policy: Policy) -> Iterator[Finding]:
        seen = set()
        for act in analysis.acts:
            for rule in self._catalog.met_by(act, analysis.places):
                analysis.flagged.add(act.command)
                if (rule.id, act.command.text) not in seen and policy.levels.get(rule.id) is not Level.ALLOW:
                    seen.add((rule.id, act.command.text))
                    yield self._finding(rule.id, policy, act.command.text, act.command.script)

    def _finding(self, name: str, policy: Policy, excerpt: str, script: str = "") -> Finding:
        rule = self._catalog.rules[name]
        level, explanation = policy.levels.get(name, rule.verdict), rule.explanation
        if script.startswith("/"):
            where = f"The command is in {mask(script)}."
            explanation = msgspec.structs.replace(
                explanation, what=f"{rule.what} {where}", why_risky=f"{rule.why_risky} {where}"
            )
        return Finding(name, level, explanation, excerpt, clearable=rule.verdict is Level.ASK)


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
