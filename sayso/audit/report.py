"""Sums up audit records by rule, and works out which allow rules would have spared people an Ask."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sayso.audit.filters import rules_of
from sayso.client import Json
from sayso_base.text.masking import MASK
from sayso_engine.judge.judge import Judge
from sayso_engine.model.calls import Call
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.permissions import Permission
from sayso_engine.policy.policy import Policy
from sayso_engine.policy.rule_lists import RuleList, uncovered
from sayso_engine.rules.catalog import Catalog

_OFTEN = 3
# No allow rule lifts these, and judging the call again from its record would not find them.
_BEYOND_RULES = ("session.", "caller.", "agent.", "model.", "guardrail.untrusted_directory")
_COUNTS = ("denied", "asked", "allowed", "would_deny", "would_ask", "warned", "loosened")


def summarise(records: Iterable[Json], catalog: Catalog, policy: Policy) -> Json:
    calls, content = Counter[str](), Counter[str]()
    by_rule: dict[str, Counter[str]] = defaultdict(Counter)
    examples: dict[str, str] = {}
    answers: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    since, judge = None, Judge(catalog)
    for record in records:
        if record["event"] in ("call", "content"):
            counts = _counts(record)
        elif record["event"] == "ask.closed" and (record["tool"] or record["rules"]):
            counts = ["asked", *(["allowed"] if record["allowed"] else [])]
            if record["state"] in ("allowed", "denied"):
                answers[_narrowest(record, judge, policy)][record["state"]] += 1
        else:
            continue
        since = since or record["at"]
        is_call = bool(record.get("tool")) or record["event"] == "call"
        (calls if is_call else content).update(["all", *counts])
        for rule in rules_of(record):
            by_rule[rule].update(counts if rule in record["rules"] else ["warned"])
            examples[rule] = record["detail"] or record.get("tool") or record.get("source", "")

    refused = {rule for rules, states in answers.items() if states["denied"] for rule in rules}
    rows = sorted(by_rule.items(), key=lambda row: (row[1]["allowed"] - row[1].total(), row[0]))
    return {
        "since": since,
        "calls": calls["all"],
        **_stopped(calls),
        "content": {"screened": content["all"], **_stopped(content)},
        "rules": [{"rule": rule, **{key: n[key] for key in _COUNTS}, "example": examples[rule]} for rule, n in rows],
        "suggestions": [
            {"rules": list(rules), "times": states["allowed"]}
            for rules, states in answers.items()
            if rules and states["allowed"] >= _OFTEN and refused.isdisjoint(rules)
        ],
    }


def _counts(record: Json) -> list[str]:
    if record["verdict"] == "allow":
        return ["loosened"] if record.get("loosened") else []
    return [f"would_{record['verdict']}" if record.get("observed") else "denied"]


def _stopped(totals: Counter[str]) -> Json:
    return {"stopped": totals["denied"] + totals["asked"], "would_stop": totals["would_deny"] + totals["would_ask"]}


def _narrowest(record: Json, judge: Judge, policy: Policy) -> tuple[str, ...]:
    """Rules with no wildcard that turn this Ask into an Allow, or none if there are no such rules."""
    if any(rule.startswith(_BEYOND_RULES) for rule in record["rules"]):
        return ()
    if record["tool"] == "Bash" and not record["cut"] and MASK not in record["detail"]:
        call = Call(tool="Bash", input={"command": record["detail"]}, cwd=record["cwd"], home=str(Path.home()))
    elif record["tool"].startswith("mcp__") and record["rules"] == ["mcp.risky_tool"]:
        call = Call(tool=record["tool"], input={})
    else:
        return ()
    allows = policy.rules(Level.ALLOW)
    commands = uncovered([allows], call, judge.analyse(call))
    lines = [" ".join(command.words) for command in commands if command.parent not in commands]
    if call.tool == "Bash" and not all(re.fullmatch(r"[^*\0\n]+", line) for line in lines):
        return ()
    rules = tuple(dict.fromkeys(f"Bash({line})" if call.tool == "Bash" else call.tool for line in lines))
    widened = RuleList([*allows, *map(Permission.parse, rules)])
    wider = replace(policy, permissions={**policy.permissions, Level.ALLOW: widened})
    return rules if judge.judge(call, wider).level is Level.ALLOW else ()
