"""Programs that read files or a pipe, and print. Their patterns and scripts are data, not paths."""

import itertools
import re

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.network_flows import RECEIVED
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, UNKNOWN, Command, Flow, Input, Kind, Sign, Source, joined

_SECRET_WORDS = re.compile(
    r"key|token|secret|pass|cred|auth|aws|azure|api|url|dsn|openai|anthropic|gemini|github|gitlab|stripe|slack|^\W*$",
    re.IGNORECASE,
)
_PASS_LINES_ON = frozenset({"sort", "uniq", "tac", "tee"})
_COMPRESSORS = frozenset({"gzip", "gunzip", "xz", "bzip2"})
_AWK_RUNS = re.compile(r'system\s*\(\s*"((?:[^"\\]|\\.)*)"\s*\)')
_ALWAYS_DECODE = frozenset({"rev", "uudecode", "gunzip", "zcat"})
_DECODING_OPTIONS = {
    "base64": ("-d", "-D", "--decode"),
    "base32": ("-d", "--decode"),
    "basenc": ("-d", "--decode"),
    "xxd": ("-r",),
    "gzip": ("-d",),
    "xz": ("-d",),
    "bzip2": ("-d",),
}
_GREP_SHOWS_NO_LINES = ("-l", "-L", "--files-with-matches", "--files", "-q", "--quiet", "-c", "--count")


def _input(analysis: Analysis, command: Command, names: list[str], stdin: Input) -> Flow:
    """What a filter reads: the named files, where `-` or no name at all is its standard input."""
    if not names:
        return stdin or ANYTHING
    flows = []
    for name in names:
        if name == "-":
            flows.append(stdin or ANYTHING)
        else:
            flows.append(analysis.read(name, command))
    return joined(flows)


def _cat(walk: Walk, command: Command, stdin: Input) -> Flow:
    return _input(walk.scope.analysis, command, command.arguments.operands, stdin)


def _filter(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    program = command.program
    arguments = command.arguments
    shows_names = program == "cut" and arguments.value_of("-d") == ["="] and arguments.value_of("-f") == ["1"]
    if shows_names and _is_private(stdin) and _take_back_dump(analysis):
        return ANYTHING
    if program == "tr":
        flow = stdin or ANYTHING
    else:
        flow = _input(analysis, command, arguments.operands, stdin)
    if program in _COMPRESSORS and not arguments.has("-c", "--stdout", "-l", "-t"):
        _compress_in_place(analysis, command, flow)
    for name in arguments.value_of("-o", "--output"):
        if analysis.path(name, command) in flow.sources:
            analysis.touch(Kind.WRITE, name, command, flow)
        else:
            analysis.overwrite(name, command, flow)

    if program in _ALWAYS_DECODE or (program in _DECODING_OPTIONS and arguments.has(*_DECODING_OPTIONS[program])):
        return Flow(UNKNOWN, flow.sources | {Source.DECODED})
    if program in ("head", "tail"):
        return Flow(_some_of(flow.text), flow.sources)
    if program in _PASS_LINES_ON:
        return Flow(flow.text, flow.sources)
    return Flow(UNKNOWN, flow.sources)


def _compress_in_place(analysis: Analysis, command: Command, flow: Flow) -> None:
    """gzip and its kind replace each file with one of another suffix."""
    unpacks = command.program == "gunzip" or command.arguments.has("-d")
    for name in filter(None, command.arguments.operands):
        if unpacks:
            result = name.rpartition(".")[0] or "."
        else:
            result = f"{name}.{command.program[0]}z"
        analysis.touch(Kind.WRITE, result, command, Flow(UNKNOWN, flow.sources))
        analysis.touch_only(Kind.DELETE, name, command)
        if not command.arguments.has("-k", "--keep"):
            packing = analysis.transfer(name, result, command, is_move=True)
            packing.replaces = command.arguments.has("-f", "--force")
            analysis.threaten(packing)


def _openssl(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    words = command.words
    word_after = dict(itertools.pairwise(words))
    if "-connect" in word_after:
        analysis.reach(Kind.FETCH, word_after["-connect"], command)
        if stdin and Source.SHELL in stdin.sources:
            analysis.sign(Sign.REVERSE_SHELL, command)
        return RECEIVED
    # Signing and making certificates use a key without showing it.
    may_show = words[1:2] in (["enc"], ["base64"], ["rsa"], ["ec"], ["pkey"])
    names = []
    if may_show and "-pubout" not in words and "-noout" not in words and "-in" in word_after:
        names.append(word_after["-in"])
    sources = _input(analysis, command, names, stdin).sources
    if "-d" in words:
        sources |= {Source.DECODED}
    flow = Flow(UNKNOWN, sources)
    if "-out" in word_after:
        analysis.overwrite(word_after["-out"], command, flow)
    return flow


def _scripted(walk: Walk, command: Command, stdin: Input) -> Flow:
    """sed, awk and jq: the first operand is the script, unless an option gave one."""
    analysis = walk.scope.analysis
    arguments = command.arguments
    names = [name for name in arguments.operands if name]
    if names and not arguments.value_of("-e", "-f", "--expression", "--file"):
        _follow_script(walk, command, names[0])
        names = names[1:]
        if command.program == "sd":
            names = names[1:]  # Its second operand is the replacement.
    if command.program == "jq" and arguments.has("-n", "--null-input") and not names:
        return Flow(f"{{{UNKNOWN}}}", walk.sources, exact=True)
    flow = Flow(UNKNOWN, _input(analysis, command, names, stdin).sources)
    if arguments.has("-i", "--in-place", "--inplace") or command.program == "sd":
        for name in names:
            analysis.touch(Kind.WRITE, name, command, flow)
    return flow


def _follow_script(walk: Walk, command: Command, script: str) -> None:
    analysis = walk.scope.analysis
    if "awk" in command.program:
        for line in _AWK_RUNS.findall(script):
            walk.line(line, None, walk.scope.subshell())
        if "/inet/tcp/" in script:
            analysis.sign(Sign.REVERSE_SHELL, command)
    elif command.program == "jq" and script in ("env", "$ENV"):
        analysis.sign(Sign.DUMPS_ENVIRONMENT, command)


def _grep(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    arguments = command.arguments
    names = arguments.operands
    patterns = arguments.value_of("-e", "--regexp")
    pattern_files = arguments.value_of("-f", "--file")
    if not patterns and not pattern_files and "--files" not in arguments.flags:
        patterns = names[:1]
        names = names[1:]
    if not names and _is_private(stdin) and _is_narrow(command, patterns) and _take_back_dump(analysis):
        return ANYTHING
    if not arguments.flags.isdisjoint(_GREP_SHOWS_NO_LINES):
        folders = [analysis.touch(Kind.LOOK, name, command) for name in names or ["."]]
        return Flow("".join(f"{folder}/file{UNKNOWN}\n" for folder in folders))
    included = [glob.lstrip("*") for glob in arguments.value_of("--include", "-g", "--glob")]
    env_files = [name for name in included if name.startswith(".env")]
    flow = _input(analysis, command, [*names, *pattern_files, *env_files], stdin)
    sources = flow.sources
    if any("sayso" in pattern.lower().replace("[", "").replace("]", "") for pattern in patterns):
        sources |= {Source.SAYSO}
    return Flow(_some_of(flow.text), sources)


def _is_private(stdin: Input) -> bool:
    return stdin is not None and Source.PRIVATE in stdin.sources


def _is_narrow(command: Command, patterns: list[str]) -> bool:
    """Whether a grep of the environment shows no secret."""
    if command.arguments.has("-c", "-q"):
        return True
    if not patterns or command.arguments.has("-v", "--invert-match", "-A", "-B", "-C", "-z"):
        return False
    names = [name for pattern in patterns for name in re.split(r"\\?\|", pattern)]
    return all(re.search(r"[A-Za-z_]{2}", name) and not _SECRET_WORDS.search(name) for name in names)


def _take_back_dump(analysis: Analysis) -> bool:
    """`env | grep PYTHON` is no dump, so the sign that `env` has just given is withdrawn. False if there is none."""
    acts = analysis.acts
    # The last act is this command's own, and a `sort` may stand between the two.
    at = max(len(acts) - 2, 0)
    while at > 0 and acts[at].value == "sort":
        at -= 1
    if acts[at].value != Sign.DUMPS_ENVIRONMENT:
        return False
    del acts[at]
    return True


def _some_of(lines: str) -> str:
    """After a filter, a line that stands for every file in a folder stands for only some."""
    if "*" not in lines:
        return lines
    return re.sub(r"(?m)(?<![^/\n])\*$", f"file{UNKNOWN}", lines)


def _count(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    if _is_private(stdin):
        _take_back_dump(analysis)
    for name in command.arguments.operands:
        analysis.touch(Kind.LOOK, name or ".", command)
    return Flow(f"0{UNKNOWN}\n")


def _tee(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    flow = stdin or ANYTHING
    for name in command.arguments.operands:
        if name == "/dev/null":
            continue
        if command.arguments.has("-a", "--append"):
            analysis.append(name, command, flow)
        else:
            analysis.overwrite(name, command, flow)
    return flow


HANDLERS: Handlers = {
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
