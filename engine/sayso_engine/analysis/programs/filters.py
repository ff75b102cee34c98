"""Programs that read files or a pipe, and print. Their patterns and scripts are data, not paths."""

import itertools
import re
from typing import TYPE_CHECKING

from sayso_engine.model.acts import ANYTHING, UNKNOWN, Command, Flow, Input, Kind, Sign, Source, joined

if TYPE_CHECKING:
    from sayso_engine.analysis.programs.table import Handlers
    from sayso_engine.analysis.shell.walk import Walk

_SECRET_WORDS = re.compile(
    r"key|token|secret|pass|cred|auth|aws|azure|api|url|dsn|openai|anthropic|gemini|github|gitlab|stripe|slack|^\W*$",
    re.IGNORECASE,
)
_PASS_LINES_ON = frozenset({"head", "tail", "sort", "uniq", "tac", "tee"})
_AWK_RUNS = re.compile(r'system\s*\(\s*"((?:[^"\\]|\\.)*)"\s*\)')
_DECODING = {
    "base64": ("-d", "-D", "--decode"),
    "base32": ("-d", "--decode"),
    "basenc": ("-d", "--decode"),
    "xxd": ("-r",),
    "gzip": ("-d",),
    "xz": ("-d",),
    "bzip2": ("-d",),
}


def _input(walk: "Walk", command: Command, names: list[str], stdin: Input) -> Flow:
    read = walk.scope.analysis.read
    if len(names) < 2:
        return read(names[0], command) if names and names[0] != "-" else stdin or ANYTHING
    return joined([(stdin or ANYTHING) if name == "-" else read(name, command) for name in names])


def _cat(walk: "Walk", command: Command, stdin: Input) -> Flow:
    return _input(walk, command, command.arguments.operands, stdin)


def _filter(walk: "Walk", command: Command, stdin: Input) -> Flow:
    program, arguments = command.program, command.arguments
    shows_names = program == "cut" and (arguments.value_of("-d"), arguments.value_of("-f")) == (["="], ["1"])
    if shows_names and stdin and Source.PRIVATE in stdin.sources and _take_back_dump(walk):
        return ANYTHING
    flow = _input(walk, command, [] if program == "tr" else arguments.operands, stdin)
    if program in ("gzip", "gunzip", "xz", "bzip2") and not arguments.has("-c", "--stdout", "-l", "-t"):
        for name in filter(None, arguments.operands):
            packed = name.rpartition(".")[0] if program == "gunzip" or arguments.has("-d") else f"{name}.{program[0]}z"
            walk.scope.analysis.touch(Kind.WRITE, packed or ".", command, Flow(UNKNOWN, flow.sources))
            walk.scope.analysis.touch(Kind.DELETE, name, command)
    for name in arguments.value_of("-o", "--output"):
        walk.scope.analysis.touch(Kind.WRITE, name, command, flow)
    if program in ("rev", "uudecode", "gunzip", "zcat") or (
        program in _DECODING and arguments.has(*_DECODING[program])
    ):
        return Flow(UNKNOWN, flow.sources | {Source.DECODED})
    text = _some_of(flow.text) if program in ("head", "tail") else flow.text
    return Flow(text if program in _PASS_LINES_ON else UNKNOWN, flow.sources)


def _openssl(walk: "Walk", command: Command, stdin: Input) -> Flow:
    words, analysis = command.words, walk.scope.analysis
    given = dict(itertools.pairwise(words))
    if "-connect" in given:
        analysis.reach(Kind.FETCH, given["-connect"], command)
        if stdin and Source.SHELL in stdin.sources:
            analysis.sign(Sign.REVERSE_SHELL, command)
        return Flow(UNKNOWN, frozenset([Source.DOWNLOAD]))
    # Signing and making certificates use a key without showing it.
    shows = words[1:2] in (["enc"], ["base64"], ["rsa"], ["ec"], ["pkey"]) and not {"-pubout", "-noout"} & {*words}
    sources = _input(walk, command, [given["-in"]] if shows and "-in" in given else [], stdin).sources
    flow = Flow(UNKNOWN, sources | {Source.DECODED} if "-d" in words else sources)
    if "-out" in given:
        analysis.touch(Kind.WRITE, given["-out"], command, flow)
    return flow


def _scripted(walk: "Walk", command: Command, stdin: Input) -> Flow:
    """sed, awk and jq: the first operand is the script, unless an option gave one."""
    arguments, analysis = command.arguments, walk.scope.analysis
    names = [name for name in arguments.operands if name]
    if not arguments.value_of("-e", "-f", "--expression", "--file"):
        if names and "awk" in command.program:
            for line in _AWK_RUNS.findall(names[0]):
                walk.line(line, None, walk.scope.subshell())
            if "/inet/tcp/" in names[0]:
                analysis.sign(Sign.REVERSE_SHELL, command)
        if command.program == "jq" and names[:1] in (["env"], ["$ENV"]):
            analysis.sign(Sign.DUMPS_ENVIRONMENT, command)
        names = names[1 + (command.program == "sd") :]
    if command.program == "jq" and arguments.has("-n", "--null-input") and not names:
        return Flow(f"{{{UNKNOWN}}}", walk.sources, exact=True)
    flow = Flow(UNKNOWN, _input(walk, command, names, stdin).sources)
    if arguments.has("-i", "--in-place", "--inplace") or command.program == "sd":
        for name in names:
            analysis.touch(Kind.WRITE, name, command, flow)
    return flow


def _grep(walk: "Walk", command: Command, stdin: Input) -> Flow:
    arguments, analysis = command.arguments, walk.scope.analysis
    patterns, names = arguments.value_of("-e", "--regexp"), arguments.operands
    pattern_files = arguments.value_of("-f", "--file")
    if not patterns and not pattern_files and "--files" not in arguments.flags:
        patterns, names = names[:1], names[1:]
    if (
        stdin
        and not names
        and Source.PRIVATE in stdin.sources
        and _is_narrow(command, patterns)
        and _take_back_dump(walk)
    ):
        return ANYTHING
    if not arguments.flags.isdisjoint(
        ("-l", "-L", "--files-with-matches", "--files", "-q", "--quiet", "-c", "--count")
    ):
        folders = [analysis.touch(Kind.LOOK, name, command) for name in names or ["."]]
        return Flow("".join(f"{folder}/file{UNKNOWN}\n" for folder in folders))
    wanted = [glob for glob in arguments.value_of("--include", "-g", "--glob") if glob.lstrip("*").startswith(".env")]
    flow = _input(walk, command, [*names, *pattern_files, *(glob.lstrip("*") for glob in wanted)], stdin)
    is_about_us = any("sayso" in pattern.lower().replace("[", "").replace("]", "") for pattern in patterns)
    return Flow(_some_of(flow.text), flow.sources | {Source.SAYSO} if is_about_us else flow.sources)


def _is_narrow(command: Command, patterns: list[str]) -> bool:
    names = [name for pattern in patterns for name in re.split(r"\\?\|", pattern)]
    is_harmless = bool(names) and all(re.search(r"[A-Za-z_]{2}", n) and not _SECRET_WORDS.search(n) for n in names)
    shows_more = command.arguments.has("-v", "--invert-match", "-A", "-B", "-C", "-z")
    return command.arguments.has("-c", "-q") or (is_harmless and not shows_more)


def _take_back_dump(walk: "Walk") -> bool:
    """`env | grep PYTHON` is no dump, so the sign that `env` has just given is withdrawn."""
    acts = walk.scope.analysis.acts
    earlier = next((at for at in range(len(acts) - 2, -1, -1) if acts[at].value != "sort"), 0)
    if acts[earlier].value != Sign.DUMPS_ENVIRONMENT:
        return False
    del acts[earlier]
    return True


def _some_of(lines: str) -> str:
    """What stood for every file in a folder now stands for some."""
    return re.sub(r"(?m)(?<![^/\n])\*$", f"file{UNKNOWN}", lines) if "*" in lines else lines


def _count(walk: "Walk", command: Command, stdin: Input) -> Flow:
    if stdin and Source.PRIVATE in stdin.sources:
        _take_back_dump(walk)
    for name in command.arguments.operands:
        walk.scope.analysis.touch(Kind.LOOK, name or ".", command)
    return Flow(f"0{UNKNOWN}\n")


def _tee(walk: "Walk", command: Command, stdin: Input) -> Flow:
    for name in command.arguments.operands:
        if name == "/dev/null":
            continue
        if command.arguments.has("-a", "--append"):
            walk.scope.analysis.append(name, command, stdin or ANYTHING)
        else:
            walk.scope.analysis.touch(Kind.WRITE, name, command, stdin or ANYTHING)
    return stdin or ANYTHING


HANDLERS: "Handlers" = {
    "cat": _cat,
    "head tail sort uniq tac nl less more bat batcat cut tr paste column fold fmt expand strings od hexdump xxd diff "
    "sdiff cmp comm join rev base64 base32 basenc uuencode uudecode gzip gunzip zcat xz bzip2 iconv pr view "
    "pbcopy xclip envsubst": _filter,
    "openssl": _openssl,
    "sed gsed sd awk gawk mawk jq yq": _scripted,
    "grep egrep fgrep zgrep rg ag ack": _grep,
    "wc": _count,
    "tee": _tee,
}
