"""Finds calls by pattern, in code that we have no parser for."""

import re
import shlex
from collections.abc import Iterator

from sayso_engine.analysis.programs.inline_code.effects import (
    CALLS,
    Effect,
    Meaning,
    Replaces,
    Runs,
    meaning_of_mode,
    takes_a_target,
)
from sayso_engine.model.acts import UNKNOWN, Kind, Sign

STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|`(?:[^`\\]|\\.)*+`"""
_HOME = r"(?:os|require\(['\"]os['\"]\))\.homedir\(\)|process\.env\.HOME|Dir\.home|\$ENV\{'?HOME'?\}"
_LOOSE_CALL = re.compile(
    rf"(?P<name>\w++)\s*+\(?\s*+(?:(?P<home>{_HOME})\s*+[+.]?\s*+(?P<under>{STRING})?|(?P<first>{STRING}))"
    rf"(?P<more>(?:\s*+,\s*+\[?\s*+(?:{STRING}))*+)|(?P<other>{STRING})|\w++|\\."
)
_INTERPOLATED = re.compile(r"\$\{[^}]*\}")
_EVALUATES = re.compile(r"(?<![\w.])(?:eval|exec|Function)\s*[(<]|then\(eval\)")
_DUMPS_ENVIRONMENT = re.compile(
    r"(?:log|stringify|dir)\(process\.env\s*[,)]|\Aprocess\.env\Z|\b(?:p|pp|puts) ENV\s*(?:\Z|\.to_h|\.inspect)"
)
_TOO_COMMON = ("call", "run", "get")
_OPENS = ("open", "fopen", "openSync")
_MODE = re.compile("[rwax][bt+]{0,2}")
_WRITES_WHOLE = ("File.write", "IO.write", "Bun.write")
_APPENDS = re.compile(r"""FILE_APPEND|\b(?:flags?|mode):\s*["']a|append:\s*true""")


def loose_effects(code: str, language: str) -> Iterator[Effect]:
    """What the code plainly does. Strings are stepped over whole, so code quoted in one is not taken for a call."""
    code = re.sub(rf"(?:path|require\(.path.\))\.(?:join|resolve)\(({_HOME}),\s*(['\"])", r"\1+\2/", code)
    may_append = _APPENDS.search(code) is not None
    for found in _LOOSE_CALL.finditer(code):
        if code[max(0, found.start() - 2) : found.start()] == "/.":
            continue  # A method of a regular expression.
        if found["other"] and found["other"][0] == "`" and language in ("ruby", "perl", "php"):
            yield Effect(Runs.SHELL_LINE, found["other"][1:-1])
        elif meaning := _meaning_of(found):
            if meaning is Replaces.WRITE and may_append:
                meaning = Kind.WRITE
            yield _effect_of(found, meaning)
    without_strings = re.sub(rf"{STRING}|\\.", "''", code)
    if _EVALUATES.search(without_strings):
        yield Effect(Runs.CODE, code)
    if _DUMPS_ENVIRONMENT.search(code):
        yield Effect(Sign.DUMPS_ENVIRONMENT)


def _meaning_of(call: re.Match[str]) -> Meaning | None:
    name = call["name"]
    if not name or name in _TOO_COMMON:
        return None
    if call.string.endswith(_WRITES_WHOLE, 0, call.end("name")):
        return Replaces.WRITE
    if name in _OPENS and (mode := _MODE.fullmatch(call["more"].strip(", '\""))):
        return meaning_of_mode(mode[0])
    return CALLS.get(name)


def _effect_of(call: re.Match[str], meaning: Meaning) -> Effect:
    if call["home"]:
        first = "~" + (call["under"] or "")[1:-1]
    else:
        first = call["first"][1:-1]
    more = [each[1:-1] for each in re.findall(STRING, call["more"])]
    target = ""
    if more and takes_a_target(meaning):
        target = _INTERPOLATED.sub(UNKNOWN, more[0])
    value = re.sub(r"\\(.)", r"\1", first)
    if meaning is Runs.SHELL_LINE:
        value = " ".join([value, *map(shlex.quote, more)])
    return Effect(meaning, _INTERPOLATED.sub(UNKNOWN, value), target)
