"""Finds the shell commands in a tool's input, under the names and in the shapes that tools take them."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from sayso_engine.model.budget import Budget

# Keys are compared in lower case, without `_` and `-`.
_COMMAND = re.compile(r"(?:shell|bash|cli|terminal|exec|run|ssh|remote)?(?:command|cmd)(?:line|string|str)?")
_COMMANDS = re.compile(r"(?:shell|bash|cli|terminal)?(?:commands|cmds)|(?:shell|bash)script")
_PROGRAM = ("program", "executable", "exe", "binary", "bin")
_ARGUMENTS = ("args", "arguments", "argv", "commandargs", "cmdargs")
_FOLDER = ("workdir", "cwd", "workingdirectory", "workingdir", "directory", "dir", "dirpath")
# These hold code of any language, or plain data, unless the tool's name says that it is a shell.
_CODE = ("script", "code", "input")


class ToolCommand(NamedTuple):
    """A shell line that a tool is asked to run."""

    line: str
    folder: str = ""
    """Where it is to run, as the input spells that."""
    stdin: str | None = None


def commands_in(given: object, budget: Budget, *, is_shell: bool, folder: str = "") -> Iterator[ToolCommand]:
    """The commands at any depth of a tool's input. `is_shell` says that the tool is named after a shell."""
    if isinstance(given, list):
        budget.spend(len(given) // 8)
        inner = given
    elif isinstance(given, dict):
        budget.spend(10 + 3 * len(given) + sum(map(len, given)) // 16)
        fields = [(_plain(key), value) for key, value in given.items()]
        folder = _text_under(_FOLDER, fields) or folder
        for line in _lines(fields, budget, is_shell):
            yield ToolCommand(line, folder, _text_under(("stdin",), fields))
        inner = list(given.values())
    else:
        return
    for each in inner:
        if isinstance(each, dict | list):
            yield from commands_in(each, budget, is_shell=is_shell, folder=folder)


def names_a_folder(key: str) -> bool:
    """Whether this key, beside a command, says where the command runs."""
    return _plain(key) in _FOLDER


def _plain(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")


def _text_under(keys: tuple[str, ...], fields: list[tuple[str, object]]) -> str | None:
    texts = {key: value for key, value in fields if key in keys and isinstance(value, str) and value}
    for key in keys:
        if key in texts:
            return texts[key]
    return None


def _lines(fields: list[tuple[str, object]], budget: Budget, is_shell: bool) -> Iterator[str]:
    starts: list[str] = []
    arguments: list[tuple[str, str]] = []
    for key, value in fields:
        if _COMMAND.fullmatch(key):
            starts += _as_lines(value, budget)
        elif _COMMANDS.fullmatch(key) or (is_shell and key in _CODE):
            for each in _as_list(value):
                yield from _as_lines(each, budget)
        elif key in _ARGUMENTS:
            arguments += [(key, line) for line in _as_lines(value, budget, may_be_lines=False)]
    program = _text_under(_PROGRAM, fields)
    if program and not starts and (arguments or is_shell):
        starts = [shlex.quote(program)]
    if not starts:
        yield from (line for key, line in arguments if key == "argv" or is_shell)
    elif not arguments:
        yield from starts
    for start in starts:
        for key, rest in arguments:
            # By convention `argv` starts with the program's own name.
            first_word = rest.partition(" ")[0]
            if key == "argv" and posixpath.basename(first_word) == posixpath.basename(start):
                yield rest
            else:
                yield f"{start} {rest}"


def _as_list(value: object) -> list[object]:
    if isinstance(value, list):
        return value
    return [value]


def _as_lines(value: object, budget: Budget, *, may_be_lines: bool = True) -> list[str]:
    """Text is a line. A list is a command's words, unless its first item is more than a program's name."""
    if isinstance(value, str) and value:
        return [value]
    if not isinstance(value, list):
        return []
    budget.spend(2 * len(value))
    words = [str(each) for each in value if not isinstance(each, dict | list | None)]
    budget.spend(sum(map(len, words)) // 32)
    lines = [line for each in value if isinstance(each, list) for line in _as_lines(each, budget)]
    if not words:
        return lines
    if may_be_lines and " " in words[0]:
        if words[0].startswith("/"):
            lines.append(shlex.join(words))
        else:
            lines += words
        return lines
    return [*lines, shlex.join(words)]
