"""`PowerShell(…)` patterns. They are compared with each command of the line, in any case and under any alias."""

import re

from sayso_engine.policy.patterns.steps import Step, steps_in
from sayso_engine.policy.patterns.wildcards import with_open_end

_ALIASES = {
    alias: cmdlet
    for cmdlet, aliases in {
        "get-childitem": "gci ls dir",
        "get-content": "gc cat type",
        "get-item": "gi",
        "get-location": "gl pwd",
        "get-process": "gps ps",
        "add-content": "ac",
        "clear-content": "clc",
        "copy-item": "cpi cp copy",
        "move-item": "mi mv move",
        "new-item": "ni",
        "remove-item": "ri rm rmdir rd del erase",
        "rename-item": "rni ren",
        "set-location": "sl cd chdir",
        "select-object": "select",
        "select-string": "sls",
        "start-process": "saps start",
        "stop-process": "spps kill",
        "invoke-command": "icm",
        "invoke-expression": "iex",
        "invoke-restmethod": "irm",
        "invoke-webrequest": "iwr",
        "write-output": "echo write",
    }.items()
    for alias in aliases.split()
}
_NOT_PLAIN = re.compile(r"[^\t\n -~]|[`(){}#<]|--%")
"""What can hold a command, or is quoted otherwise than in bash. PowerShell also takes curly quotes."""
_ASSIGNED = re.compile(r"\$[\w:]++ *+= *+")


def powershell_steps(text: str) -> list[Step]:
    """The commands of a line or a pattern, in lower case, each under its cmdlet's name."""
    text = with_open_end(text).lower().replace("\\", "/").replace("\r", "\n").replace("`\n", " ")
    text = _ASSIGNED.sub(r"\g<0>;", text).replace("{", ";").replace("}", ";")
    steps = steps_in(text)
    for step in steps:
        if step.words:
            name = step.words[0].removesuffix(".exe")
            step.words[0] = _ALIASES.get(name, name)
    return steps


def is_plain(line: str) -> bool:
    """Whether `powershell_steps` is sure to find every command of the line."""
    return not _NOT_PLAIN.search(line)
