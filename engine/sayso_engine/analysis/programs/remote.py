"""Programs that run a command on another machine, or in a container."""

import re
from typing import TYPE_CHECKING

from sayso_engine.analysis.paths import ELSEWHERE, absolute
from sayso_engine.analysis.programs.files import unknown_program
from sayso_engine.analysis.programs.wrappers import line_within, run_within, split_options
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Command, Flow, Input, Kind, Sign

if TYPE_CHECKING:
    from sayso_engine.analysis.programs.table import Handlers
    from sayso_engine.analysis.shell.walk import Walk

_SSH_VALUED = frozenset(f"-{letter}" for letter in "BbcDEeFIiJLlmOoPpQRSWw")
# Nearly all of docker's options take a value, so it is those that do not which are listed.
_DOCKER_FLAG = re.compile(
    r"-[ditTPq]+|--(?:rm|detach|interactive|tty|privileged|init|read-only|no-[\w-]+|publish-all|quiet|build|debug"
    r"|service-ports|remove-orphans|tls\w*|[\w-]+=.*)|-\w.+",
    re.DOTALL,
)


def _there(walk: "Walk", command: Command, folder: str = "") -> Scope:
    here = walk.scope
    return Scope(
        here.analysis, absolute(folder or ".", ELSEWHERE), parent=command, script=here.script, depth=here.depth
    )


def _ssh(walk: "Walk", command: Command, stdin: Input) -> Flow:
    options, words = split_options(command.words[1:], set(_SSH_VALUED))
    if not words:
        return ANYTHING
    more, line = split_options(words[1:], set(_SSH_VALUED))
    analysis = walk.scope.analysis
    sends_files = stdin is not None and not stdin.exact and bool(stdin.sources)
    analysis.reach(Kind.UPLOAD if sends_files else Kind.FETCH, words[0], command, stdin or ANYTHING)
    if line:
        return line_within(walk, command, " ".join(line), stdin, _there(walk, command))
    if stdin or not any(re.match("-[a-z]*[NTGOW]", option) for option in (*options, *more)):
        return run_within(walk, command, ["sh"], stdin, scope=_there(walk, command))
    return ANYTHING


def _past_options(words: list[str], options: list[tuple[str, str]]) -> list[str]:
    at = 0
    while at < len(words) and words[at][:1] == "-":
        name, _, value = words[at].partition("=")
        takes_next = not _DOCKER_FLAG.fullmatch(words[at]) and words[at] != "--"
        options.append((name, "".join(words[at + 1 : at + 2]) if takes_next else value))
        at += 1 + takes_next
    return words[at:]


def _docker(walk: "Walk", command: Command, stdin: Input) -> Flow | None:
    options: list[tuple[str, str]] = []
    words = _past_options(command.words[1:], options)
    if words[:1] in (["compose"], ["container"]):
        words = _past_options(words[1:], options)
    if words[:1] in (["ps"], ["images"]) and not any(word.startswith(("-f", "--filter")) for word in words):
        return Flow("(every-one)\n")
    if words[:1] not in (["exec"], ["run"]):
        return None
    inner = _past_options(words[1:], options)[1:]
    given = dict(options)
    for mount in (value for option, value in options if option in ("-v", "--volume")):
        walk.scope.analysis.touch(Kind.LOOK, mount.partition(":")[0] or ".", command)
    inner = [given["--entrypoint"], *inner] if given.get("--entrypoint") else inner
    if not inner or inner[0][:1] == "-" or (given.keys() & {"-d", "--detach", "-dit", "-itd"} and len(inner) == 1):
        return ANYTHING
    return run_within(
        walk, command, inner, stdin, scope=_there(walk, command, given.get("-w") or given.get("--workdir", ""))
    )


def _kubectl(walk: "Walk", command: Command, stdin: Input) -> Flow | None:
    operands, words = command.arguments.operands, command.words
    verb = next((word for word in command.arguments.leading(3) if word in ("exec", "run", "debug", "rsh")), "")
    if not verb:
        return None
    inner = words[words.index("--") + 1 :] if "--" in words else operands[operands.index(verb) + 2 :]
    return run_within(walk, command, inner, stdin, scope=_there(walk, command))


def _hosted(walk: "Walk", command: Command, stdin: Input) -> Flow | None:
    """`vagrant ssh -c`, `fly ssh console -C`, `adb shell` and their kind."""
    words = command.words
    if command.program == "adb" and "shell" in words:
        lines = [" ".join(words[words.index("shell") + 1 :]) or "sh"]
    elif command.program == "heroku" and words[1:2] == ["run"]:
        lines = [" ".join(split_options(words[2:], {"-a", "--app", "-r"})[1])]
    elif "ssh" in words[1:4] or "ssh" in command.arguments.leading(3):
        options = split_options(words[1:], {"-c", "-C", "--command"}, skips=len(words))[0]
        lines = [options[each] for each in ("-c", "-C", "--command") if each in options]
        if not lines:
            walk.scope.analysis.sign(Sign.INTERACTIVE, command)
    elif words[1:2] == ["pg:psql"]:
        for word in words[2:]:
            walk.scope.analysis.query(word, command)
        return None
    else:
        return None
    unknown_program(walk.scope.analysis, command)
    for line in lines:
        line_within(walk, command, line, stdin, _there(walk, command))
    return Flow(UNKNOWN)


HANDLERS: "Handlers" = {
    "ssh autossh mosh": _ssh,
    "docker podman nerdctl docker-compose podman-compose": _docker,
    "kubectl oc": _kubectl,
    "vagrant gcloud fly flyctl adb heroku minikube": _hosted,
}
