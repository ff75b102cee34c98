"""The sandbox's own caller socket. A mount of the gateway's would be dead once the gateway had restarted."""

import _socket
import _thread
import os

from .policy import SOCKET, STATE

_MOST_CONNECTIONS = 256


class Relay:
    """A socket at `path` that joins each caller to a new connection to the gateway."""

    def __init__(self, home: str) -> None:
        # A socket's address holds only about 100 bytes.
        self._home = f"/proc/self/fd/{os.open(home, os.O_RDONLY)}"
        name = f"{STATE}/{os.getpid()}.{os.urandom(4).hex()}.sock"
        self.path = f"{home}/{name}"
        self._open: set[_socket.socket] = set()
        self._listener = _socket.socket(_socket.AF_UNIX)
        self._listener.bind(f"{self._home}/{name}")
        self._listener.listen(_MOST_CONNECTIONS)

    def start(self) -> None:
        """Serves callers in the background, until this process ends."""
        _thread.start_new_thread(self._accept, ())

    def _accept(self) -> None:
        while True:
            descriptor, _ = self._listener._accept()  # type: ignore[attr-defined]
            caller = _socket.socket(fileno=descriptor)
            if len(self._open) < _MOST_CONNECTIONS:
                self._open.add(caller)
                _thread.start_new_thread(self._serve, (caller,))
            else:
                caller.close()

    def _serve(self, caller: _socket.socket) -> None:
        gateway = _socket.socket(_socket.AF_UNIX)
        sent = _thread.allocate_lock()

        def send() -> None:
            _copy(caller, gateway)
            sent.release()

        try:
            gateway.connect(f"{self._home}/{SOCKET}")
            sent.acquire()
            _thread.start_new_thread(send, ())
            _copy(gateway, caller)
            sent.acquire()
        except OSError:
            pass
        finally:
            self._open.discard(caller)
            caller.close()
            gateway.close()


def _copy(source: _socket.socket, sink: _socket.socket) -> None:
    """Copies a stream, and then its end, which is how the gateway learns that a caller has gone."""
    try:
        while data := source.recv(65536):
            sink.sendall(data)
    except OSError:
        pass
    try:
        sink.shutdown(_socket.SHUT_WR)
    except OSError:
        return
