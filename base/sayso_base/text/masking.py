"""Finds secrets in text and hides them, without ever hiding code.

A value is taken for a secret by its form (a GitHub token) or by its place (after `password=`). An agent chooses its
own text, so it could put a command or a path in such a place to keep it from the approver. So a value found by place
stays visible if it expands, reads as a path or a command, or is a variable that the text goes on to use.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeVar

from sayso_base.text.printed_secrets import find_printed

T = TypeVar("T")

MASK = "[masked]"


class Found(Enum):
    """What gave a secret away: its own form, the name that it is given to, or the option before it."""

    BY_FORM = auto()
    BY_NAME = auto()
    AFTER_FLAG = auto()


@dataclass(frozen=True)
class Span:
    """Where a secret is in a text."""

    start: int
    end: int
    found: Found
    lead: int
    """Where the name or flag that gave it away starts."""
    inert: bool = True
    """False if a shell that read the value a second time, as `eval` and `ssh` do, could find a command in it."""


_FORMS = re.compile(
    r"""(?<![A-Za-z0-9_-])(?:
      gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w-]{20,}
    | xox[abeprs]-[A-Za-z0-9-]{10,} | xapp-[A-Za-z0-9-]{10,}
    | sk-(?=[\w-]{0,200}?[A-Za-z0-9]{20})[\w-]{20,} | [rs]k_(?:live|test)_[A-Za-z0-9]{16,} | whsec_[A-Za-z0-9+=]{16,}
    | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{35} | npm_[A-Za-z0-9]{36} | pypi-[\w-]{50,} | hf_[A-Za-z0-9]{30,}
    | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,} | sayso_[0-9a-f]{48}
    ) | (?<![0-9])[0-9]{8,10}:AA[\w-]{33}
      | (?<=hooks\.slack\.com/services/)[A-Z0-9]+/[A-Z0-9]+/[A-Za-z0-9]+""",
    re.VERBOSE | re.ASCII,
)
# One of these starts each of the forms above, or stands at a known distance. They are far quicker to look for.
_FORM_STARTS = tuple(
    re.compile(start)
    for start in (
        *("gh[pousr]_", "github_pat_", "glpat-", "xox", "xapp-", "sk[-_]", "rk_", "whsec_", "A(?:[KS]IA|Iza)"),
        *("npm_", "pypi-", "hf_", "eyJ", "sayso_"),
    )
)
_FORM_MIDDLES = re.compile(r":AA[\w-]{33}"), re.compile(r"hooks\.slack\.com/services/")
_KEY_BLOCK = re.compile(r"PRIVATE KEY-----((?:(?:\r?\n|\\n)[ \t]*[A-Za-z0-9+/=]{4,}+(?=\r?\n|\\n|\Z))+)")
_KEY_LINE = re.compile(r"(?:\n|\\n)[ \t]*([A-Za-z0-9+/=]+)")

_SECRET_WORD = (
    r"(?:token|secret|pass(?:word|wd|phrase)|(?<![a-z])pass|(?<=_)pwd|credentials?|key_base|(?-i:_KEY(?==\S{12}))"
    r"|(?:api|access|secret|private|auth|signing|encryption|master|license|sayso)[_-]?key)"
)
_SECRET_NAME = re.compile(rf"{_SECRET_WORD}\Z", re.IGNORECASE)
_BARE = r"""[^\s'"`$;|&<>(){}\[\]*?\\,]++(?![`$({\[*?\\])"""
_VALUE = rf"""(?:'(?P<single>[^'\n]{{1,500}})'|\\?"(?P<double>[^"\n`$\\]{{1,500}})\\?"|(?P<bare>{_BARE}))"""
_GIVEN_AS = r"""(?:=|\\?["']?(?:: ?| = ?)(?=\\?["'])|(?::| =) (?=\S{0,200}[0-9]))"""
_PLACES = (
    (Found.BY_NAME, re.compile(rf"{_SECRET_WORD}{_GIVEN_AS}{_VALUE}", re.I)),
    (
        Found.BY_NAME,
        re.compile(rf"(?:authorization: ?(?:bearer|basic|token|bot) |\bbearer (?=\S{{16}})){_VALUE}", re.I),
    ),
    (Found.BY_NAME, re.compile(r"""://[^\s/:@'"]{0,200}:(?P<bare>[^\s/@'"`$;|&<>()\\]{1,500})@""")),
    (Found.AFTER_FLAG, re.compile(rf"(?<!\S)--[a-z-]{{0,30}}?{_SECRET_WORD} (?!-){_VALUE}", re.I)),
    (Found.AFTER_FLAG, re.compile(rf"""\bcurl [^\n;|&]{{0,300}}?(?<= )(?:-u ?|--user[ =])["']?[\w.@-]+:{_VALUE}""")),
    (Found.AFTER_FLAG, re.compile(rf"\b(?:mysql\w*|mariadb) [^\n;|&]{{0,300}}?(?<= )-p{_VALUE}")),
)
# A plan lines up its `=` signs, and gives a changed value after an arrow.
_PLAN_INDENT = r"[ \t]*+(?:[-+~] ++)?"
_PLAN_NAME = rf"[\w.-]{{0,80}}?{_SECRET_WORD}(?:_string)?"
_PLAN_VALUE = r'"((?:[^"\\\n]|\\.){1,500})"'
_IN_A_PLAN = re.compile(
    rf'^{_PLAN_INDENT}(?:"?{_PLAN_NAME}"?|name ++= "{_PLAN_NAME}"\n{_PLAN_INDENT}value)'
    rf" ++= {_PLAN_VALUE}(?: -> {_PLAN_VALUE})?",
    re.IGNORECASE | re.MULTILINE,
)
# A diff puts a sign before a key's lines.
_KEY_IN_A_DIFF = re.compile(r"PRIVATE KEY-----(?:\r?\n[-+ ] *+[A-Za-z0-9+/=]{4,}+(?=\r?\n|\Z))+")
_KEY_LINE_IN_A_DIFF = re.compile(r"\n[-+ ] *+([A-Za-z0-9+/=]{16,})")
# Every pattern above needs one of these, in lower case. Most text has none, and is passed over at once.
_CLUE = re.compile(
    "token|secret|pass|pwd|credential|key|authorization|bearer|://[^/@]*+@|curl |mysql|mariadb|:aa|hooks.slack|"
    + "|".join(start.pattern.lower() for start in _FORM_STARTS)
)
_SHORT = 200
"""In a longer result, looking for a clue takes more time than looking for the secrets."""
_AWS_SECRET = re.compile(r"(?=.*[A-Z])(?=.*[0-9])[A-Za-z0-9+/]{40}")
_PATH_OR_CODE = re.compile(r"\A[/~.=-]|\A[a-z_]+(?:\.[a-z_]+)+\Z|\.\.|://|\$[({]|`|\s.*[-/;|&<>$=.]|[/;|&<>$].*\s")
_PLAIN_WORDS = frozenset({"true", "false", "none", "null", "yes", "no", "0", "1", MASK})
_SHELL_SYNTAX = re.compile(r"[\s;|&<>]")
_IN_A_PATH = re.compile(r"/[\w.-]*\Z")
_STARTS_A_LINE = re.compile(r"""(?:\A|(?<!\\)\n)[ \t{]*(?:export )?["']?[\w.-]*\Z""")
_MARKDOWN = re.compile(r"`|[*?](?=[*?.,;:!)`]{0,8}(?:\s|\Z))|(?<![^\s*])\*")
_NAME_BEFORE = re.compile(r"\w{0,100}\Z")
_USE = re.compile(
    rf"(?P<as_secret>(?:bearer |basic |\bx-[\w-]{{1,40}}: |{_SECRET_WORD}(?:=|: ?| )|://[\w.-]+:|-u \"?[\w.@-]+:)\"?)?"
    r"(?:\$\{?|printenv )(?P<name>\w+)",
    re.IGNORECASE,
)


def mask(text: str) -> str:
    """Hides the secrets in text that a person will read, except any that could conceal a command."""
    if _is_clueless(text):
        return text
    return hide(text, (span for span in find_secrets(text) if _is_data(text, span)))


def mask_prose(text: str) -> str:
    """`mask` for what is said and never run, such as a plan. A backtick or a `*` there is Markdown, not code."""
    if _is_clueless(text):
        return text
    spans = [span for span in find_secrets(text) if _is_data(text, span)]
    # Each reading keeps the text's length, so its spans fit the text.
    for stand_in in ("'", " "):
        reading = _MARKDOWN.sub(stand_in, text)
        spans += [span for span in find_secrets(reading) if span.inert]
    return hide(text, spans)


def mask_file(text: str) -> str:
    """`mask` for a whole file, which also knows how a Terraform plan and a diff set out their secrets."""
    if _is_clueless(text):
        return text
    spans = []
    for match in _IN_A_PLAN.finditer(text):
        for group in (1, 2):
            if match[group] and _could_be_secret(match[group]):
                spans.append(Span(*match.span(group), Found.BY_NAME, match.start()))
    for block in _KEY_IN_A_DIFF.finditer(text):
        for line in _KEY_LINE_IN_A_DIFF.finditer(text, *block.span()):
            spans.append(Span(*line.span(1), Found.BY_FORM, line.start(1)))
    return mask(hide(text, spans))


def mask_script(text: str) -> str:
    """`mask` for a file that is run. What looks like a quoted value there may lie between two strings, and be code."""
    return hide(text, (span for span in find_secrets(text) if span.inert))


def _is_data(text: str, span: Span) -> bool:
    return span.inert or bool(_STARTS_A_LINE.search(text, max(0, span.lead - 100), span.lead))


def mask_result(text: str) -> str:
    """Hides the secrets in what a tool returns. An agent edits files from that, so source code is left alone."""
    if len(text) <= _SHORT and not has_clue(text):
        return text
    spans = [Span(start, end, Found.BY_FORM, start) for start, end in _forms_in_bulk(text)]
    spans += [Span(start, end, Found.BY_NAME, start) for start, end in find_printed(text, is_secret_name)]
    return hide(text, spans)


def _forms_in_bulk(text: str) -> Iterator[tuple[int, int]]:
    """The spans of `_FORMS`, found quickly enough for megabytes of text."""
    for pattern in _FORM_STARTS:
        for hint in pattern.finditer(text):
            at = hint.start()
            if match := _FORMS.match(text, at):
                yield match.span()
            # In JSON, the `n` of a line break stands right before it.
            elif text.endswith(("\\n", "\\t"), 0, at) and (match := _FORMS.match(text[at : at + 4096])):
                yield at, at + match.end()
    for pattern in _FORM_MIDDLES:
        for hint in pattern.finditer(text):
            if match := _FORMS.search(text, max(0, hint.start() - 10), hint.end() + 100):
                yield match.span()


def is_secret_name(name: str) -> bool:
    """Whether a variable, key or header is named as secrets are, such as `DB_PASSWORD` or `apiKey`."""
    return bool(_SECRET_NAME.search(name[-40:]))


def _is_secret_field(name: str, value: str) -> bool:
    """Whether a named value, such as a tool's argument, should be hidden whole."""
    return is_secret_name(name) and len(value) <= 500 and _could_be_secret(value)


def mask_data(value: object, name: str = "") -> object:
    """JSON data, masked string by string. Once it is serialised, its escapes would hide secrets from the patterns."""
    if isinstance(value, str):
        if _is_secret_field(name, value):
            return MASK
        return mask(value)
    if isinstance(value, dict):
        return distinct((mask(key), mask_data(each, key)) for key, each in value.items())
    if isinstance(value, list):
        return [mask_data(each, name) for each in value]
    return value


def distinct(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """The pairs as a dict. Names that masking has made alike are numbered, so that no value is lost."""
    found: dict[str, T] = {}
    for name, value in pairs:
        while name in found:
            name += f" ({len(found) + 1})"
        found[name] = value
    return found


def hide(text: str, spans: Iterable[Span]) -> str:
    """Replaces each span with `MASK`. Spans that overlap share one."""
    pieces = []
    done = 0
    for span in sorted(spans, key=lambda span: span.start):
        if span.start >= done:
            pieces += [text[done : span.start], MASK]
        done = max(done, span.end)
    return "".join(pieces) + text[done:]


def find_secrets(text: str) -> Iterator[Span]:
    """Every secret that its form or its place gives away. The spans are in no order, and may overlap."""
    if _is_clueless(text):
        return
    for match in _FORMS.finditer(text):
        yield Span(*match.span(), Found.BY_FORM, match.start())
    for block in _KEY_BLOCK.finditer(text):
        for line in _KEY_LINE.finditer(text, *block.span(1)):
            # A short line could as well be a command.
            if len(line[1]) >= 16:
                yield Span(*line.span(1), Found.BY_FORM, line.start(1))
    used: set[str] | None = None
    for found, pattern in _PLACES:
        for match in pattern.finditer(text):
            group = match.lastgroup or ""
            in_a_path = match[0][0].isalpha() and _IN_A_PATH.search(text, max(0, match.start() - 100), match.start())
            if (in_a_path and found is Found.BY_NAME) or not _could_be_secret(match[group]):
                continue
            if used is None:
                used = {use["name"] for use in _USE.finditer(text) if not use["as_secret"]}
            if _variable(text, match) not in used:
                is_inert = not _SHELL_SYNTAX.search(match[group])
                yield Span(*match.span(group), found, match.start(), is_inert)


def has_clue(text: str) -> bool:
    """Whether the text has any of the words or prefixes by which a secret is found."""
    return bool(_CLUE.search(text.lower()))


def _is_clueless(text: str) -> bool:
    # Patterns that ignore case also take a few letters outside ASCII for plain ones.
    return text.isascii() and not has_clue(text)


def _could_be_secret(value: str) -> bool:
    if _AWS_SECRET.fullmatch(value):
        return True
    return bool(value) and value.lower() not in _PLAIN_WORDS and not _PATH_OR_CODE.search(value)


def _variable(text: str, match: re.Match[str]) -> str:
    """The whole name in `NAME=value`."""
    end = match.start() + len(match[0].partition("=")[0])
    name = _NAME_BEFORE.search(text[max(0, end - 100) : end])
    return name[0] if name else ""
