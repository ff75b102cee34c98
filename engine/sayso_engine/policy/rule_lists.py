"""A list of the user's rules, indexed so that a call costs about the same however long the list is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.tool_commands import commands_in
from sayso_engine.model.acts import CHANGES, PATH_KINDS, Act, Command, Kind
from sayso_engine.model.budget import TooIntricate
from sayso_engine.model.calls import Call
from sayso_engine.policy.fragment_index import FragmentIndex
from sayso_engine.policy.packed import PackedOnce
from sayso_engine.policy.patterns.inputs import input_text, is_about_field, is_about_subject
from sayso_engine.policy.patterns.lines import Line, are_the_same, commands_of, has_syntax, is_spelt_by, readings_of
from sayso_engine.policy.patterns.powershell import is_plain, powershell_steps
from sayso_engine.policy.patterns.steps import Step
from sayso_engine.policy.permissions import KINDS, Form, Permission, spellings
from sayso_engine.policy.search import Search
from sayso_engine.policy.tool_names import usual_name

_LISTING_TOOLS = ("Glob", "LS")
_LIFTED = re.compile(r"<<|`|\\\n")
"""What is taken out of shell code before the analysis keeps it: heredocs, backticks and escaped line breaks."""
# These need no rule of their own, unless they change a file or the catalog flags them.
_INERT = frozenset(
    {"", "cd", "pushd", "popd", "echo", "printf", "true", "pwd", "ls", "cat", "head", "tail", "grep", "wc", "sort"}
    | {"set", "sleep", "test"}
)


class _Index:
    def __init__(self, rules: Sequence[Permission]) -> None:
        by_name: dict[int, list[str]] = {}
        by_kinds: dict[frozenset[Kind], dict[int, list[str]]] = {}
        by_input: dict[str, dict[int, list[str]]] = {}
        with_syntax: dict[int, list[str]] = {}
        self.one_for_each_tool: dict[str, Permission] = {}
        """For each tool, one of the rules with a pattern for what it does."""
        self.powershell: dict[int, list[Step]] = {}
        for number, rule in enumerate(rules):
            if rule.form is Form.TOOL:
                by_name[number] = _name_fragments(rule.tool)
            elif rule.form is Form.INPUT:
                by_input.setdefault(usual_name(rule.tool), {})[number] = rule.fragments()
            elif rule.form is Form.POWERSHELL:
                self.powershell[number] = powershell_steps(rule.pattern)
                self.one_for_each_tool[rule.tool] = rule
            else:
                by_kinds.setdefault(KINDS[rule.tool], {})[number] = rule.fragments()
                self.one_for_each_tool[rule.tool] = rule
            if rule.form is Form.COMMAND and has_syntax(rule.pattern):
                with_syntax[number] = rule.fragments()
        self.names = FragmentIndex(by_name)
        self.inputs = {tool: FragmentIndex(fragments) for tool, fragments in by_input.items()}
        self.lines = None
        if with_syntax:
            self.lines = FragmentIndex(with_syntax)
        self.patterns: dict[Kind, FragmentIndex] = {}
        for kinds, fragments in by_kinds.items():
            self.patterns |= dict.fromkeys(kinds, FragmentIndex(fragments))


def _name_fragments(tool: str) -> list[str]:
    # `Read` also names `Grep`, `Task` names `Agent`, and so on, so no text need be in the tool's name.
    if tool in KINDS or usual_name(tool) in ("Agent", "Skill"):
        return []
    return tool.split("*")


class RuleList(PackedOnce):
    """Rules in the order in which they were written. Its searches give their positions."""

    def __init__(self, rules: Iterable[Permission] = ()) -> None:
        self._rules = tuple(rules)

    def __len__(self) -> int:
        return len(self._rules)

    def __iter__(self) -> Iterator[Permission]:
        return iter(self._rules)

    def __getitem__(self, position: int) -> Permission:
        return self._rules[position]

    def arguments(self) -> tuple[object, ...]:
        return (self._rules,)

    def prepare(self) -> None:
        """Do now what the first call would otherwise wait for."""
        _ = self._index
        _ = self.packed

    @cached_property
    def _index(self) -> _Index:
        return _Index(self._rules)

    def objections(self, search: Search) -> Iterator[tuple[int, str]]:
        """As `ask` or `deny` rules: each that matches, with the command that it is about, or "" for the whole call.

        If the work runs out, it gives what it has found, and then raises `TooIntricate`.
        """
        found: dict[tuple[int, str], None] = {}
        is_complete = False
        with suppress(TooIntricate):
            for position in self.naming(search, by_field=True):
                found[position, ""] = None
            for act in search.analysis.acts:
                for position in self.about(act, search):
                    found[position, act.command.text] = None
            if self._index.lines:
                for position, part in self._in_lines(self._index.lines, search):
                    found[position, part] = None
            if search.call.tool == "PowerShell":
                for position in self._in_powershell(search):
                    found[position, ""] = None
            is_complete = True
        yield from sorted(found, key=lambda each: each[0])
        if not is_complete:
            raise TooIntricate

    def naming(self, search: Search, *, by_field: bool = False) -> list[int]:
        """The rules about the whole call: by its tool, its skill or sub-agent, or with `by_field` any input."""
        call = search.call
        index = self._index
        found = [each for each in index.names.candidates(call.tool, search.spend) if self._rules[each].names(call.tool)]
        if not index.inputs or usual_name(call.tool) not in index.inputs:
            return found
        text = input_text(call)
        for position in index.inputs[usual_name(call.tool)].candidates(text, search.spend):
            search.spend_on_match(text)
            rule = self._rules[position]
            if is_about_subject(rule.tool, rule.pattern, call) or (by_field and is_about_field(rule.pattern, call)):
                found.append(position)
        return found

    def names_tool(self, search: Search) -> bool:
        """Whether any rule, with a pattern or without, is about the call's tool."""
        with_patterns = self._index.one_for_each_tool.values()
        return any(rule.names(search.call.tool) for rule in with_patterns) or bool(self.naming(search))

    def about(self, act: Act, search: Search) -> Iterator[int]:
        """The rules whose pattern matches the act. A command is seen past its options, which no `allow` may rely on."""
        kind = act.kind
        if kind is Kind.LOOK and (act.is_unseen_read or search.call.tool in _LISTING_TOOLS):
            kind = Kind.READ
        index = self._index.patterns.get(kind)
        if index is None:
            return
        text = act.value
        if act.kind is Kind.RUN:
            text = "\n".join(spellings(act.command))
        for position in index.candidates(text, search.spend):
            search.spend_on_match(text)
            if act.kind in PATH_KINDS:
                search.spend(15)
            if is_met_by(self._rules[position], act, search):
                yield position

    def _in_lines(self, index: FragmentIndex, search: Search) -> Iterator[tuple[int, str]]:
        """The rules with shell syntax that match, each with every command that it matches."""
        given = search.call.text("command").strip()
        for text in dict.fromkeys(search.analysis.lines):
            for position in index.candidates(text, search.spend):
                yield from ((position, part) for part in parts_matching(self._rules[position], text, search))
        if not (search.analysis.lines and _LIFTED.search(given)):
            return
        for position in index.candidates(given, search.spend):
            rule = self._rules[position]
            if _LIFTED.search(rule.pattern):
                yield from ((position, part) for part in parts_matching(rule, given, search))

    def _in_powershell(self, search: Search) -> list[int]:
        if not self._index.powershell:
            return []
        text = search.call.text("command")
        search.spend(20 + len(text))
        line = Line(powershell_steps(text), {}, search.spend)
        return [position for position, steps in self._index.powershell.items() if any(line.matches(steps))]

    def spells_powershell(self, steps: list[Step], search: Search) -> bool:
        """As `allow` rules: whether one of them spells these steps."""
        search.spend(len(self._index.powershell) * (2 + len(steps[0].text) // 64))
        return any(are_the_same(pattern, steps) for pattern in self._index.powershell.values())

    def spells_line(self, search: Search) -> bool:
        """As `allow` rules: whether one that has shell syntax spells the call's whole line."""
        if not self._index.lines:
            return False
        line = search.call.text("command")
        positions = self._index.lines.candidates(line, search.spend)
        if not positions or not _runs_only(line, search):
            return False
        search.spend(len(positions) * (20 + len(line)))
        outermost = [each for each in search.commands.values() if any(not command.parent for command in each)]
        return any(is_spelt_by(self._rules[each].pattern, line, len(outermost)) for each in positions)

    def for_line(self, line: str, search: Search) -> Iterator[int]:
        """The Bash rules whose literal text is all in the line. Each is paid for, and still has to be tried."""
        index = self._index.patterns.get(Kind.RUN)
        if index is None:
            return
        for position in index.candidates(line, search.spend):
            search.spend_on_match(line)
            yield position


def is_met_by(rule: Permission, act: Act, search: Search) -> bool:
    """Whether a rule's pattern matches an act of one of its kinds."""
    if rule.is_about(act, search.analysis.places):
        return True
    if rule.form is not Form.COMMAND or not act.command.words:
        return False
    return any(search.words_of(act.command).meet(words) for words in commands_of(rule.pattern))


def parts_matching(rule: Permission, text: str, search: Search) -> Iterator[str]:
    """The text of each command that a rule matches in some shell code, or "" for a step that is no command."""
    line = search.line(text)
    steps = [step for pattern in readings_of(rule.pattern).values() for step in line.matches(pattern)]
    # Whatever the lexer makes of it, a rule matches its own text.
    if not steps and text.strip() == rule.pattern:
        yield ""
    for step in steps:
        if step.text in search.commands:
            yield step.text
        else:
            yield ""


def _runs_only(line: str, search: Search) -> bool:
    """Whether the call's other inputs add no command, word or standard input to this line."""
    given = commands_in(search.call.input, search.analysis.budget, is_shell=True)
    return all(each.line == line and each.stdin is None for each in given)


Allows = Sequence[RuleList]
"""The `allow` rules that apply to a call: the user's, and those of trusted projects."""


def uncovered(allows: Allows, call: Call, analysis: Analysis) -> list[Command]:
    """The commands of a call that no allow rule covers. A rule about a wrapper or a script covers what that runs."""
    search = Search(call, analysis)
    try:
        if any(rules.naming(search) for rules in allows):
            return []
        if _runs_a_line(call):
            return _uncovered_commands(allows, search)
        if call.tool == "PowerShell" and _covers_powershell(allows, search):
            return []
        return _uncovered_acts(allows, search)
    except TooIntricate:
        return list(dict.fromkeys(act.command for act in analysis.acts))


def is_permitted(allows: Allows, call: Call, analysis: Analysis) -> bool:
    """Whether allow rules are about the call's tool, and cover all that it does."""
    search = Search(call, analysis)
    if not _runs_a_line(call) and not any(rules.names_tool(search) for rules in allows):
        return False
    return not uncovered(allows, call, analysis)


def _runs_a_line(call: Call) -> bool:
    """Whether `Bash(…)` rules can allow the call. Claude Code applies them to its Monitor tool too."""
    return call.tool == "Bash" or (call.tool == "Monitor" and bool(call.text("command")))


def _uncovered_acts(allows: Allows, search: Search) -> list[Command]:
    def is_covered(act: Act) -> bool:
        if act.kind is Kind.SIGN or (act.kind is Kind.LOOK and search.call.tool != "LS"):
            return True
        if act.kind is Kind.RUN:
            return False
        return any(next(rules.about(act, search), None) is not None for rules in allows)

    return [act.command for act in search.analysis.acts if not is_covered(act)]


def _covers_powershell(allows: Allows, search: Search) -> bool:
    line = search.call.text("command")
    search.spend(20 + len(line))
    steps = powershell_steps(line)
    if not (steps and is_plain(line) and _runs_only(line, search)):
        return False

    def is_spelt(some: list[Step]) -> bool:
        return any(rules.spells_powershell(some, search) for rules in allows)

    return is_spelt(steps) or all(is_spelt([replace(step, operator="")]) for step in steps)


def _uncovered_commands(allows: Allows, search: Search) -> list[Command]:
    if any(rules.spells_line(search) for rules in allows):
        return []
    analysis = search.analysis
    known: dict[Command, bool] = {}

    def has_a_rule(command: Command) -> bool:
        if command not in known:
            line = " ".join(command.words)
            candidates = (rules[position] for rules in allows for position in rules.for_line(line, search))
            known[command] = bool(command.words) and any(rule.matches_line(line) for rule in candidates)
        return known[command]

    def is_covered(command: Command | None) -> bool:
        while command and not has_a_rule(command):
            command = command.parent
        return command is not None

    acting = {act.command for act in analysis.acts if act.kind in CHANGES or act.command in analysis.flagged}
    left = []
    for command in dict.fromkeys(act.command for act in analysis.acts):
        is_inert = command.wraps or command.program in _INERT
        needs_a_rule = command in acting or not is_inert
        if needs_a_rule and not is_covered(command):
            left.append(command)
    return left
