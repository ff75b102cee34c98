"""Sayso's hook: hands the agent's payload to the gateway unread, and prints the reply.

    python -I -S hook.py HOME AGENT[?QUERY] SECONDS WRAPPER_PID

It runs before every tool call, so on the way to a local gateway it imports only modules that are built in. It reads no
environment, since a project can set that. Whatever goes wrong, it prints no reply and exits 2, which blocks the call.
Only Claude Code must be told in a reply to withhold a tool's result.

While the gateway is restarting, the request is repeated under one idempotency key. The disk is looked at, to tell a
restart from a stop or to find the cause, only once a request has failed.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FIRST_WORD = 10.0
"""Seconds in which a gateway must answer, or say that it is holding the call."""
_LATE = 5.0
_RESTART = 17.0
"""Seconds for which a gateway is waited for: 15 to restart, and the age that its last heartbeat may have had."""
_HEARTBEAT = "lib/heartbeat"
_HOUR = 3600
_FULL = 65536
"""A disk with fewer bytes free than this counts as full."""
_SILENT = "No answer came from Sayso in time. Ask the user to check `sayso status`."
DENIED_BY_EXIT_CODE = ("codex", "gemini")
"""The agents whose wrapper exits 2 on a denial, and which then read the reason on stderr."""
_CLAUDES_RESULT = "claude-code?on=result"
_STOP = (
    '{"continue": false, "stopReason": "Sayso withheld what a failed tool said, but Claude Code keeps it in this '
    'conversation. Clear or rewind that before you go on. `sayso log` and `sayso status` say why."}'
)
_SHAPE_KEYS = ("type", "status", "mode")


class _Abandoned(BaseException):
    """Nobody is left to read a reply."""


class _NoVerdict(Exception):
    """Its text is for the agent: the cause, and what to ask of the user."""


class _Local:
    """The gateway on the socket in the home, which is the current folder."""

    path = headers = ""
    lasting: "tuple[type[Exception], ...]" = (PermissionError,)
    """The failures to connect that no restart causes."""
    _is_back = False

    def connect(self, timeout: float) -> _socket.socket:
        connection = _socket.socket(_socket.AF_UNIX)
        connection.settimeout(timeout)
        connection.connect("gateway.sock")
        return connection

    def note_answer(self) -> None:
        """Ends the outage, if one was noted. A local gateway does that itself, with its heartbeat."""

    def may_be_restarting(self, failed_at: float) -> bool:
        """Whether to try again. A gateway that is stopped on purpose takes its heartbeat away."""
        if self._is_back:
            # It was serving before the last attempt began, so that did not fail for an outage.
            return False
        beat = _modified(_HEARTBEAT)
        self._is_back = beat > failed_at + 2
        return abs(time.time() - beat) < _RESTART

    def advice(self, error: "Exception | None") -> str:
        """Why nothing came back, given the failure to connect if there was one."""
        if isinstance(error, PermissionError):
            return "This user may not open Sayso's socket. Ask the user to run `sayso doctor`."
        if isinstance(error, BlockingIOError):
            return "Sayso is running, but is too busy or stuck to take a connection. Ask the user to restart it."
        is_running = _is_running()
        if _is_disk_full():
            if is_running:
                return "The disk that holds Sayso's home is full. Ask the user to free some space."
            return "The disk that holds Sayso's home is full. Ask the user to free some space, and then run `sayso up`."
        if not is_running:
            return "Sayso is not running. Ask the user to start it with `sayso up`."
        if error:
            return "Sayso is running, but its socket is gone. Try again. If that lasts, ask the user to restart it."
        return _SILENT


class _Remote(_Local):
    """The team's gateway that `sayso connect` stored."""

    # An untrusted certificate is a ValueError, and the file that is not found is the CA's.
    lasting = (PermissionError, ValueError, FileNotFoundError)

    def __init__(self, stored: str) -> None:
        import pwd
        from urllib.parse import urlsplit

        url, token, self._ca_file, *_ = [*stored.split("\n"), "", ""]
        self._url = urlsplit(url)
        if not (self._url.hostname and token) or self._url.port == 0:
            raise ValueError(url)
        self.path = self._url.path.rstrip("/")
        self.headers = f"Host: {self._url.netloc}\r\nAuthorization: Bearer {token}\r\n"
        self.headers += f"Sayso-Host: {posix.uname().nodename}\r\n"
        try:
            self.headers += f"Sayso-Home: {pwd.getpwuid(posix.getuid()).pw_dir}\r\n"
        except KeyError:
            pass
        # With these, a project could choose whose certificates to trust.
        for name in posix.environ:
            if name.startswith((b"SSL_", b"OPENSSL_")):
                posix.unsetenv(name)

    def connect(self, timeout: float) -> _socket.socket:
        import socket
        import ssl

        is_secure = self._url.scheme != "http"
        connection = socket.create_connection(
            (self._url.hostname, self._url.port or (443 if is_secure else 80)), timeout
        )
        if not is_secure:
            return connection
        context = ssl.create_default_context(cafile=self._ca_file or None)
        return context.wrap_socket(connection, server_hostname=self._url.hostname)

    def note_answer(self) -> None:
        for note in _notes("outage"):
            try:
                posix.rmdir(note)
            except OSError:
                continue

    def may_be_restarting(self, failed_at: float) -> bool:
        """The first hook to meet an outage notes when, for those that follow. After an hour it may be another."""
        for note in _notes("outage"):
            try:
                if not posix.access(note, posix.F_OK):
                    posix.mkdir(note, 0o700)
                elif abs(time.time() - _modified(note)) > _HOUR:
                    posix.utime(note)
            except OSError:
                continue
            return abs(time.time() - _modified(note)) < _RESTART
        return True

    def advice(self, error: "Exception | None") -> str:
        cause = getattr(error, "strerror", None) or error or "it hung up"
        return f"The gateway at {self._url.netloc} cannot be reached ({cause}). Ask the user to run `sayso status`."


class _Attempt:
    """One request, and as much of its reply as came."""

    reply = b""
    refusal: "Exception | None" = None
    """Why no connection was made."""
    timed_out = False
    held_since = 0.0
    held_for = 0.0

    def __init__(self, gateway: _Local, head: str, payload: bytes, limit: float) -> None:
        try:
            connection = gateway.connect(max(0.01, min(_FIRST_WORD, limit - time.time())))
        except OSError as error:
            self.refusal = error
            return
        try:
            try:
                connection.sendall(head.encode(errors="replace") + payload)
            except OSError as error:
                # A payload over the limit is answered without being read.
                self.timed_out = isinstance(error, TimeoutError)
                connection.settimeout(1)
            while not self.answer() and (data := connection.recv(65536)):
                self.reply += data
                if held := self.header(b"sayso-holding"):
                    self.held_since = self.held_since or time.time()
                    self.held_for = float(held) + _LATE
                    connection.settimeout(max(0.01, min(self.held_for, limit - time.time())))
        except TimeoutError:
            self.timed_out = True
        except OSError:
            pass
        finally:
            connection.close()

    def header(self, name: bytes) -> bytes:
        end = self.reply.find(b"\r\n\r\n")
        head = self.reply[: max(end, 0)].lower()
        return head.partition(b"\r\n" + name + b": ")[2].partition(b"\r\n")[0]

    def answer(self) -> bytes:
        """The gateway ends a reply with its only newline, so one that was cut short cannot pass for whole."""
        if not self.reply.endswith(b"}\n"):
            return b""
        head, _, body = self.reply.partition(b"\r\n\r\n")
        # Without the gateway's own header, it is from a proxy or from something else at that address.
        is_ours = head[8:13] == b" 200 " and self.header(b"sayso-hook")
        return body if is_ours and body[:1] == b"{" else b""

    def foreign_status(self) -> str:
        """The HTTP status of a reply that is not the hook route's own."""
        if b"\r\n\r\n" not in self.reply or self.header(b"sayso-hook"):
            return ""
        return self.reply[9:12].decode(errors="replace")


def _modified(path: str) -> float:
    try:
        return posix.stat(path).st_mtime
    except OSError:
        return 0.0


def _is_running() -> bool:
    import fcntl

    try:
        with open("gateway.lock", "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        # The sandbox hides the lock.
        return abs(time.time() - _modified(_HEARTBEAT)) < 3
    return False


def _is_disk_full() -> bool:
    # Inside the sandbox, only this folder of the home is the real one.
    disk = posix.statvfs("lib")
    return disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < _FULL


def _watch(limit: float, wrapper: int) -> None:
    """Break off, wherever this process is stuck, once its time is up, it is told to stop, or the agent is gone."""

    def abandon(*_: object) -> None:
        raise _Abandoned

    def look(*_: object) -> None:
        import select

        # An agent that is killed outright leaves its hook running, but no longer holds the hook's stderr.
        stderr = select.poll()
        stderr.register(2, 0)
        try:
            posix.kill(wrapper, 0)
        except OSError:
            abandon()
        if time.time() > limit + 1 or any(event & (select.POLLERR | select.POLLHUP) for _, event in stderr.poll(0)):
            abandon()

    for each in (_signal.SIGTERM, _signal.SIGHUP):
        _signal.signal(each, abandon)
    _signal.signal(_signal.SIGALRM, look)
    _signal.setitimer(_signal.ITIMER_REAL, 0.5, 0.5)


def withheld_from_claude(reason: str, payload: "dict[str, Any]") -> "dict[str, Any]":
    """Claude Code ignores a replacement of the wrong shape. So where the shape is not sure, the turn ends as well."""
    tool, result = str(payload.get("tool_name")), payload.get("tool_response")
    stop = {"continue": False, "stopReason": reason}
    if payload.get("hook_event_name") != "PostToolUse":
        return stop
    output = {"hookEventName": "PostToolUse", "updatedToolOutput": _emptied(result)}
    if tool.startswith("mcp__"):
        output["updatedToolOutput"] = reason if isinstance(result, str) else [{"type": "text", "text": reason}]
    elif tool == "Bash" and isinstance(result, dict) and "stdout" in result:
        output["updatedToolOutput"] = {"stdout": reason, "stderr": "", "interrupted": False, "isImage": False}
    elif tool == "Read" and isinstance(result, dict) and isinstance(result.get("file"), dict):
        file = {"filePath": result["file"].get("filePath", ""), "numLines": 1, "startLine": 1, "totalLines": 1}
        output["updatedToolOutput"] = {"type": "text", "file": file | {"content": reason}}
    else:
        return stop | {"hookSpecificOutput": output | {"additionalContext": reason}}
    return {"hookSpecificOutput": output}


def _emptied(value: "Any") -> "Any":
    if isinstance(value, dict):
        return {key: inner if key in _SHAPE_KEYS else _emptied(inner) for key, inner in value.items()}
    return type(value)() if isinstance(value, (str, list)) else value


def _parsed(payload: bytes) -> "dict[str, Any]":
    """Empty if it cannot be read. Only its shape is wanted, so bytes that are not UTF-8 do no harm."""
    import json

    try:
        sent = json.loads(payload.decode("utf-8-sig", errors="replace"), strict=False)
    except (ValueError, RecursionError):
        return {}
    return sent if isinstance(sent, dict) else {}


def _withhold(reason: str, payload: bytes) -> None:
    """Prints the reply that takes a result's place, for a hook in Claude Code's settings."""
    import json

    sent = _parsed(payload)
    reply = withheld_from_claude(reason, sent)
    if sent.get("hook_event_name") == "postToolUse":
        # Cursor runs those hooks too.
        reply["updated_mcp_tool_output"] = {"content": [{"type": "text", "text": reason}], "isError": True}
    sys.stdout.write(json.dumps(reply))
    if sent.get("hook_event_name") == "PostToolUseFailure":
        _note_withheld(str(sent.get("tool_use_id")))


def _notes(name: str) -> tuple[str, str]:
    """In the home, or else where an agent that runs inside the sandbox can write."""
    return name, f"/tmp/sayso-{name}-{posix.getuid()}"


def _note_withheld(call_id: str) -> None:
    """Claude Code heeds no reply about a failed tool. So the call's id is left for the hook that ends its batch."""
    for folder in _notes("withheld"):
        try:
            if not posix.access(folder, posix.F_OK):
                posix.mkdir(folder, 0o700)
            posix.mkdir(f"{folder}/{call_id.encode(errors='replace').hex()}")
        except OSError:
            continue
        return


def _end_batch(payload: bytes) -> str:
    reply = "{}"
    for folder in _notes("withheld"):
        try:
            names = posix.listdir(folder) if posix.access(folder, posix.W_OK | posix.R_OK) else []
        except NotADirectoryError:
            continue
        for name in names:
            try:
                call_id = bytes.fromhex(name)
            except ValueError:
                continue
            if b'"%s"' % call_id in payload:
                posix.rmdir(f"{folder}/{name}")
                reply = _STOP
    return reply


def _print(answer: bytes, agent: str) -> None:
    sys.stdout.buffer.write(answer)
    blocks = b'"deny"' in answer or answer.startswith(b'{"decision":"block"')
    if blocks and agent.partition("?")[0] in DENIED_BY_EXIT_CODE:
        import json

        reply = json.loads(answer)
        said = reply.get("hookSpecificOutput", reply)
        reason = said.get("reason") or said.get("permissionDecisionReason") or said["decision"]["message"]
        sys.stderr.buffer.write(reason.encode(errors="replace") + b"\n")


def _exchange(gateway: _Local, head: str, payload: bytes, limit: float, *, is_observing: bool) -> bytes:
    """The gateway's answer. One that has lost its Redis denies, and that counts only once waiting is no more use."""
    failed_at = held_since = held_until = 0.0
    while True:
        lengths = f"Content-Length: {len(payload)}\r\nSayso-Time-Limit: {max(0.0, limit - time.time()):.3f}\r\n"
        attempt = _Attempt(gateway, f"POST {head}{lengths}\r\n", payload, limit)
        answer = attempt.answer()
        if answer and not attempt.header(b"sayso-unsettled"):
            gateway.note_answer()
            return answer

        # A 5xx may be from a proxy whose gateway is restarting.
        status = attempt.foreign_status()
        if status and not status.startswith("5"):
            raise _NoVerdict(f"The hook's request was refused (HTTP {status}). Ask the user to run `sayso status`.")
        now = time.time()
        failed_at = failed_at or now
        held_since = held_since or attempt.held_since
        held_until = max(held_until, held_since + attempt.held_for)
        pause = 0.5 if attempt.reply else 0.2
        if is_observing or now + 2 * pause >= limit:
            break
        # People may be looking at a call that was held, so for that one the gateway is sought whatever has happened.
        if now >= held_until:
            if attempt.timed_out or isinstance(attempt.refusal, gateway.lasting) or now >= failed_at + _RESTART:
                break
            if not gateway.may_be_restarting(failed_at):
                break
        time.sleep(pause)

    if answer:
        return answer
    if status:
        raise _NoVerdict(f"The gateway is out of service (HTTP {status}). Ask the user to run `sayso status`.")
    raise _NoVerdict(_SILENT if attempt.timed_out else gateway.advice(attempt.refusal))


def _gateway_of(home: str) -> _Local:
    try:
        # A socket's address holds only about 100 bytes.
        posix.chdir(home)
    except OSError as error:
        raise _NoVerdict(f"Sayso's home cannot be opened ({error.strerror}). Ask the user to run `sayso up`.") from None
    try:
        return _Remote(posix.read(posix.open("connection", posix.O_RDONLY), 65536).decode())
    except FileNotFoundError:
        return _Local()
    except (OSError, ValueError):
        raise _NoVerdict("Sayso's `connection` file cannot be read. Ask the user to run `sayso connect`.") from None


def _consult(home: str, agent: str, payload: bytes, limit: float) -> bytes:
    """The gateway's answer. A hook that is stopped while it waits takes its Ask back."""
    gateway = _gateway_of(home)
    head = (
        f"{gateway.path}/v1/hooks/{agent} HTTP/1.0\r\nContent-Type: application/json\r\n{gateway.headers}"
        f"Idempotency-Key: {posix.urandom(16).hex()}\r\n"
    )
    try:
        return _exchange(gateway, head, payload, limit, is_observing="?observe=1" in agent)
    except _Abandoned:
        # From here a signal simply ends the process, and the alarm sees to it that one comes.
        _signal.signal(_signal.SIGALRM, _signal.SIG_DFL)
        _signal.setitimer(_signal.ITIMER_REAL, 3)
        _Attempt(gateway, f"DELETE {head}\r\n", b"", time.time() + 2)
        raise


def _screen_for_claude(home: str, agent: str, payload: bytes, limit: float) -> None:
    try:
        answer = _consult(home, agent, payload, limit)
    except _NoVerdict as problem:
        reason = f"Sayso could not screen this tool's output, so it is withheld. {problem} The tool itself has run."
        _withhold(reason, payload)
        return
    if answer.startswith(b'{"continue":false'):
        # The gateway says this of a payload that it has not read, too. The result's shape is then known only here.
        _withhold(_parsed(answer)["stopReason"], payload)
    else:
        _print(answer, agent)


def forward(home: str, agent: str, seconds: int, wrapper: int) -> str:
    """Prints the reply, or returns why there is none."""
    # The wall clock, as it is the one that runs on while a laptop sleeps.
    limit = time.time() + seconds
    try:
        _watch(limit, wrapper)
        payload = sys.stdin.buffer.read()
        if agent == "claude-code?on=batch":
            posix.chdir(home)
            sys.stdout.write(_end_batch(payload))
        elif agent.startswith(_CLAUDES_RESULT):
            _screen_for_claude(home, agent, payload, limit)
        else:
            _print(_consult(home, agent, payload, limit), agent)
    except _NoVerdict as problem:
        return str(problem)
    except _Abandoned:
        return "The hook was stopped before it had an answer."
    finally:
        # Python puts back the default handler as it exits, and a last alarm would then be fatal.
        _signal.setitimer(_signal.ITIMER_REAL, 0)
    return ""


def main() -> None:
    if problem := forward(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])):
        sys.stderr.write(problem + "\n")
    sys.stdout.flush()
    sys.stderr.flush()
    # Python's own clean-up would add a millisecond or two to every tool call.
    posix._exit(2 if problem else 0)
