"""Masks the input of a tool that may run commands, so that what is masked in a command is never code."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from sayso_base.text.masking import distinct, mask, mask_data
from sayso_engine.analysis.tools import LONGEST_COMMAND
from sayso_engine.model.calls import READING_TOOLS, WRITING_TOOLS
from sayso_engine.subjects.command_masking import mask_command, mask_words

# These take in every key under which judging looks for a command.
_COMMAND_KEY = r"(?:[a-z]+[_-]?)?(?:command|cmd)(?:s|[_-]?(?:line|string|str))?|(?:shell|bash)[_-]?script|argv"
_IN_ANY_TOOL = re.compile(_COMMAND_KEY, re.IGNORECASE)
_IN_A_SHELL = re.compile(rf"{_COMMAND_KEY}|script|code|input|stdin|args|arguments", re.IGNORECASE)
_PROGRAM_KEY = re.compile(rf"{_COMMAND_KEY}|program|executable|exe|binary|bin", re.IGNORECASE)
_ARGUMENTS_KEY = re.compile(r"(?:(?:command|cmd)[_-]?)?args|arguments", re.IGNORECASE)
_LINES_KEY = re.compile(r"(?:[a-z]+[_-]?)?(?:commands|cmds|script)", re.IGNORECASE)
_A_SHELL = re.compile(r"shell|bash|terminal|(?<![a-z])z?sh(?![a-z])", re.IGNORECASE)
_LONGEST_KEY = 40


def masked_input(tool: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The input in its own shape and order. A command in it is masked as a shell would read it."""
    if tool in WRITING_TOOLS or tool in READING_TOOLS:
        return distinct((mask(key), mask_data(value, key)) for key, value in given.items())
    return _masked_object(given, _command_keys(tool))


def shell_lines(tool: str, given: Mapping[str, Any]) -> list[str]:
    """The texts in an input that a shell may read."""
    return list(_lines(given, _command_keys(tool), is_command=False))


def _command_keys(tool: str) -> re.Pattern[str]:
    """The keys under which this tool's input may hold a command."""
    name_without_server = tool.rpartition("__")[2]
    if _A_SHELL.search(name_without_server):
        return _IN_A_SHELL
    return _IN_ANY_TOOL


def _is(pattern: re.Pattern[str], key: str) -> bool:
    return len(key) <= _LONGEST_KEY and bool(pattern.fullmatch(key))


def _lines(value: object, keys: re.Pattern[str], *, is_command: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _lines(each, keys, is_command=_is(keys, key))
    elif isinstance(value, list):
        for each in value:
            yield from _lines(each, keys, is_command=is_command)
    elif is_command and isinstance(value, str) and len(value) <= LONGEST_COMMAND:
        yield value


def _masked_object(given: Mapping[str, Any], keys: re.Pattern[str]) -> dict[str, Any]:
    program = next((value for key, value in given.items() if value and _is(_PROGRAM_KEY, key)), None)
    masked = []
    for key, value in given.items():
        if program and _is(_ARGUMENTS_KEY, key):
            masked.append((mask(key), _masked_command(value, _words_of(program), keys)))
        elif isinstance(value, list) and _is(keys, key) and _is(_LINES_KEY, key):
            masked.append((mask(key), [_masked_command(each, [], keys) for each in value]))
        elif _is(keys, key) or (program and key == "stdin"):
            masked.append((mask(key), _masked_command(value, [], keys)))
        else:
            masked.append((mask(key), _masked_data(key, value, keys)))
    return distinct(masked)


def _words_of(program: object) -> list[str]:
    if isinstance(program, list):
        return [str(each) for each in program]
    return str(program).split()


def _masked_command(value: object, before: list[str], keys: re.Pattern[str]) -> object:
    """`before` has the words of the command that come before these."""
    if isinstance(value, str) and len(value) <= LONGEST_COMMAND:
        return mask_command(value)
    if not isinstance(value, list):
        return _masked_data("", value, keys)
    if all(isinstance(each, str) for each in value) and sum(map(len, value)) <= LONGEST_COMMAND:
        return mask_words([*before, *value])[len(before) :]
    return [_masked_command(each, [], keys) for each in value]


def _masked_data(key: str, value: object, keys: re.Pattern[str]) -> object:
    if isinstance(value, dict):
        return _masked_object(value, keys)
    if isinstance(value, list):
        return [_masked_data(key, each, keys) for each in value]
    return mask_data(value, key)
