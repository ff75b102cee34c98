"""The proxy's process: its stdio, its signals, and the order in which things end."""

import asyncio
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from sayso.mcp.gatekeeper import Gatekeeper
from sayso.mcp.proxy import Proxy, Server

_TO_FINISH = 5
"""Seconds that the server has for its open requests once the client's input has ended."""
_TO_FLUSH = 5


async def serve(gatekeeper: Gatekeeper, server: Server, *, observe: bool, seal: bool) -> int:
    """Runs until the client, the server or a signal ends it, and gives the exit code."""
    loop = asyncio.get_running_loop()
    ending = asyncio.Event()
    hurry = asyncio.Event()  # set once the server's open requests are not worth waiting for
    signals: list[int] = []
    output: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def soon(action: Callable[..., None], *arguments: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(action, *arguments)

    def end(cancel: bool) -> None:
        proxy.stop_waiting(cancel=cancel)
        ending.set()

    def end_at_once() -> None:
        end(cancel=True)
        hurry.set()

    def on_signal(number: int) -> None:
        signals.append(number)
        gatekeeper.waits_for_restart = False
        end_at_once()

    # Threads, because stdio may be a file or a terminal, which the event loop cannot or should not take over.
    def read() -> None:
        with suppress(OSError), os.fdopen(0, "rb", closefd=False) as lines:
            for line in lines:
                soon(proxy.from_client, line)
        soon(lambda: end(cancel=False))

    def write() -> None:
        try:
            with os.fdopen(1, "wb", closefd=False) as lines:
                while (line := output.get()) is not None:
                    lines.write(line + b"\n")
                    lines.flush()
        except OSError:
            soon(lambda: end(cancel=True))

    writer = threading.Thread(target=write, daemon=True)
    async with asyncio.TaskGroup() as tasks:
        proxy = Proxy(gatekeeper, server, output.put, tasks, lambda: end(cancel=False), observe=observe, seal=seal)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, on_signal, number)
        running = tasks.create_task(server.run(proxy.from_server))
        running.add_done_callback(lambda _: end_at_once())
        writer.start()
        threading.Thread(target=read, daemon=True).start()
        await ending.wait()
        server_ended_first = running.done()
        await proxy.withdrawn()
        server.finish()
        with suppress(TimeoutError):
            await asyncio.wait_for(hurry.wait(), _TO_FINISH)
        await server.stop()
    code = running.result()
    if server_ended_first:
        why = f"The MCP server ended (exit code {code})"
    else:
        why = "The connection was closed"
    proxy.fail_open_requests(proxy.aborted or f"{why} before this request was answered.")
    output.put(None)
    writer.join(_TO_FLUSH)
    if signals:
        return 128 + signals[0]
    if proxy.aborted:
        print(f"sayso: {proxy.aborted}", file=sys.stderr)
        return 1
    if code > 128 and not server_ended_first:  # the proxy stopped it with a signal
        return 0
    return code
