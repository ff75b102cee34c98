"""A connection whose peer has gone quiet is closed. One that waits for Sayso is not."""

import asyncio
import socket
import ssl
from contextlib import asynccontextmanager, suppress

import pytest
import trustme
from aiohttp import web

from channel_contracts.waiting import until
from sayso.server.http import listeners
from tests.support.machine import payload, table

HEAD = b"POST %s HTTP/1.1\r\nHost: x\r\nContent-Length: 4\r\n\r\n"
QUIET = {
    "nothing": b"",
    "half a head": b"POST /echo HTTP/1.1\r\nHo",
    "half a body": HEAD % b"/echo" + b"ab",
    "after a reply": HEAD % b"/echo" + b"abcd",
    "half a second head": HEAD % b"/echo" + b"abcdPOST /ec",
}


async def is_closed(address, sent, seconds=20):
    """Sends that, and then only reads."""
    reader, writer = await asyncio.open_connection(*address)
    writer.write(sent)
    try:
        with suppress(ConnectionResetError):
            await asyncio.wait_for(reader.read(), seconds)
    except TimeoutError:
        return False
    finally:
        writer.close()
    return True


@asynccontextmanager
async def impatient(*routes, tls=None):
    async def echo(request):
        return web.Response(body=await request.read())

    app = web.Application()
    app.add_routes([web.post("/echo", echo), *routes])
    async with listeners.on_port(app, ("127.0.0.1", 0), "a.key", tls, listeners.IdleLimits(0.3, 0.3)) as bound:
        yield "127.0.0.1", int(bound.partition(":")[2])


@pytest.mark.parametrize("how", QUIET)
async def test_a_quiet_connection_is_closed(how):
    async with impatient() as address:
        assert await is_closed(address, QUIET[how])


async def test_a_stalled_tls_handshake_is_closed():
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    async with impatient(tls=tls) as address:
        assert await is_closed(address, b"\x16\x03\x01")


@pytest.mark.skipif(not hasattr(socket, "TCP_USER_TIMEOUT"), reason="only Linux can tell")
async def test_a_peer_that_never_reads_its_reply_is_dropped():
    ended = asyncio.Event()

    async def endless(request):
        response = web.StreamResponse()
        await response.prepare(request)
        try:
            while True:
                await response.write(bytes(65536))
        finally:
            ended.set()

    async with impatient(web.get("/", endless)) as address:
        with socket.create_connection(address) as peer:
            peer.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
            await until(ended.is_set)


async def test_a_connection_that_waits_for_its_reply_outlasts_the_quiet_ones():
    answered = asyncio.Event()

    async def hold(request):
        await request.read()
        await answered.wait()
        return web.Response(text="allowed")

    async with impatient(web.post("/hold", hold)) as address:
        # This one is not asyncio's, so that it is sent before the server can begin to time it.
        link = socket.create_connection(address)
        link.sendall(HEAD % b"/hold" + b"abcd")
        reader, writer = await asyncio.open_connection(sock=link)
        for sent in QUIET.values():
            assert await is_closed(address, sent)
        answered.set()
        assert await reader.readuntil(b"allowed")
        writer.close()


@pytest.mark.slow
async def test_the_gateway_and_its_metrics_close_a_silent_connection_but_not_a_held_call(machine):
    machine.configure(table("metrics", {"listen": "127.0.0.1:0"}), listen="127.0.0.1:0")
    up = await machine.up()
    ports = [int((await up.says(rf"{role} .*127.0.0.1:(\d+)"))[1]) for role in ("Gateway", "Metrics")]
    hook = await machine.hook(payload("git push -f"), seconds=300)
    ask = await machine.pending()
    assert await asyncio.gather(*(is_closed(("127.0.0.1", port), b"", 50) for port in ports)) == [True, True]
    await machine.answer(ask, "allow")
    assert (await hook.done()).decision[0] == "allow"
