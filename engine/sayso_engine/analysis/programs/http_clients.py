"""Programs that make web requests: `curl`, `wget`, HTTPie, GitHub's `gh`, and other services' API commands."""

import posixpath
import re
from collections.abc import Iterable

from sayso_engine.analysis.network_flows import DOWNLOADED, carries_files, contents_of
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.programs.remote_writes.requests import CURL, HTTPIE, Sender, httpie_parts
from sayso_engine.analysis.remote_effects.web_requests import Request, weigh_request
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Command, Flow, Input, Kind, Sign, joined
from sayso_engine.model.arguments import words_after

_CURL_DATA = ("-d", "--data", "--data-binary", "--data-ascii", "--data-urlencode", "--json", "-F", "--form")
_FROM_A_FILE = re.compile(r"(?:[\w\[\].-]*=?)??@([^;]+)|[\w\[\].-]+=<([^;]+)")
_FILE_URL = re.compile("^file:(?://(?:localhost)?)?", re.IGNORECASE)
_CURL_KEEPS_A_FILE = ("-C", "--continue-at", "--no-clobber", "--skip-existing")
_WGET_KEEPS_A_FILE = ("-c", "--continue", "-nc", "--no-clobber")
_API_COMMANDS = {
    "gh": ("api", "api.github.com"),
    "glab": ("api", "gitlab.com"),
    "az": ("rest", "management.azure.com"),
    "oci": ("raw-request", UNKNOWN),
    "cf": ("curl", UNKNOWN),
    "databricks": ("api", UNKNOWN),
    "twurl": ("", "api.twitter.com"),
    **dict.fromkeys(("awscurl", "lwp-request", "gq", "graphqurl"), ("", "")),
}
"""For each program, the subcommand that makes any request, and the host of a URL that is only a path."""


def _request(walk: Walk, command: Command, urls: list[str], files: list[str], sends: bool, stdin: Input) -> Flow:
    """Add the acts of a request. `files` go into its body, and `sends` says that its words give it a body too."""
    analysis = walk.scope.analysis
    in_words = Flow(UNKNOWN, walk.sources)
    flows = [contents_of(analysis, command, name, stdin) for name in files]
    body = joined([in_words, *flows])
    # Text that is spelt out in the line is sent, but it is no file that is uploaded.
    if any(not flow.exact for flow in flows) or (sends and carries_files(in_words)):
        kind = Kind.UPLOAD
    elif sends or flows or carries_files(in_words):
        kind = Kind.SEND
    else:
        kind = Kind.FETCH
    for url in urls:
        if url.lower().startswith("file:"):
            return analysis.read(_FILE_URL.sub("", url) or ".", command)
    is_remote = False
    for url in urls:
        is_remote |= analysis.reach(kind, url, command, body)
    if is_remote and kind is Kind.FETCH:
        analysis.sign(Sign.READS_UNTRUSTED, command)
    return DOWNLOADED


def _weigh(walk: Walk, command: Command, requests: Iterable[Request]) -> None:
    for request in requests:
        weigh_request(walk.scope.analysis, request, command)


def _save(walk: Walk, command: Command, names: list[str], flow: Flow, *, replaces: bool) -> Flow:
    """Write a response to these files, and return what is printed. Without `replaces`, what is there is kept."""
    files = [name for name in names if name not in ("-", "/dev/stdout", "")]
    if not files:
        return flow
    for name in files:
        if name == "/dev/null":
            continue
        if replaces:
            walk.scope.analysis.overwrite(name, command, flow)
        else:
            walk.scope.analysis.touch(Kind.WRITE, name, command, flow)
    return ANYTHING


def _named_after(url: str) -> str:
    """The name under which a download is saved, if none is given."""
    address = re.split("[?#]", url)[0].partition("://")[2]
    path = address.partition("/")[2]
    return posixpath.basename(path) or posixpath.basename(url)


def _curl(walk: Walk, command: Command, stdin: Input) -> Flow:
    arguments = command.arguments
    urls = arguments.value_of("--url")
    urls += [url for url in arguments.operands if not url.isdecimal() or len(url) > 8]
    files = arguments.value_of("-T", "--upload-file")
    for value in arguments.value_of(*_CURL_DATA, "-H"):
        if found := _FROM_A_FILE.match(value):
            files.append(found[1] or found[2])
    for socket in arguments.value_of("--unix-socket"):
        walk.scope.analysis.touch(Kind.LOOK, socket or ".", command)
    sends = arguments.has(*_CURL_DATA, "--data-raw", "--form-string")
    sends |= any(method.upper() not in ("GET", "HEAD") for method in arguments.value_of("-X", "--request"))
    flow = _request(walk, command, urls, files, sends, stdin)
    _weigh(walk, command, Sender(walk.scope.analysis, command, stdin).curl_requests())
    names = arguments.value_of("-o", "--output")
    if arguments.has("-O", "--remote-name"):
        names += map(_named_after, urls)
    folder = arguments.first_value("--output-dir")
    paths = [posixpath.join(folder, name) for name in names]
    return _save(walk, command, paths, flow, replaces=not arguments.has(*_CURL_KEEPS_A_FILE))


def _wget(walk: Walk, command: Command, stdin: Input) -> Flow:
    arguments = command.arguments
    files = arguments.value_of("--post-file", "--body-file")
    sends = arguments.has("--post-data", "--body-data")
    flow = _request(walk, command, arguments.operands, files, sends, stdin)
    folder = arguments.first_value("-P", "--directory-prefix")
    named = [posixpath.join(folder, _named_after(url)) for url in arguments.operands]
    _weigh(walk, command, Sender(walk.scope.analysis, command, stdin).wget_requests())
    given = arguments.value_of("-O", "--output-document")
    # Left to itself, wget saves beside a file of the same name.
    replaces = bool(given or arguments.has("-N", "--timestamping")) and not arguments.has(*_WGET_KEEPS_A_FILE)
    return _save(walk, command, given or named, flow, replaces=replaces)


def _httpie(walk: Walk, command: Command, stdin: Input) -> Flow:
    arguments = HTTPIE.parse(command.words[1:])
    method, url, items = httpie_parts(arguments)
    files = [item.partition("@")[2] for item in items if re.match(r"[\w-]*(?::?=)?@", item)]
    if stdin:
        files.append("-")
    sends = method in ("POST", "PUT", "PATCH") or any(re.match(r"[\w-]+:?=(?!=)", item) for item in items)
    flow = _request(walk, command, [url], files, sends or arguments.has("--raw"), stdin)
    if not arguments.has("--offline", "--unix-socket"):
        _weigh(walk, command, [Sender(walk.scope.analysis, command, stdin).httpie_request(arguments)])
    names = arguments.value_of("-o", "--output")
    return _save(walk, command, names, flow, replaces=not arguments.has("-c", "--continue"))


def _curlie(walk: Walk, command: Command, stdin: Input) -> None:
    """It takes HTTPie's operands and curl's options."""
    _weigh(walk, command, [Sender(walk.scope.analysis, command, stdin).httpie_request(CURL.parse(command.words[1:]))])


def _grpcurl(walk: Walk, command: Command, stdin: Input) -> None:
    _weigh(walk, command, Sender(walk.scope.analysis, command, stdin).grpc_requests())


def _api_command(walk: Walk, command: Command, stdin: Input) -> None:
    analysis = walk.scope.analysis
    subcommand, host = _API_COMMANDS[command.program]
    words = command.words[1:]
    if "--help" in words or (subcommand and subcommand not in command.arguments.leading(1)):
        return
    if subcommand:
        words.remove(subcommand)
    request = Sender(analysis, command, stdin).api_request(words, host)
    if request.method == "DELETE" and _has_a_rule_of_its_own(command):
        analysis.stake(f"Deletes from {re.split('[/?#]', request.url.split('://')[-1])[0].rpartition('@')[2]}", command)
    else:
        weigh_request(analysis, request, command)


def _has_a_rule_of_its_own(command: Command) -> bool:
    """`infra.github` and `infra.cloud` ask about these DELETEs, so a policy that sets those rules decides them."""
    if command.program == "az":
        return "delete" in command.arguments.operands
    methods = command.arguments.value_of("-X", "--method")
    return command.program in ("gh", "glab") and "DELETE" in map(str.upper, methods)


def _github(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    arguments = command.arguments
    noun, verb, *names = [*arguments.operands, "", ""]
    _api_command(walk, command, stdin)
    files = []
    if (noun, verb) in (("gist", "create"), ("release", "upload")):
        files += [name for name in names if name]
    files += [value.partition("=@")[2] for value in arguments.value_of("-F", "--field") if "=@" in value]
    files += words_after(command.words, "--body-file", "--input")
    contents = [analysis.read(name, command) for name in files if name != "-"]
    flow = joined([Flow(UNKNOWN, walk.sources), stdin or NOTHING, *contents])
    if verb in ("create", "comment", "upload", "edit") or arguments.has("-f", "-F"):
        # Work on the project's own pull requests and issues is like a push to its remote.
        if noun == "gist" or arguments.has("-R", "--repo"):
            analysis.reach(Kind.SEND, "github.com", command, flow)
    elif noun in ("issue", "pr", "api", "search", "gist"):
        analysis.sign(Sign.READS_UNTRUSTED, command)
    if noun in ("api", "gist"):
        return DOWNLOADED
    return ANYTHING


HANDLERS: Handlers = {
    "curl": _curl,
    "wget": _wget,
    "http https xh xhs": _httpie,
    "curlie": _curlie,
    "grpcurl": _grpcurl,
    " ".join(_API_COMMANDS): _api_command,
    "gh": _github,
}
