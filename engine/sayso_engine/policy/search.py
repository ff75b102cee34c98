"""One call, as the user's rules are matched against it."""

from functools import cached_property

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.model.acts import Command, Kind
from sayso_engine.model.budget import Budget, TooIntricate
from sayso_engine.model.calls import Call
from sayso_engine.policy.patterns.commands import CommandWords
from sayso_engine.policy.patterns.lines import Line
from sayso_engine.policy.patterns.steps import steps_in


class Search:
    """One call, as rules are matched against it, and the work that this may take."""

    def __init__(self, call: Call, analysis: Analysis) -> None:
        self.call = call
        self.analysis = analysis
        self._reserve = Budget()
        self._words: dict[Command, CommandWords] = {}
        self._lines: dict[str, Line] = {}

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

    def words_of(self, command: Command) -> CommandWords:
        """A command as the rules that tighten see it. It is read when the first of them may be about it."""
        if command not in self._words:
            self._words[command] = CommandWords(command, self.spend)
        return self._words[command]

    def line(self, text: str) -> Line:
        """A piece of the call's shell code, as the rules that tighten see it."""
        if text not in self._lines:
            self.spend(20 + len(text))
            self._lines[text] = Line(steps_in(text), self.commands, self.spend)
        return self._lines[text]

    @cached_property
    def commands(self) -> dict[str, list[Command]]:
        """The commands that the call runs, by their text. A wrapper and what it runs have the same text."""
        found: dict[str, list[Command]] = {}
        for act in self.analysis.acts:
            if act.kind is Kind.RUN and act.command.words:
                found.setdefault(act.command.text, []).append(act.command)
        return found
