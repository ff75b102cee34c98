"""Splits a line that needs no parser: one command or a short pipeline, with nothing to expand and no redirection.

Most lines are such. Any line that is not surely one is left to tree-sitter, and a test holds the two to the same acts.
"""

import re

_LONGEST = 4096
_MOST_STAGES = 16
_KEYWORDS = frozenset(
    {"if", "then", "elif", "else", "fi", "for", "select", "in", "while", "until", "do", "done", "case", "esac"}
    | {"function", "time", "coproc", "declare", "typeset", "export", "readonly", "local", "unset", "unsetenv"}
)
_BARE = r"[\w./:,@+*-][\w./=:,@+*-]*+"
_QUOTED = r"""'[^'\0]*+'|"(?:[^$`"\\\0]++|\\[^$`"\\\0\n])*+\""""
_STAGE = re.compile(rf"(?P<command>[A-Za-z./][\w./-]*+(?: ++(?:{_BARE}|{_QUOTED}))*+)(?:(?P<pipe> \| )|\Z)", re.ASCII)
_WORD = re.compile(r"""'([^']*+)'|"([^"]*+)"|([^ ]++)""")


def plain_stages(line: str) -> list[tuple[str, list[str]]]:
    """The text and the words of each command in a plain line, or none if the line is not plain."""
    if len(line) > _LONGEST:
        return []
    stages: list[tuple[str, list[str]]] = []
    at = 0
    while len(stages) < _MOST_STAGES and (stage := _STAGE.match(line, at)):
        text = stage["command"]
        if "'" in text or '"' in text:
            words = list(map("".join, _WORD.findall(text)))
        else:
            words = text.split()
        if words[0] in _KEYWORDS:
            break
        stages.append((text, words))
        if not stage["pipe"]:
            return stages
        at = stage.end()
    return []
