"""Masks the lines of a file that a write would remove.

They come from the disk and will not run, so hiding too much of them does no harm. Whatever follows a secret's name is
hidden, even a plain word.
"""

import re

from sayso_base.text.masking import MASK, is_secret_name, mask, mask_result

_BEFORE_A_VALUE = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]++)(?:
      ["']?[ \t]*+(?::=|=>|[:=])[ \t]*+(?=[^\s=])       # password: x
    | >(?=[^\s<])                                       # <password>x
    | ["']?,?[ \t]*+["']?value["']?[ \t]*+[:=][ \t]*+   # key="password" value="x"
    | ["'],[ \t]*+(?=["'])                              # define('PASSWORD', 'x')
    | [ \t]++(?=["']|[^\s=:0-9]*+[0-9])                 # PASSWORD 'x', or password x1
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_NOT_A_VALUE = re.compile(rf"""["']*+{re.escape(MASK)}|[\w.]++[(\[]|(?:[{{\[(]|[|>][+-]?)\s*+\Z""")
_OPENS_A_BLOCK = re.compile(r"""[\s"'<-]*+(?P<name>[\w.-]++)(?:>|["']?\s*+[:=]\s*+(?:[|>][+-]?|\()?)\s*+""")
_A_VALUE_KEY = re.compile(r"""\s*+(?:["']?(?:value|default)["']?\s*+[:=]\s*+|<(?:value|string)>)""", re.IGNORECASE)
_WORD = re.compile(r"[\w.-]++")
_LINES_FROM_NAME_TO_VALUE = 3


def masked_as_removed(text: str) -> list[str]:
    """Each line of a file's text, with all that may be a secret masked."""
    lines = mask(mask_result(text)).split("\n")
    shown = []
    block_indent = None
    for number, line in enumerate(lines):
        indent = len(line) - len(line.lstrip())
        if not line.strip():
            shown.append(line)
        elif block_indent is not None and indent > block_indent:
            shown.append(line[:indent] + MASK)
        else:
            block_indent = None
            if _opens_a_secret(line):
                block_indent = indent
            above = lines[max(0, number - _LINES_FROM_NAME_TO_VALUE) : number]
            shown.append(_without_values(line, above))
    return shown


def _opens_a_secret(line: str) -> bool:
    """Whether a secret's value is in the indented lines below this one, as after `password: |`."""
    opening = _OPENS_A_BLOCK.fullmatch(line)
    return opening is not None and is_secret_name(opening["name"])


def _without_values(line: str, above: list[str]) -> str:
    # A name and its value may each have a line, as in Kubernetes and Terraform.
    key = _A_VALUE_KEY.match(line)
    if key and any(map(is_secret_name, _WORD.findall("\n".join(above)))):
        return key[0] + MASK
    for before in _BEFORE_A_VALUE.finditer(line):
        if is_secret_name(before["name"]) and not _NOT_A_VALUE.match(line, before.end()):
            return line[: before.end()] + MASK
    return line
