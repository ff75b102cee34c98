"""Finds calls by pattern, in code that we have no parser for."""

import re
import shlex
from collections.abc import Iterator

from sayso_engine.analysis.programs.inline_code.effects import CALLS, Effect, Runs, takes_a_target
from sayso_engine.model.acts import UNKNOWN, Kind, Sign

_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|`(?:[^`\\]|\\.)*+`"""
_HOME = r"(?:os|require\(['\"]os['\"]\))\.homedir\(\)|process\.env\.HOME|Dir\.home|\$ENV\{'?HOME'?\}"
_LOOSE_CALL = re.compile(
    rf"(?P<name>\w++)\s*+\(?\s*+(?:(?P<home>{_HOME})\s*+[+.]?\s*+(?P<under>{_STRING})?|(?P<first>{_STRING}))"
    rf"(?P<more>(?:\s*+,\s*+\[?\s*+(?:{_STRING}))*+)|(?P<other>{_STRING})|\w++|\\."
)
_EVALUATES = re.compile(r"(?<![\w.])(?:eval|exec|Function)\s*[(<]|then\(eval\)")
_DUMPS_ENVIRONMENT = re.compile(
    r"(?:log|stringify|dir)\(process\.env\s*[,)]|\Aprocess\.env\Z|\b(?:p|pp|puts) ENV\s*(?:\Z|\.to_h|\.inspect)"
)
_TOO_COMMON = ("call", "run", "get")


def loose_effects(code: str, language: str) -> Iterator[Effect]:
    """What the code plainly does. Strings are stepped over whole, so code quoted in one is not taken for a call."""
    code = re.sub(rf"(?:path|require\(.path.\))\.(?:join|resolve)\(({_HOME}),\s*(['\"])", r"\1+\2/", code)
    for found in _LOOSE_CALL.finditer(code):
        if code[max(0, found.start() - 2) : found.start()] == "/.":
            continue  # A method of a regular expression.
        if found["other"] and found["other"][0] == "`" and language in ("ruby", "perl", "php"):
            yield Effect(Runs.SHELL_LINE, found["other"][1:-1])
        elif found["name"] in CALLS and found["name"] not in _TOO_COMMON:
            yield from _effects_of(found)
    without_strings = re.sub(rf"{_STRING}|\\.", "''", code)
    if _EVALUATES.search(without_strings):
        yield Effect(Runs.CODE, code)
    if _DUMPS_ENVIRONMENT.search(code):
        yield Effect(Sign.DUMPS_ENVIRONMENT)


def _effects_of(call: re.Match[str]) -> Iterator[Effect]:
    meaning = CALLS[call["name"]]
    if call["home"]:
        first = "~" + (call["under"] or "")[1:-1]
    else:
        first = call["first"][1:-1]
    more = [each[1:-1] for each in re.findall(_STRING, call["more"])]
    if more and takes_a_target(call["name"], meaning):
        yield Effect(Kind.WRITE, more[0])
    value = re.sub(r"\\(.)", r"\1", first)
    if meaning is Runs.SHELL_LINE:
        value = " ".join([value, *map(shlex.quote, more)])
    yield Effect(meaning, re.sub(r"\$\{[^}]*\}", UNKNOWN, value))
