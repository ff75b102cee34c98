"""Which route a call takes. Each simple command takes the first that matches it, or the wrapper or script around it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from sayso_approvals.model.asks import Explanation
from sayso_engine.analysis.analysis import Analysis
from sayso_engine.judge.untried_readings import possible_objections
from sayso_engine.model.acts import UNKNOWN, Command
from sayso_engine.model.tasks import is_task
from sayso_engine.model.verdicts import Finding, FindingKind, Level, Verdict, resolve
from sayso_engine.policy.patterns.commands import program_names
from sayso_engine.policy.patterns.options import Role, with_roles
from sayso_engine.policy.route_rules import RouteRule, Routes
from sayso_engine.policy.search import Search


def route_findings(routes: Routes, caller: str, search: Search) -> Iterator[Finding]:
    """A call that matches a route's tool pattern is at least an Ask."""
    if not routes.tools:
        return
    matched: set[tuple[int, str]] = set()
    for position, part in routes.tools.objections(search):
        matched.add((position, part))
        yield from _found(FindingKind.ROUTE, routes, position, part, caller)
    if search.analysis.problem:
        # What could not be followed is searched as text, or odd syntax would be a way around a route.
        line = " ".join(search.call.text("command").split())
        candidates = routes.tools.for_line(line, search)
        mentioned = {each for each in candidates if _mentions(line, routes.tools[each].pattern)}
        for position in sorted(mentioned - {position for position, _ in matched}):
            yield from _found(FindingKind.ROUTE, routes, position, "", caller)
    for position, part in possible_objections(routes.tools, search):
        if (position, part) not in matched:
            yield from _found(FindingKind.POSSIBLE_ROUTE, routes, position, part, caller)
    for command in dict.fromkeys(act.command for act in search.analysis.acts):
        for position in _may_match(command, routes, search):
            if (position, command.text) not in matched:
                yield from _found(FindingKind.POSSIBLE_ROUTE, routes, position, command.text, caller)


def _found(kind: FindingKind, routes: Routes, position: int, part: str, caller: str) -> Iterator[Finding]:
    route = routes.owners[position]
    tool = routes.tools[position]
    if not route.serves(caller):
        return
    if kind is FindingKind.ROUTE:
        rule = "route.match"
        what = f"It matches {tool.text} in {route.name} of policy.toml."
    else:
        rule = "route.may_match"
        what = f"It has a word that is known only when it runs, so it may be {tool.text} of {route.name}."
    explanation = Explanation(
        summary="A call that your policy routes for approval",
        what=what,
        why_risky=f"Your policy says that {tool.text} needs people to agree.",
        normal_use="Whoever wrote the route knows when such a call is in order.",
        suggested_action="Check that it is wanted now.",
    )
    yield Finding(rule, Level.ASK, explanation, part, route=route.number, kind=kind)


def _may_match(command: Command, routes: Routes, search: Search) -> Iterator[int]:
    """The tool patterns that the command could start with, once its variables have their values."""
    has_variables = "$" in command.text or UNKNOWN in "".join(command.words)
    if not has_variables:
        return
    patterns = [routes.by_program[name] for name in sorted(program_names(command)) if name in routes.by_program]
    if not patterns:
        return
    written = set(re.split(r"[\s\"']+", command.text))
    readings = [command.words[1:]]
    if any(word.startswith(("-", "+")) for word in command.words):
        search.spend(6 * len(command.words))
        readings.append(_past_options(command))
    for some in patterns:
        search.spend(len(some) * len(readings) * (1 + len(command.words) // 8) // 4)
        yield from dict.fromkeys(
            position
            for words in readings
            for position, wanted in some.items()
            if _may_go_on(command, words, wanted, written)
        )


def _past_options(command: Command) -> list[str]:
    """The command's operands. A word that may be an option's value counts only if no sure operand is there."""
    words = list(with_roles(command))
    sure = [word for word, role in words if role is Role.OPERAND]
    return sure or [word for word, role in words if role is Role.UNSURE][-1:]


def _may_go_on(command: Command, words: list[str], wanted: list[str], written: set[str]) -> bool:
    """Whether these words of the command could turn out to be `wanted`. `written` has those in its text."""
    has_choice = False
    for word in words:
        known, unknown, _ = word.partition(UNKNOWN)
        if unknown and wanted[0].startswith(known):
            return True
        if word == wanted[0] or (len(wanted) == 1 and word.startswith(wanted[0])):
            wanted = wanted[1:]
            if not wanted:
                return has_choice
        # A variable with several possible values, as in a loop, gives them all as words in a row.
        elif word in written or "$" not in command.text:
            return False
        else:
            has_choice = True
    return False


def _mentions(line: str, pattern: str) -> bool:
    literal = pattern.replace("[", "[[]").replace("?", "[?]").removesuffix(":*").rstrip(" *")
    return bool(literal) and fnmatchcase(line, f"*{literal}*")


def routed(verdict: Verdict, routes: Routes, caller: str, analysis: Analysis) -> Verdict:
    """An Ask with its route, or a Deny if it needs more than one."""
    if verdict.level is not Level.ASK or not routes:
        return verdict
    by_name = routes.by_name(caller)
    certain = [each for each in verdict.findings if each.kind is not FindingKind.POSSIBLE_ROUTE]
    needed = _needed(certain, by_name, analysis)
    # A command that may be any of several needs the route of each, or a variable could pick the mildest.
    for_any_ask = [route.number for route in by_name if route.table.match is None]
    for finding in verdict.findings:
        if finding.kind is FindingKind.POSSIBLE_ROUTE:
            needed |= _least([finding.route, *for_any_ask])
    if len(needed) > 1:
        return resolve([*verdict.findings, _conflict(needed)])
    return replace(verdict, route=min(needed, default=0))


def _needed(findings: Sequence[Finding], routes: Sequence[RouteRule], analysis: Analysis) -> set[int]:
    """The numbers of the routes that the call's commands take."""
    route_by_rule: dict[str, set[int]] = {}
    for rule in {finding.rule for finding in findings}:
        route_by_rule[rule] = _least(route.number for route in routes if route.takes_rule(rule))

    def first_route(some: Iterable[Finding]) -> set[int]:
        numbers: set[int] = set()
        for finding in some:
            numbers |= route_by_rule[finding.rule]
            if finding.route:
                numbers.add(finding.route)
        return _least(numbers)

    # A caller can request an Ask at will, so that must not win it another route.
    imposed = [finding for finding in findings if finding.kind is not FindingKind.REQUESTED]
    commands = dict.fromkeys(act.command for act in analysis.acts)
    texts = {each.text for command in commands for each in _chain(command)} - {""}
    by_text: dict[str, set[int]] = {}
    of_whole_call: set[int] = set()
    for finding in imposed:
        if finding.excerpt in texts:
            by_text.setdefault(finding.excerpt, set()).update(first_route([finding]))
        else:
            of_whole_call |= first_route([finding])

    matching_whole_call = {finding.route for finding in imposed if finding.route and not finding.excerpt}
    needed: set[int] = set()
    # What could not be read may be any command, so it needs a route of its own and settles no other's.
    if analysis.problem:
        needed = matching_whole_call | _least(of_whole_call)
    innermost = commands.keys() - {command.parent for command in commands}
    with_a_route = {finding.excerpt for finding in imposed if finding.route}
    by_runner: dict[Command, set[int]] = {}
    for command in innermost:
        candidates = {number for each in _chain(command) for number in by_text.get(each.text, ())}
        if (candidates or matching_whole_call) and not analysis.problem:
            candidates |= of_whole_call
        if runner := _routed_runner(command, with_a_route):
            by_runner.setdefault(runner, set()).update(candidates)
        else:
            needed |= _least(candidates)
    # A task that a route names is meant to be run whole, so it takes the first route of all that it does.
    for candidates in by_runner.values():
        needed |= _least(candidates)
    return needed or _least(of_whole_call) or first_route(findings)


def _routed_runner(command: Command, with_a_route: set[str]) -> Command | None:
    """The outermost command around this one that runs a task, and whose text is one of these."""
    runner = None
    for inner in _chain(command):
        outer = inner.parent
        if outer and outer.text in with_a_route and outer.script != inner.script and is_task(inner.script):
            runner = outer
    return runner


def _least(numbers: Iterable[int]) -> set[int]:
    """The earliest of some routes, as a set that is empty if there are none."""
    return set(sorted(numbers)[:1])


def _chain(command: Command | None) -> Iterator[Command]:
    """A command, and then each wrapper, shell or script around it."""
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
    return Finding("route.conflict", Level.DENY, explanation, kind=FindingKind.ROUTE)
