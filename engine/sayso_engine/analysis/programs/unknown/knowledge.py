"""The two data files beside this one, and the commands that the catalog names, indexed for look-up."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from sayso_engine.model.acts import Command
from sayso_engine.model.arguments import option_set
from sayso_engine.model.conditions import Condition
from sayso_engine.model.rule_files import rule_tables
from sayso_engine.model.run_conditions import RunTest


class Vocabulary:
    """What words mean on any program's command line. `vocabulary.toml` explains each."""

    def __init__(self, table: dict[str, Any]) -> None:
        verbs = table["verbs"]
        self.destroying: dict[str, str] = {}
        """Each verb that destroys, with the word for it in a sentence."""
        for said, spellings in verbs["destroy"].items():
            self.destroying.update(dict.fromkeys(spellings.split(), said))
        self.emptying: dict[str, str] = verbs["empty"]
        self.stores = option_set(verbs["stores"])
        self.harmless_compounds = _pattern(verbs["harmless_compounds"])
        self.taking_text = option_set(verbs["take_text"])
        self.taking_arguments = self.taking_text | option_set(verbs["take_names"])
        self.also_nouns = option_set(verbs["also_nouns"])
        self.running = option_set(verbs["run"])
        self.taking_prose = option_set(verbs["take_prose"])
        before_words = self.taking_arguments.union(self.destroying, self.taking_prose)
        self.before_no_command = before_words - option_set(verbs["may_run"])
        self.verb_clue = re.compile("|".join(_shortest([*self.destroying, *self.emptying])))
        """A line in which this is not found has none of the verbs that destroy or empty."""

        options = table["options"]
        self.destroying_option = _pattern(options["destroy"])
        self.action_options = option_set(options["action"])
        self.switch = _pattern(options["switch"])
        self.rehearsal = _pattern(options["rehearse"])
        self.bare_rehearsals = option_set(options["rehearse_if_bare"])
        self.insisting = option_set(options["insist"])
        self.text_option = _pattern(options["text"])
        self.filter_options = option_set(options["filter"])
        self.naming_option = _pattern(options["name"])
        self.command_option = _pattern(options["command"])
        self.runners_command_options = option_set(options["runners_command"])

        names = table["names"]
        self.runner_name = _pattern(names["run"])
        self.text_name = _pattern(names["take_text"])
        self.prose_name = _pattern(names["take_prose"])
        self.destroying_name = _pattern(names["destroy"])


class Knowledge:
    """What is known of programs, short of what a handler knows. `programs.toml` explains each list."""

    def __init__(self, handled: Iterable[str], agents: Iterable[str]) -> None:
        table = _data("programs.toml")
        self.words = Vocabulary(_data("vocabulary.toml"))
        self.take_text = option_set(table["take_text"]).union(agents)
        self.run_nothing = option_set(table["run_nothing"])
        self.partly_handled = option_set(table["partly_handled"])
        self.also_subcommands = option_set(table["also_subcommands"])
        self.told_by_next_word = {name: _pattern(each) for name, each in table["told_by_next_word"].items()}

        everyday = [Condition(**each) for each in table["everyday"]]
        self.everyday = option_set(table["all_everyday"])
        self._harmless = _by_program([*everyday, *(Condition(**each) for each in table["lose_nothing"])])
        self.everyday_tools = self.everyday.union(_by_program(everyday))
        """The programs of which all or some commands are everyday work."""
        self._catalog = _by_program(_catalog_conditions())
        self.described = frozenset({*self._catalog, *self.everyday_tools})
        """The programs of whose subcommands something is known."""
        self.programs = self.described.union(handled)
        self._compiled = cache(RunTest)

    def has_spoken(self, command: Command, verb: str) -> bool:
        """Whether the command is known to be everyday work, or a rule is about it, even if only to let it pass."""
        for condition in (*self._harmless.get(command.program, ()), *self._harmless["*"]):
            if self._compiled(condition).holds(command):
                return True
        # A rule may name the verb under the program that runs this one, as with `php bin/console`.
        outer = command.parent
        if outer and any(test.is_about(outer, verb) and test.holds(outer) for test in self._tests_of(outer)):
            return True
        tests = self._tests_of(command)
        # The verb is in the name of a program that has a rule, as in `wipefs`.
        if tests and verb == command.words[0]:
            return True
        return any(test.holds(command) or test.is_about(command, verb) for test in tests)

    def _tests_of(self, command: Command) -> list[RunTest]:
        return [self._compiled(condition) for condition in self._catalog.get(command.program, ())]


@cache
def _data(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / name).read_text("utf-8"))


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.VERBOSE)


def _shortest(words: list[str]) -> list[str]:
    """The words that have none of the others in them."""
    return [word for word in words if not any(other in word and other != word for other in words)]


def _catalog_conditions() -> list[Condition]:
    conditions = []
    for rules in rule_tables().values():
        for rule in rules:
            conditions += [Condition(**each) for each in rule["when"] if "run" in each]
    return conditions


def _by_program(conditions: list[Condition]) -> dict[str, list[Condition]]:
    index: dict[str, list[Condition]] = {}
    for condition in conditions:
        for program in condition.run.split()[0].split("|"):
            index.setdefault(program, []).append(condition)
    return index
