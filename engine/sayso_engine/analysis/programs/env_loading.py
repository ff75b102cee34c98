"""Loading an env file into a shell. Its names are learnt, its commands are judged, and its values go nowhere."""

import hashlib
from dataclasses import replace

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.env_files import contents_of, is_env_file
from sayso_engine.analysis.paths import ELSEWHERE, is_glob
from sayso_engine.analysis.programs.nested_commands import line_within
from sayso_engine.analysis.shell.env_texts import note_unseen_read
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.secret_variables import ANY_NAME, load_any, load_names, show, tracing
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import UNKNOWN, Command, Source

_SECRET = frozenset([Source.ENV_SECRET])


def names_an_env_file(analysis: Analysis, path: str) -> bool:
    """Whether the file at an absolute path is an env file, or a link to one."""
    return is_env_file(path) or is_env_file(analysis.facts.real(path, analysis.places.workspace))


def load_file(scope: Scope, command: Command, path: str) -> str:
    """Set an env file's variables in a shell. Returns the part of it that is more than plain assignments."""
    analysis = scope.analysis
    analysis.secrets.file = path.rpartition("/")[2].replace(UNKNOWN, "…")
    written = analysis.written(path)
    text = ""
    if not (command.cwd.startswith(ELSEWHERE) or is_glob(path) or (written and written.exact)):
        text = analysis.on_disk(path)
    is_whole = bool(text) and not analysis.has_unsure_folder
    if written:
        is_whole = written.exact and UNKNOWN not in written.text
        text += "\n" + written.text.removeprefix(f"{UNKNOWN}\n")
    analysis.spend(10 + len(text) // 8)
    names, rest = contents_of(text)
    load_names(scope, names)
    if rest or not is_whole:
        load_any(scope, _SECRET)
    return rest


def run_env_file(walk: Walk, command: Command, path: str, scope: Scope) -> None:
    """Load an env file as a shell does, by running it."""
    analysis = scope.analysis
    note_unseen_read(analysis, path, command)
    if tracing(scope):
        show(analysis, _SECRET, command)
    code = load_file(scope, command, path)
    if not code or (path, code) in analysis.running:
        return
    # A grant covers the text that was judged. The digest stands for it, as a verdict must not hold it.
    analysis.followed[path] = hashlib.sha256(code.encode()).hexdigest()
    inner = replace(scope.subshell(), functions=dict(scope.functions), script=path, arguments=None)
    first_act = len(analysis.acts)
    analysis.running.add((path, code))
    try:
        printed = line_within(walk, command, code, None, inner)
    finally:
        analysis.running.remove((path, code))
        _hide_commands(analysis, path, first_act)
    command.wraps = False
    if analysis.secrets.among(printed.sources):
        show(analysis, printed.sources, command)
    assigned = [name for name, variable in inner.variables.items() if variable is not scope.variables.get(name)]
    load_names(scope, {name: True for name in assigned if name != ANY_NAME and name.isidentifier()})


def _hide_commands(analysis: Analysis, path: str, first_act: int) -> None:
    """A finding quotes its command, and a command in an env file may have a secret in it."""
    analysis.stakes = {command: said for command, said in analysis.stakes.items() if command.script != path}
    for act in analysis.acts[first_act:]:
        if act.command.script == path:
            act.command.text = f"(a command in {path.rpartition('/')[2]})"
