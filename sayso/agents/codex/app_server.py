"""Asks `codex app-server` which hooks Codex loads."""

import asyncio
import json
import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 30


async def list_hooks(program: str, folder: Path) -> Any:
    """The result of `hooks/list` for a folder. Raises OSError, TimeoutError or ValueError if there is none."""
    server = await asyncio.create_subprocess_exec(
        program,
        "app-server",
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        limit=2**24,
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await _request(server, "initialize", {"clientInfo": {"name": "sayso", "version": "1"}})
            return await _request(server, "hooks/list", {"cwds": [str(folder)]})
    finally:
        # npm's `codex` is a launcher, with the real one as its child.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(server.pid, signal.SIGKILL)
        await server.communicate()


async def _request(server: asyncio.subprocess.Process, method: str, params: object) -> Any:
    assert server.stdin
    assert server.stdout
    request = json.dumps({"id": method, "method": method, "params": params})
    server.stdin.write(request.encode() + b"\n")
    async for line in server.stdout:
        reply = json.loads(line)
        if reply.get("id") != method:
            continue
        if "error" in reply:
            raise ValueError(reply["error"]["message"])
        return reply["result"]
    raise ValueError("it ended without an answer")
