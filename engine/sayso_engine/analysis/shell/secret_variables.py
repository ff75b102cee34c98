"""The variables that hold secrets, and the ways in which a shell itself shows them.

A shell's state is kept in variables that no line can name, so that subshells, branches and caches treat it rightly.
"""

import re
from collections.abc import Mapping

from sayso_base.text.masking import is_secret_name
from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.env_files import may_name_a_secret
from sayso_engine.analysis.secret_flows import FROM_ENV_FILE, SECRETS, inherited_among
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.values import NO_SOURCES, Variable
from sayso_engine.model.acts import UNKNOWN, Act, Command, Flow, Kind, Sign, Source

ANY_NAME = " any"
"""Has the sources of the variables that were loaded under names which are not known."""
_TRACING = " tracing"
_LONG_TRACING = {"xtrace": "x", "verbose": "v", "--verbose": "v"}
_FROM_THE_SYSTEM = re.compile(
    r"HOME|PATH|(?:OLD)?PWD|USER|LOGNAME|SHELL|SHLVL|LANG|LC_\w+|TERM|TZ|TMPDIR|HOSTNAME|[EP]?[UP]ID|SECONDS|LINENO|IFS"
    r"|BASH\w*|ZSH_\w+|(?:OS|HOST|MACH)TYPE|PIPESTATUS|FUNCNAME|OPT(?:ARG|IND)|EPOCH\w+|COLUMNS|LINES|EDITOR|PAGER|CI"
    r"|DISPLAY|XDG_\w+|VIRTUAL_ENV|CONDA_(?:PREFIX|DEFAULT_ENV)|(?:PYTHON|GO|MAN|LD_LIBRARY_)PATH|JAVA_HOME|_|_unknown"
    r"|\d+|\W"
)
_SECRET = frozenset([Source.ENV_SECRET])
_SETTING = frozenset([Source.ENV_SETTING])


def is_from_the_system(name: str) -> bool:
    """Whether a variable is one that the shell or the system sets, and that no env file is taken to give."""
    return bool(_FROM_THE_SYSTEM.fullmatch(name))


def load_names(scope: Scope, names: Mapping[str, bool]) -> None:
    """Set the variables of an env file, given whether each looks like a secret. Their values stay unknown."""
    scope.analysis.secrets.in_play = True
    scope.analysis.spend(3 * len(names))
    for name, is_secret in names.items():
        if is_from_the_system(name):
            continue
        if is_secret:
            scope.set(name, (UNKNOWN,), _SECRET)
        else:
            scope.set(name, (UNKNOWN,), _SETTING)


def load_any(scope: Scope, sources: frozenset[str]) -> None:
    """From now on, any variable that the line has not set may hold a secret from these sources."""
    scope.analysis.secrets.in_play = True
    if before := scope.get(ANY_NAME):
        sources |= before.sources
    scope.set(ANY_NAME, (UNKNOWN,), sources)


def variable_named(scope: Scope, name: str) -> Variable:
    """What a variable may hold, with the secrets that may be in it."""
    variable = scope.get(name)
    if variable is None:
        variable = _inherited(scope, name)
    elif not variable.since and name in scope.variables and ANY_NAME in scope.variables:
        # It was set in a branch that may not have run.
        variable = variable._replace(sources=variable.sources | _loaded_as_any(scope, name))
    secrets = scope.analysis.secrets
    if not secrets.in_play:
        return variable
    sources = variable.sources
    if UNKNOWN in variable.values:
        sources |= secrets.in_container.get(name, NO_SOURCES)
    if (name == "_unknown" or not name.isidentifier()) and UNKNOWN in "".join(variable.values):
        sources |= secrets.handed
    if scope.script.startswith("/"):
        # A project's scripts say which port they listen on.
        sources -= _SETTING
    return variable._replace(sources=sources)


def _inherited(scope: Scope, name: str) -> Variable:
    """A variable that the line did not set, and that may come from the environment."""
    sources = NO_SOURCES
    if scope.analysis.secrets.in_play:
        sources = _loaded_as_any(scope, name)
    if is_secret_name(name):
        sources |= {Source.SECRET_VARIABLE}
    if not scope.script and not is_from_the_system(name):
        sources |= {f"${name}"}
    return Variable((UNKNOWN,), sources)


def _loaded_as_any(scope: Scope, name: str) -> frozenset[str]:
    sources = scope.analysis.secrets.in_container.get(ANY_NAME, NO_SOURCES)
    if loaded := scope.get(ANY_NAME):
        sources |= loaded.sources
    if not sources or is_from_the_system(name):
        return NO_SOURCES
    if may_name_a_secret(name):
        return sources
    if Source.ENV_SECRET in sources:
        return (sources - _SECRET) | _SETTING
    if scope.script:
        return NO_SOURCES
    return sources


def holding_secrets(scope: Scope) -> dict[str, frozenset[str]]:
    """Each variable of a shell that holds a secret, with the kinds of secret. `ANY_NAME` may be one of them."""
    secrets = scope.analysis.secrets
    if not secrets.in_play:
        return {}
    scope.analysis.spend(2 + (len(scope.variables) + len(secrets.in_container)) // 2)
    held = {name: secrets.among(variable.sources) for name, variable in scope.variables.items()}
    return secrets.in_container | {name: kinds for name, kinds in held.items() if kinds}


def all_secrets(scope: Scope) -> frozenset[str]:
    """The kinds of secret that printing all of a shell's variables would show."""
    return NO_SOURCES.union(*holding_secrets(scope).values())


def set_tracing(scope: Scope, command: Command, letters: str) -> None:
    """Note which of `-x` and `-v` a shell has on from now."""
    secrets = scope.analysis.secrets
    if letters:
        secrets.tracer = command
    if secrets.tracer:
        scope.set(_TRACING, (letters,))


def traced_after(options: list[str], letters: str = "") -> str:
    """Which of `-x` and `-v` are on after these options of `set` or of a shell, given those that were on before."""
    on = set(letters)
    sign = ""
    for word in options:
        if word in _LONG_TRACING:
            named = {_LONG_TRACING[word]}
            sign = sign or "-"
        elif word[:1] in ("-", "+") and word[1:].isalpha():
            named = {"x", "v"}.intersection(word)
            sign = word[0]
        elif word == "--":
            break
        else:
            continue
        if sign == "+":
            on -= named
        else:
            on |= named
    return "".join(sorted(on))


def tracing(scope: Scope) -> str:
    """The letters of those of `-x` and `-v` that a shell may have on."""
    if not scope.analysis.secrets.tracer:
        return ""
    variable = scope.get(_TRACING)
    if variable is None:
        return ""
    return "".join(variable.values)


def show(analysis: Analysis, sources: frozenset[str], command: Command) -> None:
    """Text from these sources reaches the caller. Add the signs of the secrets in it."""
    secrets = analysis.secrets
    if not FROM_ENV_FILE.isdisjoint(secrets.among(sources)):
        analysis.sign(Sign.SHOWS_ENV_FILE, command)
        analysis.stake(f"Shows a value from {secrets.file}", command)
    if Source.SECRET_STORE in sources:
        fetcher = secrets.store or command
        analysis.sign(Sign.PRINTS_SECRET, fetcher)
        analysis.stake(f"Shows a secret from {fetcher.program}", fetcher)
    if inherited := inherited_among(sources):
        analysis.add(Act(Kind.SIGN, Sign.SHOWS_VARIABLES, command, Flow(UNKNOWN, inherited)))


def shown(analysis: Analysis, flow: Flow, command: Command) -> Flow:
    """As `show`, and returns the flow without its secrets, so that the commands around this one are not blamed."""
    if not analysis.secrets.among(flow.sources):
        return flow
    show(analysis, flow.sources, command)
    rest = flow.sources - SECRETS - inherited_among(flow.sources) - analysis.secrets.loaded_texts
    return flow._replace(sources=rest - {Source.SECRET_VARIABLE})
