"""Programs that fetch and send."""

import itertools
import posixpath
import re
from typing import TYPE_CHECKING

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.programs.files import put
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Command, Flow, Input, Kind, Sign, Source, joined

if TYPE_CHECKING:
    from sayso_engine.analysis.programs.table import Handlers
    from sayso_engine.analysis.shell.walk import Walk

_DOWNLOADED = Flow(UNKNOWN, frozenset([Source.DOWNLOAD]))
_CURL_DATA = ("-d", "--data", "--data-binary", "--data-ascii", "--data-urlencode", "--json", "-F", "--form", "-H")
_FROM_A_FILE = re.compile(r"(?:[\w\[\].-]*=?)??@([^;]+)|[\w\[\].-]+=<([^;]+)")
_REMOTE_PATH = re.compile(r"(?:[\w.\0-]+@)?[\w.\0-]+:|\w+://")
_COPIES = frozenset({"cp", "sync", "mv", "copy", "move", "rsync", "copyto"})
_TAKEN_UP = frozenset([Source.PRIVATE])


def _carries_files(flow: Flow) -> bool:
    return any(source[0] == "/" or source in _TAKEN_UP for source in flow.sources)


def send_stream(analysis: Analysis, host: str, command: Command, flow: Flow) -> None:
    if Source.SHELL in flow.sources:
        analysis.sign(Sign.REVERSE_SHELL, command)
    if flow.text.strip():
        analysis.reach(Kind.UPLOAD if _carries_files(flow) else Kind.SEND, host, command, flow)


def _request(walk: "Walk", command: Command, urls: list[str], files: list[str], sends: bool, stdin: Input) -> Flow:
    analysis, in_words = walk.scope.analysis, Flow(UNKNOWN, walk.sources)
    home = analysis.places.home
    names = [home + name[1:] if name.startswith("~/") else name for name in files]
    flows = [
        (stdin or ANYTHING) if name in ("-", ".", "/dev/stdin") else analysis.read(name, command) for name in names
    ]
    body = joined([in_words, *flows])
    # Text that is spelt out in the line is sent, but it is no file that is uploaded.
    is_upload = any(not flow.exact for flow in flows) or (sends and _carries_files(in_words))
    kind = Kind.UPLOAD if is_upload else Kind.SEND if sends or flows or _carries_files(in_words) else Kind.FETCH
    for url in urls:
        if url.lower().startswith("file:"):
            return analysis.read(re.sub("(?i)^file:(?://(?:localhost)?)?", "", url) or ".", command)
    if [url for url in urls if analysis.reach(kind, url, command, body)] and kind is Kind.FETCH:
        analysis.sign(Sign.READS_UNTRUSTED, command)
    return _DOWNLOADED


def _save(walk: "Walk", command: Command, names: list[str], flow: Flow) -> Flow:
    files = [name for name in names if name not in ("-", "/dev/stdout", "")]
    for name in files:
        if name != "/dev/null":
            walk.scope.analysis.touch(Kind.WRITE, name, command, flow)
    return ANYTHING if files else flow


def _named_after(url: str) -> str:
    return re.split("[?#]", url)[0].partition("://")[2].partition("/")[2].rpartition("/")[2] or posixpath.basename(url)


def _curl(walk: "Walk", command: Command, stdin: Input) -> Flow:
    arguments = command.arguments
    urls = [*arguments.value_of("--url"), *(url for url in arguments.operands if not url.isdecimal() or len(url) > 8)]
    data = (_FROM_A_FILE.match(value) for value in arguments.value_of(*_CURL_DATA))
    files = [*arguments.value_of("-T", "--upload-file"), *(each[1] or each[2] for each in data if each)]
    for socket in arguments.value_of("--unix-socket"):
        walk.scope.analysis.touch(Kind.LOOK, socket or ".", command)
    sends = arguments.has(*_CURL_DATA[:-1], "--data-raw", "--form-string")
    sends |= any(method.upper() not in ("GET", "HEAD") for method in arguments.value_of("-X", "--request"))
    flow = _request(walk, command, urls, files, sends, stdin)
    names = arguments.value_of("-o", "--output") + [
        _named_after(u) for u in urls if arguments.has("-O", "--remote-name")
    ]
    folder = "".join(arguments.value_of("--output-dir")[:1])
    return _save(walk, command, [posixpath.join(folder, name) for name in names], flow)


def _wget(walk: "Walk", command: Command, stdin: Input) -> Flow:
    arguments = command.arguments
    files, sends = arguments.value_of("--post-file", "--body-file"), arguments.has("--post-data", "--body-data")
    flow = _request(walk, command, arguments.operands, files, sends, stdin)
    folder = "".join(arguments.value_of("-P", "--directory-prefix")[:1])
    named = [posixpath.join(folder, _named_after(url)) for url in arguments.operands]
    return _save(walk, command, arguments.value_of("-O", "--output-document") or named, flow)


def _httpie(walk: "Walk", command: Command, stdin: Input) -> Flow:
    words = command.arguments.operands
    method, (url, *items) = (words[0], words[1:] or [""]) if words and words[0].isupper() else ("", words or [""])
    files = [item.partition("@")[2] for item in items if re.match(r"[\w-]*(?::?=)?@", item)] + ["-"] * bool(stdin)
    sends = method in ("POST", "PUT", "PATCH") or any(re.match(r"[\w-]+:?=(?!=)", item) for item in items)
    return _request(walk, command, [f"localhost{url}" if url[:1] == ":" else url], files, sends, stdin)


def _netcat(walk: "Walk", command: Command, stdin: Input) -> Flow:
    arguments, analysis = command.arguments, walk.scope.analysis
    hosts = [word for word in arguments.operands if not word.isdecimal()]
    if command.program == "socat":
        hosts = [found[1] for word in hosts if (found := re.match(r"(?i)(?:tcp|udp|ssl|openssl)[\w-]*:([^:,]+)", word))]
        for word in arguments.operands:
            if found := re.match(r"(?i)(?:unix[\w-]*|file|open|gopen):([^,]+)", word):
                stdin = analysis.read(found[1], command)
        runs = hosts and any(re.match("(?i)(?:exec|system|shell):", word) for word in arguments.operands)
    else:
        runs = bool(arguments.value_of("-e", "-c", "--exec", "--sh-exec"))
    if runs:
        analysis.sign(Sign.REVERSE_SHELL, command)
    # What stands before the host may be the value of an option that we do not know.
    leading = set(arguments.leading(1))
    for host in [each for each in hosts if each in leading] or hosts[:1] or [UNKNOWN]:
        if host.startswith("/"):
            analysis.touch(Kind.LOOK, host, command)
        else:
            analysis.reach(Kind.FETCH, host, command)
            send_stream(analysis, host, command, stdin or NOTHING)
    return _DOWNLOADED


def _two_ends(command: Command, verb: str) -> list[str]:
    """The source and the target of `aws s3 cp`, which has its options' values among its operands."""
    arguments = command.arguments
    start = arguments.operands.index(verb) + 1
    names = [pair for pair in zip(arguments.operands[start:], arguments.firm[start:], strict=True) if pair[0]]
    sure = [name for name, is_firm in names if is_firm]
    if len(sure) >= 2:
        return sure[:2]
    # A flag without a value stands before one of them.
    first_sure = next((at for at, (_, is_firm) in enumerate(names) if is_firm), 0)
    start = max(first_sure - 1, 0)
    return [name for name, _ in names[start : start + 2]]


def _transfer(walk: "Walk", command: Command, stdin: Input) -> Flow | None:
    """scp, rsync and the cloud stores' copy commands."""
    arguments, analysis = command.arguments, walk.scope.analysis
    names = [name for name in arguments.operands if name]
    if command.program not in ("scp", "rsync"):
        verb = next((name for name in arguments.leading(6) if name in _COPIES), "")
        if not verb:
            return None
        names = names[names.index(verb) + 1 :]
        names = _two_ends(command, verb) if command.program == "aws" else names
    if len(names) < 2:
        return ANYTHING
    *sources, target = names
    flows = []
    for source in sources:
        if _REMOTE_PATH.match(source):
            analysis.reach(Kind.FETCH, source, command)
        flows.append(
            _DOWNLOADED
            if _REMOTE_PATH.match(source)
            else (stdin or ANYTHING)
            if source == "-"
            else analysis.read(source, command)
        )
        if not _REMOTE_PATH.match(target) and target != "-":
            put(analysis, command, source, target, flows[-1])
    is_trial = arguments.has("--dry-run", "--dryrun") or (command.program == "rsync" and "-n" in arguments.flags)
    if is_trial:
        return ANYTHING
    for source in sources if "--remove-source-files" in arguments.flags else ():
        analysis.touch(Kind.MOVE, source, command)
    if _REMOTE_PATH.match(target):
        if any(flow is not _DOWNLOADED for flow in flows):
            analysis.reach(Kind.UPLOAD, target, command, joined(flows))
        if "://" not in target and (there := target.partition(":")[2]):
            analysis.touch(
                Kind.WRITE, there if there[0] == "/" else f"{analysis.places.home}/{there.removeprefix('~/')}", command
            )
    elif any(flag.startswith("--del") for flag in arguments.flags):
        analysis.touch(Kind.DELETE_TREE, target, command)
    return joined(flows)


def _mail(walk: "Walk", command: Command, stdin: Input) -> Flow:
    analysis, words = walk.scope.analysis, command.words
    attached = [analysis.read(name, command) for flag, name in itertools.pairwise(words) if flag in ("-a", "-A")]
    send_stream(analysis, words[-1], command, joined([stdin or NOTHING, *attached]))
    return NOTHING


def _look_up(walk: "Walk", command: Command, _: Input) -> Flow:
    """A name that is looked up can carry data out too."""
    flow = Flow(UNKNOWN, walk.sources)
    for name in command.arguments.operands:
        walk.scope.analysis.reach(
            Kind.UPLOAD if _carries_files(flow) and UNKNOWN in name else Kind.FETCH, name, command, flow
        )
    return _DOWNLOADED if command.program == "dig" else ANYTHING


def _github(walk: "Walk", command: Command, stdin: Input) -> Flow:
    arguments, analysis = command.arguments, walk.scope.analysis
    noun, verb, *names = [*arguments.operands, "", ""]
    files = [name for name in names if name] if (noun, verb) in (("gist", "create"), ("release", "upload")) else []
    files += [value.partition("=@")[2] for value in arguments.value_of("-F", "--field") if "=@" in value]
    files += [
        name for flag, name in zip(command.words, command.words[1:], strict=False) if flag in ("--body-file", "--input")
    ]
    flow = joined(
        [Flow(UNKNOWN, walk.sources), stdin or NOTHING, *(analysis.read(n, command) for n in files if n != "-")]
    )
    if verb in ("create", "comment", "upload", "edit") or arguments.has("-f", "-F"):
        # Work on the project's own pull requests and issues is like a push to its remote.
        if noun == "gist" or arguments.has("-R", "--repo"):
            analysis.reach(Kind.SEND, "github.com", command, flow)
    elif noun in ("issue", "pr", "api", "search", "gist"):
        analysis.sign(Sign.READS_UNTRUSTED, command)
    return _DOWNLOADED if noun in ("api", "gist") else ANYTHING


HANDLERS: "Handlers" = {
    "curl": _curl,
    "wget": _wget,
    "http https xh": _httpie,
    "nc ncat netcat socat telnet": _netcat,
    "scp rsync aws gsutil rclone azcopy s3cmd mc": _transfer,
    "mail mailx sendmail mutt": _mail,
    "dig nslookup host ping": _look_up,
    "gh": _github,
}
