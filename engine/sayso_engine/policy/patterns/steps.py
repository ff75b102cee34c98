"""Cuts shell text into steps: simple commands as they are written, each with the operator that follows it.

A rule's pattern has wildcards and may stop in the middle of a quote, so it is not code that a parser would take. It is
cut with this lexer, and so is the line that it is compared with.
"""

import re
from dataclasses import dataclass, field

KEYWORDS = frozenset({"if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac"})
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*+\+?=")

_OPENERS = KEYWORDS | {"{", "!"}
_TOKEN = re.compile(
    r"""(?P<blank>[ \t]++|\\\n|\#[^\n]*+)
    |(?P<redirection>[0-9]{0,3}(?:<<<|<<-?|>>|>&|<&|>\||<>|[<>])|&>>?)
    |(?P<operator>&&|\|\||\|&|[;&|()\n])
    |(?P<word>(?:[^ \t\n;&|()<>'"\\]++|\\.?|'[^']*+'?|"(?:[^"\\]++|\\.?)*+"?)++)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'(?P<single>[^']*+)'?|"(?P<double>(?:[^"\\]++|\\.?)*+)"?|\\(?P<escaped>.)""", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r"""\\([$`"\\])""")


@dataclass
class Step:
    """One simple command, or one keyword. Its parts keep their quotes."""

    assignments: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    redirections: list[str] = field(default_factory=list)
    """Each operator with its target, and no blank between them."""
    operator: str = ""
    """What joins it to the next step. A line break is given as `;`."""
    text: str = ""
    """From its first assignment or word to its last, which is how a `Command` has it."""


def steps_in(text: str) -> list[Step]:
    """The steps of a line or a pattern. A quote that is not closed runs to the end."""
    steps: list[Step] = []
    tokens: list[re.Match[str]] = []
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "operator":
            if tokens or token[0] != "\n":
                steps.append(_step(tokens, token[0].replace("\n", ";")))
            tokens = []
        elif not tokens and token[0] in _OPENERS:
            steps.append(_step([token], ""))
        elif token.lastgroup != "blank":
            tokens.append(token)
    if tokens:
        steps.append(_step(tokens, ""))
    if steps and steps[-1].operator == ";":
        steps[-1].operator = ""
    return steps


def _step(tokens: list[re.Match[str]], operator: str) -> Step:
    step = Step(operator=operator)
    spoken: list[re.Match[str]] = []
    wants_a_target = False
    for token in tokens:
        if token.lastgroup == "redirection":
            step.redirections.append(token[0])
        elif wants_a_target:
            step.redirections[-1] += token[0]
        elif not step.words and ASSIGNMENT.match(token[0]):
            step.assignments.append(token[0])
            spoken.append(token)
        else:
            step.words.append(token[0])
            spoken.append(token)
        wants_a_target = token.lastgroup == "redirection"
    if spoken:
        step.text = spoken[0].string[spoken[0].start() : spoken[-1].end()]
    return step


def unquoted(words: list[str]) -> list[str]:
    """The words without their quotes and escapes. Nothing in them is expanded."""
    return [_QUOTED.sub(_inside, word) for word in words]


def _inside(quoted: re.Match[str]) -> str:
    if quoted.lastgroup == "double":
        return _ESCAPE_IN_QUOTES.sub(r"\1", quoted["double"])
    return quoted["single"] or quoted["escaped"] or ""
