"""Finds the mutations of a GraphQL document that destroy something."""

import re
from collections.abc import Iterator

from sayso_engine.analysis.remote_effects.verbs import destroys, words_of
from sayso_engine.model.budget import Budget

_START = re.compile(r"(?:\s|#[^\n]*+)*+(?:mutation|query|fragment|subscription)\b[^{]*+\{")
_TOKEN = re.compile(r'"""(?:[^"\\]|\\.|"(?!""))*+"{0,3}|"(?:[^"\\\n]|\\.)*+"?|#[^\n]*+|[$@]?\w++(?:\s*+:)?|[{}()]')
_QUOTED_START = re.compile(r"""(?:^|["'`=]|\\")(?=\s{0,200}+mutation\b)""")
_LONGEST_QUOTED = 20_000


def is_document(text: str) -> bool:
    """Whether the text starts as a GraphQL document does. Prose that quotes one does not."""
    return _START.match(text) is not None


def destructive_mutation(document: str, budget: Budget) -> str:
    """The first field of a mutation whose name destroys, or "". Aliases, arguments and strings say nothing."""
    if "mutation" not in document or not is_document(document):
        return ""
    budget.spend(10 + len(document))
    for field in _mutation_fields(document):
        if _destroys(words_of(field)):
            return field
    return ""


def quoted_mutations(code: str, budget: Budget) -> list[str]:
    """The text from the start of each string of some code that starts with a mutation."""
    if "mutation" not in code:
        return []
    budget.spend(len(code) // 4)
    documents = []
    for start in _QUOTED_START.finditer(code):
        document = code[start.end() : start.end() + _LONGEST_QUOTED]
        budget.spend(5 + len(document) // 16)
        documents.append(document.replace("\\n", "\n").replace('\\"', '"'))
    return documents


def _destroys(words: list[str]) -> bool:
    # Taking a label off an issue is slight, but these take it off every issue.
    return destroys(words) or words in (["delete", "label"], ["label", "delete"], ["issue", "label", "delete"])


def _mutation_fields(document: str) -> Iterator[str]:
    holds_mutations: list[bool] = []
    """For each open brace."""
    parentheses = 0
    opens_mutations = False
    previous = ""
    for token in _TOKEN.findall(document):
        if token == "(":
            parentheses += 1
        elif token == ")":
            parentheses = max(0, parentheses - 1)
        elif parentheses or token[0] in '"#$@' or token[-1] == ":":
            continue
        elif token == "{":
            holds_mutations.append(opens_mutations)
            opens_mutations = False
        elif token == "}":
            del holds_mutations[-1:]
        elif (token == "mutation" and not holds_mutations) or (
            previous == "on" and token.lower().startswith("mutation")
        ):
            opens_mutations = True
        elif holds_mutations and holds_mutations[-1]:
            yield token
        previous = token
