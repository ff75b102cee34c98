"""Relays messages both ways, and holds each `tools/call` until it is allowed.

The server is never sent the client's own bytes, but the parsed message written out again. So duplicate keys,
stray line ends and the like cannot make it read anything but what was judged.
"""

import asyncio
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from sayso.client import Denied, Json
from sayso.mcp import messages
from sayso.mcp.judging import Judge
from sayso.mcp.messages import Id


class Server(Protocol):
    async def run(self, receive: Callable[[bytes], None]) -> int:
        """Passes on what the server says until it has ended, and gives its exit code."""

    def send(self, message: Json) -> None:
        """Does not wait, so that nothing can come between a call's last check and its sending."""

    def finish(self) -> None:
        """Nothing more will be sent, so `run` should return once the work in hand is done."""

    async def stop(self) -> None:
        """After `finish`, makes `run` return without waiting for that work."""


@dataclass
class _Batch:
    """Sent on as single messages, which servers of every revision take, and answered as one."""

    missing: int = 1
    """The answers to come, and one more while the batch is being read."""
    answers: list[Json] = field(default_factory=list)


@dataclass(eq=False)
class _Request:
    message: Json
    batch: _Batch | None
    cancelled: bool = False
    waiting: asyncio.Task[None] | None = None
    signs: int = 0
    """How many progress notifications the proxy has sent for it."""

    @property
    def token(self) -> object:
        return messages.meta(self.message).get("progressToken")


class Proxy:
    def __init__(
        self, judge: Judge, server: Server, write: Callable[[bytes], None], tasks: asyncio.TaskGroup, *, observe: bool
    ) -> None:
        self._judge = judge
        self._server = server
        self._write = write
        self._tasks = tasks
        self._observe = observe
        self._open: dict[Id, _Request] = {}
        self._held: dict[_Request, asyncio.Task[None]] = {}
        self._in_order = asyncio.Lock()
        self._closing = False

    def from_client(self, line: bytes) -> None:
        if self._closing or not line.strip():
            return
        try:
            parsed = messages.decode(line)
        except ValueError as error:
            self._reply(messages.error(None, messages.PARSE_ERROR, f"Sayso cannot read this as JSON: {error}."), None)
            return
        if isinstance(parsed, list) and parsed:
            batch = _Batch()
            for message in parsed:
                self._take(message, batch)
            self._count_off(batch)
        else:
            self._take(parsed, None)

    def from_server(self, line: bytes) -> None:
        try:
            parsed = messages.decode(line)
        except ValueError:
            # The client's reader may be more lenient than ours.
            self._write(line)
            return
        for message in parsed if isinstance(parsed, list) else [parsed]:
            answered = messages.answered_id(message)
            request = None if answered is None else self._open.get(answered)
            if request in self._held:
                # The server has not seen this one, so it is answering an earlier request that had the same id.
                continue
            if request and request.batch:
                self._finish(request, message)
                continue
            if request:
                self._finish(request, None)
            changed = self._shift_progress(message)
            self._write(line if message is parsed and not changed else messages.encode(message))

    def stop_waiting(self, *, cancel: bool) -> None:
        """Ends every hold. Without `cancel`, a call that needs no Ask still goes through, as from a pipe."""
        self._closing = True
        for request in self._held:
            request.cancelled |= cancel
            if request.waiting:
                request.cancelled = True
                request.waiting.cancel()

    async def withdrawn(self) -> None:
        if self._held:
            await asyncio.wait(self._held.values())

    def fail_open_requests(self, why: str) -> None:
        for to, request in list(self._open.items()):
            self._finish(request, messages.error(to, messages.INTERNAL_ERROR, why))

    def _take(self, message: Any, batch: _Batch | None) -> None:
        to = messages.request_id(message)
        fault = messages.fault(message) or ("Another open request has this id." if to in self._open else "")
        if fault:
            self._reply(messages.error(to, messages.INVALID_REQUEST, f"Sayso did not pass this on. {fault}"), batch)
            return
        request = _Request(message, batch)
        if to is not None:
            self._open[to] = request
            if batch:
                batch.missing += 1
        if message.get("method") == messages.CALL:
            self._held[request] = self._tasks.create_task(self._gate(request))
        elif message.get("method") == messages.CANCELLED:
            self._cancel(message)
        else:
            self._server.send(message)

    def _cancel(self, message: Json) -> None:
        target = messages.part(message, "params").get("requestId")
        request = self._open.get(target) if messages.is_id(target) else None
        if request:
            request.cancelled = True
            self._finish(request, None)
            if request.waiting:
                request.waiting.cancel()
        if request not in self._held:
            self._server.send(message)

    async def _gate(self, request: _Request) -> None:
        try:
            refusal = await self._refusal(request)
        finally:
            del self._held[request]
        if request.cancelled:
            return
        if refusal and self._observe:
            print(f"sayso: only observing, so the call goes ahead despite this: {refusal}", file=sys.stderr)
        if not refusal or self._observe:
            self._server.send(request.message)
        elif "id" in request.message:
            self._finish(request, messages.denial(request.message, refusal))
        else:
            print(f"sayso: {refusal}", file=sys.stderr)

    async def _refusal(self, request: _Request) -> str:
        """Empty if the call is allowed. This is the border where any error becomes a deny."""
        called_off = "The call was cancelled."
        try:
            # Calls that need no Ask reach the server in the order in which they were sent.
            async with self._in_order:
                if request.cancelled:
                    return called_off
                ask = await self._judge.submit(request.message)
            if ask is None:
                return ""
            if not (request.cancelled or self._closing):
                request.waiting = asyncio.create_task(self._judge.wait(ask, lambda text: self._sign(request, text)))
                await asyncio.wait([request.waiting])
                if not request.waiting.cancelled():
                    request.waiting.result()
                    return ""
            request.cancelled = True
            await self._judge.withdraw(ask)
        except Denied as error:
            return str(error)
        except Exception as error:
            return f"Sayso failed ({type(error).__name__}), so the call was not run. Check `sayso status`."
        return called_off

    def _sign(self, request: _Request, text: str) -> None:
        if not request.signs:
            print(f"sayso: {text}", file=sys.stderr)
        if messages.is_id(request.token):
            params = {"progressToken": request.token, "progress": request.signs, "message": text}
            self._reply({"jsonrpc": "2.0", "method": messages.PROGRESS, "params": params}, None)
        request.signs += 1

    def _shift_progress(self, message: object) -> bool:
        """Progress must rise, so the server's own is counted on from where the hold's ended."""
        if messages.part(message).get("method") != messages.PROGRESS:
            return False
        params = messages.part(message, "params")
        signs = next((each.signs for each in self._open.values() if each.token == params.get("progressToken")), 0)
        for key in ("progress", "total"):
            if isinstance(params.get(key), int | float):
                params[key] += signs
        return signs > 0

    def _finish(self, request: _Request, answer: Json | None) -> None:
        self._open.pop(request.message["id"], None)
        if answer:
            self._reply(answer, request.batch)
        if request.batch:
            self._count_off(request.batch)

    def _reply(self, message: Json, batch: _Batch | None) -> None:
        if batch:
            batch.answers.append(message)
        else:
            self._write(messages.encode(message))

    def _count_off(self, batch: _Batch) -> None:
        batch.missing -= 1
        if not batch.missing and batch.answers:
            self._write(messages.encode(batch.answers))
