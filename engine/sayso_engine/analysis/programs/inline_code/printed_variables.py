"""Finds the variables that code in another language prints or sends. It goes by tokens, so it suits any language."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from sayso_engine.analysis.programs.env_loading import load_file
from sayso_engine.analysis.secret_flows import FROM_ENV_FILE
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.secret_variables import all_secrets, load_any, variable_named
from sayso_engine.analysis.shell.values import NO_SOURCES
from sayso_engine.model.acts import UNKNOWN, Command, Sign, Source

_MENTIONS_VARIABLES = re.compile(r"[.$]env\b|environ|getenv|dotenv|ENV|\0")
_LOADS = re.compile(r"load_dotenv|dotenv[\w/-]*['\"]|[dD]otenv(?:\.|::)|loadEnvFile|read_env\(")
_NAMED_FILE = re.compile(r"""['"]([\w./-]{0,200}\.env[\w.-]{0,40})['"]""")
_VARIABLE = (
    r"(?:\b(?:os\.)?(?:environ|getenv)\b|\b(?:process|Bun|Deno|meta)\.env\b|\bget_key\b|[$%]?\b_?ENV\b|\.parsed\b|\$env:)"
    r"(?:(?:\.get|\.fetch)?\s?[(\[{]\s?\\?['\"](?P<quoted>\w++)\\?['\"]|\{(?P<braced>\w++)|(?:\.|(?<=:))(?P<dotted>\w++)\b(?!\())?"
)
_TOKEN = re.compile(
    rf"(?P<variable>{_VARIABLE})|(?P<word>[$@]?\w++)|(?P<sign>[=!]==?|=>|!!|\?(?![?.])|[()\[\]{{}};\n=\0])"
    r"""|(?P<string>'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?|`(?:[^`\\]|\\.)*+`?)"""
)
_INTERPOLATED = re.compile(r"\{([^{}]*+)\}|(\$\w++(?:\{\w++\})?|\0)")
_PRINTS = re.compile(
    r"print\w*|pprint|pp?|puts|say|echo|log|info|warn(?:ing)?|error|debug|dir|table|write|dump|exit|die|var_dump|raise"
)
_PRINT_STATEMENTS = frozenset({"print", "puts", "p", "pp", "say", "echo", "printf", "die"})
_DECLARES = frozenset({"const", "let", "var", "my"})
_LOOPS = frozenset({"for", "foreach", "forEach", "each", "entries", "values", "items"})
_SEARCHES = re.compile(r"(?:['\"] (?:not )?in |import )\Z")
_SENDS = frozenset({"fetch", "post", "put", "patch", "get", "urlopen", "Request", "request"})
_KEEPS_THE_TEXT = re.compile(
    r"|str|String|repr|dict|list|tuple|sorted|reversed|format|join|dumps|stringify|inspect|entries|values|items|from"
    r"|json_encode|\w*encode\w*|btoa|pformat|sprintf|replace|URLSearchParams|for|in|map"
)
_TESTS_WHAT_FOLLOWS = frozenset({"!!", "if", "not", "typeof"})
_ONLY_TESTS = frozenset({"==", "===", "!=", "!==", "?", "is"})
_REMOTE_URL = re.compile(r"https?://(?!localhost\b|127\.|0\.0\.0\.0|\[::1\])[\w-]")


class _Use(Enum):
    PRINTED = auto()
    SENT = auto()
    KEPT = auto()
    """In the names that the statement assigns."""
    USED_UP = auto()


@dataclass
class _Reading:
    """What is known part of the way through some code."""

    scope: Scope
    outermost: _Use
    uses: list[_Use]
    """What becomes of a value within each open bracket."""
    aliases: dict[str, frozenset[str]] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    """The names so far in this statement that are being assigned, or may turn out to be."""
    is_assigning: bool = False
    is_printing: bool = False
    """Whether this statement has printed. In a comprehension, that comes before what is gone through."""
    is_looping: bool = False
    """Whether this statement has had a word such as `for`."""
    looped: frozenset[str] = NO_SOURCES
    """The secrets of a whole environment that the code goes through. Whatever it then prints may be one."""
    printed: frozenset[str] = NO_SOURCES
    sent: frozenset[str] = NO_SOURCES

    def meet(self, sources: frozenset[str]) -> None:
        use = self.uses[-1]
        if use is _Use.PRINTED:
            self.printed |= sources
        elif use is _Use.SENT:
            self.sent |= sources
        elif use is _Use.KEPT and self.is_assigning:
            self.scope.analysis.spend(len(self.names))
            self.aliases.update({name: sources | self.aliases.get(name, NO_SOURCES) for name in self.names})


def printed_by_code(scope: Scope, command: Command, code: str) -> frozenset[str]:
    """The sources of the variables that code prints. Those that it sends to another machine get their sign here."""
    analysis = scope.analysis
    if not _MENTIONS_VARIABLES.search(code):
        return NO_SOURCES
    analysis.spend(10 + len(code))
    if _LOADS.search(code):
        scope = scope.subshell()
        _load(scope, command, code)
    outermost = _Use.KEPT
    if command.program in ("node", "bun") and command.arguments.has("-p", "--print"):
        outermost = _Use.PRINTED
    reading = _Reading(scope, outermost, [outermost])
    tokens = list(_tokens(code))
    for at, token in enumerate(tokens):
        before = "".join(each[0] for each in tokens[max(at - 1, 0) : at])
        after = [each[0] for each in tokens[at + 1 : at + 3]]
        _read(reading, token, before, after)
    if not FROM_ENV_FILE.isdisjoint(reading.sent) and _REMOTE_URL.search(code):
        analysis.sign(Sign.SENDS_SECRET, command)
        analysis.stake(f"Sends a value from {analysis.secrets.file} to another machine", command)
    return reading.printed - {Source.SECRET_VARIABLE}


def _load(scope: Scope, command: Command, code: str) -> None:
    names = _NAMED_FILE.findall(code) or [".env"]
    for name in dict.fromkeys(names):
        load_file(scope, command, scope.analysis.path(name, command))
    if "find_dotenv" in code:
        load_any(scope, frozenset([Source.ENV_SECRET]))


def _tokens(code: str) -> Iterator[re.Match[str]]:
    """A string gives the tokens of what may be interpolated into it."""
    for token in _TOKEN.finditer(code):
        if not token["string"]:
            yield token
            continue
        for part in _INTERPOLATED.finditer(token[0]):
            yield from (each for each in _TOKEN.finditer(part[1] or part[2] or "") if not each["string"])


def _read(reading: _Reading, token: re.Match[str], before: str, after: list[str]) -> None:
    text = token[0]
    if token["variable"]:
        _read_variable(reading, token, before, after)
    elif token["word"]:
        if text in reading.aliases and token.string.endswith(".", 0, token.start()):
            return  # An attribute that happens to have the same name.
        _read_word(reading, text, before, after)
    elif text == UNKNOWN:
        reading.meet(reading.scope.analysis.secrets.handed)
    elif text == "(":
        reading.uses.append(_use_in_call(before, reading.uses[-1]))
    elif text in "[{":
        reading.uses.append(reading.uses[-1])
    elif text in ")]}" and len(reading.uses) > 1:
        reading.uses.pop()
    elif text == "=" and reading.uses[-1] is _Use.KEPT:
        reading.is_assigning = True
    elif text in ";\n" and (text == ";" or len(reading.uses) == 1):
        reading.names = []
        reading.is_assigning = False
        reading.is_printing = False
        reading.is_looping = False
        reading.uses[0] = reading.outermost


def _read_variable(reading: _Reading, token: re.Match[str], before: str, after: list[str]) -> None:
    name = token["quoted"] or token["braced"] or token["dotted"]
    if token["quoted"] or token["braced"]:
        # The token has taken in an opening bracket.
        after = after[1:]
    is_tested = before in _TESTS_WHAT_FOLLOWS or not _ONLY_TESTS.isdisjoint(after[:1])
    if name and not is_tested:
        reading.meet(variable_named(reading.scope, name).sources)
    elif not name and after[:1] != ["keys"] and not _is_searched(token):
        sources = all_secrets(reading.scope)
        reading.meet(sources)
        if reading.is_looping or not _LOOPS.isdisjoint(after):
            reading.looped |= sources
            if reading.is_printing:
                reading.printed |= sources
    if token["quoted"] or token["braced"]:
        reading.uses.append(_Use.USED_UP)


def _is_searched(environment: re.Match[str]) -> bool:
    """As in `'KEY' in os.environ`, and in the `import` of its name."""
    start = environment.start()
    return bool(_SEARCHES.search(environment.string, max(start - 24, 0), start))


def _read_word(reading: _Reading, word: str, before: str, after: list[str]) -> None:
    reading.is_looping |= word in _LOOPS
    if _PRINTS.fullmatch(word) and word not in reading.aliases and after[:1] != ["="]:
        reading.is_printing = True
        reading.printed |= reading.looped
        if word in _PRINT_STATEMENTS and after[:1] != ["("]:
            reading.uses[-1] = _Use.PRINTED
    elif word in reading.aliases and before not in _TESTS_WHAT_FOLLOWS and _ONLY_TESTS.isdisjoint(after[:1]):
        reading.meet(reading.aliases[word])
    elif not reading.is_assigning and word not in _DECLARES:
        reading.names.append(word)


def _use_in_call(function: str, outer: _Use) -> _Use:
    if _PRINTS.fullmatch(function):
        return _Use.PRINTED
    if function in _SENDS:
        return _Use.SENT
    if _KEEPS_THE_TEXT.fullmatch(function) or not function.isidentifier():
        return outer
    return _Use.USED_UP
