"""Sayso's hook: hands the agent's payload to the gateway unread, and prints the reply.

    python -I -S hook.py HOME AGENT[?QUERY] SECONDS WRAPPER_PID

It runs before every tool call, so on the way to a local gateway it imports only modules that are built in. It reads no
environment, since a project can set that. Whatever goes wrong, it prints no reply and exits 2, which blocks the call.
Only Claude Code must be told in a reply to withhold a tool's result.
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
DENIED_BY_EXIT_CODE = ("codex", "gemini")
"""The agents whose wrapper exits 2 on a denial, and which then read the reason on stderr."""
_SHAPE_KEYS = ("type", "status", "mode")


class _Abandoned(BaseException):
    """Nobody is left to read a reply."""


class _Local:
    path = headers = ""
    unreachable = "Sayso is not running. Ask the user to start it with `sayso up`."

    def connect(self, timeout: float) -> _socket.socket:
        connection = _socket.socket(_socket.AF_UNIX)
        connection.settimeout(timeout)
        connection.connect("gateway.sock")
        return connection


class _Remote(_Local):
    """The team's gateway that `sayso connect` stored."""

    def __init__(self, stored: str) -> None:
        import pwd
        from urllib.parse import urlsplit

        url, token, self._ca_file, *_ = [*stored.split("\n"), "", ""]
        self._url = urlsplit(url)
        self.path = self._url.path.rstrip("/")
        self.headers = f"Host: {self._url.netloc}\r\nAuthorization: Bearer {token}\r\n"
        self.headers += f"Sayso-Host: {posix.uname().nodename}\r\n"
        try:
            self.headers += f"Sayso-Home: {pwd.getpwuid(posix.getuid()).pw_dir}\r\n"
        except KeyError:
            pass
        self.unreachable = f"The gateway at {self._url.netloc} cannot be reached. Ask the user to run `sayso status`."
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


class _Attempt:
    connected = False
    reply = b""

    def __init__(self, gateway: _Local, request: bytes, limit: float) -> None:
        try:
            connection = gateway.connect(max(0.01, min(_FIRST_WORD, limit - time.time())))
        except OSError:
            return
        self.connected = True
        try:
            connection.sendall(request)
            while not self.answer() and (data := connection.recv(65536)):
                self.reply += data
                if held := self.header(b"sayso-holding"):
                    connection.settimeout(max(0.01, min(float(held) + _LATE, limit - time.time())))
        except OSError:
            pass
        finally:
            connection.close()

    def header(self, name: bytes) -> bytes:
        head, ended, _ = self.reply.partition(b"\r\n\r\n")
        return head.lower().partition(b"\r\n" + name + b": ")[2].partition(b"\r\n")[0] if ended else b""

    def answer(self) -> bytes:
        """The gateway ends a reply with its only newline, so one that was cut short cannot pass for whole."""
        head, _, body = self.reply.partition(b"\r\n\r\n")
        # Without the gateway's own header, it is from a proxy or from something else at that address.
        is_ours = head[8:13] == b" 200 " and self.header(b"sayso-hook")
        return body if is_ours and body[:1] == b"{" and body[-2:] == b"}\n" else b""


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


def _withhold(problem: str, payload: bytes) -> None:
    import json

    reason = f"Sayso could not screen this tool's output, so it is withheld. {problem} The tool itself has run."
    sys.stdout.write(json.dumps(withheld_from_claude(reason, json.loads(payload))))


def _print(answer: bytes, agent: str) -> None:
    sys.stdout.buffer.write(answer)
    blocks = b'"deny"' in answer or answer.startswith(b'{"decision":"block"')
    if blocks and agent.partition("?")[0] in DENIED_BY_EXIT_CODE:
        import json

        reply = json.loads(answer)
        said = reply.get("hookSpecificOutput", reply)
        reason = said.get("reason") or said.get("permissionDecisionReason") or said["decision"]["message"]
        sys.stderr.buffer.write(reason.encode(errors="replace") + b"\n")


def _exchange(gateway: _Local, agent: str, head: str, payload: bytes, limit: float) -> str:
    """Prints the reply, or returns why there is none."""
    give_up, holding, heard = min(limit, time.time() + _FIRST_WORD), False, False
    while True:
        lengths = f"Content-Length: {len(payload)}\r\nSayso-Time-Limit: {max(0.0, limit - time.time()):.3f}\r\n"
        attempt = _Attempt(gateway, f"POST {head}{lengths}\r\n".encode() + payload, limit)
        heard = heard or attempt.connected
        if not heard:
            return gateway.unreachable
        if held := attempt.header(b"sayso-holding"):
            give_up, holding = min(limit, give_up if holding else time.time() + float(held) + _LATE), True
        over = time.time() >= give_up
        # People may be looking at this call already, so a gateway that has lost its Redis is tried again.
        if (answer := attempt.answer()) and (over or not (holding and attempt.header(b"sayso-unsettled"))):
            _print(answer, agent)
            return ""
        status = attempt.reply[9:12].decode(errors="replace")
        # A 5xx may be from a proxy whose gateway is restarting.
        if b"\r\n\r\n" in attempt.reply and not attempt.header(b"sayso-hook") and not (holding and status[:1] == "5"):
            return f"The hook's request was refused (HTTP {status}). Ask the user to run `sayso status`."
        if over:
            return "No answer came from Sayso in time. Ask the user to check `sayso status`."
        time.sleep(0.2)


def forward(home: str, agent: str, seconds: int, wrapper: int) -> str:
    # The wall clock, as it is the one that runs on while a laptop sleeps.
    limit, gateway = time.time() + seconds, _Local()
    try:
        # A socket's address holds only about 100 bytes.
        posix.chdir(home)
        gateway = _Remote(posix.read(posix.open("connection", posix.O_RDONLY), 65536).decode())
    except FileNotFoundError:
        pass
    head = (
        f"{gateway.path}/v1/hooks/{agent} HTTP/1.0\r\nContent-Type: application/json\r\n{gateway.headers}"
        f"Idempotency-Key: {posix.urandom(16).hex()}\r\n"
    )
    try:
        _watch(limit, wrapper)
        problem = _exchange(gateway, agent, head, payload := sys.stdin.buffer.read(), limit)
        if problem and agent.startswith("claude-code?on=result"):
            _withhold(problem, payload)
            return ""
        return problem
    except _Abandoned:
        # From here a signal simply ends the process, and the alarm sees to it that one comes.
        _signal.signal(_signal.SIGALRM, _signal.SIG_DFL)
        _signal.setitimer(_signal.ITIMER_REAL, 3)
        _Attempt(gateway, f"DELETE {head}\r\n".encode(), time.time() + 2)
        return "The hook was stopped before it had an answer."
    finally:
        # Python puts back the default handler as it exits, and a last alarm would then be fatal.
        _signal.setitimer(_signal.ITIMER_REAL, 0)


def main() -> None:
    if problem := forward(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])):
        sys.stderr.write(problem + "\n")
    sys.stdout.flush()
    sys.stderr.flush()
    # Python's own clean-up would add a millisecond or two to every tool call.
    posix._exit(2 if problem else 0)
