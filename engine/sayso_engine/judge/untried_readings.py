"""The user's rules that a command might meet in a way that was not tried, as when its variables combine in too many."""

import re
from collections.abc import Iterator

from sayso_engine.model.acts import Kind
from sayso_engine.policy.patterns.commands import program_names
from sayso_engine.policy.permissions import Form, Permission
from sayso_engine.policy.rule_lists import RuleList
from sayso_engine.policy.search import Search

_WORD = re.compile(r"""[^\s\x01"']+""")


class _Words:
    """All the words that a command may have, in no order, and the programs that it may start with."""

    def __init__(self, programs: set[str], texts: set[str]) -> None:
        self._programs = programs
        self._words = set(_WORD.findall(" ".join(texts)))
        self._text = " ".join(self._words)

    def could_spell(self, pattern: list[str], search: Search) -> bool:
        search.spend(2)
        start, wildcard, _ = pattern[0].partition("*")
        if wildcard:
            search.spend(len(self._programs) // 8)
            has_program = any(each.startswith(start) for each in self._programs)
        else:
            has_program = start in self._programs
        if not has_program:
            return False
        if not self._words.issuperset(word for word in pattern if "*" not in word):
            return False
        fragments: list[str] = []
        for word in pattern:
            if "*" in word:
                fragments += filter(None, word.split("*"))
        search.spend(len(fragments) * len(self._text) // 1024)
        return all(fragment in self._text for fragment in fragments)


def possible_objections(rules: RuleList, search: Search) -> Iterator[tuple[int, str]]:
    """Each Bash rule all of whose words such a command may have, by its position, with that command's text."""
    analysis = search.analysis
    if not (analysis.passed_over or analysis.has_thinned):
        return
    thinned = [act.command for act in analysis.acts if act.kind is Kind.RUN and act.command.is_thinned]
    programs: dict[str, set[str]] = {}
    texts: dict[str, set[str]] = {}
    for (program, text), words in analysis.passed_over.items():
        programs.setdefault(text, set()).add(program)
        texts.setdefault(text, set()).update(words)
    for text in {command.text for command in thinned}:
        search.spend(len(analysis.untried_flags) // 8)
        texts.setdefault(text, set()).update(analysis.untried_flags)
    for command in thinned:
        names = program_names(command)
        programs.setdefault(command.text, set()).update(names)
        texts[command.text].update(command.words, names)
    search.spend(sum(10 + len(each) + sum(map(len, each)) // 16 for each in texts.values()))
    commands = {text: _Words(programs[text], each) for text, each in texts.items()}
    any_of_them = _Words(set().union(*programs.values()), set().union(*texts.values()))
    search.spend(4 * len(rules))
    for position, rule in enumerate(rules):
        pattern = _words_of(rule)
        if pattern and any_of_them.could_spell(pattern, search):
            yield from ((position, text) for text, words in commands.items() if words.could_spell(pattern, search))


def _words_of(rule: Permission) -> list[str]:
    if rule.form is not Form.COMMAND:
        return []
    return _WORD.findall(rule.pattern.removesuffix(":*"))
