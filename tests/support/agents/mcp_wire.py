"""JSON-RPC messages for the MCP proxy, a client that sends them, and a server that records what reaches it."""

import asyncio
import json
import sys

RECORDER = """
import json, sys
for line in sys.stdin:
    with open("received", "a") as file:
        file.write(line)
    message = json.loads(line)
    if message.get("method") == "crash":
        sys.exit(9)
    if "id" in message and "method" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": {}}), flush=True)
"""
SERVER = ("--", sys.executable, "-S", "-c", RECORDER)


def request(id, method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params} | ({} if id is None else {"id": id})


def call(id, name, **meta):
    return request(id, "tools/call", name=name, arguments={"n": id}, _meta=meta)


def text(answer):
    assert answer["result"]["isError"] is True
    return answer["result"]["content"][0]["text"]


class Wire:
    def __init__(self, process, folder):
        self.process = process
        self._file = folder / "received"

    def send(self, *messages):
        for each in messages:
            self.process.stdin.write((each if isinstance(each, bytes) else json.dumps(each).encode()) + b"\n")

    async def next(self):
        return json.loads(await asyncio.wait_for(self.process.stdout.readline(), 30))

    async def ask(self, message):
        self.send(message)
        return await self.next()

    @property
    def lines(self):
        return self._file.read_text().splitlines() if self._file.exists() else []

    async def calls(self):
        """The calls that the server has been sent by the time all has ended."""
        self.process.stdin.close()
        await asyncio.wait_for(self.process.wait(), 30)
        return [each for each in map(json.loads, self.lines) if each.get("method") == "tools/call"]
