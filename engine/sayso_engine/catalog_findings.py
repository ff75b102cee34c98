"""What the catalog finds in a call: in its own acts, and together with what its session did before."""

from collections.abc import Iterator

import msgspec

from sayso_approvals.masking import mask
from sayso_engine.acts import Kind
from sayso_engine.analysis import Analysis
from sayso_engine.calls import Call
from sayso_engine.catalog import Catalog
from sayso_engine.correlation import Correlation, Marks
from sayso_engine.facts import Facts
from sayso_engine.policy import Policy
from sayso_engine.tools import LONGEST_COMMAND, Reader
from sayso_engine.verdicts import Finding, Level

_NO_FACTS = Facts()


class CatalogFindings:
    def __init__(self, catalog: Catalog, reader: Reader) -> None:
        self._catalog = catalog
        self._reader = reader

    def in_session(self, call: Call, policy: Policy, marks: Marks, analysis: Analysis) -> tuple[list[Finding], Marks]:
        def judge_script(path: str, text: str) -> list[Finding]:
            script = Analysis(analysis.places, _NO_FACTS, [], analysis.budget)
            # Within one line a script is followed when it is run, so this is only for the session's later calls.
            if call.session:
                self._reader.read_script(path, text, script)
            return list(self.in_acts(script, policy))

        findings: list[Finding] = []
        correlation = Correlation(marks, analysis.places, judge_script, mask)
        for act in analysis.acts:
            finding = correlation.follow(act) if act.kind is not Kind.RUN else None
            if finding and finding.recalls and act.value in analysis.followed:
                # The script has just been followed with its real arguments, which tells more than its mark does.
                findings += [finding] if any(each.script for each in analysis.flagged) else []
            elif finding:
                recalled = (name for name in finding.recalls if name in self._catalog.rules)
                findings += [*(self._finding(name, policy, finding.excerpt) for name in recalled), finding]
        return findings, correlation.marks

    def rule_denying(self, command: str, beside: Analysis) -> str:
        analysis = Analysis(beside.places, beside.facts, [], beside.budget)
        self._reader.read(Call(tool="Bash", input={"command": command[:LONGEST_COMMAND]}), analysis)
        return next((each.rule for each in self.in_acts(analysis, Policy()) if each.level is Level.DENY), "")

    def in_acts(self, analysis: Analysis, policy: Policy) -> Iterator[Finding]:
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
