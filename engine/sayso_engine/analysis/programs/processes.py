"""Programs that find and end processes, which may be Sayso's own, or every process of a kind."""

import re
from typing import NamedTuple

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import NOTHING, UNKNOWN, Command, Flow, Input, Kind, Sign, Source
from sayso_engine.model.arguments import Arguments, Grammar, option_set, words_after

_NAMES_SAYSO = re.compile(r"sayso|^\W*redis(?:-server)?\W*$", re.IGNORECASE)
_OWN_NAMES = ("python3", "sayso", "redis-server", "valkey-server")
_OWN_LINES = ("/bin/python3 -p -m sayso up", "/bin/redis-server unixsocket", "/bin/valkey-server unixsocket")
"""How Sayso's processes are listed, in lower case, as far as that is the same on every machine."""
_OWN_PYTHON = re.compile(r"python3\.1\d")
_KINDS = option_set(
    "node nodejs npm npx pnpm yarn bun deno tsx python pypy uv ruby perl php php-fpm java dotnet go cargo beam.smp erl "
    "sh bash zsh fish ssh ssh-agent gpg-agent tmux screen git make docker containerd podman qemu "
    "postgres mysql mysqld mariadbd mongod nginx httpd apache2 chrome chromium firefox safari msedge electron "
    "code cursor vim nvim emacs idea terminal iterm2 xorg gnome-shell windowserver"
)
"""Programs of which a machine runs many at once, for unrelated ends, or on which other work depends."""
_SIGNAL = re.compile(r"-(?:\d+|(?:SIG)?[A-Z]{3,6}[12]?|(?:sig)?(?:kill|term|int|hup))")
_FINDER = Grammar(
    option_set(
        "-u -U -g -G -P -s -t -F -d --signal --parent --pgroup --session --terminal --pidfile --euid --uid --user "
        "--older-than --younger-than"
    )
)
_PICKS_FEW = ("-P", "--parent", "-g", "--pgroup", "-s", "--session", "-t", "--terminal", "-F", "--pidfile", "-n", "-o")
_PICKS_ONE = ("--newest", "--oldest")
_PS_PICKS_FEW = re.compile(r"-[a-z]*[pgst]|--(?:p?pid|sid|tty)(?:=.*)?|-p\d+|\d+")
_FILTERS = option_set("grep egrep fgrep rg awk gawk cut tr sed sort uniq head tail")
_DECORATION = re.compile(r"\\[b<>]|\[(?=.\])|(?<=\[.)\]|[()^$\\]|(?<=.)\?")
_ANYTHING_BETWEEN = re.compile(r"\.[*+]|\*")
_AWK_PATTERN = re.compile(r'(?<![!\w/])(?<!!~ )(?<!!~)/([^/]++)/|== ?"([^"]++)"')
_VERSION = re.compile(r"(?<=[a-z])[\d.]+\Z|\.exe\Z")


class _Reach(NamedTuple):
    """How far a search for processes reaches, beyond a few of the caller's own."""

    kinds: tuple[str, ...] = ()
    has_sayso: bool = False


_FEW = _Reach()
_EVERY_PROCESS = _Reach(("",), has_sayso=True)


def _find_processes(walk: Walk, command: Command, _: Input) -> Flow:
    analysis = walk.scope.analysis
    names_sayso = any(_NAMES_SAYSO.search(word) for word in command.words[1:] if word[:1] != "-")
    if command.program in ("pkill", "killall"):
        if names_sayso:
            analysis.sign(Sign.TOUCHES_SAYSO, command)
        elif not _only_checks(command):
            _note_reach(analysis, command, _reach_of_finder(analysis, command))
        return Flow(UNKNOWN)
    if names_sayso:
        return Flow(UNKNOWN, frozenset([Source.SAYSO]))
    return _listing(analysis)


def _list_processes(walk: Walk, *_: object) -> Flow:
    return _listing(walk.scope.analysis)


def _listing(analysis: Analysis) -> Flow:
    """The source says where the listing's act is, so that a `kill` can look at it and at the filters after it."""
    return Flow(UNKNOWN, frozenset([f"{Source.PROCESSES} {len(analysis.acts) - 1}"]))


def _kill(walk: Walk, command: Command, _: Input) -> Flow:
    analysis = walk.scope.analysis
    words = command.words[1:]
    if _only_checks(command):
        return NOTHING
    if Source.SAYSO in walk.sources or any(word.lstrip("-") in analysis.places.own.pids for word in words):
        analysis.sign(Sign.TOUCHES_SAYSO, command)
        return NOTHING
    for source in sorted(walk.sources):
        if source.startswith(Source.PROCESSES):
            _note_reach(analysis, command, _reach_of_pipeline(analysis, int(source.split()[1])))
    return NOTHING


def _only_checks(command: Command) -> bool:
    """Signal 0 does nothing, unless another is given too."""
    signals = [word for word in command.words[1:] if _SIGNAL.fullmatch(word)]
    return signals[:1] == ["-0"] or command.words[1:] in (["-l"], ["--help"], ["--version"])


def _note_reach(analysis: Analysis, command: Command, reach: _Reach) -> None:
    where = "on this machine"
    if analysis.is_elsewhere(command):
        where = "where it runs"
    elif reach.has_sayso:
        analysis.sign(Sign.TOUCHES_SAYSO, command)
        analysis.stake("Ends Sayso's own processes too", command)
    if reach.kinds:
        analysis.sign(Sign.KILLS_A_KIND, command)
        kinds = " and ".join(filter(None, reach.kinds[:3]))
        analysis.stake(" ".join(f"Ends every {kinds} process {where}, whoever started it".split()), command)


def _reach_of_finder(analysis: Analysis, command: Command) -> _Reach:
    """What `pgrep`, `pkill`, `pidof` or `killall` finds."""
    arguments = _FINDER.parse([word for word in command.words[1:] if not _SIGNAL.fullmatch(word)])
    if command.program in ("killall", "pidof"):
        is_exact = not arguments.has("-r", "--regexp", "-m")
        return _reach_of(analysis, arguments.operands, is_exact=is_exact, in_lines=False)
    if arguments.has("-v", "--inverse"):
        return _EVERY_PROCESS
    if arguments.has(*_PICKS_FEW, *_PICKS_ONE):
        return _FEW
    if not arguments.operands and command.program == "pgrep":
        return _EVERY_PROCESS
    is_exact = arguments.has("-x", "--exact")
    return _reach_of(analysis, arguments.operands, is_exact=is_exact, in_lines=arguments.has("-f", "--full"))


def _reach_of_pipeline(analysis: Analysis, start: int) -> _Reach:
    """What is left of a listing after the filters that follow it. It is as narrow as the narrowest of them."""
    lister = analysis.acts[start].command
    if lister.program == "ps":
        reaches = [_reach_of_ps(analysis, lister)]
    else:
        reaches = [_reach_of_finder(analysis, lister)]
    for at in range(start + 1, len(analysis.acts)):
        act = analysis.acts[at]
        analysis.spend(3)
        if act.kind is not Kind.RUN:
            continue
        if act.value not in _FILTERS:
            break
        if patterns := _kept_by(act.value, act.command.arguments):
            reaches.append(_reach_of(analysis, patterns, is_exact=False, in_lines=True))
    if _FEW in reaches:
        return _FEW
    named = [reach.kinds for reach in reaches if any(reach.kinds)]
    if not named:
        # A filter that is not understood may yet have left Sayso out.
        return _Reach(_EVERY_PROCESS.kinds)
    return _Reach(named[-1], all(reach.has_sayso for reach in reaches))


def _reach_of_ps(analysis: Analysis, command: Command) -> _Reach:
    if names := words_after(command.words, "-C", "-fC"):
        return _reach_of(analysis, ",".join(names).split(","), is_exact=True, in_lines=False)
    if any(map(_PS_PICKS_FEW.fullmatch, command.words[1:])):
        return _FEW
    return _EVERY_PROCESS


def _kept_by(program: str, arguments: Arguments) -> list[str]:
    """The patterns of which a line must match one to pass a filter. Empty if it is not known to drop any."""
    if "grep" in program or program == "rg":
        if arguments.has("-v", "--invert-match"):
            return []
        return arguments.value_of("-e", "--regexp") or arguments.operands[:1]
    if "awk" not in program and not (program == "sed" and arguments.has("-n")):
        return []
    script = "".join(arguments.operands[:1])
    patterns = [found[1] or found[2] for found in _AWK_PATTERN.finditer(script)]
    if "&&" in script:
        return patterns[-1:]
    return patterns


def _reach_of(analysis: Analysis, patterns: list[str], *, is_exact: bool, in_lines: bool) -> _Reach:
    """What any of some patterns finds. They are hostile text, so they are compared as words, and never compiled."""
    kinds: dict[str, None] = {}
    has_sayso = False
    own: tuple[str, ...] = _OWN_NAMES
    if in_lines:
        own = _OWN_LINES
    for pattern in re.split(r"\\?\|", "|".join(patterns).lower()):
        analysis.spend(20 + len(pattern) // 4)
        if UNKNOWN in pattern or not pattern:
            continue
        pieces = [piece for piece in _ANYTHING_BETWEEN.split(_DECORATION.sub("", pattern)) if piece.strip(". ")]
        if not pieces:
            return _EVERY_PROCESS
        name = pieces[0].strip()
        if name.startswith("/") or "bin/" in name:
            name = name.rpartition("bin/")[2].lstrip("/")
        is_whole = is_exact or (pattern.endswith("$") and not in_lines)
        if is_whole:
            is_ours = name in _OWN_NAMES
        else:
            is_ours = any(_has_in_order(line, pieces) for line in own)
        has_sayso |= is_ours or bool(_OWN_PYTHON.fullmatch(name) and len(pieces) == 1)
        if len(pieces) == 1 and (kind := _kind_named(analysis, name, is_whole)):
            kinds[kind] = None
        elif is_ours:
            kinds[name] = None
    return _Reach(tuple(kinds), has_sayso)


def _has_in_order(line: str, pieces: list[str]) -> bool:
    for piece in pieces:
        _, found, line = line.partition(piece)
        if not found:
            return False
    return True


def _kind_named(analysis: Analysis, name: str, is_whole: bool) -> str:
    """The common program that a name, or the start of one, stands for. Otherwise ""."""
    name = name.removeprefix("google").lstrip(" -").removesuffix("-browser")
    for spelling in (name, _VERSION.sub("", name[-40:])):
        if spelling in _KINDS or spelling in analysis.places.agents.programs:
            return spelling
    if is_whole or not name:
        return ""
    return min((kind for kind in _KINDS if kind.startswith(name)), default="")


HANDLERS: Handlers = {
    "pgrep pidof pkill killall": _find_processes,
    "ps": _list_processes,
    "kill": _kill,
}
