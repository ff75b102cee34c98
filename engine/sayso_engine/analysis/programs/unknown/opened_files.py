"""What is assumed of a program that no other module knows."""

import re

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.model.acts import Command, Kind

_NOT_A_PATH = re.compile(r"\s|://")
# The value of these is prose or a pattern, or a file that the program uses without showing it.
_NOT_OPENED = re.compile(
    r"-[mkie]|--?(?:[\w-]*(?:message|title|body|description|exclude|ignore|env-?file|dotenv|config|identity|key|cert)"
    r"[\w-]*|grep|filter|pattern|name|set|env|query|credentials\w*)"
)


def open_arguments(analysis: Analysis, command: Command) -> None:
    """Any argument may be a file that the program opens, and any word after an option may be that option's value."""
    open_option = ""
    seen = set()
    for word in command.words[1:]:
        option = open_option
        value = word
        open_option = ""
        if word[:1] == "-":
            option, equals, value = word.partition("=")
            if not equals:
                open_option = word
        is_path = ("." in value or "/" in value or "_" in value) and not _NOT_A_PATH.search(value)
        if not is_path or (option, value) in seen:
            continue
        seen.add((option, value))
        kind = Kind.OPEN
        if option and _NOT_OPENED.fullmatch(option):
            kind = Kind.LOOK
        analysis.touch(kind, value.removeprefix("@"), command)
        if ":" in value and value[0] == "/":
            analysis.touch(Kind.LOOK, value.partition(":")[0], command)
