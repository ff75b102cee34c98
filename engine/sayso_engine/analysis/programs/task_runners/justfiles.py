"""Reads a justfile, and those that it imports, into recipes and variables. Expressions are kept as their tokens."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sayso_engine.analysis.paths import absolute
from sayso_engine.analysis.programs.task_runners.task_files import first_there, folder_of, text_of
from sayso_engine.analysis.programs.task_runners.tasks import Runner

NAMES = ("justfile", "Justfile", ".justfile", "JUSTFILE", ".Justfile")
Tokens = list[str]

_TOKEN = re.compile(
    r"""[ \t]++|\\\n|\#[^\n]*+|(
    [xf]?(?:'''.*?(?:'''|\Z)|\"\"\".*?(?:\"\"\"|\Z)|'[^']*+'?|"(?:[^"\\]|\\.)*+"?)
    |```.*?(?:```|\Z)|`[^`]*+`?|[A-Za-z_][\w-]*+(?:::[\w-]++)*+|:=|[=!][=~]|&&|\|\||.)""",
    re.VERBOSE | re.DOTALL,
)
_BODY = re.compile(r"(?:[ \t][^\n]*+\n?|\n)*+")
_OPENERS = frozenset("([{")
_CLOSERS = frozenset(")]}")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_OTHER_SYSTEMS = frozenset({"windows", "openbsd", "freebsd", "netbsd", "dragonfly"})
_THESE_SYSTEMS = frozenset({"unix", "linux", "macos"})


class Parameter(NamedTuple):
    """One of a recipe's parameters."""

    name: str
    default: Tokens
    takes_the_rest: bool
    is_exported: bool


class Dependency(NamedTuple):
    """A recipe that runs before or after another."""

    name: str
    arguments: Tokens
    is_after: bool


@dataclass
class Recipe:
    """One recipe, with its lines as they are written."""

    name: str
    file: str
    parameters: list[Parameter]
    dependencies: list[Dependency]
    attributes: dict[str, list[str]]
    body: str


@dataclass
class Justfile:
    """One module: a justfile with all that it imports."""

    path: str
    recipes: dict[str, list[Recipe]] = field(default_factory=dict)
    """A name has several if they are for different systems."""
    variables: dict[str, Tokens] = field(default_factory=dict)
    exported: set[str] = field(default_factory=set)
    aliases: dict[str, str] = field(default_factory=dict)
    settings: dict[str, list[str]] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)
    default: str = ""

    def is_set(self, setting: str) -> bool:
        """Whether a setting that is on or off is on."""
        return self.settings.get(setting, ["false"]) != ["false"]


def read_justfile(runner: Runner, path: str) -> Justfile:
    """The module in a file."""
    justfile = Justfile(path)
    paths = [path]
    for each in paths:
        for imported in _read_into(justfile, runner, each):
            runner.analysis.spend(len(paths))
            if imported not in paths:
                paths.append(imported)
    return justfile


def _read_into(justfile: Justfile, runner: Runner, path: str) -> list[str]:
    """Add what one file defines, and return the files that it imports. What is defined nearer the top wins."""
    text = text_of(runner.analysis, path, runner.command)
    runner.analysis.spend(len(text) // 2)
    imports = []
    attributes: dict[str, list[str]] = {}
    for tokens, body in _statements(text):
        runner.analysis.spend(10 + 2 * len(tokens))
        match tokens:
            case ["[", *inside, "]"]:
                attributes |= _attributes(inside)
                continue
            case ["alias", name, ":=", target]:
                justfile.aliases[name] = target
            case ["export", name, ":=", *value]:
                justfile.exported.add(name)
                justfile.variables.setdefault(name, value)
            case [name, ":=", *value]:
                justfile.variables.setdefault(name, value)
            case ["set", name, *value] if ":" not in value:
                justfile.settings[name] = [literal(each) for each in value[1:] if each not in "[,]"]
            case ["import", *rest] if rest and ":" not in rest:
                imports.append(_path_in(runner, rest[-1], path))
            case ["mod", "?", name, *rest] | ["mod", name, *rest] if ":" not in (name, *rest):
                justfile.modules[name] = _module_file(runner, name, rest, path)
            case _ if ":" in tokens:
                _add_recipe(justfile, _recipe(tokens, path, attributes, body))
        attributes = {}
    return imports


def _statements(text: str) -> Iterator[tuple[Tokens, str]]:
    """The tokens of each statement, with the indented lines after it."""
    tokens: Tokens = []
    depth = 0
    at = 0
    while found := _TOKEN.match(text, at):
        at = found.end()
        token = found[1]
        if token == "\n" and depth <= 0 and tokens:
            body = _BODY.match(text, at)
            if body and ":" in tokens and tokens[0] != "[":
                at = body.end()
            yield tokens, text[found.end() : at]
            tokens = []
            depth = 0
        elif token and token != "\n":
            tokens.append(token)
            depth += _nesting(token)
    if tokens:
        yield tokens, ""


def _nesting(token: str) -> int:
    if token in _OPENERS:
        return 1
    if token in _CLOSERS:
        return -1
    return 0


def _attributes(tokens: Tokens) -> dict[str, list[str]]:
    attributes: dict[str, list[str]] = {}
    values: list[str] = []
    for token in tokens:
        if is_string(token):
            values.append(literal(token))
        elif token[0].isalpha():
            values = attributes.setdefault(token, [])
    return attributes


def _path_in(runner: Runner, token: str, file: str) -> str:
    name = literal(token)
    if name.startswith("~/"):
        name = runner.analysis.places.home + name[1:]
    return absolute(name or ".", folder_of(file))


def _module_file(runner: Runner, name: str, rest: Tokens, file: str) -> str:
    inside = ("mod.just", *NAMES)
    if rest:
        path = _path_in(runner, rest[-1], file)
        return first_there(runner.analysis, path, inside) or path
    return first_there(runner.analysis, folder_of(file), [f"{name}.just", *(f"{name}/{each}" for each in inside)])


def _add_recipe(justfile: Justfile, recipe: Recipe) -> None:
    attributes = recipe.attributes.keys()
    if attributes & _OTHER_SYSTEMS and not attributes & _THESE_SYSTEMS:
        return
    earlier = justfile.recipes.get(recipe.name)
    if earlier and attributes & _THESE_SYSTEMS:
        earlier.append(recipe)
    elif not earlier or earlier[0].file == recipe.file:
        justfile.recipes[recipe.name] = [recipe]
    if "default" in attributes or (not justfile.default and recipe.file == justfile.path):
        justfile.default = recipe.name


def _recipe(tokens: Tokens, path: str, attributes: dict[str, list[str]], body: str) -> Recipe:
    if tokens[0] == "@":
        tokens = tokens[1:]
    colon = tokens.index(":")
    parameters = _parameters(tokens[1:colon])
    dependencies = _dependencies(tokens[colon + 1 :])
    return Recipe(tokens[0], path, parameters, dependencies, attributes, textwrap.dedent(body).strip("\n"))


def _parameters(tokens: Tokens) -> list[Parameter]:
    parameters = []
    marks: set[str] = set()
    at = 0
    while at < len(tokens):
        token = tokens[at]
        at += 1
        if token in ("*", "+", "$"):
            marks.add(token)
            continue
        default: Tokens = []
        if tokens[at : at + 1] == ["="]:
            end = _end_of_value(tokens, at + 1)
            default = tokens[at + 1 : end]
            at = end
        elif "*" in marks:
            default = ["''"]
        parameters.append(Parameter(token, default, bool(marks - {"$"}), "$" in marks))
        marks = set()
    return parameters


def _dependencies(tokens: Tokens) -> list[Dependency]:
    dependencies = []
    is_after = False
    at = 0
    while at < len(tokens):
        end = at + 1
        if tokens[at] == "&&":
            is_after = True
        elif tokens[at] == "(":
            end = _end_of_value(tokens, at)
            dependencies.append(Dependency("".join(tokens[at + 1 : at + 2]), tokens[at + 2 : end - 1], is_after))
        else:
            dependencies.append(Dependency(tokens[at], [], is_after))
        at = end
    return dependencies


def _end_of_value(tokens: Tokens, start: int) -> int:
    """Where one token, one call or one group in brackets ends."""
    if tokens[start + 1 : start + 2] == ["("] and tokens[start][0].isalpha():
        start += 1
    depth = 0
    for at in range(start, len(tokens)):
        depth += _nesting(tokens[at])
        if depth <= 0:
            return at + 1
    return len(tokens)


def tokens_in(text: str) -> Tokens:
    """The tokens of an expression."""
    return [token for token in _TOKEN.findall(text) if token.strip()]


def is_string(token: str) -> bool:
    """Whether a token is text in quotes."""
    return token[-1:] in ("'", '"') and token[0] != "`"


def literal(token: str) -> str:
    """The text that a string or a backtick holds. Any other token stands for itself."""
    quote = token[-1:]
    if quote not in ("'", '"', "`"):
        return token
    token = token.lstrip("xf")
    if token.startswith(quote * 3):
        text = textwrap.dedent(token[3:-3]).removeprefix("\n")
    else:
        text = token[1:-1]
    if quote == '"':
        return _ESCAPE.sub(lambda found: _ESCAPES.get(found[1], found[1]), text)
    return text
