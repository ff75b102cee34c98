"""Runs a policy's own `[[test]]` tables. It looks at no disk and no store, so every machine gets the same result."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from sayso_base.times import spell_duration
from sayso_engine.intake.terms import Terms, terms_for_call, terms_for_topic
from sayso_engine.judge.judge import Judge
from sayso_engine.model.calls import Call
from sayso_engine.model.verdicts import Level
from sayso_engine.policy.expectations import TestTable
from sayso_engine.policy.policy import Policy
from sayso_engine.policy.route_rules import table_of

_NONE = "none"


class Difference(Struct, frozen=True):
    """One key of a test whose value is not what was found. Both are in words."""

    key: str
    expected: str
    found: str


class TestResult(Struct, frozen=True, kw_only=True):
    """How one test went. Tests are numbered from 1."""

    number: int
    name: str
    """Its own name, or else what it tries."""
    differences: tuple[Difference, ...]
    why: str
    """What decided the verdict."""


class _Outcome(Struct, frozen=True):
    level: Level
    why: str
    terms: Terms | None
    """None if nobody would be asked."""
    rules: Sequence[str] = ()


def run_tests(tests: Sequence[TestTable], policy: Policy, judge: Judge) -> Iterator[TestResult]:
    """Each test's result. A call is judged as one from another machine is, and in no session."""
    for number, test in enumerate(tests, 1):
        if test.topic is None:
            outcome = _of_call(test, policy, judge)
        else:
            outcome = _of_topic(test.topic, test.caller, policy)
        differences = tuple(_differences(test, outcome))
        yield TestResult(number=number, name=_name(test), differences=differences, why=outcome.why)


def _name(test: TestTable) -> str:
    if test.name:
        return test.name
    if test.topic is None:
        return test.command or test.tool or ""
    return f"topic {test.topic!r}"


def _of_topic(topic: str, caller: str, policy: Policy) -> _Outcome:
    terms = terms_for_topic(policy, caller, topic)
    if terms.refusal:
        return _Outcome(Level.DENY, terms.refusal, None)
    return _Outcome(Level.ASK, _route_taken(terms), terms)


def _of_call(test: TestTable, policy: Policy, judge: Judge) -> _Outcome:
    call = Call(tool="Bash", input={"command": test.command})
    if test.tool:
        call = Call(tool=test.tool, input=test.input or {})
    verdict = judge.judge(call, policy, caller=test.caller)
    why = "No rule objects to it."
    if verdict.rules:
        why = f"{', '.join(verdict.rules)}: {verdict.explanation.what}"
    if verdict.level is not Level.ASK:
        return _Outcome(verdict.level, why, None, verdict.rules)
    terms = terms_for_call(policy, verdict)
    return _Outcome(verdict.level, f"{why} {_route_taken(terms)}", terms, verdict.rules)


def _route_taken(terms: Terms) -> str:
    if terms.rule is None:
        return "No route takes it."
    return f"It takes {terms.rule.name}, which needs {terms.rule.table.needs}."


def _differences(test: TestTable, outcome: _Outcome) -> Iterator[Difference]:
    # A call that could not be judged is denied too, which says nothing of the policy.
    has_error = any(rule.startswith("error.") for rule in outcome.rules)
    if has_error and not test.rule:
        yield Difference("verdict", test.verdict.value, "an error")
    elif test.verdict is not outcome.level:
        yield Difference("verdict", test.verdict.value, outcome.level.value)
    for pattern in test.rule:
        if not any(fnmatchcase(rule, pattern) for rule in outcome.rules):
            yield Difference("rule", pattern, ", ".join(outcome.rules) or _NONE)
    found = _found(outcome.terms)
    for key, expected in _expected(test).items():
        if expected is None:
            continue
        if _comparable(expected) != _comparable(found.get(key)):
            yield Difference(key, _spelt(key, expected), _spelt(key, found.get(key)))


def _expected(test: TestTable) -> dict[str, object]:
    return {
        "route": test.route,
        "quorum": test.quorum,
        "group": test.group,
        "require": test.require,
        "self_approval": test.self_approval,
        "timeout": test.timeout,
        "receipt_ttl": test.receipt_ttl,
        "channels": test.channels,
    }


def _found(terms: Terms | None) -> dict[str, object]:
    if terms is None:
        return {"route": 0}
    table = table_of(terms.rule)
    return {
        "route": terms.route,
        "quorum": table.needed,
        "group": table.group or "",
        "require": table.require or {},
        "self_approval": not table.bars_requester,
        "timeout": terms.timeout(None),
        "receipt_ttl": terms.receipt_life,
        "channels": table.channels or (),
    }


def _comparable(value: object) -> object:
    """Neither the letter case of a group counts, nor any order."""
    if isinstance(value, str):
        return value.casefold()
    if isinstance(value, Mapping):
        return sorted((group.casefold(), count) for group, count in value.items())
    if isinstance(value, tuple):
        return set(value)
    return value


def _spelt(key: str, value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case int() if key in ("timeout", "receipt_ttl"):
            return spell_duration(value)
        case dict() if value:
            places = ", ".join(f"{group} = {count}" for group, count in value.items())
            return f"{{ {places} }}"
        case tuple():
            return ", ".join(value) or "all"
    return str(value or _NONE)
