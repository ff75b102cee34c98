"""What a justfile's expressions come to. What cannot be known is the unknown marker, and never empty."""

import posixpath
import re
from collections import deque
from collections.abc import Callable

from sayso_base.text.masking import is_secret_name
from sayso_engine.analysis.paths import absolute
from sayso_engine.analysis.programs.task_runners.justfiles import Justfile, Tokens, is_string, literal, tokens_in
from sayso_engine.analysis.programs.task_runners.task_files import folder_of
from sayso_engine.analysis.programs.task_runners.tasks import Runner, with_arguments
from sayso_engine.model.acts import UNKNOWN
from sayso_engine.model.tasks import task_name

_INTERPOLATION = re.compile(r"\{\{\{\{|\{\{(.*?)(?:\}\}|$)", re.MULTILINE)
_ON_TEXT: dict[str, Callable[[str], str]] = {
    "trim": str.strip,
    "lowercase": str.lower,
    "uppercase": str.upper,
    "clean": posixpath.normpath,
    "file_name": posixpath.basename,
    "parent_directory": posixpath.dirname,
}


class Values:
    """The variables of one module, as they are in one run of just."""

    def __init__(self, runner: Runner, justfile: Justfile, folder: str, overrides: dict[str, str]) -> None:
        self.runs_commands = True
        """Whether backticks are run, which they are not in a dry run."""
        self._runner = runner
        self._justfile = justfile
        self._folder = folder
        self._known = dict(overrides)
        self._task = task_name(justfile.path, "variable", "`…`")

    def variable(self, name: str) -> str:
        """The value of one of the module's variables."""
        if name not in self._known:
            self._known[name] = UNKNOWN
            if name in self._justfile.variables:
                outer = self._task
                self._task = task_name(self._justfile.path, "variable", name)
                self._known[name] = self.value(self._justfile.variables[name], {})
                self._task = outer
        return self._known[name]

    def value(self, tokens: Tokens, parameters: dict[str, str]) -> str:
        """The value of one expression."""
        return self._expression(deque(tokens), parameters)

    def values(self, tokens: Tokens, parameters: dict[str, str]) -> list[str]:
        """The values of several expressions in a row."""
        left = deque(tokens)
        found = []
        while left:
            found.append(self._expression(left, parameters))
        return found

    def filled_in(self, text: str, parameters: dict[str, str]) -> str:
        """A recipe's text with each `{{…}}` replaced."""

        def replaced(found: re.Match[str]) -> str:
            if found[1] is None:
                return "{{"
            return self.value(tokens_in(found[1]), parameters)

        self._runner.analysis.spend(len(text) // 8)
        return _INTERPOLATION.sub(replaced, text)

    def _expression(self, left: deque[str], parameters: dict[str, str]) -> str:
        value = ""
        if not left or left[0] != "/":
            value = self._operand(left, parameters)
        while left and left[0] in ("+", "/", "||", "&&"):
            operator = left.popleft()
            value = _combined(value, operator, self._operand(left, parameters))
            self._runner.analysis.spend(len(value) // 16)
        return value

    def _operand(self, left: deque[str], parameters: dict[str, str]) -> str:
        self._runner.analysis.spend(4)
        if not left:
            return UNKNOWN
        token = left.popleft()
        if token == "if":
            return self._conditional(left, parameters)
        if token in ("(", "{"):
            value = self._expression(left, parameters)
            _drop(left, ")", "}")
            return value
        if token[0] == "`":
            return self._output(literal(token))
        if is_string(token):
            return self._string(token, parameters)
        if token not in parameters and token not in self._justfile.variables and _drop(left, "("):
            return self._function(token, self._arguments(left, parameters))
        if token in parameters:
            value = parameters[token]
        else:
            value = self.variable(token)
        self._runner.analysis.spend(len(value) // 16)
        # In the line, a secret would have lost the name by which it is masked.
        if value and is_secret_name(token) and " " not in value:
            return UNKNOWN
        return value

    def _string(self, token: str, parameters: dict[str, str]) -> str:
        text = literal(token)
        if token[0] == "f":
            return self.filled_in(text, parameters)
        if token[0] == "x" and "$" in text:
            return UNKNOWN
        return text

    def _arguments(self, left: deque[str], parameters: dict[str, str]) -> list[str]:
        arguments = []
        while left and not _drop(left, ")"):
            arguments.append(self._expression(left, parameters))
            _drop(left, ",")
        return arguments

    def _conditional(self, left: deque[str], parameters: dict[str, str]) -> str:
        one = self._expression(left, parameters)
        operator = ""
        if left:
            operator = left.popleft()
        other = self._expression(left, parameters)
        is_decided = operator in ("==", "!=") and UNKNOWN not in one + other
        holds = (one == other) == (operator == "==")
        then = self._branch(left, parameters, is_ruled_out=is_decided and not holds)
        _drop(left, "else")
        otherwise = self._branch(left, parameters, is_ruled_out=is_decided and holds)
        if not is_decided and then != otherwise:
            return UNKNOWN
        if holds:
            return then
        return otherwise

    def _branch(self, left: deque[str], parameters: dict[str, str], *, is_ruled_out: bool) -> str:
        """A branch that is not taken is read only to get past it."""
        runs_commands = self.runs_commands
        known = self._known
        if is_ruled_out:
            self.runs_commands = False
            self._runner.analysis.spend(len(known) // 16)
            self._known = dict(known)
        value = self._operand(left, parameters)
        self.runs_commands = runs_commands
        self._known = known
        return value

    def _function(self, name: str, arguments: list[str]) -> str:
        match name, arguments:
            case (("env" | "env_var" | "env_var_or_default"), [variable, *default]):
                return self._from_the_environment(variable, default)
            case (("justfile_directory" | "justfile_dir" | "source_directory" | "source_dir"), []):
                return folder_of(self._justfile.path)
            case (("justfile" | "source_file"), []):
                return self._justfile.path
            case (("invocation_directory" | "invocation_dir" | "invocation_directory_native"), []):
                return self._runner.command.cwd
            case (("home_directory" | "home_dir"), []):
                return self._runner.analysis.places.home
            case "just_executable", []:
                return "just"
            case (("require" | "which"), [program]):
                return program
            case "quote", [text]:
                return with_arguments("", [text]).lstrip()
            case "join", [first, *rest]:
                return posixpath.join(first, *rest)
            case "absolute_path", [path]:
                return absolute(path or ".", self._folder)
            case "shell", [line, *_]:
                return self._output(line)
            case _, [text] if name in _ON_TEXT and UNKNOWN not in text:
                return _ON_TEXT[name](text)
        return UNKNOWN

    def _from_the_environment(self, name: str, default: list[str]) -> str:
        """As with the shell's `${X:-default}`, the default is taken unless the line itself sets the variable."""
        environment = self._runner.environment
        variable = environment.get(name)
        is_set = name in environment.variables or name == "HOME"
        if variable and is_set and len(variable.values) == 1 and not variable.sources and not is_secret_name(name):
            return variable.values[0]
        if is_set:
            return UNKNOWN
        return "".join(default) or UNKNOWN

    def _output(self, line: str) -> str:
        if not self.runs_commands:
            return UNKNOWN
        printed = self._runner.output_of(self._task, line, self._folder)
        if printed.exact and not self._runner.is_guarded(printed):
            return printed.text.rstrip("\n") or UNKNOWN
        return UNKNOWN


def _drop(left: deque[str], *tokens: str) -> bool:
    """Pass over the next token if it is one of these, and tell whether it was."""
    if left and left[0] in tokens:
        left.popleft()
        return True
    return False


def _combined(one: str, operator: str, other: str) -> str:
    match operator:
        case "+":
            return one + other
        case "/":
            return f"{one}/{other}"
        case "||":
            return one or other
    return one and other
