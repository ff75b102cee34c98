"""Programs that make web requests: `curl`, `wget`, HTTPie, and GitHub's `gh`."""

import posixpath
import re

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.network_flows import DOWNLOADED, carries_files
from sayso_engine.analysis.programs.handlers import Handlers
from sayso_engine.analysis.shell.walk import Walk
from sayso_engine.model.acts import ANYTHING, NOTHING, UNKNOWN, Command, Flow, Input, Kind, Sign, joined
from sayso_engine.model.arguments import words_after

_CURL_DATA = ("-d", "--data", "--data-binary", "--data-ascii", "--data-urlencode", "--json", "-F", "--form")
_FROM_A_FILE = re.compile(r"(?:[\w\[\].-]*=?)??@([^;]+)|[\w\[\].-]+=<([^;]+)")
_FILE_URL = re.compile("^file:(?://(?:localhost)?)?", re.IGNORECASE)


def _request(walk: Walk, command: Command, urls: list[str], files: list[str], sends: bool, stdin: Input) -> Flow:
    """Add the acts of a request. `files` go into its body, and `sends` says that its words give it a body too."""
    analysis = walk.scope.analysis
    in_words = Flow(UNKNOWN, walk.sources)
    flows = [_contents(analysis, command, name, stdin) for name in files]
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


def _contents(analysis: Analysis, command: Command, name: str, stdin: Input) -> Flow:
    if name in ("-", ".", "/dev/stdin"):
        return stdin or ANYTHING
    if name.startswith("~/"):
        name = analysis.places.home + name[1:]
    return analysis.read(name, command)


def _save(walk: Walk, command: Command, names: list[str], flow: Flow) -> Flow:
    """Write a response to these files, and return what is printed."""
    files = [name for name in names if name not in ("-", "/dev/stdout", "")]
    if not files:
        return flow
    for name in files:
        if name != "/dev/null":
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
    names = arguments.value_of("-o", "--output")
    if arguments.has("-O", "--remote-name"):
        names += map(_named_after, urls)
    folder = arguments.first_value("--output-dir")
    return _save(walk, command, [posixpath.join(folder, name) for name in names], flow)


def _wget(walk: Walk, command: Command, stdin: Input) -> Flow:
    arguments = command.arguments
    files = arguments.value_of("--post-file", "--body-file")
    sends = arguments.has("--post-data", "--body-data")
    flow = _request(walk, command, arguments.operands, files, sends, stdin)
    folder = arguments.first_value("-P", "--directory-prefix")
    named = [posixpath.join(folder, _named_after(url)) for url in arguments.operands]
    return _save(walk, command, arguments.value_of("-O", "--output-document") or named, flow)


def _httpie(walk: Walk, command: Command, stdin: Input) -> Flow:
    words = command.arguments.operands
    method = ""
    if words and words[0].isupper():
        method, *words = words
    url, *items = words or [""]
    if url.startswith(":"):
        url = f"localhost{url}"
    files = [item.partition("@")[2] for item in items if re.match(r"[\w-]*(?::?=)?@", item)]
    if stdin:
        files.append("-")
    sends = method in ("POST", "PUT", "PATCH") or any(re.match(r"[\w-]+:?=(?!=)", item) for item in items)
    return _request(walk, command, [url], files, sends, stdin)


def _github(walk: Walk, command: Command, stdin: Input) -> Flow:
    analysis = walk.scope.analysis
    arguments = command.arguments
    noun, verb, *names = [*arguments.operands, "", ""]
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
    "http https xh": _httpie,
    "gh": _github,
}
