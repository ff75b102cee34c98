"""Real Redis servers and Sentinels on loopback."""

import socket
import subprocess
import time
from contextlib import suppress

from channel_contracts.servers import free_port


class Redis:
    def __init__(self, program, folder, *lines, sentinel=False, tls=False, port=None, **popen):
        self.port = port or free_port()
        self.folder = folder
        folder.mkdir(parents=True)
        ports = ["port 0", f"tls-port {self.port}"] if tls else [f"port {self.port}"]
        usual = [] if sentinel else ['save ""', "repl-diskless-sync-delay 0"]
        (folder / "redis.conf").write_text("\n".join(["bind 127.0.0.1", *ports, *usual, *lines, ""]))
        self._command = [program, str(folder / "redis.conf"), *(["--sentinel"] if sentinel else [])]
        self._popen = popen
        self._is_sentinel = sentinel
        self.start()

    def start(self):
        path = self.folder / "redis.log"
        with path.open("a") as log:
            start = log.tell()
            self.process = subprocess.Popen(self._command, cwd=self.folder, stdout=log, stderr=log, **self._popen)
        while True:
            assert self.process.poll() is None, path.read_text()
            # Redis takes connections while it still loads its data, and refuses their commands.
            if self._is_sentinel or b"Ready to accept connections" in path.read_bytes()[start:]:
                with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                    return
            time.sleep(0.01)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def send(self, command):
        """One inline command, and the start of its reply."""
        with socket.create_connection(("127.0.0.1", self.port), 5) as connection:
            connection.sendall(f"{command}\r\n".encode())
            return connection.recv(65536).decode()
