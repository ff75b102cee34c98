"""Sayso's hook: hands the agent's payload to the gateway unread, and prints the reply.

    python -I -S hook.py HOME AGENT[?observe=1] SECONDS WRAPPER_PID

It runs before every tool call, so it imports only modules that are built in. It reads no environment, since a
project can set that. Whatever goes wrong, it prints no reply and exits 2, which blocks the call.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys
import time

_FIRST_WORD = 10.0
"""Seconds in which a gateway must answer, or say that it is holding the call."""
_LATE = 5.0


class _Attempt:
    connected = False
    reply = b""

    def header(self, name: bytes) -> bytes:
        head, ended, _ = self.reply.partition(b"\r\n\r\n")
        return head.partition(b"\r\n" + name + b": ")[2].partition(b"\r\n")[0] if ended else b""

    def answer(self) -> bytes:
        """The gateway ends a reply with its only newline, so one that was cut short cannot pass for whole."""
        head, _, body = self.reply.partition(b"\r\n\r\n")
        return body if head[8:13] == b" 200 " and body[:1] == b"{" and body[-2:] == b"}\n" else b""


def _post(request: bytes, limit: float) -> _Attempt:
    attempt, connection = _Attempt(), _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(max(0.01, min(_FIRST_WORD, limit - time.time())))
        connection.connect("gateway.sock")
        attempt.connected = True
        connection.sendall(request)
        while data := connection.recv(65536):
            attempt.reply += data
            if held := attempt.header(b"Sayso-Holding"):
                connection.settimeout(max(0.01, min(float(held) + _LATE, limit - time.time())))
    except OSError:
        pass
    finally:
        connection.close()
    return attempt


def _watch(limit: float, wrapper: int) -> None:
    """End this process, wherever it is stuck, once its time is up or nobody is left to read its reply."""

    def look(*_: object) -> None:
        try:
            posix.kill(wrapper, 0)
        except OSError:
            posix._exit(2)
        if time.time() > limit + 1:
            posix._exit(2)

    _signal.signal(_signal.SIGALRM, look)
    _signal.setitimer(_signal.ITIMER_REAL, 0.5, 0.5)


def forward(home: str, agent: str, seconds: int, wrapper: int) -> str:
    """Prints the reply, or returns why there is none."""
    # The wall clock, as it is the one that runs on while a laptop sleeps.
    limit = time.time() + seconds
    _watch(limit, wrapper)
    payload = sys.stdin.buffer.read()
    key = posix.urandom(16).hex()
    not_running = "Sayso is not running. Ask the user to start it with `sayso up`."
    try:
        # A socket's address holds only about 100 bytes.
        posix.chdir(home)
    except OSError:
        return not_running

    give_up, holding = min(limit, time.time() + _FIRST_WORD), False
    heard = False
    while True:
        head = (
            f"POST /v1/hooks/{agent} HTTP/1.0\r\nContent-Type: application/json\r\nContent-Length: {len(payload)}\r\n"
            f"Idempotency-Key: {key}\r\nSayso-Time-Limit: {limit - time.time():.3f}\r\n\r\n"
        )
        attempt = _post(head.encode() + payload, limit)
        heard = heard or attempt.connected
        if not heard:
            return not_running
        if held := attempt.header(b"Sayso-Holding"):
            give_up, holding = min(limit, give_up if holding else time.time() + float(held) + _LATE), True
        over = time.time() >= give_up
        # People may be looking at this call already, so a gateway that has lost its Redis is tried again.
        if (answer := attempt.answer()) and (over or not (holding and attempt.header(b"Sayso-Unsettled"))):
            sys.stdout.buffer.write(answer)
            return ""
        if attempt.reply[9:10] not in (b"", b"2"):
            return f"The gateway refused the hook's request (HTTP {attempt.reply[9:12].decode()})."
        if over:
            return "No answer came from Sayso in time. Ask the user to check `sayso status`."
        time.sleep(0.2)


if __name__ == "__main__":
    problem = forward(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
    # Python puts back the default handler as it exits, and a last alarm would then be fatal.
    _signal.setitimer(_signal.ITIMER_REAL, 0)
    if problem:
        sys.stderr.write(problem + "\n")
        sys.exit(2)
