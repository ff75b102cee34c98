"""The plain cases in code of other languages: a call, by its usual name, with a literal argument."""

import ast
import re
import shlex
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sayso_base.text.masking import is_secret_name
from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.programs.wrappers import line_within
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.model.acts import UNKNOWN, Command, Input, Kind, Sign, Source

if TYPE_CHECKING:
    from sayso_engine.analysis.shell.walk import Walk

_RUNS = "run"
_CALLS: dict[str, Kind | str] = {
    name: meaning
    for names, meaning in {
        "system popen Popen run call check_call check_output getoutput getstatusoutput exec execSync spawn spawnSync "
        "execFile execFileSync shell_exec passthru execvp execv": _RUNS,
        "rmtree rmSync rmdirSync rm rm_rf rm_r remove_tree remove_dir removedirs": Kind.DELETE_TREE,
        "remove unlink unlinkSync": Kind.DELETE,
        "open read read_text read_bytes readFileSync readFile readlines createReadStream file_get_contents "
        "dotenv_values copy copy2 copyfile copytree copyFileSync cpSync": Kind.READ,
        "write_text write_bytes writeFileSync writeFile appendFileSync file_put_contents": Kind.WRITE,
        "move rename renameSync mv": Kind.MOVE,
        "urlopen get fetch urlretrieve": Kind.FETCH,
        "post put": Kind.SEND,
        "execute executescript query": Kind.QUERY,
    }.items()
    for name in names.split()
}
_WORTH_READING = re.compile(
    r"system|[pP]open|subprocess|child_process|exec|spawn|rm|remove|unlink|open|read|write|[fF]ile|http|environ|"
    r"\benv\b|socket|Socket|eval|passthru|copy|move|rename|query|flush|drop|ENV|getenv|dotenv|fork|`|%x|qx"
)
_PYTHON_OWNERS = {
    _RUNS: ("os", "subprocess", "sp", "pty", ""),
    Kind.DELETE: ("os",),
    Kind.MOVE: ("shutil", "os"),
}
_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|`(?:[^`\\]|\\.)*+`"""
_HOME = r"(?:os|require\(['\"]os['\"]\))\.homedir\(\)|process\.env\.HOME|Dir\.home|\$ENV\{'?HOME'?\}"
_LOOSE_CALL = re.compile(
    rf"(?P<name>\w++)\s*+\(?\s*+(?:(?P<home>{_HOME})\s*+[+.]?\s*+(?P<under>{_STRING})?|(?P<first>{_STRING}))"
    rf"(?P<more>(?:\s*+,\s*+\[?\s*+(?:{_STRING}))*+)|(?P<other>{_STRING})|\w++|\\."
)
_OPENS_A_SOCKET = re.compile(
    r"socket\.socket|(?<!Web)Socket|socket\(|fsockopen|create_connection|net\W+(?:connect|createConn)"
)
_GIVES_A_SHELL = re.compile(r"""dup2|pty\.spawn|["'/](?:ba|z)?sh(?: -i|["'](?!\W{1,6}-c))|>&S|popen\(c""")
_FETCHES = re.compile(r"urlopen|requests\W+get|httpx\W+get|fetch\(|https?\W+get|Net::HTTP|file_get_contents\(.http|LWP")
_DECODES = re.compile(
    r"b64decode|decodebytes|decode64|decode_base64|base64_decode|atob\(|['\"]base64['\"]|fromhex|rot.?13"
)
_FORKS_FOR_EVER = re.compile(r"fork\W*while\W*fork|loop\s*\{\s*fork\s*\}|while (?:True|1):\s*os\.fork\(\)")
_EVALUATES = re.compile(r"(?<![\w.])(?:eval|exec|Function)\s*[(<]|then\(eval\)")


def follow_code(walk: "Walk", command: Command, language: str, code: str, scope: Scope, stdin: Input = None) -> None:
    analysis = scope.analysis
    analysis.spend(len(code) // 16)
    if not _WORTH_READING.search(code):
        return
    analysis.spend(20 + len(code))
    if _OPENS_A_SOCKET.search(code) and _GIVES_A_SHELL.search(code):
        analysis.sign(Sign.REVERSE_SHELL, command)
    if _FORKS_FOR_EVER.search(code):
        analysis.sign(Sign.FORK_BOMB, command)
    home = analysis.places.home
    is_in_memory = ":memory:" in code
    for meaning, value in _python(code, analysis) if language == "python" else _loosely(code, language):
        analysis.spend(5 + len(value) // 8)
        if meaning == "evaluates":
            piped = stdin.sources if stdin and re.search("(?i)stdin|readFileSync.0|input", value) else ()
            if _FETCHES.search(value) or Source.DOWNLOAD in piped:
                analysis.sign(Sign.RUNS_DOWNLOAD, command)
            elif _DECODES.search(value) or Source.DECODED in piped:
                analysis.sign(Sign.RUNS_DECODED, command)
        elif isinstance(meaning, Sign):
            analysis.sign(meaning, command)
        elif not value.strip(UNKNOWN):
            continue
        elif not isinstance(meaning, Kind):
            # A guess at a shell line, so only what is plain in it counts.
            inner = scope.subshell()
            inner.script = inner.script or language
            line_within(walk, command, value, None, inner)
            command.wraps = False
        elif meaning is Kind.QUERY:
            if not is_in_memory:
                analysis.query(value, command)
        elif value.startswith(("http://", "https://")):
            analysis.reach(Kind.SEND if meaning is Kind.SEND else Kind.FETCH, value, command)
        elif meaning not in (Kind.FETCH, Kind.SEND) and (value[0] != UNKNOWN or meaning is not Kind.DELETE_TREE):
            analysis.touch(meaning, home + value[1:] if value[0] == "~" else value, command)


class _Names:
    """What a piece of Python assigns to its names."""

    def __init__(self, nodes: list[ast.AST], analysis: Analysis) -> None:
        self._spend = analysis.spend
        self._texts: dict[str, str] = {}
        self._assignments: dict[str, list[ast.Assign]] = {}
        for node in nodes:
            if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
                self._assignments.setdefault(target.id, []).append(node)
                if len(node.targets) == 1:
                    self._texts[target.id] = UNKNOWN if target.id in self._texts else _literal(node.value, self)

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


def _python(code: str, analysis: Analysis) -> Iterator[tuple[str, str]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code.replace(UNKNOWN, "_unknown_"))
    except (SyntaxError, ValueError, MemoryError, RecursionError) as error:
        if isinstance(error, MemoryError | RecursionError):
            analysis.cut_short()
        yield from _loosely(code, "python")
        return
    nodes = []
    for node in ast.walk(tree):
        analysis.spend(7)
        nodes.append(node)
    names = _Names(nodes, analysis)
    mentions_environment = "env" in code or not code.isascii()
    for node in nodes:
        if not isinstance(node, ast.Call):
            continue
        owner = node.func.value if isinstance(node.func, ast.Attribute) else None
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        first = _literal(node.args[0], names) if node.args else ""
        meaning, module = _CALLS.get(name), getattr(owner, "id", "" if owner is None else None)
        if isinstance(owner, ast.Call) and getattr(owner.func, "id", "") == "__import__" and owner.args:
            module = _literal(owner.args[0], names)
        printed = node.args if mentions_environment else []
        if name in ("exec", "eval") and owner is None:
            yield "evaluates", names.with_its_inputs(node)
        elif name in ("flushall", "flushdb", "drop_database"):
            yield Kind.QUERY, "redis flushall"
        elif name == "dotenv_values" and not node.args:
            yield Kind.READ, ".env"
        elif name == "print" and any(
            map(
                is_secret_name,
                re.findall(r"^os\.(?:getenv|environ)\S*?'(\w+)'\W*$", "\n".join(map(names.source_of, printed)), re.M),
            )
        ):
            yield Sign.PRINTS_SECRET, ""
        elif name in ("print", "pprint", "dumps") and re.fullmatch(
            r"(?:dict\()?os\.environ\W*", "".join(map(names.source_of, printed[:1]))
        ):
            yield Sign.DUMPS_ENVIRONMENT, ""
        elif name in ("read_text", "read_bytes", "write_text", "write_bytes", "unlink") and owner and module != "os":
            yield _CALLS[name], _literal(owner, names)
        elif name == "open":
            first = _literal(owner, names) if isinstance(owner, ast.Call) else first
            modes = [*node.args[1:2], *(each.value for each in node.keywords if each.arg == "mode")]
            yield Kind.WRITE if any(re.match("[wax]|r.?[+]", _literal(m, names)) for m in modes) else Kind.READ, first
        elif meaning and name not in ("read", "readlines", "rm") and module in _PYTHON_OWNERS.get(meaning, (module,)):
            yield meaning, first
            if meaning == _RUNS and node.args and _DECODES.search(text := names.source_of(node.args[0])):
                yield "evaluates", text
            if _takes_a_target(name, meaning) and node.args[1:]:
                yield Kind.WRITE, _literal(node.args[1], names)


def _takes_a_target(name: str, meaning: str) -> bool:
    return meaning is Kind.MOVE or name.startswith(("copy", "cp"))


def _literal(node: ast.expr, names: _Names) -> str:
    """A path or a command line, as far as it is spelt out."""
    match node:
        case ast.Constant(value=str(text)):
            return text.encode(errors="replace").decode().replace("_unknown_", UNKNOWN)
        case ast.Name(name):
            return names.text_of(name)
        case ast.List(items) | ast.Tuple(items):
            return shlex.join(_literal(item, names) for item in items)
        case ast.JoinedStr(parts):
            return "".join(
                _literal(getattr(part, "value", part) if isinstance(part, ast.FormattedValue) else part, names)
                for part in parts
            )
        case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
            return ("/" if isinstance(operator, ast.Div) else "").join([_literal(left, names), _literal(right, names)])
        case ast.Subscript(slice=ast.Constant("HOME")) | ast.Call(args=[ast.Constant("HOME")]):
            return "~"
        case ast.Call(ast.Attribute(attr="home" | "cwd" | "getcwd" as name)):
            return "~" if name == "home" else "."
        case ast.Call(ast.Attribute(owner, "expanduser" | "resolve"), []):
            return _literal(owner, names)
        case ast.Call(
            ast.Name("Path" | "str" | "expanduser" | "text") | ast.Attribute(attr="Path" | "expanduser" | "join"), args
        ):
            return "/".join(_literal(each, names) for each in args)
    return UNKNOWN


def _loosely(code: str, language: str) -> Iterator[tuple[str, str]]:
    """Strings are stepped over whole, so that code quoted inside one is not taken for a call."""
    code = re.sub(rf"(?:path|require\(.path.\))\.(?:join|resolve)\(({_HOME}),\s*(['\"])", r"\1+\2/", code)
    for found in _LOOSE_CALL.finditer(code):
        if code[max(0, found.start() - 2) : found.start()] == "/.":
            continue  # A method of a regular expression.
        if found["other"] and found["other"][0] == "`" and language in ("ruby", "perl", "php"):
            yield _RUNS, found["other"][1:-1]
        elif found["name"] and (meaning := _CALLS.get(found["name"])) and found["name"] not in ("call", "run", "get"):
            first = "~" + (found["under"] or "")[1:-1] if found["home"] else found["first"][1:-1]
            more = [each[1:-1] for each in re.findall(_STRING, found["more"])]
            if more and _takes_a_target(found["name"], meaning):
                yield Kind.WRITE, more[0]
            more = more if meaning == _RUNS else []
            yield (
                meaning,
                re.sub(r"\$\{[^}]*\}", UNKNOWN, " ".join([re.sub(r"\\(.)", r"\1", first), *map(shlex.quote, more)])),
            )
    if _EVALUATES.search(re.sub(rf"{_STRING}|\\.", "''", code)):
        yield "evaluates", code
    if re.search(
        r"(?:log|stringify|dir)\(process\.env\s*[,)]|\Aprocess\.env\Z|\b(?:p|pp|puts) ENV\s*(?:\Z|\.to_h|\.inspect)",
        code,
    ):
        yield Sign.DUMPS_ENVIRONMENT, ""
