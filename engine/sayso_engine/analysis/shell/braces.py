"""Brace expansion: `a{b,c}` is `ab ac`."""

import re

from sayso_engine.analysis.shell.values import MOST_COMBINATIONS
from sayso_engine.model.budget import Budget

_BRACES = re.compile(r"(?<!\$)\{([^{},]*+,[^{}]*+)\}")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")


def has_braces(word: str) -> bool:
    """Whether a word, as it is written, has a list in braces outside its quotes."""
    return _BRACES.search(_QUOTED.sub("", word)) is not None


def expand_braces(value: str, budget: Budget) -> list[str]:
    """The words that a value with braces stands for."""
    values = [value]
    done: list[str] = []
    while values:
        value = values.pop()
        if found := _BRACES.search(value):
            start = value[: found.start()]
            end = value[found.end() :]
            items = found[1].split(",")
            budget.spend(len(items) * (2 + (len(start) + len(end)) // 32))
            values += [start + each + end for each in reversed(items)]
        else:
            done.append(value)
    if len(done) > MOST_COMBINATIONS:
        return list(dict.fromkeys(done))
    return done
