"""Which route a call takes. Each simple command takes the first that matches it, or the wrapper or script around it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from msgspec import structs

from sayso_approvals.asks import Explanation
from sayso_engine.acts import UNKNOWN, Command
from sayso_engine.analysis import Analysis
from sayso_engine.calls import Call
from sayso_engine.permissions import Permission
from sayso_engine.route_rules import RouteRule
from sayso_engine.verdicts import Finding, Level, Verdict, resolve

_MATCHED = "route.match"
_MAYBE = "route.may_match"
# A caller can add these at will, so they must not win it another route.
_CHOSEN = ("caller.", "agent.")


def route_findings(routes: Sequence[RouteRule], call: Call, analysis: Analysis) -> Iterator[Finding]:
    """A call that matches a route's tool pattern is at least an Ask."""
    for route in routes:
        for tool in route.tools:
            explanation = Explanation(
                summary="A call that your policy routes for approval",
                what=f"It matches {tool.text} in {route.name} of policy.toml.",
                why_risky=f"Your policy says that {tool.text} needs people to agree.",
                normal_use="Whoever wrote the route knows when such a call is in order.",
                suggested_action="Check that it is wanted now.",
            )
            parts = tool.objects_to(call, analysis)
            # What could not be followed is searched as text, or odd syntax would be a way around a route.
            if not parts and analysis.problem and tool.tool == "Bash" and _mentions(call.text("command"), tool.pattern):
                parts = [""]
            yield from (Finding(_MATCHED, Level.ASK, explanation, part, route=route.number) for part in parts)
            for command in dict.fromkeys(act.command for act in analysis.acts):
                if command.text not in parts and _may_match(command, tool):
                    what = f"It has a word that is known only when it runs, so it may be {tool.text} of {route.name}."
                    told = structs.replace(explanation, what=what)
                    yield Finding(_MAYBE, Level.ASK, told, command.text, route=route.number)


def _may_match(command: Command, tool: Permission) -> bool:
    """Whether it could start as the pattern does, once its variables have their values."""
    start = tool.pattern.removesuffix(":*").partition("*")[0].split()
    if (
        tool.tool != "Bash"
        or len(start) < 2
        or not command.words
        or start[0] not in (command.words[0], command.program)
    ):
        return False
    wanted, written = start[1:], set(re.split(r"[\s\"']+", command.text))
    has_choice = False
    for word in command.words[1:]:
        known, unknown, _ = word.partition(UNKNOWN)
        if unknown and wanted[0].startswith(known):
            return True
        if word == wanted[0] or (len(wanted) == 1 and word.startswith(wanted[0])):
            if not (wanted := wanted[1:]):
                return has_choice
        # A variable with several possible values, as in a loop, gives them all as words in a row.
        elif word in written or "$" not in command.text:
            return False
        else:
            has_choice = True
    return False


def _mentions(command: str, pattern: str) -> bool:
    literal = pattern.replace("[", "[[]").replace("?", "[?]").removesuffix(":*").rstrip(" *")
    return bool(literal) and fnmatchcase(" ".join(command.split()), f"*{literal}*")


def routed(verdict: Verdict, routes: Sequence[RouteRule], analysis: Analysis) -> Verdict:
    """An Ask with its route, or a Deny if it needs more than one."""
    if verdict.level is not Level.ASK or not routes:
        return verdict
    needed = _needed([each for each in verdict.findings if each.rule != _MAYBE], routes, analysis)
    # A command that may be any of several needs the route of each, or a variable could pick the mildest.
    for guess in (each for each in verdict.findings if each.rule == _MAYBE):
        needed |= _least(r.number for r in routes if r.number == guess.route or r.table.match is None)
    if len(needed) > 1:
        return resolve([*verdict.findings, _conflict(needed)])
    return replace(verdict, route=min(needed, default=0))


def _needed(findings: Sequence[Finding], routes: Sequence[RouteRule], analysis: Analysis) -> set[int]:
    def first(some: Iterable[Finding]) -> set[int]:
        fitting = (r.number for f in some for r in routes if f.route == r.number or r.takes_rule(f.rule))
        return _least(fitting)

    imposed = [finding for finding in findings if not finding.rule.startswith(_CHOSEN)]
    commands = dict.fromkeys(act.command for act in analysis.acts)
    texts = {each.text for command in commands for each in _chain(command)} - {""}
    by_text: dict[str, set[int]] = {}
    for finding in imposed:
        by_text.setdefault(finding.excerpt if finding.excerpt in texts else "", set()).update(first([finding]))
    everywhere = by_text.pop("", set())

    named = {finding.route for finding in imposed if finding.route and not finding.excerpt}
    # What could not be read may be any command, so it needs a route of its own and settles no other's.
    needed = named | _least(everywhere) if analysis.problem else set()
    for command in commands.keys() - {command.parent for command in commands}:
        own = {number for each in _chain(command) for number in by_text.get(each.text, ())}
        needed |= _least(own | everywhere if (own or named) and not analysis.problem else own)
    return needed or _least(everywhere) or first(findings)


def _least(numbers: Iterable[int]) -> set[int]:
    return set(sorted(numbers)[:1])


def _chain(command: Command | None) -> Iterator[Command]:
    while command:
        yield command
        command = command.parent


def _conflict(numbers: set[int]) -> Finding:
    explanation = Explanation(
        summary="A line that needs more than one route",
        what=f"Its commands match routes {' and '.join(map(str, sorted(numbers)))} of policy.toml.",
        why_risky="One answer would cover commands that are for different people to decide.",
        normal_use="Several steps joined into one line.",
        suggested_action="Split it, and run each command as a call of its own, with its words written out.",
    )
    return Finding("route.conflict", Level.DENY, explanation)
