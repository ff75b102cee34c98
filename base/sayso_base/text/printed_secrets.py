"""Finds the secrets in a tool's output that only their place gives away, and tells them from source code.

`API_TOKEN=dummy-value-123` is a secret, and `token = next_token` is not. The name alone cannot say which, so the value
has to read as no program's words. Output runs to megabytes, so every search starts from a fixed string.
"""

import re
from collections.abc import Callable, Iterator

_Place = tuple[int, int]

_NAME_ENDS = tuple(
    re.compile(rf"""{word}(?=\\?["']?[ \t]{{0,40}}[:=])""")
    for word in ("token", "secret", "pass(?:word|wd|phrase)?", "pwd", "credentials?", "key(?:_base)?")
)
_NAME = re.compile(r"[\w-]*+")
_GIVEN = re.compile(
    r"""\\?["']?(?P<sign>=|[ \t]*+(?::=|=>|[:=])[ \t]*+)
    (?: (?P<quote>\\?["'])(?P<quoted>[^"'\\\r\n]{1,4096}+)(?P=quote)
      | (?P<bare>[^\s"'`\\&;,<>(){}\[\]=:]++={0,2}+)(?![(\[{<]|:/) )""",
    re.VERBOSE,
)
_REST_OF_VARIABLE = re.compile(r"[^\s\"'`\\]{1,100}+(?=[\r\n]|\Z)")
_IN_A_URL = re.compile(r"""://[^\s/:@'"\[,]{0,200}+:([^\s/@'"`<>\\\[\]]{1,500}+)@""")
_IN_A_HEADER = tuple(
    re.compile(rf"{lead} ([\w.~+/=-]{{8,}})") for lead in ("bearer", "authorization: (?:basic|token|bot)")
)

_STANDS_IN = re.compile(
    r"\A(?:[~.$%@!*-]|/[a-z]|(?:true|false|none|null|undefined|required|(?:my)?(?:pass(?:word|wd)?|pwd?|secret|token))\Z)"
    r"|your|example|placeholder|change[_-]?me|redacted|masked|xxxx|\*\*\*|\.\.\.|://|[{<`]|\$\(|%[s(]",
    re.IGNORECASE,
)
# An agent must hand these back to get the next page. In capitals, they are the names of real secrets.
_CURSOR = re.compile(
    r"-*(?:(?:next|prev|previous)[_-]?(?:page|continuation|forward|backward|sync)?|page|continuation|pagination|starting)"
    r"[_-]?token"
)
_VERSION = re.compile(r"[\^=v]?\d{1,4}\.\d{1,4}\.\d{1,4}(?:[.-]?(?:alpha|beta|rc|dev|next|canary|pre|post|a|b)[\d.]*)?")
_TOKEN = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[\w.~+/=:!@#$%^&*-]{8,}", re.ASCII)
_CODE = re.compile(r"[A-Za-z_][\w.]*:?|0x[0-9a-fA-F]{1,16}")
_CONSTANT = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Za-z_]+(?:\.[A-Za-z_]+)+")
_DIGITS = re.compile(r"[0-9]+")
_BASE64 = re.compile(r"(?=.*[A-Z])(?=.*[a-z])(?=.*[0-9])[A-Za-z0-9+/]{32,}={0,2}")

_KEY_START = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
# Lines may be numbered, quoted, indented or in a diff, and a few headers may come first.
_KEY_LINE = re.compile(r"(?:\\[nr]|[^-]|-(?!----)){0,200}?(?!(?<=\\)[nr]|(?<=\n)\+)([A-Za-z0-9+/]{40,}+={0,2})")
_KEY_TAIL = re.compile(
    r"(?:\\[nr]|[^A-Za-z/]){1,30}?(?!(?<=\\)[nr]|(?<=\n)\+)([A-Za-z0-9+/]{2,39}+={0,2})(?:\\[nr]|[^A-Za-z]){1,30}?-----END"
)


def find_printed(text: str, is_secret_name: Callable[[str], bool]) -> Iterator[_Place]:
    """The start and end of each secret that follows a name, or is in a URL, a header or a private key."""
    # Unlike `text.lower()`, this keeps every character in its place.
    lower = text.encode("ascii", "replace").lower().decode()
    yield from _after_names(text, lower, is_secret_name)
    for match in _IN_A_URL.finditer(text):
        if not _STANDS_IN.search(match[1]):
            yield match.span(1)
    yield from _in_headers(text, lower)
    yield from _private_keys(text)


def _after_names(text: str, lower: str, is_secret_name: Callable[[str], bool]) -> Iterator[_Place]:
    for pattern in _NAME_ENDS:
        for hint in pattern.finditer(lower):
            given = _GIVEN.match(text, hint.end())
            if given is None:
                continue
            name = _name_before(text, hint.end())
            if _is_public(name):
                continue
            if place := _secret_in(given, name, is_secret_name(name)):
                yield place


def _name_before(text: str, end: int) -> str:
    backwards = _NAME.match(text[max(0, end - 80) : end][::-1])
    if backwards is None:
        return ""
    return backwards[0][::-1]


def _in_headers(text: str, lower: str) -> Iterator[_Place]:
    for pattern in _IN_A_HEADER:
        for match in pattern.finditer(lower):
            value = text[match.start(1) : match.end(1)]
            is_basic_login = " basic " in match[0] and value != value.lower()
            if (is_basic_login or _is_token(value)) and not _CONSTANT.fullmatch(value):
                yield match.span(1)


def _is_public(name: str) -> bool:
    """Whether this names a public key or a paging cursor."""
    if "public" in name.lower():
        return True
    return not name.isupper() and bool(_CURSOR.fullmatch(name.lower()))


def _secret_in(given: re.Match[str], name: str, is_secret: bool) -> _Place | None:
    """Where the secret is in a match of `_GIVEN`, or None if the value is no secret."""
    group = "quoted" if given["quote"] else "bare"
    value = given[group]
    place = given.span(group)
    is_variable = name.isupper() and given["sign"] == "="
    if not is_secret:
        # `STRIPE_KEY` may be a secret, and `CACHE_KEY` is none.
        is_key = name.endswith("_KEY") and len(value) >= 12
        if is_key and _is_token(value) and (is_variable or _is_random(value)):
            return place
        return None
    if is_variable and not given.string.startswith((",\n", ", ", ",\r", ")\n", ")\r"), given.end()):
        return _secret_in_variable(given, name, place)
    # A package may be named `jsonwebtoken`.
    if not _is_token(value) or _VERSION.fullmatch(value):
        return None
    if given["quote"] or not _CODE.fullmatch(value) or _is_random(value) or _is_bare_data(given, name):
        return place
    return None


def _secret_in_variable(given: re.Match[str], name: str, place: _Place) -> _Place | None:
    """For `NAME=value`, as `env` prints it and as a `.env` file has it."""
    start, end = place
    if not given["quote"]:
        # `env` quotes nothing, so a password runs to the end of its line.
        rest = _REST_OF_VARIABLE.match(given.string, end)
        if rest and rest[0].strip(",;)]}"):
            end = rest.end()
    value = given.string[start:end]
    if len(value) < 6 or _STANDS_IN.search(value) or _CONSTANT.fullmatch(value):
        if not _BASE64.fullmatch(value):
            return None
    elif value.isdigit() and "PASS" not in name:
        return None
    return start, end


def _is_bare_data(given: re.Match[str], name: str) -> bool:
    """A bare word may be a variable or a type, except in YAML, a query string or a command's option."""
    value = given["bare"]
    sign = given["sign"]
    end = given.end("bare")
    before = given.string[max(0, given.start() - len(name) - 1) : given.start()]
    is_yaml = sign.strip() == ":" and value.isalnum() and (value.islower() or name.isupper())
    ends_line = given.string[end : end + 1] in "\r\n"
    is_option = name.startswith("--") or (sign == "=" and before.startswith(("?", "&")))
    return (is_yaml and ends_line) or is_option


def _is_token(value: str) -> bool:
    return bool(_BASE64.fullmatch(value) or (_TOKEN.fullmatch(value) and not _STANDS_IN.search(value)))


def _is_random(value: str) -> bool:
    """A name in a program has a number or two in it at most."""
    return (len(value) >= 12 and len(_DIGITS.findall(value)) >= 3) or bool(_BASE64.fullmatch(value) and "/" in value)


def _private_keys(text: str) -> Iterator[_Place]:
    for header in _KEY_START.finditer(text):
        at = header.end()
        while line := _KEY_LINE.match(text, at):
            yield line.span(1)
            at = line.end()
        if at > header.end() and (tail := _KEY_TAIL.match(text, at)):
            yield tail.span(1)
