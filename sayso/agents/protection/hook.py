"""The hook that is to be installed, and how to know one that already is."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Hook:
    command: str
    timeout: int
    """The agent's own limit, in seconds."""
    observe: bool = False
    relay_prompts: bool = False
    on_result: str = ""
    """The command line for tools' results, if they are to be screened."""
    on_prompt: str = ""
    on_batch: str = ""


def is_ours(command: object, agent: str) -> bool:
    """True for a line from any of Sayso's homes, so that a moved home's hook is replaced and not doubled."""
    line = rf" -I -S .*/hook\.py.* (?:{agent}|'{agent}\?[^' ]*') \d+ \$\$ "
    return isinstance(command, str) and bool(re.search(line, command, re.DOTALL))


def observes(command: str) -> bool:
    return "?observe=1" in command
