"""Finds what Python code plainly does, from its syntax tree."""

import ast
import re
import shlex
import warnings
from collections.abc import Iterator
from typing import TypeGuard

from sayso_base.text.masking import is_secret_name
from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.programs.inline_code.any_language import loose_effects
from sayso_engine.analysis.programs.inline_code.effects import (
    CALLS,
    DECODES,
    Effect,
    Meaning,
    Replaces,
    Runs,
    meaning_of_mode,
    takes_a_target,
)
from sayso_engine.analysis.programs.inline_code.python_requests import LIBRARIES, PythonRequests
from sayso_engine.analysis.remote_effects.web_requests import Request
from sayso_engine.model.acts import UNKNOWN, Kind, Sign

_MODULES: dict[Meaning, tuple[str, ...]] = {
    Runs.SHELL_LINE: ("os", "subprocess", "sp", "pty", ""),
    Kind.DELETE: ("os",),
    Kind.MOVE: ("shutil", "os"),
}
"""Functions with these meanings have common names, which count only in these modules. "" is a bare name."""
_PATH_METHODS = ("read_text", "read_bytes", "write_text", "write_bytes", "unlink")
_MAKE_A_TEXT = ("home", "cwd", "getcwd", "expanduser", "resolve", "Path", "str", "text", "join")
_PRINTERS = ("print", "pprint", "dumps")
_FLUSHES = ("flushall", "flushdb", "drop_database")
_TELLING = frozenset([*CALLS, *_FLUSHES, "eval", "replace", "truncate"])
"""The names of all the functions that may have an effect, besides those that print."""
_LEAVES = frozenset({ast.Name, ast.Constant, str, int, bool, type(None)})
_LEAF_FIELDS = ("ctx", "attr", "arg", "op", "ops", "asname", "type_comment", "conversion")
_FIELDS = {
    kind: [field for field in kind._fields if field not in _LEAF_FIELDS]
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
}
"""For each kind of node, the fields that may hold more than leaves."""
_NAMED_VARIABLE = re.compile(r"^os\.(?:getenv|environ)\S*?'(\w+)'\W*$", re.MULTILINE)
_WHOLE_ENVIRONMENT = re.compile(r"(?:dict\()?os\.environ\W*")


class _Names:
    """What a piece of Python assigns to its names."""

    def __init__(self, nodes: list[ast.AST], analysis: Analysis) -> None:
        self._spend = analysis.spend
        self._texts: dict[str, str] = {}
        self._assignments: dict[str, list[ast.Assign]] = {}
        for node in nodes:
            if type(node) is ast.Assign:
                self._note(node)

    def _note(self, assignment: ast.Assign) -> None:
        target = assignment.targets[0]
        if not isinstance(target, ast.Name):
            return
        self._assignments.setdefault(target.id, []).append(assignment)
        if len(assignment.targets) > 1:
            return
        if target.id in self._texts:
            self._texts[target.id] = UNKNOWN
        else:
            self._texts[target.id] = _literal(assignment.value, self)

    def text_of(self, name: str) -> str:
        text = self._texts.get(name, UNKNOWN)
        self._spend(len(text) // 16)
        return text

    def source_of(self, node: ast.AST) -> str:
        self._spend(4 * sum(1 for _ in ast.walk(node)))
        return ast.unparse(node)

    def with_its_inputs(self, call: ast.Call) -> str:
        """A call's text, and that of what was assigned to the names in it."""
        used = dict.fromkeys(each.id for each in ast.walk(call) if isinstance(each, ast.Name))
        given = [assignment for name in used for assignment in self._assignments.get(name, ())]
        return "\n".join(map(self.source_of, [call, *given]))


def python_effects(code: str, analysis: Analysis) -> Iterator[Effect | Request]:
    """What the code plainly does. Code that does not parse is searched by pattern."""
    try:
        nodes = _parsed(code, analysis)
    except (SyntaxError, ValueError, MemoryError, RecursionError) as error:
        if isinstance(error, MemoryError | RecursionError):
            analysis.cut_short()
        yield from loose_effects(code, "python")
        return
    # The commas count the leaves in lists.
    analysis.spend(15 * len(nodes) + 7 * code.count(","))
    telling = _TELLING
    if "environ" in code or "getenv" in code or not code.isascii():
        telling = _TELLING.union(_PRINTERS)
    calls = [node for node in nodes if type(node) is ast.Call and _name_of(node) in telling]
    may_request = any(library in code for library in LIBRARIES)
    if not (calls or may_request):
        return
    names = _Names(nodes, analysis)
    for call in calls:
        yield from _effects_of(call, names)
    if may_request:
        analysis.spend(4 * len(nodes))
        yield from PythonRequests(nodes, lambda node: _literal(node, names), analysis.budget)


def _parsed(code: str, analysis: Analysis) -> list[ast.AST]:
    if code not in analysis.python_nodes:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code.replace(UNKNOWN, "_unknown_"))
        analysis.python_nodes.clear()
        analysis.python_nodes[code] = _branches(tree)
    return analysis.python_nodes[code]


def _branches(tree: ast.AST) -> list[ast.AST]:
    """The nodes in the order of `ast.walk`, but for the leaves. Those are most of them, and this is far quicker."""
    nodes = [tree]
    for node in nodes:
        for field in _FIELDS[type(node)]:
            value = getattr(node, field)
            if type(value) is list:
                for item in value:
                    if type(item) not in _LEAVES:
                        nodes.append(item)
            elif type(value) not in _LEAVES:
                nodes.append(value)
    return nodes


def _name_of(call: ast.Call) -> str:
    if isinstance(call.func, ast.Attribute):
        return call.func.attr
    if isinstance(call.func, ast.Name):
        return call.func.id
    return ""


def _effects_of(call: ast.Call, names: _Names) -> Iterator[Effect]:
    name = _name_of(call)
    if name in _PRINTERS:
        yield from _printed(call, name, names)
        return
    owner = None
    if isinstance(call.func, ast.Attribute):
        owner = call.func.value
    first = ""
    if call.args:
        first = _literal(call.args[0], names)
    module = _module_name(owner, names)
    meaning = CALLS.get(name)

    if name in ("exec", "eval") and owner is None:
        yield Effect(Runs.CODE, names.with_its_inputs(call))
    elif name in _FLUSHES:
        yield Effect(Kind.QUERY, "redis flushall")
    elif name == "dotenv_values" and not call.args:
        yield Effect(Kind.READ, ".env")
    elif name in _PATH_METHODS and owner and module != "os":
        yield Effect(CALLS[name], _literal(owner, names))
    elif name == "open":
        yield _opening(call, owner, first, names)
    elif name in ("rename", "replace") and module != "os" and _is_a_path(owner, call, names):
        yield Effect(Kind.MOVE, _literal(owner, names), first)
    elif name == "replace" and module == "os":
        yield Effect(Kind.MOVE, first, _second(call, names))
    elif name == "truncate" and module == "os":
        yield Effect(Replaces.WRITE, first)
    elif meaning and name not in ("read", "readlines", "rm"):
        if meaning in _MODULES and module not in _MODULES[meaning]:
            return
        target = ""
        if takes_a_target(meaning):
            target = _second(call, names)
        yield Effect(meaning, first, target)
        if name == "urlretrieve":
            yield Effect(Replaces.WRITE, _second(call, names))
        if meaning is Runs.SHELL_LINE and call.args:
            expression = names.source_of(call.args[0])
            if DECODES.search(expression):
                yield Effect(Runs.CODE, expression)


def _printed(call: ast.Call, name: str, names: _Names) -> Iterator[Effect]:
    if not any(map(_may_start_with_os, call.args)):
        return
    if name == "print" and _names_a_secret(call.args, names):
        yield Effect(Sign.PRINTS_SECRET)
    elif call.args and _WHOLE_ENVIRONMENT.fullmatch(names.source_of(call.args[0])):
        yield Effect(Sign.DUMPS_ENVIRONMENT)


def _may_start_with_os(argument: ast.expr) -> bool:
    """Most of what is printed is a string, which need not be written out to see that it is no variable."""
    return not isinstance(argument, ast.Constant | ast.JoinedStr)


def _module_name(owner: ast.expr | None, names: _Names) -> str | None:
    """The name before a function's dot: "" if there is no dot, and None if that is no plain name."""
    match owner:
        case None:
            return ""
        case ast.Name(name):
            return name
        case ast.Call(ast.Name("__import__"), [module, *_]):
            return _literal(module, names)
    return None


def _names_a_secret(arguments: list[ast.expr], names: _Names) -> bool:
    """Whether one of the arguments is an environment variable with a secret's name."""
    source = "\n".join(map(names.source_of, arguments))
    return any(map(is_secret_name, _NAMED_VARIABLE.findall(source)))


def _second(call: ast.Call, names: _Names) -> str:
    if len(call.args) < 2:
        return ""
    return _literal(call.args[1], names)


def _is_a_path(owner: ast.expr | None, call: ast.Call, names: _Names) -> TypeGuard[ast.expr]:
    """Whether `rename` or `replace` is a path's. That of a string takes two arguments."""
    return owner is not None and len(call.args) == 1 and _literal(owner, names) != UNKNOWN


def _opening(call: ast.Call, owner: ast.expr | None, first: str, names: _Names) -> Effect:
    """`open(path, mode)`, or a path's own `open(mode)`."""
    path = first
    mode = _second(call, names)
    if owner and (isinstance(owner, ast.Call) or _literal(owner, names) != UNKNOWN):
        path = _literal(owner, names)
        mode = first
    for keyword in call.keywords:
        if keyword.arg == "mode":
            mode = _literal(keyword.value, names)
    return Effect(meaning_of_mode(mode), path)


def _literal(node: ast.expr, names: _Names) -> str:
    """A path or a command line, as far as it is spelt out."""
    match node:
        case ast.Constant(value=str(text)):
            return text.encode(errors="replace").decode().replace("_unknown_", UNKNOWN)
        case ast.Constant(value=bytes(data)):
            return data.decode(errors="replace").replace("_unknown_", UNKNOWN)
        case ast.Name(name):
            return names.text_of(name)
        case ast.Call():
            return _literal_of_call(node, names)
        case ast.List(items) | ast.Tuple(items):
            return shlex.join(_literal(item, names) for item in items)
        case ast.JoinedStr(parts):
            return "".join(_literal(part, names) for part in parts)
        case ast.FormattedValue(value):
            return _literal(value, names)
        case ast.BinOp(left, ast.Add(), right):
            return _literal(left, names) + _literal(right, names)
        case ast.BinOp(left, ast.Div(), right):
            return f"{_literal(left, names)}/{_literal(right, names)}"
        case ast.Subscript(slice=ast.Constant("HOME")):
            return "~"
    return UNKNOWN


def _literal_of_call(call: ast.Call, names: _Names) -> str:
    match call.args:
        case [ast.Constant("HOME")]:
            return "~"
    if _name_of(call) not in _MAKE_A_TEXT:
        return UNKNOWN
    match call:
        case ast.Call(ast.Attribute(attr="home")):
            return "~"
        case ast.Call(ast.Attribute(attr="cwd" | "getcwd")):
            return "."
        case ast.Call(ast.Attribute(owner, "expanduser" | "resolve"), []):
            return _literal(owner, names)
        case ast.Call(
            ast.Name("Path" | "str" | "expanduser" | "text") | ast.Attribute(attr="Path" | "expanduser" | "join"), args
        ):
            return "/".join(_literal(each, names) for each in args)
    return UNKNOWN
