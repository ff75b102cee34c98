"""A list of the user's rules, indexed so that a call costs about the same however long the list is."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.model.acts import CHANGES, PATH_KINDS, Act, Command, Kind
from sayso_engine.model.budget import Budget, TooIntricate
from sayso_engine.model.calls import Call
from sayso_engine.policy.fragment_index import FragmentIndex
from sayso_engine.policy.packed import PackedOnce
from sayso_engine.policy.permissions import KINDS, Permission, spellings

# These need no rule of their own, unless they change a file or the catalog flags them.
_INERT = frozenset(
    {"", "cd", "pushd", "popd", "echo", "printf", "true", "pwd", "ls", "cat", "head", "tail", "grep", "wc", "sort"}
    | {"set", "sleep", "test"}
)


class Search:
    """One call, as rules are matched against it, and the work that this may take."""

    def __init__(self, call: Call, analysis: Analysis) -> None:
        self.call = call
        self.analysis = analysis
        self._reserve = Budget()

    def spend(self, cost: int) -> None:
        """Pays for work from the call's budget, and then from a reserve.

        Without the reserve, padding that used up the budget would hide what was read from the rules.
        """
        try:
            self.analysis.spend(cost)
        except TooIntricate:
            self._reserve.spend(cost)

    def spend_on_match(self, text: str) -> None:
        """Pay for trying one pattern on a text."""
        self.spend(5 + len(text) // 128)


class _Index:
    def __init__(self, rules: Sequence[Permission]) -> None:
        by_name: dict[int, list[str]] = {}
        by_kinds: dict[frozenset[Kind], dict[int, list[str]]] = {}
        self.one_for_each_tool: dict[str, Permission] = {}
        """For each tool, one of the rules with a pattern."""
        for number, rule in enumerate(rules):
            if rule.pattern:
                by_kinds.setdefault(KINDS[rule.tool], {})[number] = rule.fragments()
                self.one_for_each_tool[rule.tool] = rule
            elif rule.tool in KINDS:
                # `Read` also names `Grep`, and so on, so no text need be in the tool's name.
                by_name[number] = []
            else:
                by_name[number] = rule.tool.split("*")
        self.names = FragmentIndex(by_name)
        self.patterns: dict[Kind, FragmentIndex] = {}
        for kinds, fragments in by_kinds.items():
            self.patterns |= dict.fromkeys(kinds, FragmentIndex(fragments))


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
            for position in self.naming(search):
                found[position, ""] = None
            for act in search.analysis.acts:
                for position in self.about(act, search):
                    found[position, act.command.text] = None
            is_complete = True
        yield from sorted(found, key=lambda each: each[0])
        if not is_complete:
            raise TooIntricate

    def naming(self, search: Search) -> list[int]:
        """The rules with no pattern that name the call's tool."""
        tool = search.call.tool
        return [each for each in self._index.names.candidates(tool, search.spend) if self._rules[each].names(tool)]

    def names_tool(self, search: Search) -> bool:
        """Whether any rule, with a pattern or without, is about the call's tool."""
        with_patterns = self._index.one_for_each_tool.values()
        return any(rule.names(search.call.tool) for rule in with_patterns) or bool(self.naming(search))

    def about(self, act: Act, search: Search) -> Iterator[int]:
        """The rules whose pattern matches the act."""
        index = self._index.patterns.get(act.kind)
        if index is None:
            return
        text = act.value
        if act.kind is Kind.RUN:
            text = "\n".join(spellings(act.command))
        for position in index.candidates(text, search.spend):
            search.spend_on_match(text)
            if act.kind in PATH_KINDS:
                search.spend(15)
            if self._rules[position].is_about(act, search.analysis.places):
                yield position

    def for_line(self, line: str, search: Search) -> Iterator[int]:
        """The Bash rules whose literal text is all in the line. Each is paid for, and still has to be tried."""
        index = self._index.patterns.get(Kind.RUN)
        if index is None:
            return
        for position in index.candidates(line, search.spend):
            search.spend_on_match(line)
            yield position


Allows = Sequence[RuleList]
"""The `allow` rules that apply to a call: the user's, and those of trusted projects."""


def uncovered(allows: Allows, call: Call, analysis: Analysis) -> list[Command]:
    """The commands of a call that no allow rule covers. A rule about a wrapper or a script covers what that runs."""
    search = Search(call, analysis)
    try:
        if any(rules.naming(search) for rules in allows):
            return []
        if call.tool == "Bash":
            return _uncovered_commands(allows, search)
        return _uncovered_acts(allows, search)
    except TooIntricate:
        return list(dict.fromkeys(act.command for act in analysis.acts))


def is_permitted(allows: Allows, call: Call, analysis: Analysis) -> bool:
    """Whether allow rules are about the call's tool, and cover all that it does."""
    search = Search(call, analysis)
    if call.tool != "Bash" and not any(rules.names_tool(search) for rules in allows):
        return False
    return not uncovered(allows, call, analysis)


def _uncovered_acts(allows: Allows, search: Search) -> list[Command]:
    def is_covered(act: Act) -> bool:
        return any(next(rules.about(act, search), None) is not None for rules in allows)

    acts = (act for act in search.analysis.acts if act.kind not in (Kind.SIGN, Kind.LOOK))
    return [act.command for act in acts if not is_covered(act)]


def _uncovered_commands(allows: Allows, search: Search) -> list[Command]:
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
