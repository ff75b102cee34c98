"""An HTTP client that costs so little that it hides nothing. The baseline and Sayso both get it."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from typing import Any

COMMANDS = (
    "ls -la src",
    "git status --short",
    "cd /home/dev/project && python -m pytest tests/test_api.py -x -q 2>&1 | tail -20",
    "grep -rn 'def main' src --include='*.py' | head",
    "sed -n '10,60p' src/app.py",
    "git diff HEAD~1 -- README.md",
    "npm run build",
    "find . -name '*.py' -newer setup.py",
)


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, token: str) -> None:
        self._reader = reader
        self._writer = writer
        self._headers = "Host: sayso\r\nContent-Type: application/json\r\n"
        if token:
            self._headers += f"Authorization: Bearer {token}\r\n"

    @classmethod
    async def to(cls, port: int, token: str) -> "Connection":
        return cls(*await asyncio.open_connection("127.0.0.1", port), token)

    def send(self, method: str, path: str, body: object = None) -> None:
        data = b"" if body is None else json.dumps(body).encode()
        self._writer.write(
            f"{method} {path} HTTP/1.1\r\n{self._headers}Content-Length: {len(data)}\r\n\r\n".encode() + data
        )

    async def receive(self) -> Any:
        head = await self._reader.readuntil(b"\r\n\r\n")
        body = await self._reader.readexactly(int(head.partition(b"Content-Length: ")[2].partition(b"\r")[0]))
        assert head[9:10] == b"2", body
        return json.loads(body)

    async def request(self, method: str, path: str, body: object = None) -> Any:
        self.send(method, path, body)
        return await self.receive()

    def close(self) -> None:
        self._writer.close()


def call(command: str, session: str = "s1") -> dict[str, object]:
    where = {"cwd": "/home/dev/project", "home": "/home/dev", "host": "devbox"}
    return {"tool": "Bash", "input": {"command": command}, "session": session, "agent": "claude-code", **where}


async def allowed_call(connection: Connection, number: int) -> None:
    reply = await connection.request("POST", "/v1/calls", call(COMMANDS[number % len(COMMANDS)], f"s{number % 32}"))
    assert reply["verdict"] == "allow", reply


async def spread(
    port: int, token: str, count: int, work: Callable[[Connection, int], Awaitable[object]], clients: int = 32
) -> float:
    """Seconds for `count` pieces of work."""
    connections = [await Connection.to(port, token) for _ in range(clients)]
    numbers = iter(range(count))

    async def client(connection: Connection) -> None:
        for number in numbers:
            await work(connection, number)
        connection.close()

    began = time.perf_counter()
    await asyncio.gather(*map(client, connections))
    return time.perf_counter() - began
