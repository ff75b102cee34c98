"""What the catalog finds in a call: in its own acts, and together with what its session did before."""

from collections.abc import Iterable
from dataclasses import replace

import msgspec

from sayso_approvals.model.roster import LOCAL
from sayso_base.text.masking import mask
from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.tools import Reader
from sayso_engine.model.acts import Command, Kind
from sayso_engine.model.budget import TooIntricate
from sayso_engine.model.calls import Call
from sayso_engine.model.facts import Facts
from sayso_engine.model.verdicts import Finding, FindingKind, Level
from sayso_engine.policy.policy import Policy
from sayso_engine.rules.catalog import Catalog, Rule
from sayso_engine.rules.correlation import RULES, Correlation, Marks

_NO_FACTS = Facts()
_TOO_MANY_WAYS = "Its variables can be combined in too many ways for Sayso to read all of them."
_ONLY_PRINT_OR_TEST = frozenset({"echo", "printf", "test", "[", ":"})


class CatalogFindings:
    """Turns the built-in rules that a call meets into findings, at the levels that the policy gives them."""

    def __init__(self, catalog: Catalog, reader: Reader) -> None:
        self._catalog = catalog
        self._reader = reader

    def in_session(self, call: Call, policy: Policy, marks: Marks, analysis: Analysis) -> tuple[list[Finding], Marks]:
        """What the call amounts to after the session's earlier calls, and the marks that it would leave."""

        def judge_script(path: str, text: str) -> list[Finding]:
            # Within one line a script is followed when it is run, so this is only for the session's later calls.
            if not call.session:
                return []
            analysis.spend(15)
            script = Analysis(analysis.places, _NO_FACTS, [], analysis.budget)
            script.python_nodes = analysis.python_nodes
            self._reader.read_script(path, text, script)
            findings = self.in_acts(script, policy)
            if script.limit_met:
                findings.append(_unread(path))
            return findings

        findings: list[Finding] = []
        correlation = Correlation(marks, analysis.places, judge_script, mask, analysis.budget)
        has_flagged_script = bool(analysis.flagged) and any(each.script for each in analysis.flagged)
        done = 0
        try:
            for act in analysis.acts:
                finding = None
                if act.kind is not Kind.RUN:
                    finding = correlation.follow(act)
                done += 1
                if finding is None:
                    continue
                if finding.recalls and act.value in analysis.followed:
                    # The script has just been followed with its real arguments, which tells more than its mark does.
                    if has_flagged_script:
                        findings.append(finding)
                else:
                    findings += self._recalled_by(finding, policy)
                    findings.append(finding)
            return findings, correlation.finish()
        except TooIntricate:
            return findings, correlation.cut_short(analysis.acts[done:])

    def rule_denying(self, command: str, beside: Analysis) -> str:
        """The rule that denies a command, or "". Raises TooIntricate if it could not all be read, and none does."""
        analysis = Analysis(beside.places, beside.facts, [], beside.budget)
        self._reader.read(Call(tool="Bash", input={"command": command}), analysis)
        rule = next((each.rule for each in self.in_acts(analysis, Policy()) if each.level is Level.DENY), "")
        if analysis.limit_met and not rule:
            raise TooIntricate
        return rule

    def in_acts(self, analysis: Analysis, policy: Policy, caller: str = LOCAL) -> list[Finding]:
        """A finding for each rule that a command meets. This was paid for with the acts, so it never stops short."""
        met: dict[tuple[str, str], dict[Command, None]] = {}
        for act in analysis.acts:
            if act.command.is_thinned and act.kind is Kind.RUN and self._order_matters(act.command):
                analysis.cut_short(_TOO_MANY_WAYS)
            for rule in self._catalog.met_by(act, analysis.places):
                if (rule.id, act.command) in analysis.harmless and _may_be_quieted(rule, policy, caller):
                    continue
                analysis.flagged.add(act.command)
                met.setdefault((rule.id, act.command.text), {})[act.command] = None
        for command, names in analysis.loss_rules.items():
            analysis.flagged.add(command)
            for name in names:
                met.setdefault((name, command.text), {})[command] = None

        findings = []
        for (name, text), commands in met.items():
            if policy.levels.get(name) is not Level.ALLOW:
                finding = self._finding(name, policy, text, next(iter(commands)).script)
                findings.append(_with_stakes(finding, commands, analysis))
        return findings

    def _recalled_by(self, sequence: Finding, policy: Policy) -> list[Finding]:
        """A finding for each catalog rule that an earlier step of the sequence met."""
        names = [name for name in sequence.recalls if name in self._catalog.rules]
        return [self._finding(name, policy, sequence.excerpt) for name in names]

    def _order_matters(self, command: Command) -> bool:
        """Every word of a thinned command is judged. In a script that will do, unless a rule looks at them together."""
        if command.script:
            return self._catalog.reads_words_of(command)
        return command.program not in _ONLY_PRINT_OR_TEST

    def _finding(self, name: str, policy: Policy, excerpt: str, script: str = "") -> Finding:
        rule = self._catalog.rules[name]
        level = policy.levels.get(name, rule.verdict)
        explanation = rule.explanation
        if script.startswith("/"):
            where = f"The command is in {mask(script)}."
            explanation = msgspec.structs.replace(
                explanation, what=f"{rule.what} {where}", why_risky=f"{rule.why_risky} {where}"
            )
        clearable = rule.verdict is Level.ASK
        return Finding(name, level, explanation, excerpt, clearable=clearable, kind=FindingKind.CATALOG)


def _may_be_quieted(rule: Rule, policy: Policy, caller: str) -> bool:
    """A fact never quiets a Deny, or a rule that the policy names."""
    if rule.verdict is not Level.ASK or rule.id in policy.levels:
        return False
    return not any(route.names_rule(rule.id) for route in policy.routes.by_name(caller))


def _with_stakes(finding: Finding, commands: Iterable[Command], analysis: Analysis) -> Finding:
    if not analysis.stakes:
        return finding
    sentences = dict.fromkeys(each for command in commands for each in analysis.stakes.get(command, ()))
    lost = " ".join(sorted({analysis.lost.get(command, "") for command in commands})).strip()
    return replace(finding, stakes=tuple(map(mask, sentences)), lost=lost)


def _unread(path: str) -> Finding:
    """Stands in a script's mark for whatever is in the part that was not read."""
    explanation = RULES["session.script_then_run"]
    excerpt = f"{path} (too long to read)"
    return Finding("shell.unreadable", Level.ASK, explanation, excerpt, kind=FindingKind.UNREADABLE)
