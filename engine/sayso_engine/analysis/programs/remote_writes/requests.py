"""The requests that the words of curl, wget, HTTPie and services' API commands spell out."""

import re
import shlex
from collections.abc import Iterator
from itertools import groupby

from sayso_engine.analysis.analysis import Analysis
from sayso_engine.analysis.paths import ELSEWHERE
from sayso_engine.analysis.remote_effects.web_requests import METHODS, Request
from sayso_engine.model.acts import UNKNOWN, Command, Input
from sayso_engine.model.arguments import Arguments, Grammar, option_set

_CURL_DATA = ("-d", "--data", "--data-binary", "--data-ascii", "--json")
_CURL_FIELDS = ("--data-urlencode", "-F", "--form", "--form-string", "--url-query")
CURL = Grammar(
    option_set(
        "-H -o -T -X -u -U -A -e -b -c -C -m -w -x -K -E -D -r -y -Y -z -Q -P -t --data-raw --header --output "
        "--output-dir --upload-file --request --user --user-agent --referer --cookie --cookie-jar --max-time --url "
        "--connect-timeout --write-out --proxy --proxy-user --noproxy --config --cert --cert-type --key --key-type "
        "--pass --cacert --capath --retry --retry-delay --retry-max-time --unix-socket --abstract-unix-socket --proto "
        "--resolve --connect-to --dump-header --netrc-file --oauth2-bearer --aws-sigv4 --max-redirs --limit-rate "
        "--interface --range --trace --trace-ascii --stderr --variable --continue-at --max-filesize --socks5 --ciphers"
    ).union(_CURL_DATA, _CURL_FIELDS)
)
_CURL_SETTING = re.compile(r"[ \t]*+(-{0,2}[A-Za-z][\w-]*+)[ \t=:]*+(.*)")
_WGET = Grammar(
    option_set(
        "-O -o -a -P -U -T -t -e -i -w --output-document --output-file --directory-prefix --header --post-data "
        "--post-file --body-data --body-file --user-agent --timeout --tries --user --password --http-user --method "
        "--http-password --load-cookies --save-cookies --referer --ca-certificate --certificate --input-file"
    )
)
HTTPIE = Grammar(
    option_set(
        "-a -A -o -p -P -s --auth --auth-type --output --print --style --pretty --session --session-read-only --raw "
        "--proxy --timeout --verify --cert --cert-key --ssl --max-redirects --boundary --default-scheme --bearer "
        "--format-options --unix-socket"
    )
)
_ITEM = re.compile(r"([^:=@]*+)(:=@|=@|:=|==|=|:|@)(.*)", re.DOTALL)
_API_METHOD = ("-X", "-m", "--method", "--request", "--http-method")
_API_URL = ("-u", "--url", "--uri", "--target-uri")
_API_BODY = ("-d", "-b", "--data", "--body", "--request-body", "--json", "-q", "--query")
_API_FIELDS = ("-f", "-F", "--field", "--raw-field")
_API_HEADERS = ("-H", "--header", "--headers")
_API = Grammar(
    option_set(
        "--input --hostname --jq -t --template -p --preview --cache --resource --subscription -o --output --service "
        "--region --profile --access_key --secret_key -C -c"
    ).union(_API_METHOD, _API_URL, _API_BODY, _API_FIELDS, _API_HEADERS)
)
_GRPCURL = Grammar(option_set("-d -H -rpc-header -proto -protoset -import-path -cacert -cert -key"), has_clusters=False)
_LARGEST_BODY = 1024 * 1024
"""A larger file is an upload, which is asked about as that."""


class Sender:
    """A command that makes requests, with the files and the pipe that their bodies may come from."""

    def __init__(self, analysis: Analysis, command: Command, stdin: Input) -> None:
        self._analysis = analysis
        self._command = command
        self._stdin = stdin

    def curl_requests(self) -> Iterator[Request]:
        """One for each URL. After `--next`, options start afresh."""
        words = self._command.words[1:]
        for name in self._command.arguments.value_of("-K", "--config"):
            words = [*self._curl_settings(name), *words]
        for is_break, part in groupby(words, lambda word: word in ("--next", "-:")):
            if not is_break:
                yield from self._curl_transfer(CURL.parse(list(part)))

    def wget_requests(self) -> Iterator[Request]:
        """One for each URL."""
        arguments = _WGET.parse(self._command.words[1:])
        bodies = arguments.value_of("--post-data", "--body-data")
        bodies += map(self._contents, arguments.value_of("--post-file", "--body-file"))
        method = _method(arguments.value_of("--method"), has_body=bool(bodies))
        for url in _urls_among(arguments):
            yield Request(method, url, tuple(arguments.value_of("--header")), tuple(bodies))

    def httpie_request(self, arguments: Arguments) -> Request:
        """The request of HTTPie, xh or curlie, which also takes curl's options."""
        method, url, items = httpie_parts(arguments)
        headers = arguments.value_of("-H")
        bodies = [*map(self._given, arguments.value_of("--raw", *_CURL_DATA))]
        if self._stdin:
            bodies.append(self._contents("-"))
        fields = []
        parameters = []
        for name, separator, value in (found.groups() for found in map(_ITEM.match, items) if found):
            if separator == ":":
                headers.append(f"{name}: {value}")
            elif separator == "==":
                parameters.append(f"{name}={value}")
            elif not name:
                bodies.append(self._contents(value))
            elif separator.endswith("@"):
                fields.append((name, self._contents(value)))
            else:
                fields.append((name, value))
        if parameters:
            url = f"{url}?&{'&'.join(parameters)}"
        method = _method([method, *arguments.value_of("-X")], has_body=bool(bodies or fields))
        return Request(method, url, tuple(headers), tuple(bodies), tuple(fields))

    def api_request(self, words: list[str], host: str) -> Request:
        """The request of `gh api`, `az rest` or the like, from the words after that. `host` is its usual one."""
        arguments = _API.parse(words)
        methods = arguments.value_of(*_API_METHOD)
        operands = arguments.operands
        if len(operands) > 1 and operands[0].upper() in METHODS:
            methods.append(operands[0])
            operands = operands[1:]
        url = next(iter(arguments.value_of(*_API_URL) + operands), UNKNOWN)
        if "://" not in url and host:
            url = f"{arguments.first_value('--hostname', default=host)}/{url.lstrip('/')}"
        bodies = [*map(self._given, arguments.value_of(*_API_BODY))]
        bodies += map(self._contents, arguments.value_of("--input"))
        fields = tuple(map(self._field, arguments.value_of(*_API_FIELDS)))
        method = _method(methods, has_body=bool(bodies or fields))
        return Request(method, url, tuple(arguments.value_of(*_API_HEADERS)), tuple(bodies), fields)

    def grpc_requests(self) -> Iterator[Request]:
        """A gRPC call is a POST to the path that names its method."""
        operands = _GRPCURL.parse(self._command.words[1:]).operands
        if len(operands) > 1 and not {"list", "describe"}.intersection(operands):
            method = re.split("[./]", operands[-1])[-1]
            yield Request("POST", f"{operands[-2]}/{method}")

    def _curl_transfer(self, arguments: Arguments) -> Iterator[Request]:
        if arguments.has("--unix-socket", "--abstract-unix-socket", "--help"):
            return
        bodies = [*map(self._given, arguments.value_of(*_CURL_DATA)), *arguments.value_of("--data-raw")]
        fields = tuple(map(self._field, arguments.value_of(*_CURL_FIELDS)))
        headers = tuple(line for each in arguments.value_of("-H", "--header") for line in self._given(each).split("\n"))
        sends_in_url = arguments.has("-G", "--get")
        methods = arguments.value_of("-X", "--request")
        if arguments.has("-T", "--upload-file") and not methods:
            methods = ["PUT"]
        method = _method(methods, has_body=bool(bodies or fields) and not sends_in_url)
        for url in arguments.value_of("--url") + _urls_among(arguments):
            if sends_in_url and "?" not in url:
                url += "?"
            if not url.lower().startswith("file:"):
                yield Request(method, url, headers, tuple(bodies), fields)

    def _curl_settings(self, name: str) -> list[str]:
        """A file of curl's options, as words."""
        words = []
        for line in self._contents(name).splitlines():
            self._analysis.spend(10 + len(line))
            if found := _CURL_SETTING.match(line):
                option, value = found.groups()
                if not option.startswith("-"):
                    option = f"--{option}"
                words += [option, *_unquoted(value)]
        return words

    def _given(self, value: str) -> str:
        """An option's text, which after `@` is a file's."""
        if value.startswith("@"):
            return self._contents(value[1:])
        return value

    def _field(self, given: str) -> tuple[str, str]:
        """A field that is given as `name=text`, `name=@file` or `name@file`."""
        name, equals, value = given.partition("=")
        if not equals and "@" in name:
            name, _, file = name.partition("@")
            return name, self._contents(file)
        return name, self._given(value)

    def _contents(self, name: str) -> str:
        analysis = self._analysis
        if name in ("-", "/dev/stdin"):
            flow = self._stdin
        else:
            path = analysis.path(name or ".", self._command)
            flow = analysis.written(path)
            if not flow:
                return self._on_disk(path)
        if not flow:
            return UNKNOWN
        if flow.exact:
            return flow.text
        paths = [source for source in flow.sources if source[0] == "/"]
        if len(paths) == 1:
            return self._on_disk(paths[0])
        return flow.text

    def _on_disk(self, path: str) -> str:
        analysis = self._analysis
        analysis.spend(15)
        if self._command.cwd.startswith(ELSEWHERE) or analysis.facts.size(path) > _LARGEST_BODY:
            return UNKNOWN
        return analysis.on_disk(path) or UNKNOWN


def httpie_parts(arguments: Arguments) -> tuple[str, str, list[str]]:
    """The method, if one is given, the URL and the request items."""
    words = arguments.operands
    method = ""
    if len(words) > 1 and (words[0].upper() in METHODS or (words[0].isalpha() and words[0].isupper())):
        method, *words = words
    url, *items = words or [""]
    if url.startswith(":"):
        url = f"localhost{url}"
    return method.upper(), url, items


def _method(given: list[str], *, has_body: bool) -> str:
    """The last method that is given, or else the one that clients choose."""
    named = [method for method in given if method]
    if named:
        return named[-1].strip().upper()
    if has_body:
        return "POST"
    return "GET"


def _urls_among(arguments: Arguments) -> list[str]:
    """A number is the value of an option that is not known. With no URL at all, they come from a pipe or a file."""
    urls = [url for url in arguments.operands if not url.isdecimal() or len(url) > 8]
    if not urls and arguments.has("-i", "--input-file") and arguments.has("--method"):
        return [UNKNOWN]
    return urls


def _unquoted(value: str) -> list[str]:
    try:
        return shlex.split(value)[:1]
    except ValueError:
        return [value]
