"""Programs that run a command on another machine, or in a container: `ssh`, `docker`, `vagrant`."""

from sayso_engine.analysis.paths import ELSEWHERE, absolute
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.nested_commands import line_within, run_within
from sayso_engine.analysis.programs.remote_writes.clients import weigh_hosted
from sayso_engine.analysis.programs.unknown.opened_files import open_arguments
from sayso_engine.analysis.secret_flows import inherited_among
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Command, Flow, Input, Kind, Sign
from sayso_engine.model.arguments import ALL_OPERANDS, SSH_VALUED, Grammar, OptionPattern, option_set, options_first
from sayso_engine.model.run_conditions import only_asks_for_help

_SSH = options_first(SSH_VALUED)
_SSH_OPENS_NO_SHELL = option_set("-G -N -O -Q -T -V -W --help --version")
# Nearly all of docker's options take a value, so it is those that do not which are listed.
_DOCKER_FLAGS = (
    r"--|-[ditTPq]+|--(?:rm|detach|interactive|tty|privileged|init|read-only|no-[\w-]+|publish-all|quiet|build|debug"
    r"|service-ports|remove-orphans|tls\w*|[\w-]+=.*)|-\w.+"
)
_DOCKER = Grammar(
    OptionPattern(rf"(?!(?:{_DOCKER_FLAGS})\Z).*"),
    own_operands=0,
    has_clusters=False,
    dash_is_option=True,
    double_dash_ends=False,
)
_HEROKU_RUN = options_first("-a --app -r")
_LINE_OPTIONS = ("-c", "-C", "--command")
_HOSTED_SSH = options_first(" ".join(_LINE_OPTIONS), ALL_OPERANDS)


def shell_there(walk: Walk, command: Command, folder: str = "") -> Scope:
    """A new shell on the other machine."""
    here = walk.scope
    here.analysis.remote_shells.add(command)
    cwd = absolute(folder or ".", ELSEWHERE)
    return Scope(here.analysis, cwd, parent=command, script=here.script, depth=here.depth)


def _ssh(walk: Walk, command: Command, stdin: Input) -> Flow:
    before_host = _SSH.parse(command.words[1:])
    if not before_host.rest:
        return ANYTHING
    host, *words = before_host.rest
    after_host = _SSH.parse(words)
    kind = Kind.FETCH
    # A variable from outside the call does not make the input an upload.
    if stdin and not stdin.exact and stdin.sources - inherited_among(stdin.sources):
        kind = Kind.UPLOAD
    walk.scope.analysis.reach(kind, host, command, stdin or ANYTHING)
    if after_host.rest:
        return line_within(walk, command, " ".join(after_host.rest), stdin, shell_there(walk, command))
    if stdin or _SSH_OPENS_NO_SHELL.isdisjoint(before_host.flags | after_host.flags):
        return run_within(walk, command, ["sh"], stdin, scope=shell_there(walk, command))
    return ANYTHING


def _docker(walk: Walk, command: Command, stdin: Input) -> Flow | None:
    # Options may stand before each subcommand, and after the last.
    levels = [_DOCKER.parse(command.words[1:])]
    words = levels[-1].rest
    if words[:1] in (["compose"], ["container"]):
        levels.append(_DOCKER.parse(words[1:]))
        words = levels[-1].rest
    if words[:1] in (["ps"], ["images"]) and not any(word.startswith(("-f", "--filter")) for word in words):
        return Flow("(every-one)\n")
    if words[:1] not in (["exec"], ["run"]):
        return None
    levels.append(_DOCKER.parse(words[1:]))

    options: dict[str, str] = {}
    for level in levels:
        options |= level.options
        for mount in level.value_of("-v", "--volume"):
            walk.scope.analysis.touch(Kind.LOOK, mount.partition(":")[0] or ".", command)
    inner = levels[-1].rest[1:]  # The first word is the image or the container.
    if options.get("--entrypoint"):
        inner = [options["--entrypoint"], *inner]
    is_detached = not options.keys().isdisjoint(("-d", "--detach", "-dit", "-itd"))
    if not inner or inner[0][:1] == "-" or (is_detached and len(inner) == 1):
        return ANYTHING
    folder = options.get("-w") or options.get("--workdir", "")
    return run_within(walk, command, inner, stdin, scope=shell_there(walk, command, folder))


def _opens_a_session(command: Command) -> bool:
    """Whether `ssh`, as a subcommand that is given no line to run, logs in."""
    arguments = command.arguments
    if command.program in ("fly", "flyctl") and arguments.operands[:2] in (["ssh", "log"], ["ssh", "issue"]):
        return False
    return "--dry-run" not in arguments.flags and not only_asks_for_help(command, subcommands=2)


def _hosted(walk: Walk, command: Command, stdin: Input) -> Flow | None:
    """`vagrant ssh -c`, `fly ssh console -C`, `adb shell` and their kind."""
    analysis = walk.scope.analysis
    words = command.words
    weigh_hosted(walk.scope, command, stdin)
    if words[1:2] == ["help"]:
        return None
    if command.program == "adb" and "shell" in words:
        lines = [" ".join(words[words.index("shell") + 1 :]) or "sh"]
    elif command.program == "heroku" and words[1:2] == ["run"]:
        lines = [" ".join(_HEROKU_RUN.parse(words[2:]).rest)]
    elif "ssh" in words[1:4] or "ssh" in command.arguments.leading(3):
        options = _HOSTED_SSH.parse(words[1:]).options
        lines = [options[each] for each in _LINE_OPTIONS if each in options]
        if not lines and _opens_a_session(command):
            analysis.sign(Sign.INTERACTIVE, command)
    elif words[1:2] == ["pg:psql"]:
        for word in words[2:]:
            analysis.query(word, command)
        return None
    else:
        return None
    open_arguments(analysis, command)
    for line in lines:
        line_within(walk, command, line, stdin, shell_there(walk, command))
    return Flow(UNKNOWN)


HANDLERS: Handlers = {
    "ssh autossh mosh": _ssh,
    "docker podman nerdctl docker-compose podman-compose": _docker,
    "vagrant gcloud fly flyctl adb heroku minikube": _hosted,
}
