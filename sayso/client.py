"""The Sayso client: ask people, or have a call judged, and go ahead only if it is allowed.

It needs Python 3.11 and its standard library, so this file may be copied into an app under any name.
Only the names in `__all__` are public.
"""

import base64
import functools
import hashlib
import http.client
import inspect
import io
import json
import os
import re
import socket
import ssl
import string
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple, Self, TypedDict, TypeVar, Unpack, cast
from urllib.parse import quote, urlencode, urlsplit

__all__ = ["Answer", "AsyncClient", "Client", "Denied", "Screened", "Unreachable", "Verified", "Vote"]

SOCKET_NAME = "gateway.sock"
CONNECTION_NAME = "connection"
LOCK_NAME = "gateway.lock"
HEARTBEAT_NAME = "lib/heartbeat"
_OUTAGE_NAME = "outage"
_LONGEST_SOCKET_PATH = 100
_LONGEST_TITLE = 200
_LONGEST_KUBECONFIG = 2000
_LARGEST_FILE = 8 * 1024 * 1024
_PATIENCE = 15
"""Seconds that the gateway gets to answer."""
_LARGE = 2048
_PATIENCE_IF_LARGE = 75
"""Seconds that the gateway gets to judge, screen or mask more than `_LARGE` bytes."""
_HASTE = 3
"""Seconds that a request gets when the caller has been interrupted."""
_LONG_POLL = 50
"""Seconds for which the gateway is asked to hold a request while an Ask has no news."""
_PAUSE = 0.25
"""Seconds between one try and the next."""
_RESTART = 17
"""Seconds for which a gateway is waited for: 15 to restart, and the age that its last heartbeat may have had."""
_HOUR = 3600
_FULL = 65536
"""A disk with fewer bytes free than this counts as full."""
_LATE = 5
"""Seconds past its deadline for which an Ask's outcome is still sought."""
_TOKEN_MARGIN = 60
"""Seconds before its end at which an identity token is replaced."""
_LONGEST_PAGE = 200
_ID_TOKEN_ADVICE = "In GitHub Actions, give the job `permissions: id-token: write`. A fork's pull request gets none."
_QUESTION_KEYS = ("options", "multiple", "text")
_SUBJECT_KEYS = ("subject", "file", "metadata")

Json = dict[str, Any]
_Duration = str | float | timedelta | None
_T = TypeVar("_T")
_F = TypeVar("_F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Vote:
    """One person's answer to an Ask. `choice` is allow or deny, and `channel` is where it was given."""

    person: str
    choice: str
    channel: str
    at: datetime
    reason: str


@dataclass(frozen=True)
class Answer:
    """An Ask as it stands. It is true only if it was allowed, or if it is a question, answered."""

    id: str
    code: str
    state: str
    """pending, allowed, denied, expired, cancelled or undeliverable."""
    title: str
    reason: str
    deadline: datetime
    detached: bool
    votes: tuple[Vote, ...]
    stakes: tuple[str, ...] = ()
    """What is known to be at stake, in short sentences."""
    chosen: tuple[str, ...] = ()
    """The options that were chosen, in the order in which they were offered."""
    text: str = ""
    """The answer that was written, with its secrets masked."""
    note: str = ""
    """What those who allowed it wrote for the caller."""
    subject: str = ""
    """What the Ask is for. For a file, it is `sha256:` and the file's hash."""
    receipt: str = field(default="", repr=False)
    """The signed proof that the `subject` was allowed."""
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """What the caller attached, with any secret masked."""

    @property
    def allowed(self) -> bool:
        """Whether the Ask closed with an Allow. A pending Ask is not allowed."""
        return self.state == "allowed"

    def __bool__(self) -> bool:
        return self.allowed


class Screened(str):
    """Untrusted text, repaired and with its secrets masked. `seal` takes it only as a prompt or a tool's result."""

    warnings: tuple[str, ...] = ()
    """A summary of each thing that was found in the text, and let through."""
    note: str = ""
    """What the model should be told beside it, if anything."""


@dataclass(frozen=True)
class Verified:
    """A prompt without its bad blocks. It is true only if no block was stripped."""

    text: str
    blocks: tuple[str, ...]
    """The kind of each block that was kept."""
    stripped: tuple[str, ...]
    """Why each of the other blocks was stripped."""

    def __bool__(self) -> bool:
        return not self.stripped


class Denied(Exception):
    """The call must not go ahead. `answer` is the Ask, if people were asked, and `stakes` what was at stake."""

    def __init__(self, message: str = "", answer: Answer | None = None, stakes: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.answer = answer
        self.stakes = tuple(stakes)


class Unreachable(Denied):
    """Sayso, or its Redis, cannot be reached."""


class _Absent(Unreachable):
    """The gateway is not there, as happens while it restarts."""


class _CutOff(_Absent):
    """The connection broke, and the request may have taken effect."""


class _Silent(_CutOff):
    """The gateway took the request, and has had all its time to answer."""


class Refused(Denied):
    """The gateway turned the request away with the HTTP `status`, or the request could not be made at all."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class _Unauthenticated(Refused):
    """The gateway does not accept the token, or there is none."""


def expand(path: str | Path) -> Path:
    """Expands a leading `~`. Unlike `Path.expanduser`, it leaves an unknown `~name` alone, as a shell does."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def default_home() -> Path:
    """Sayso's home folder: SAYSO_HOME, or else ~/.sayso."""
    return expand(os.environ.get("SAYSO_HOME") or "~/.sayso").absolute()


@contextmanager
def short_path(path: Path) -> Iterator[str]:
    """A name for `path` that fits in a socket's address, by way of a private link if need be."""
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(prefix="sayso-", dir="/tmp") as folder:
        link = Path(folder, "to")
        link.symlink_to(path.parent)
        yield str(link / path.name)


def is_disk_full(folder: Path) -> bool:
    """Whether the disk that holds `folder` has too little room, or too few inodes, for Sayso to write."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    lacks_room = disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < _FULL
    return lacks_room or (disk.f_files > 0 and disk.f_favail == 0)


def seconds_left(ask: Json) -> float:
    """Seconds until the Ask's deadline. Negative once that has passed."""
    return datetime.fromisoformat(ask["deadline"]).timestamp() - time.time()


def with_stakes(reason: str, stakes: Sequence[str]) -> str:
    """The reason that an agent is given for a refusal, and then what is at stake, if anything is known to be."""
    if not stakes:
        return reason
    return f"{reason}\nAt stake: {'. '.join(stakes)}. Find a safer way that spares all of it, or ask the user."


def is_resumed(ask: Json) -> bool:
    """Whether the Ask waited only for a pause that is now lifted. Its call is then to be submitted again."""
    return ask["state"] == "cancelled" and ask.get("resumed") is True


def question_keys(options: Sequence[str] | None = None, multiple: bool = False, text: bool = False) -> Json:
    """The keys that make a plain Ask a question. Those not used are left out, since an older gateway refuses them."""
    if isinstance(options, str | bytes):
        raise TypeError(f"`options` is a list of labels, such as [{options!r}].")
    keys: Json = {}
    if options is not None:
        keys["options"] = list(options)
    if multiple:
        keys["multiple"] = multiple
    if text:
        keys["text"] = text
    return keys


def subject_keys(subject: str | None, file: str | Path | bytes | None, metadata: Mapping[str, object] | None) -> Json:
    """The keys that say what an Ask is for. Those not used are left out, since an older gateway refuses them."""
    keys: Json = {}
    if subject is not None:
        if not str(subject).strip():
            raise Refused("The subject is empty. If it comes from a variable, check that the variable is set.")
        keys["subject"] = subject
    if file is not None:
        keys["file"] = _sent_file(file)
    if metadata:
        keys["metadata"] = dict(metadata)
    return keys


def _sent_file(file: str | Path | bytes) -> Json:
    with _opened(file) as source:
        content = source.read(_LARGEST_FILE + 1)
    if len(content) > _LARGEST_FILE:
        raise Refused("The file is over the limit of 8 MiB. Give `sha256:` and its hash as the subject instead.")
    name = "" if isinstance(file, bytes) else Path(file).name
    return {"name": name, "content": base64.b64encode(content).decode()}


@contextmanager
def _opened(file: str | Path | bytes) -> Iterator[io.BufferedIOBase]:
    if file == "":
        raise Refused("The file's path is empty. If it comes from a variable, check that the variable is set.")
    try:
        with io.BytesIO(file) if isinstance(file, bytes) else expand(file).open("rb") as source:
            yield source
    except (OSError, ValueError) as error:
        raise Refused(f"The file {file!s:.200} cannot be read ({_cause(error)}). Check its path.") from None


@contextmanager
def asking(keys: Json) -> Iterator[None]:
    """Around a request with these `question_keys` or `subject_keys`: tells an older gateway's refusal as such."""
    try:
        yield
    except Refused as error:
        for name in keys:
            if f"unknown field `{name}`" in str(error):
                unknown = "questions" if name in _QUESTION_KEYS else name
                raise Refused(f"This gateway runs an older Sayso, which takes no {unknown}. Upgrade it.") from None
        raise


def with_own_labels(ask: Json, question: Json) -> Json:
    """The Ask, with the chosen options spelt as in the caller's `question_keys`. The gateway has them only masked.

    Raises Unreachable if it is a question that was allowed, and has no answer.
    """
    answer = _answer(ask)
    if not (question and answer):
        return ask
    answer = _answered(answer, ask.get("answer"))
    options = question.get("options", ())
    numbers = ask.get("chosen_numbers")
    if not (isinstance(numbers, list) and all(number in range(1, len(options) + 1) for number in numbers)):
        raise _strange()
    chosen = [options[int(number) - 1] for number in numbers]
    return {**ask, "answer": {"chosen": chosen, "text": answer.text}}


# The wire.


class Target(NamedTuple):
    """A gateway's URL, and the token and CA file to use with it. With no URL, the gateway is on the home's socket."""

    url: str = ""
    token: str = ""
    ca_file: str = ""
    token_file: str = ""
    """Where to read the token, if there is no `token`."""


def find_target(home: Path, url: str = "", token: str = "", ca_file: str = "") -> Target:
    """The gateway to use: from the arguments, then the environment, then what `sayso connect` stored.

    The stored token goes only to the stored URL. Raises Refused if the stored connection is needed and damaged.
    """
    url = url or os.environ.get("SAYSO_URL", "")
    token = token or os.environ.get("SAYSO_TOKEN", "")
    token_file = os.environ.get("SAYSO_TOKEN_FILE", "")
    file = home / CONNECTION_NAME
    try:
        lines = file.read_text(encoding="utf-8").splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return Target(url, token, ca_file, token_file)
    except (OSError, ValueError):
        lines = []
    stored = Target(*(line.strip() for line in lines[:3]))
    if url and url.strip().rstrip("/") != stored.url:
        return Target(url, token, ca_file, token_file)
    if not (stored.url and stored.token):
        raise Refused(f"{file} cannot be read. Run `sayso connect URL` again, or `sayso connect --forget`.")
    if not (token or token_file):
        token = stored.token
    return Target(stored.url, token, ca_file or stored.ca_file, token_file)


def _checked(token: str) -> str:
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise Refused("The token has characters that no token has. Copy it again.")
    return token


def _token_in(file: str) -> tuple[str, float]:
    """The token that the file holds. It is never counted on to last, since Kubernetes replaces it unannounced."""
    try:
        token = expand(file).read_text("utf-8-sig", "replace")
    except OSError as error:
        # The value is not repeated, since it may be the token itself.
        raise Refused(f"The file that SAYSO_TOKEN_FILE names cannot be read ({_cause(error)}).") from None
    if not token.strip():
        raise Refused(f"SAYSO_TOKEN_FILE names {file}, which is empty.")
    return _checked(token), 0


def _token_from_github(url: str, bearer: str) -> tuple[str, float]:
    """A new identity token for this GitHub Actions job, and when it ends."""
    from urllib import request  # slow to import

    # With only these handlers, no redirect takes the bearer elsewhere.
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler, request.HTTPHandler, request.HTTPSHandler, request.UnknownHandler):
        opener.add_handler(handler())
    url += "&" if "?" in url else "?"
    url += urlencode({"audience": os.environ.get("SAYSO_AUDIENCE") or "sayso"}, quote_via=quote)
    failure = "GitHub gave this job no identity token"
    try:
        wish = request.Request(url, headers={"Authorization": f"Bearer {_checked(bearer)}"})
        with opener.open(wish, timeout=_PATIENCE) as reply:
            if reply.status in (401, 403):
                raise Refused(f"{failure} (HTTP {reply.status}). {_ID_TOKEN_ADVICE}")
            if reply.status != 200:
                raise Unreachable(f"{failure} (HTTP {reply.status}). Run the job again.")
            body = reply.read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Unreachable(f"{failure} ({_cause(error)}). Check the runner's network and proxy.") from None
    try:
        token = json.loads(body)["value"]
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return _checked(token), float(claims["exp"])
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Unreachable(f"{failure}: its reply holds none. Check the runner's proxy.") from None


class _ShortLivedToken:
    """A token that is fetched when it is first needed, and again when it nears its end."""

    def __init__(self, fetch: Callable[[], tuple[str, float]]) -> None:
        self._fetch = fetch
        self._token = ""
        self._ends_at = 0.0

    def kept_for(self, path: str) -> str:
        """The token at hand, if the path is that of one Ask.

        For an Ask that it has opened or read, the gateway takes it even once it has ended or its issuer is down.
        """
        if path.startswith("/v1/asks/"):
            return self._token
        return ""

    def fresh(self) -> str:
        if time.time() > self._ends_at - _TOKEN_MARGIN:
            self._token, self._ends_at = self._fetch_with_retries()
        return self._token

    def _fetch_with_retries(self) -> tuple[str, float]:
        for pause in (_PAUSE, 4 * _PAUSE):
            with suppress(Unreachable):
                return self._fetch()
            time.sleep(pause)
        return self._fetch()


def _short_lived_token(url: str, token_file: str) -> _ShortLivedToken | None:
    """What stands in for a token that was neither given nor stored, if anything does."""
    if token_file:
        return _ShortLivedToken(functools.partial(_token_in, token_file))
    github = os.environ.get("ACTIONS_ID_TOKEN_REQUEST_URL")
    bearer = os.environ.get("ACTIONS_ID_TOKEN_REQUEST_TOKEN")
    if url and github and bearer:
        return _ShortLivedToken(functools.partial(_token_from_github, github, bearer))
    return None


@dataclass(frozen=True)
class _Request:
    method: str
    path: str
    body: object = None
    query: Mapping[str, object] | None = None
    key: str = ""
    patience: float = _PATIENCE


@dataclass(frozen=True)
class _Persistent:
    """A request that is safe to repeat, and is repeated while the gateway restarts and `is_wanted` holds."""

    request: _Request
    is_wanted: Callable[[], bool] = lambda: True


class _LocalOutages:
    """Tells a restart from a stop by the gateway's heartbeat: a file that it touches each second while it can serve."""

    def __init__(self, home: Path) -> None:
        self._heartbeat = home / HEARTBEAT_NAME

    def note_answer(self) -> None:
        pass

    def last_served(self, error: _Absent) -> float:
        """When the gateway last served, or 0 if it is not expected back."""
        return _modified(self._heartbeat)


class _RemoteOutages:
    """Remembers when a remote gateway's outage was first met.

    For the gateway of `sayso connect` the time is kept in the home, where other processes and the hooks share it.
    """

    def __init__(self, home: Path, url: str) -> None:
        self._note = home / _OUTAGE_NAME
        self._is_joined = False
        with suppress(OSError, ValueError):
            stored_url = (home / CONNECTION_NAME).read_text("utf-8").partition("\n")[0]
            self._is_joined = stored_url == url.strip().rstrip("/")
        self._has_answered = False
        self._began = 0.0

    def note_answer(self) -> None:
        self._has_answered = True
        self._began = 0.0
        if self._is_joined:
            with suppress(OSError):
                self._note.rmdir()

    def last_served(self, error: _Absent) -> float:
        """When this outage was first met, or 0 if nothing has ever been found at the URL, which may be mistyped."""
        if self._is_joined:
            with suppress(OSError):
                self._note.mkdir(mode=0o700, exist_ok=True)
                if abs(time.time() - _modified(self._note)) > _HOUR:
                    os.utime(self._note)
                return _modified(self._note)
        is_known = self._is_joined or self._has_answered or isinstance(error, _CutOff)
        if is_known and abs(time.time() - self._began) > _HOUR:
            self._began = time.time()
        return self._began


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0


class _Received(io.BytesIO):
    """Lets http.client parse a reply that asyncio has read."""

    def makefile(self, _mode: str) -> Self:
        return self


class Connection:
    """Speaks HTTP to the gateway at `url`, or else on the socket in `home`. It keeps nothing open between requests.

    Its methods raise Refused for a request that is turned away, and Unreachable when no gateway answers.
    """

    def __init__(self, *, home: Path, url: str = "", token: str = "", ca_file: str = "", token_file: str = "") -> None:
        self._socket = home / SOCKET_NAME
        self._outages: _LocalOutages | _RemoteOutages
        if url:
            self._outages = _RemoteOutages(home, url)
        else:
            self._outages = _LocalOutages(home)
        self._token = _checked(token)
        self._short_lived = None
        if not self._token:
            self._short_lived = _short_lived_token(url, token_file)
        try:
            self._url = urlsplit(url.strip())
            self._host = (self._url.hostname or "").encode("idna").decode()
            good = not url or (self._url.scheme in ("http", "https") and self._host and self._url.port != 0)
        except ValueError:
            good = False
        if not good or not re.fullmatch("[!-~]*", self._host + self._url.path):
            raise Refused("The gateway's URL must look like https://sayso.example.org. Check it, and SAYSO_URL.")
        self._tls: ssl.SSLContext | None = None
        self._port = self._url.port or 80
        if self._url.scheme == "https":
            self._tls = _tls_context(ca_file)
            self._port = self._url.port or 443

    def request(
        self, method: str, path: str, body: object = None, *, query: Mapping[str, object] | None = None, key: str = ""
    ) -> Any:
        """Sends a request once, and returns the reply's JSON. `key` is its idempotency key."""
        patience = _PATIENCE
        if query and "wait" in query:
            patience += _LONG_POLL
        return self._send(_Request(method, path, body, query, key, patience))

    def persist(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        key: str = "",
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> Any:
        """Like `request`, but repeated under one idempotency key while the gateway restarts and `is_wanted` holds."""
        request = _Request(method, path, body, key=key or os.urandom(16).hex())
        return self._run(self._repeating(_Persistent(request, is_wanted)))

    def wait(
        self, ask: Json, on_news: Callable[[Json, Unreachable | None], None], *, longest_poll: float = _LONG_POLL
    ) -> Json:
        """Returns the Ask once it has closed. A lost gateway is sought again until the deadline.

        Before each poll, `on_news` is given the Ask as it stands, and the error if the gateway is out of reach.
        It can end the wait by raising. A poll lasts at most `longest_poll` seconds.
        """
        return self._run(_outcome(ask, on_news, longest_poll))

    def own_asks(self, state: str, topic: str, limit: int) -> list[Json]:
        """The caller's newest Asks, up to `limit`. An empty `state` or `topic` stands for any."""
        return self._run(_own_asks(state, topic, limit))

    def _run(self, steps: "_Steps[_T]") -> _T:
        """Takes each step in turn, and hands its result or its error back to the generator."""
        try:
            step = next(steps)
            while True:
                try:
                    result = self._take(step)
                except Denied as error:
                    step = steps.throw(error)
                else:
                    step = steps.send(result)
        except StopIteration as end:
            return cast(_T, end.value)

    async def _run_async(self, steps: "_Steps[_T]") -> _T:
        try:
            step = next(steps)
            while True:
                try:
                    result = await self._take_async(step)
                except Denied as error:
                    step = steps.throw(error)
                else:
                    step = steps.send(result)
        except StopIteration as end:
            return cast(_T, end.value)

    def _take(self, step: "_Step") -> Any:
        if isinstance(step, _Persistent):
            return self._run(self._repeating(step))
        if isinstance(step, _Request):
            return self._send(step)
        return time.sleep(step)

    async def _take_async(self, step: "_Step") -> Any:
        import asyncio  # slow to import, and a sync caller never needs it

        if isinstance(step, _Persistent):
            return await self._run_async(self._repeating(step))
        if isinstance(step, _Request):
            return await self._send_async(step)
        return await asyncio.sleep(step)

    def _repeating(self, step: _Persistent) -> "_Steps[Any]":
        failed_at = 0.0
        is_back = False
        while True:
            sent_at = time.time()
            try:
                return (yield step.request)
            except _Absent as error:
                if not failed_at and isinstance(error, _Silent):
                    failed_at = sent_at
                elif not failed_at:
                    failed_at = time.time()
                served = self._outages.last_served(error)
                is_recent = abs(time.time() - served) < _RESTART and time.time() < failed_at + _RESTART
                if is_back or not is_recent or not step.is_wanted():
                    raise
                # If it is serving again and the next try fails too, the cause is no outage.
                is_back = served > failed_at + 2
                yield _PAUSE
                if not step.is_wanted():
                    raise

    def _send(self, request: _Request) -> Any:
        if not self._short_lived:
            return self._exchange(request, self._token)
        if kept := self._short_lived.kept_for(request.path):
            with suppress(_Unauthenticated):
                return self._exchange(request, kept)
        return self._exchange(request, self._short_lived.fresh())

    def _exchange(self, request: _Request, token: str) -> Any:
        message = self._encode(request, token)
        connected = False
        try:
            with self._connect(request.patience) as link:
                connected = True
                link.settimeout(_patience_for(request, message))
                # The gateway turns a huge request away without reading it, and its reply says why.
                with suppress(BrokenPipeError, ConnectionResetError):
                    link.sendall(message)
                return self._answered(_decode(link, token))
        except (OSError, http.client.HTTPException) as error:
            raise self._unreachable(error, connected) from None

    def _connect(self, timeout: float) -> socket.socket:
        if self._host:
            link = socket.create_connection((self._host, self._port), timeout)
            if self._tls:
                return self._tls.wrap_socket(link, server_hostname=self._host)
            return link
        with socket.socket(socket.AF_UNIX) as link, short_path(self._socket) as address:
            link.settimeout(timeout)
            link.connect(address)
            return link.dup()

    async def _send_async(self, request: _Request) -> Any:
        import asyncio

        if not self._short_lived:
            return await self._exchange_async(request, self._token)
        if kept := self._short_lived.kept_for(request.path):
            with suppress(_Unauthenticated):
                return await self._exchange_async(request, kept)
        return await self._exchange_async(request, await asyncio.to_thread(self._short_lived.fresh))

    async def _exchange_async(self, request: _Request, token: str) -> Any:
        import asyncio

        message = self._encode(request, token)
        writer = None
        try:
            async with asyncio.timeout(request.patience) as limit:
                if self._host:
                    reader, writer = await asyncio.open_connection(self._host, self._port, ssl=self._tls)
                else:
                    with short_path(self._socket) as address:
                        reader, writer = await asyncio.open_unix_connection(address)
                limit.reschedule(asyncio.get_running_loop().time() + _patience_for(request, message))
                writer.write(message)
                return self._answered(_decode(_Received(await reader.read()), token))
        except (OSError, http.client.HTTPException) as error:
            raise self._unreachable(error, writer is not None) from None
        finally:
            if writer:
                writer.transport.abort()

    def _answered(self, reply: _T) -> _T:
        self._outages.note_answer()
        return reply

    def _encode(self, request: _Request, token: str) -> bytes:
        if request.path == "/v1/calls" and isinstance(request.body, dict):
            _check_names(request.body)
        payload = _payload(request.body)
        path = self._url.path.rstrip("/") + request.path
        if request.query:
            path += "?" + urlencode(request.query, errors="replace")
        lines = [
            f"{request.method} {path} HTTP/1.1",
            f"Host: {self._host_header()}",
            "Connection: close",
            "Content-Type: application/json",
            f"Content-Length: {len(payload)}",
        ]
        if token:
            lines.append(f"Authorization: Bearer {token}")
        if request.key:
            key = quote(request.key, safe=string.punctuation.replace("%", ""), errors="backslashreplace")
            lines.append(f"Idempotency-Key: {key}")
        if request.path == "/v1/calls" and not self._host:
            lines += _kubeconfig_header()
        return "\r\n".join([*lines, "", ""]).encode() + payload

    def _host_header(self) -> str:
        host = self._host or "localhost"
        if ":" in host:
            host = f"[{host}]"
        if self._url.port:
            return f"{host}:{self._port}"
        return host

    def _unreachable(self, error: Exception, connected: bool) -> Unreachable:
        kind: type[Unreachable] = _Absent
        if connected and isinstance(error, TimeoutError):
            kind = _Silent
        elif connected:
            kind = _CutOff
        elif isinstance(error, PermissionError | ssl.SSLCertVerificationError):
            kind = Unreachable
        address = self._url.netloc.rpartition("@")[2]
        if isinstance(error, ssl.SSLCertVerificationError):
            cure = (
                "If a private CA signed it, give that to `sayso connect --ca-file`, or set SSL_CERT_FILE. "
                "python.org's Python for macOS trusts no CA until you run its `Install Certificates.command`."
            )
            return kind(f"The certificate of {address} is not trusted ({error.verify_message}). {cure}")
        if self._host:
            cure = "Check that it runs, and the URL (from SAYSO_URL or `sayso connect`)."
            return kind(f"The gateway at {address} cannot be reached ({_cause(error)}). {cure}")
        return kind(_advice(self._socket, error))


def _kubeconfig_header() -> list[str]:
    """This process's `KUBECONFIG`, if it has one. A NUL stands for a value that is too long."""
    value = os.fsencode(os.environ.get("KUBECONFIG", ""))
    if not value:
        return []
    if len(value) > _LONGEST_KUBECONFIG:
        value = b"\0"
    return [f"Sayso-Kubeconfig: {quote(value)}"]


def _tls_context(ca_file: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file or None)
    except (OSError, ValueError) as error:
        raise Refused(f"The CA file {ca_file} cannot be used ({_cause(error)}). It must be in PEM form.") from None


def _payload(body: object) -> bytes:
    if body is None:
        return b""
    try:
        text = json.dumps(body, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise Refused(f"The request cannot be written as JSON ({error}). Pass plain data.") from None
    # Half of a surrogate pair, as in text that was cut in the middle of an emoji, becomes U+FFFD.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def _advice(address: Path, error: Exception) -> str:
    """Why the socket in a home gave no answer, and what to do about that."""
    home = address.parent
    if isinstance(error, PermissionError):
        return f"This user may not open {address}. Run as its owner, or check its mode and that of its folder."
    if isinstance(error, BlockingIOError):
        return f"Sayso is running in {home}, but is too busy or stuck to take a connection. If that lasts, restart it."
    if isinstance(error, NotADirectoryError):
        return f"{home} is not a folder. Set SAYSO_HOME to Sayso's home."
    if not os.path.exists(home):  # noqa: PTH110
        return f"Sayso is not running in {home}, which does not exist. Start it with `sayso up`, or check SAYSO_HOME."
    runs = is_running(home)
    # Inside the sandbox, only the heartbeat's folder is the real one.
    if is_disk_full(home) or is_disk_full((home / HEARTBEAT_NAME).parent):
        if runs:
            return f"The disk that holds {home} is full. Free some space."
        return f"The disk that holds {home} is full. Free some space, and then run `sayso up`."
    if not runs:
        return f"Sayso is not running in {home}. Start it with `sayso up`."
    if isinstance(error, FileNotFoundError | ConnectionRefusedError):
        return f"Sayso is running in {home}, but its socket is gone. Try again, and if that lasts, restart it."
    return f"Sayso did not answer on {address} ({_cause(error)}). Check on `sayso up`."


def is_running(home: Path) -> bool:
    """Whether a gateway holds the home's lock, even if it does not answer."""
    import fcntl  # Windows has none, and there the client can still reach a gateway by its URL

    try:
        with (home / LOCK_NAME).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        # The sandbox hides the lock.
        return abs(time.time() - _modified(home / HEARTBEAT_NAME)) < 3
    return False


def _patience_for(request: _Request, message: bytes) -> float:
    is_heavy = request.path in ("/v1/asks", "/v1/calls", "/v1/content") and len(message) > _LARGE
    is_observed = isinstance(request.body, dict) and request.body.get("observe")
    if is_heavy and not is_observed and request.patience != _HASTE:
        return _PATIENCE_IF_LARGE
    return request.patience


def _check_names(call: Json) -> None:
    """Refuses a call whose folder or file has a name that is not UTF-8.

    Such a name changes on its way, so the gateway could find neither the folder's rules nor where a link leads.
    """
    folder = str(call.get("cwd"))
    if re.search("[\ud800-\udfff]", folder):
        raise Refused("The current folder's name is not UTF-8, so its rules cannot be found. Rename it.")
    if not isinstance(call.get("input"), dict):
        return
    for value in call["input"].values():
        if isinstance(value, str) and re.search("[\udc80-\udcff]", value) and os.path.lexists(Path(folder, value)):
            raise Refused("The call names a file whose name is not UTF-8, so it cannot be checked. Rename the file.")


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def _decode(source: socket.socket | _Received, token: str) -> Any:
    with http.client.HTTPResponse(cast(socket.socket, source)) as response:
        response.begin()
        status = response.status
        try:
            data = json.loads(response.read())
        except (ValueError, RecursionError, OverflowError):
            message = f"What answered (HTTP {status}) is not a Sayso gateway. Check the URL, and SAYSO_URL."
            if status >= 500:
                raise _CutOff(message) from None
            raise Unreachable(message) from None
    if status in (200, 201):
        return data
    message = f"The gateway answered HTTP {status}."
    if isinstance(data, dict) and data.get("detail"):
        message = str(data["detail"])
    if status >= 500:
        raise _CutOff(message)
    if status != 401:
        raise Refused(message, status)
    if not token and os.environ.get("GITHUB_ACTIONS") == "true":
        message += f" {_ID_TOKEN_ADVICE}"
    raise _Unauthenticated(message, status)


# The protocol, with no I/O, so that both clients run the same steps. A step is a request, or seconds to sleep.

_Step = _Request | _Persistent | float
_Steps = Generator[_Step, Any, _T]


def _strange() -> Unreachable:
    return Unreachable("The reply is not one that a Sayso gateway gives, so nothing is allowed. Check the URL.")


def _answer(ask: Any, wanted: str = "") -> Answer:
    """Checks that a reply is an Ask, with the id or code `wanted` if that is given. Raises Unreachable if it is not."""
    try:
        texts = {name: ask[name] for name in ("id", "code", "state", "title", "reason")}
        votes = tuple(
            Vote(each["person"], each["choice"], each["channel"], datetime.fromisoformat(each["at"]), each["reason"])
            for each in ask["votes"]
        )
        deadline = datetime.fromisoformat(ask["deadline"])
        texts |= {name: ask.get(name, "") for name in ("note", "subject", "receipt")}
        answer = Answer(**texts, deadline=deadline, detached=ask["detached"] is True, votes=votes, stakes=_stakes(ask))
        answer = replace(answer, metadata=dict(ask.get("metadata", {})))
        sound = all(isinstance(each, str) for each in texts.values()) and isinstance(ask["revision"], int)
        if not sound or ask["allowed"] is not answer.allowed:
            raise _strange()
    except (KeyError, TypeError, ValueError):
        raise _strange() from None
    if wanted and wanted != answer.id and wanted.upper() != answer.code:
        raise _strange()
    # An older gateway sees no options, and in place of a question's route, one with a quorum of 0.
    if answer and ("options" in ask or ask.get("quorum") == 0):
        return _answered(answer, ask.get("answer"))
    return answer


def _answered(question: Answer, given: object) -> Answer:
    """An allowed question, with what it was answered with. Raises Unreachable if that is missing."""
    match given:
        case {"chosen": list(chosen), "text": str(text)} if chosen or text:
            return replace(question, chosen=tuple(map(str, chosen)), text=text)
    raise Unreachable(
        f"Question {question.code} was answered, but the gateway did not say with what, as an older Sayso does not. "
        "Upgrade every gateway, and then wait for the question again."
    )


def _stakes(reply: Json) -> tuple[str, ...]:
    """The stakes of an Ask or a Verdict."""
    stakes = reply.get("stakes", [])
    if not (isinstance(stakes, list) and all(isinstance(each, str) for each in stakes)):
        raise _strange()
    return tuple(stakes)


def _path(ask_id: str) -> str:
    if not ask_id.strip():
        raise Refused("The Ask's id is empty. Pass the `id` of what `ask` returned.")
    return f"/v1/asks/{quote(ask_id, safe='', errors='replace')}"


def _outcome(
    ask: Json, on_news: Callable[[Json, Unreachable | None], None] = lambda *_: None, longest_poll: float = _LONG_POLL
) -> _Steps[Json]:
    """Long-polls until the Ask has closed. The clients, the command line and the MCP proxy all wait with this."""
    lost = None
    subject = _answer(ask).subject
    while _answer(ask).state == "pending":
        on_news(ask, lost)
        # A connection that goes silent holds the caller for this long, so it must not reach far past the deadline.
        wait: float = min(longest_poll, max(0, int(seconds_left(ask))) + _LATE)
        if lost:
            wait = 0.01  # so that the gateway's return is seen at once
        query = {"wait": wait, "revision": ask["revision"]}
        try:
            news = yield _Request("GET", _path(ask["id"]), query=query, patience=_PATIENCE + wait)
        except Unreachable as error:
            if seconds_left(ask) < -_LATE:
                raise
            lost = error
            yield _PAUSE
        else:
            _answer(news, ask["id"])
            if news == ask:
                yield _PAUSE  # something between us may be answering at once
            ask = news
            subject = subject or _answer(ask).subject
            lost = None
    if subject and ask["allowed"] and not ask.get("receipt"):
        raise Unreachable(
            f"Ask {ask['code']} was allowed, but the gateway gave no receipt, as an older Sayso does not. "
            "Upgrade every gateway, and then wait for the Ask again."
        )
    return ask


def _look(method: str, ask_id: str) -> _Steps[Answer]:
    ask = yield _Persistent(_Request(method, _path(ask_id)))
    return _answer(ask, ask_id)


def _from_newer_gateway(request: _Request, ability: str) -> _Steps[Any]:
    try:
        return (yield _Persistent(request))
    except Refused as error:
        if error.status in (404, 405):
            raise Refused(f"This gateway runs an older Sayso, which cannot {ability}. Upgrade it.") from None
        raise


def _own_asks(state: str, topic: str, limit: int) -> _Steps[list[Json]]:
    asks: list[Json] = []
    before = ""
    while True:
        given = {"state": state, "topic": topic, "before": before}
        query: Json = {name: value for name, value in given.items() if value}
        query["limit"] = min(limit - len(asks), _LONGEST_PAGE)
        match (yield from _from_newer_gateway(_Request("GET", "/v1/asks", query=query), "list a caller's Asks")):
            case {"asks": list(page), "next": str(before)}:
                asks += page
            case _:
                raise _strange()
        if not before or len(asks) >= limit:
            return asks


def _spend(receipt: str, demands: Mapping[str, Any]) -> _Steps[Json]:
    body = {**demands, "receipt": receipt}
    if ("subject" in body) == ("file" in body):
        raise TypeError("Say what is about to be deployed, with either `subject` or `file`.")
    if "file" in body:
        with _opened(body.pop("file")) as source:
            body["subject"] = f"sha256:{hashlib.file_digest(source, 'sha256').hexdigest()}"
    request = _Request("POST", "/v1/receipts/spend", body, key=os.urandom(16).hex())
    claims = yield from _from_newer_gateway(request, "spend a receipt")
    if not isinstance(claims, dict) or claims.get("sub") != body["subject"]:
        raise _strange()
    return claims


class _Errand:
    """One call of a client's method. It remembers enough to cancel its Ask if the caller is interrupted."""

    def __init__(self) -> None:
        self._unanswered: _Request | None = None
        self._ask: Json | None = None

    def ask(self, title: str, key: str, wait: bool, options: Mapping[str, Any]) -> _Steps[Answer]:
        fields = {str(name): str(value) for name, value in (options.get("fields") or {}).items()}
        body = {name: value for name, value in options.items() if name not in _QUESTION_KEYS + _SUBJECT_KEYS}
        body |= {"title": title, "fields": fields, "detached": bool(key) or not wait}
        question = question_keys(options.get("options"), options.get("multiple", False), options.get("text", False))
        if any(options.get(name, "") is None for name in ("subject", "file")):
            raise Refused("The subject or the file is empty (None). Check where it comes from, or leave it out.")
        keys = question | subject_keys(options.get("subject"), options.get("file"), options.get("metadata"))
        with asking(keys):
            ask = yield from self._post("/v1/asks", body | keys, key)
        self._ask = ask
        if wait:
            ask = yield from _outcome(ask)
        return _answer(with_own_labels(ask, question))

    def wait(self, ask_id: str) -> _Steps[Answer]:
        ask = yield _Persistent(_Request("GET", _path(ask_id)))
        _answer(ask, ask_id)
        self._ask = ask
        closed = yield from _outcome(ask)
        return _answer(closed)

    def require(self, tool: str, tool_input: Mapping[str, Any], options: Mapping[str, Any]) -> _Steps[str | None]:
        try:
            cwd = os.fspath(options.get("cwd") or Path.cwd())
        except OSError as error:
            raise Refused(f"The current folder cannot be found ({_cause(error)}). Pass `cwd`.") from None
        if "observe" in options:
            raise TypeError("`require` cannot observe: it returns only when the call is allowed.")
        if isinstance(tool_input, Mapping):
            tool_input = dict(tool_input)
        call = {"home": str(expand("~")), **options, "tool": tool, "input": tool_input, "cwd": cwd}
        _, note = yield from self._cleared("/v1/calls", call, "denied this call")
        return note or None

    def screen(self, text: str, options: Mapping[str, Any]) -> _Steps[Screened]:
        verdict, _ = yield from self._cleared("/v1/content", {**options, "text": text}, "withheld this text")
        match verdict:
            case {"text": str(repaired), "note": str(note), "warnings": list(warnings)}:
                screened = Screened(repaired)
                screened.note = note
                screened.warnings = tuple(each["summary"] for each in warnings)
                return screened
        raise _strange()

    def _cleared(self, path: str, body: Json, refusal: str) -> _Steps[tuple[Any, str]]:
        """The Verdict, once it or its Ask allows, and the note of whoever allowed it."""
        while True:
            verdict = yield from self._post(path, body)
            match verdict:
                case {"verdict": "ask", "ask": ask}:
                    self._ask = ask
                    closed = yield from _outcome(ask)
                case _:
                    _insist_on_verdict(verdict, refusal)
                    return verdict, ""
            if not is_resumed(closed):
                answer = _answer(closed)
                _insist(answer)
                return verdict, answer.note

    def withdraw(self) -> _Steps[None]:
        """Cancels the Ask, unless it is detached.

        If this fails, the gateway closes the Ask by itself, and nobody is left to act on it.
        """
        with suppress(Denied):
            ask = self._ask
            if self._unanswered:
                # Only a repeat can tell which Ask the POST opened.
                reply = yield replace(self._unanswered, patience=_HASTE)
                if not isinstance(reply, dict):
                    return
                ask = reply.get("ask", reply)
            answer = _answer(ask)
            if not answer.detached:
                yield _Request("DELETE", _path(answer.id), patience=_HASTE)

    def _post(self, path: str, body: Json, key: str = "") -> _Steps[Any]:
        if isinstance(body.get("timeout"), timedelta):
            body["timeout"] = body["timeout"].total_seconds()
        request = _Request("POST", path, {"host": socket.gethostname(), **body}, key=key or os.urandom(16).hex())
        if not body.get("detached"):
            self._unanswered = request
        reply = yield _Persistent(request)
        self._unanswered = None
        return reply


def _seal(kind: str, text: str, session: str, trusted: bool) -> _Steps[str]:
    body = {"kind": kind, "text": text, "session": session, "trusted": trusted and not isinstance(text, Screened)}
    reply = yield _Persistent(_Request("POST", "/v1/seals", body))
    match reply:
        case {"block": str(block)}:
            return block
    raise _strange()


def _verify(prompt: str, session: str) -> _Steps[Verified]:
    reply = yield _Persistent(_Request("POST", "/v1/seals/verify", {"text": prompt, "session": session}))
    match reply:
        case {"text": str(text), "blocks": list(blocks), "stripped": list(stripped)}:
            return Verified(text, tuple(blocks), tuple(stripped))
    raise _strange()


def _insist_on_verdict(verdict: Any, refusal: str) -> None:
    """Raises Denied unless a Verdict that has no Ask is an Allow."""
    match verdict:
        case {"verdict": "allow", "rules": list(), "explanation": dict(), **rest} if "ask" not in rest:
            return
        case {"verdict": "deny", "explanation": {"summary": summary, "what": what, "suggested_action": advice}}:
            stakes = _stakes(verdict)
            raise Denied(with_stakes(f"Sayso {refusal}: {summary}. {what} {advice}", stakes), stakes=stakes)
    raise _strange()


def _insist(answer: Answer) -> None:
    """Raises Denied unless the Ask was allowed."""
    if not answer:
        who = next((f" by {vote.person}" for vote in answer.votes if vote.choice == "deny"), "")
        reason = f'"{answer.title}" was not allowed ({answer.state}{who}). {answer.reason}'.strip()
        raise Denied(with_stakes(reason, answer.stakes), answer, answer.stakes)


# The clients.


class _Routing(TypedDict, total=False):
    topic: str
    timeout: _Duration
    requester: str
    detail: str
    link: str
    metadata: Mapping[str, str | float | bool | None]


class _AskOptions(_Routing, total=False):
    fields: Mapping[str, object]
    options: Sequence[str]
    multiple: bool
    text: bool
    subject: str
    file: str | Path | bytes


class _Demands(TypedDict, total=False):
    subject: str
    file: str | Path | bytes
    topic: str
    min_approvers: int
    shown: bool


class _CallOptions(TypedDict, total=False):
    cwd: str | Path
    home: str
    session: str
    agent: str
    timeout: _Duration
    requester: str
    min_verdict: str


class _ContentOptions(TypedDict, total=False):
    source: str
    origin: str
    session: str
    agent: str
    timeout: _Duration


class _Question(NamedTuple):
    title: str
    fields: Json


def _questioner(
    function: Callable[..., Any], title: str, show: Sequence[str] | None, when: Callable[..., object] | None
) -> Callable[..., _Question | None]:
    """Makes a function from a call's arguments to what people are asked, or to None if `when` lets the call by.

    A misspelt name raises TypeError here, when the function is decorated, and not at its first call.
    """
    signature = inspect.signature(function)
    label = getattr(function, "__name__", "this function")
    names = list(signature.parameters)
    if show is None:
        show = [name for name in names if name not in ("self", "cls")]
    if isinstance(show, str):
        raise TypeError(f"`show` is a list of names, such as [{show!r}].")
    if inspect.isasyncgenfunction(function) or inspect.iscoroutinefunction(when):
        raise TypeError("`gate` takes neither an async generator nor an async `when`. Call `ask` inside the function.")
    tested: list[inspect.Parameter] = []
    if when:
        tested = list(inspect.signature(when).parameters.values())
    takes_all = any(each.kind is each.VAR_KEYWORD for each in tested)
    needed = [each.name for each in tested if each.kind is not each.VAR_KEYWORD and each.default is each.empty]
    rest = next((name for name, each in signature.parameters.items() if each.kind is each.VAR_KEYWORD), "")
    for name in (*show, *needed, *_names_in(title)):
        if name not in names and not rest:
            raise TypeError(f"`gate` names {name!r}, which {label} does not take. It takes: {', '.join(names)}.")

    def question(*args: object, **kwargs: object) -> _Question | None:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        # What `**kwargs` collects goes by its own name too, or `when` would overlook it.
        values = {**bound.arguments.get(rest, {}), **bound.arguments}
        passed = values
        if not takes_all:
            passed = {each.name: values[each.name] for each in tested if each.name in values}
        if when and not when(**passed):
            return None
        text = title.format_map(values) or f"Run {label}?"
        fields = {name: values[name] for name in show}
        if len(text) > _LONGEST_TITLE:
            return _Question(text[: _LONGEST_TITLE - 1] + "…", {"Full title": text, **fields})
        return _Question(text, fields)

    return question


def _names_in(template: str) -> list[str]:
    """The arguments that a format string uses: `user` for `{user.name}`."""
    fields = [each for _, each, _, _ in string.Formatter().parse(template) if each is not None]
    return [re.split(r"[.\[]", each)[0] for each in fields]


class _BaseClient:
    def __init__(self, url: str | None = None, token: str | None = None, *, ca_file: str | Path | None = None) -> None:
        """Takes the gateway's `url`, a `token` for it, and the `ca_file` of a private CA that signed its certificate.

        By default: SAYSO_URL and SAYSO_TOKEN, else the gateway of `sayso connect`, else that of `sayso up`.
        In place of a token there may be SAYSO_TOKEN_FILE, or in GitHub Actions the job's own identity.
        Nothing is sent yet. Raises Denied if the URL, the token or the CA file cannot be used.
        """
        home = default_home()
        target = find_target(home, url or "", token or "", os.fspath(ca_file or ""))
        self._connection = Connection(home=home, **target._asdict())
        self._withdrawals: set[object] = set()

    def gate(
        self,
        title: str = "",
        *,
        show: Sequence[str] | None = None,
        when: Callable[..., object] | None = None,
        on_note: Callable[[str], object] | None = None,
        **options: Unpack[_Routing],
    ) -> Callable[[_F], _F]:
        """Makes a function, sync or async, ask before it runs, and raise Denied unless it is allowed.

        `title` is formatted with its arguments, `show` names those for the card (all, by default), and `when`
        takes any of them by name and says whether this call needs asking about. If the Allow has a note, `on_note`
        is given it before the function runs. The options are those of `ask`, but for those of a question.
        Raises TypeError, on decorating, for a name that the function does not take.
        """
        if not isinstance(title, str):
            raise TypeError("Write `@client.gate()`, with the brackets.")
        if any(name in options for name in _QUESTION_KEYS):
            raise TypeError("`gate` asks for an Allow, and any answer to a question would be one. Call `ask` instead.")
        if inspect.iscoroutinefunction(on_note):
            raise TypeError("`gate` takes no async `on_note`. Call `ask` inside the function.")

        def decorate(function: _F) -> _F:
            question = _questioner(function, title, show, when)

            def steps(errand: _Errand, args: tuple[object, ...], kwargs: Json) -> _Steps[None]:
                if asked := question(*args, **kwargs):
                    answer = yield from errand.ask(asked.title, "", True, {**options, "fields": asked.fields})
                    _insist(answer)
                    if on_note and answer.note:
                        on_note(answer.note)

            @functools.wraps(function)
            def gated(*args: Any, **kwargs: Any) -> Any:
                self._do(lambda errand: steps(errand, args, kwargs))
                return function(*args, **kwargs)

            @functools.wraps(function)
            async def gated_async(*args: Any, **kwargs: Any) -> Any:
                await self._do_async(lambda errand: steps(errand, args, kwargs))
                return await function(*args, **kwargs)

            if inspect.iscoroutinefunction(function):
                return cast(_F, gated_async)
            return cast(_F, gated)

        return decorate

    def _do(self, steps: Callable[[_Errand], _Steps[_T]]) -> _T:
        errand = _Errand()
        try:
            return self._connection._run(steps(errand))
        except (KeyboardInterrupt, SystemExit):
            self._connection._run(errand.withdraw())
            raise

    async def _do_async(self, steps: Callable[[_Errand], _Steps[_T]]) -> _T:
        import asyncio

        errand = _Errand()
        try:
            return await self._connection._run_async(steps(errand))
        except asyncio.CancelledError:
            # In a task of its own, since anyio cancels every later await in this one. The loop holds tasks weakly.
            task = asyncio.create_task(self._connection._run_async(errand.withdraw()))
            self._withdrawals.add(task)
            task.add_done_callback(self._withdrawals.discard)
            await asyncio.shield(task)
            raise


class Client(_BaseClient):
    """Blocks while people answer. Threads may share one. Ctrl-C cancels the Ask, unless that is detached.

    Every method raises Denied if the gateway turns the request away, and Unreachable, which is a kind of Denied, if
    no gateway answers. A `timeout` is how long people have: seconds, a timedelta, or text such as "10m".
    """

    def ask(self, title: str, *, key: str = "", wait: bool = True, **options: Unpack[_AskOptions]) -> Answer:
        """Asks people to decide `title`, and returns the Answer. A Deny raises nothing: the Answer is then false.

        The card also shows `detail`, `fields` and `link`. `topic` chooses the route, and `requester` names a person
        who may not answer. With `wait=False` it returns at once. With that or a `key` the Ask is detached: it outlives
        this process, and the same key finds it again.

        It is a question if it has `options`, of which people choose one, or several with `multiple`, or if it takes
        `text`. The Answer is then true once it has a `chosen` or a `text`, whichever option that is.

        With a `subject`, or a `file` (a path, or bytes) for people to read, an allowed Answer has a `receipt` for it.
        `metadata` is flat JSON that comes back in the Answer and in webhooks.
        """
        return self._do(lambda errand: errand.ask(title, key, wait, options))

    def require(self, tool: str, input: Mapping[str, Any], **options: Unpack[_CallOptions]) -> str | None:
        """Has a call of `tool` with `input` judged, and people asked if need be. Raises Denied unless it is allowed.

        `cwd` and `home` say where the call would run, and are by default this process's. Calls with the same `session`
        are judged together. With `min_verdict="ask"`, people are asked even if no rule objects.
        Returns the note of whoever allowed it, or None if there is none.
        """
        return self._do(lambda errand: errand.require(tool, input, options))

    def screen(self, text: str, **options: Unpack[_ContentOptions]) -> Screened:
        """Returns outside `text` made fit for a model, asking people if need be. Raises Denied if it is withheld.

        `source` is the kind of place that the text came from, and `origin` names that place.
        """
        return self._do(lambda errand: errand.screen(text, options))

    def seal(self, kind: str, text: str, *, session: str = "", trusted: bool = False) -> str:
        """Returns `text` fenced as a block of this `kind`, which `verify` accepts for the same `session`.

        Only text that is `trusted` can be of the kind instructions, profile or tools. Other text raises Denied.
        """
        return self._connection._run(_seal(kind, text, session, trusted))

    def verify(self, prompt: str, *, session: str = "") -> Verified:
        """Returns `prompt` without every block that this caller did not seal, just so, for this `session`."""
        return self._connection._run(_verify(prompt, session))

    def wait(self, id: str) -> Answer:
        """Returns the Ask with this id or code once it has closed. Raises Denied if there is no such Ask."""
        return self._do(lambda errand: errand.wait(id))

    def get(self, id: str) -> Answer:
        """Returns the Ask with this id or code as it stands. Raises Denied if there is no such Ask."""
        return self._connection._run(_look("GET", id))

    def cancel(self, id: str) -> Answer:
        """Withdraws the Ask with this id or code, and returns it. One that has closed already stays as it is."""
        return self._connection._run(_look("DELETE", id))

    def asks(self, *, state: str = "", topic: str = "", limit: int = 50) -> list[Answer]:
        """Returns this caller's own Asks, newest first. `topic` is a glob."""
        return [_answer(ask) for ask in self._connection.own_asks(state, topic, limit)]

    def spend(self, receipt: str, **demands: Unpack[_Demands]) -> Json:
        """Uses up a receipt and returns its claims. Raises Denied unless it is unspent, and for this subject or file.

        It must also be on a `topic` that fits this glob, have `min_approvers`, and with `shown`, be for a file that
        people could read.
        """
        return self._connection._run(_spend(receipt, demands))


class AsyncClient(_BaseClient):
    """`Client` for asyncio: each method takes, returns and raises the same.

    Cancelling a task cancels its Ask, unless that is detached.
    """

    async def ask(self, title: str, *, key: str = "", wait: bool = True, **options: Unpack[_AskOptions]) -> Answer:
        """Asks people, and returns the Answer, which is false unless they allowed it. See `Client.ask`."""
        return await self._do_async(lambda errand: errand.ask(title, key, wait, options))

    async def require(self, tool: str, input: Mapping[str, Any], **options: Unpack[_CallOptions]) -> str | None:
        """Has a call judged, and people asked if need be. Raises Denied unless it is allowed. See `Client.require`."""
        return await self._do_async(lambda errand: errand.require(tool, input, options))

    async def screen(self, text: str, **options: Unpack[_ContentOptions]) -> Screened:
        """Returns outside text made fit for a model. Raises Denied if it is withheld. See `Client.screen`."""
        return await self._do_async(lambda errand: errand.screen(text, options))

    async def seal(self, kind: str, text: str, *, session: str = "", trusted: bool = False) -> str:
        """Returns `text` fenced as a block of this `kind`. See `Client.seal`."""
        return await self._connection._run_async(_seal(kind, text, session, trusted))

    async def verify(self, prompt: str, *, session: str = "") -> Verified:
        """Returns `prompt` without every block that this caller did not seal, just so, for this `session`."""
        return await self._connection._run_async(_verify(prompt, session))

    async def wait(self, id: str) -> Answer:
        """Returns the Ask with this id or code once it has closed. Raises Denied if there is no such Ask."""
        return await self._do_async(lambda errand: errand.wait(id))

    async def get(self, id: str) -> Answer:
        """Returns the Ask with this id or code as it stands. Raises Denied if there is no such Ask."""
        return await self._connection._run_async(_look("GET", id))

    async def cancel(self, id: str) -> Answer:
        """Withdraws the Ask with this id or code, and returns it. One that has closed already stays as it is."""
        return await self._connection._run_async(_look("DELETE", id))

    async def asks(self, *, state: str = "", topic: str = "", limit: int = 50) -> list[Answer]:
        """Returns this caller's own Asks, newest first. `topic` is a glob."""
        return [_answer(ask) for ask in await self._connection._run_async(_own_asks(state, topic, limit))]

    async def spend(self, receipt: str, **demands: Unpack[_Demands]) -> Json:
        """Uses up a receipt and returns its claims. Raises Denied unless it holds. See `Client.spend`."""
        return await self._connection._run_async(_spend(receipt, demands))
