"""How a package script, a Makefile's target or a recipe is named where a script's path would stand."""

import re

UNKNOWN_IN_TEXT = "${_unknown}"
"""How the shell's reader spells an unknown value in a command's text."""

_TASK = re.compile(r", (?:script|task|target|recipe|variable) ")


def task_name(file: str, kind: str, name: str) -> str:
    """The file and the task in it, as people read them: `/shop/Makefile, target destroy`."""
    return f"{file}, {kind} {name}"


def is_task(script: str) -> bool:
    """Whether a script's name is that of a task in a file."""
    return _TASK.search(script) is not None


def files_of(script: str) -> list[str]:
    """The file that a task is in. It may be any of several, if its path or its name is spelt like the join."""
    return [script[: found.start()] for found in _TASK.finditer(script)]
