"""Programs that run another command on this machine."""

import re
import shlex
import sys
from typing import TYPE_CHECKING, NamedTuple

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.paths import absolute
from sayso_engine.analysis.programs.builtins import dump_environment
from sayso_engine.analysis.shell.scope import Scope
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Command, Flow, Input, Kind, Sign, joined

if TYPE_CHECKING:
    from sayso_engine.analysis.programs.table import Handlers
    from sayso_engine.analysis.shell.walk import Walk


class _Wrapper(NamedTuple):
    valued: str = ""
    """Its options that take a value."""
    skips: int = 0
    """How many operands of its own come before the command."""
    line: str = ""
    """Its options whose value is a shell line."""


_ALL = sys.maxsize
_UV = "--with -w --python -p --project --directory --from --extra --group --package --env-file --index --spec"
_UV += " --index-url --extra-index-url --default-index --with-requirements --with-editable --only-group --no-group"
_NPX = _Wrapper("-p --package -w --workspace --filter --prefix --registry", line="-c --call")
_WRAPPERS = {
    name: wrapper
    for names, wrapper in {
        "sudo,doas,pkexec,run0": _Wrapper("-u -g -h -p -C -D -R -T -U --user --group --host --chdir"),
        "su,runuser,sg": _Wrapper("-s -u -g --shell", 1, "-c --command"),
        "env": _Wrapper("-u -C -P --unset --chdir", line="-S --split-string"),
        "timeout,gtimeout": _Wrapper("-s -k --signal --kill-after", 1),
        "nice,ionice,stdbuf,time,exec,caffeinate": _Wrapper("-n -c -i -o -e -f -a -t --adjustment --format --output"),
        "nohup,command,builtin,setsid,unbuffer,busybox,toybox,coproc,noglob,nocorrect,chronic,eatmydata,fakeroot,"
        "proxychains,proxychains4,torsocks,cross-env,arch,valgrind,winpty,firejail,systemd-run,unshare": _Wrapper(),
        "strace,ltrace,xvfb-run,nsenter,sshpass,dotenv": _Wrapper("-e -o -p -s -t -n -f -u -E -P --target"),
        "flock": _Wrapper("-w -E --timeout", 1, "-c --command"),
        "chroot,taskset,chrt,direnv exec,gosu,su-exec": _Wrapper(skips=1),
        "script": _Wrapper(skips=1, line="-c --command"),
        "nix-shell": _Wrapper(skips=_ALL, line="--run --command"),
        "uv run,uv tool run,uvx,pipx run": _Wrapper(_UV),
        "poetry run,pipenv run,pdm run,hatch run,rye run,pixi run,bundle exec,asdf exec,pyenv exec,rbenv exec,"
        "corepack,shx,entr,microk8s,k3s,composer exec,devbox run": _Wrapper("-e --environment"),
        "conda run,mamba run,micromamba run": _Wrapper("-n -p --name --prefix --cwd"),
        "npx,bunx,pnpx,npm exec,npm x,pnpm exec,pnpm dlx,yarn exec,yarn dlx": _NPX,
        "sayso run,sayso sandbox": _Wrapper("--timeout --requester --mode --write --agent"),
        "mise exec,mise x,aws-vault exec,doppler run,op run,infisical run,dotenvx run,chamber exec,"
        "nix develop,nix shell": _Wrapper(skips=_ALL),
        "nodemon": _Wrapper(skips=_ALL, line="-x --exec"),
        "screen": _Wrapper("-S -c -t"),
    }.items()
    for name in names.split(",")
}
_FLAGS_ALONE = {
    "exec": "-c -l",
    "caffeinate": "-i",
    "time": "-a",
    "ionice": "-t",
    "strace": "-f -t",
    "nsenter": "-n -p -u",
}
_RUN_THEIR_OWN_PACKAGES = frozenset({"pnpm", "yarn"})
_THEIR_OWN_VERBS = frozenset(
    [
        "add",
        "install",
        "i",
        "remove",
        "rm",
        "uninstall",
        "un",
        "run",
        "test",
        "build",
        "publish",
        "link",
        "unlink",
        "update",
        "up",
        "upgrade",
        "init",
        "create",
        "env",
        "set",
        "config",
        "patch",
        "help",
        "info",
        "list",
        "ls",
        "why",
        "pack",
        "start",
        "dev",
        "lint",
        "format",
        "outdated",
        "audit",
        "store",
        "cache",
        "npm",
        "node",
        "version",
    ]
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


def run_within(
    walk: "Walk", outer: Command, words: list[str], stdin: Input, *, scope: Scope | None = None, bulk: bool = False
) -> Flow:
    """Run words as a command of `outer`'s. With `bulk` it runs on many files, so even a plain `rm` clears a tree."""
    from sayso_engine.analysis.programs.table import run

    if not words:
        return NOTHING
    outer.wraps, before = True, walk.scope
    analysis, first = before.analysis, len(before.analysis.acts)
    walk.scope = scope or before
    try:
        flow = run(walk, Command(words, outer.text, walk.scope.cwd, outer, outer.script), stdin)
    finally:
        walk.scope = before
    for act in analysis.acts[first:] if bulk else ():
        act.kind = Kind.DELETE_TREE if act.kind is Kind.DELETE and act.value[1:2] != UNKNOWN else act.kind
    return flow


def line_within(walk: "Walk", outer: Command, line: str, stdin: Input, scope: Scope | None = None) -> Flow:
    """Run text as a shell line of `outer`'s, in a shell of its own."""
    scope = scope or walk.scope.subshell()
    outer.wraps, scope.parent = True, outer
    return walk.line(line, stdin, scope)


def filled_in(analysis: Analysis, words: list[str], marker: str, item: str) -> list[str]:
    """A command's words with the item in place of each marker, as `xargs -I` and `find -exec` make them."""
    analysis.spend(sum(1 + word.count(marker) * len(item) // 64 for word in words))
    return [word.replace(marker, item) for word in words]


def split_options(words: list[str], valued: set[str], skips: int = 0) -> tuple[dict[str, str], list[str]]:
    """A wrapper's own options, and the words after them and after `skips` operands."""
    options: dict[str, str] = {}
    at = 0
    while at < len(words):
        word, at = words[at], at + 1
        if word == "--":
            break
        if word[:1] != "-":
            if not skips:
                return options, words[at - 1 :]
            skips -= 1
            continue
        name, equals, value = word.partition("=")
        if word[1:2] != "-" and word not in valued:
            # In a cluster such as -Eu, the first letter that takes a value takes the rest, or the next word.
            cut = next((cut for cut in range(1, len(word)) if f"-{word[cut]}" in valued), 0)
            name, equals, value = (f"-{word[cut]}", word[cut + 1 :], word[cut + 1 :]) if cut else (word, "", "")
        if name in valued and not equals:
            value, at = "".join(words[at : at + 1]), at + 1
        options[name] = value
    return options, words[at:]


def _wrapped(walk: "Walk", command: Command, stdin: Input) -> Flow | None:
    program, words = command.program, command.words[1:]
    name, length = program, 0
    if program not in _WRAPPERS:
        words = split_options(words, set(f"{_UV} {_NPX.valued} -C --cwd".split()))[1]
        length = next((n for n in (2, 1) if " ".join([program, *words[:n]]) in _WRAPPERS), 0)
        if not length:
            # These run a package's own program by its name alone.
            if program in _RUN_THEIR_OWN_PACKAGES and words and words[0] not in _THEIR_OWN_VERBS:
                inner = [program, *words[2:]] if words[0] == "workspace" else words
                return run_within(walk, command, inner, stdin)
            return None
        name = " ".join([program, *words[:length]])
    wrapper = _WRAPPERS[name]
    valued = {*wrapper.valued.split(), *wrapper.line.split()} - {*_FLAGS_ALONE.get(name, "").split()}
    options, inner = split_options(words[length:], valued, wrapper.skips)
    if name.startswith("nix ") and (flag := next((each for each in ("-c", "--command") if each in words), "")):
        inner = words[words.index(flag) + 1 :]
    if program == "command" and options.keys() & {"-v", "-V"}:
        return Flow("".join(f"/usr/bin/{each}\n" for each in inner), exact=True)

    scope = walk.scope if program in ("command", "builtin", "time", "exec") else walk.scope.subshell()
    for folder in (options[each] for each in ("-C", "--chdir", "--directory", "--cwd") if each in options):
        scope.cwd = absolute(folder, scope.cwd) if (program, "-C" in options) != ("sudo", True) else scope.cwd
    while inner and _ASSIGNMENT.match(inner[0]):
        variable, _, value = inner.pop(0).partition("=")
        scope.set(variable, (value,))
    if lines := [options[each] for each in wrapper.line.split() if each in options]:
        return line_within(walk, command, " ".join([lines[0], *map(shlex.quote, inner)]), stdin, scope)
    if name == "uv run" and "-" in options:
        inner = ["python", "-"]
    if inner:
        return run_within(walk, command, inner, stdin, scope=scope)
    if program == "env" and not options.keys() & {"-i", "--help", "--version"}:
        return dump_environment(walk, command)
    if program in ("su", "script", "chroot") or (program == "sudo" and options.keys() & {"-i", "-s"}):
        return run_within(walk, command, ["sh"], stdin, scope=scope)
    return NOTHING


def _watch(walk: "Walk", command: Command, stdin: Input) -> Flow:
    return line_within(walk, command, " ".join(split_options(command.words[1:], {"-n", "--interval"})[1]), stdin)


def _several(walk: "Walk", command: Command, _: Input) -> Flow:
    """Each argument with a space in it is a shell line."""
    return joined([ANYTHING, *(line_within(walk, command, word, NOTHING) for word in command.words[1:] if " " in word)])


def _tmux(walk: "Walk", command: Command, _: Input) -> Flow:
    verb, *rest = split_options(command.words[1:], {"-L", "-S", "-f"})[1] or [""]
    if verb.startswith(("new", "split", "send", "run", "respawn")):
        words = split_options(rest, {"-s", "-t", "-n", "-c", "-x", "-y", "-e", "-F"})[1]
        line = " ".join("\n" if word in ("Enter", "C-m") else word for word in words)
        # Keys may be meant for any program, so what does not parse is not held against them.
        scope = walk.scope.subshell()
        scope.script = scope.script or ("tmux" if verb.startswith("send") else "")
        line_within(walk, command, line, NOTHING, scope)
    return ANYTHING


def _xargs(walk: "Walk", command: Command, stdin: Input) -> Flow:
    valued = "-I -J -n -P -L -d -a -s -E -j --max-args --max-procs --delimiter --arg-file --jobs"
    options, words = split_options(command.words[1:], set(valued.split()))
    analysis = walk.scope.analysis
    for name in filter(None, (options.get("-a"), options.get("--arg-file"))):
        stdin = analysis.read(name, command)
    given = words[words.index(":::") + 1 :] if ":::" in words else (stdin or ANYTHING).text.split() or [UNKNOWN]
    words = words[: words.index(":::")] if ":::" in words else words or ["echo"]
    items = list(dict.fromkeys(given))
    analysis.spend(len(given))
    walk.sources = sources = walk.sources | (stdin or ANYTHING).sources
    marker = options.get("-I") or options.get("-J") or ("{}" if "{}" in " ".join(words) else "")
    runs = (filled_in(analysis, words, marker, item) for item in items) if marker else [[*words, *items]]
    flows = []
    for each in runs:
        walk.sources = sources
        if command.program == "parallel":
            flows.append(line_within(walk, command, " ".join(each), NOTHING))
        else:
            flows.append(run_within(walk, command, each, NOTHING, bulk=True))
    return joined(flows)


def _at(walk: "Walk", command: Command, stdin: Input) -> Flow:
    if stdin and stdin.exact:
        line_within(walk, command, stdin.text, NOTHING)
    elif stdin is None and not command.arguments.flags:
        walk.scope.analysis.sign(Sign.INTERACTIVE, command)
    return NOTHING


HANDLERS: "Handlers" = {
    " ".join({name.partition(" ")[0] for name in _WRAPPERS}): _wrapped,
    "watch": _watch,
    "concurrently hyperfine": _several,
    "tmux": _tmux,
    "xargs parallel": _xargs,
    "at batch": _at,
}
