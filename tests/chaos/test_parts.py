"""The script follows its seed, the relay does the harm that it claims, and each plant has something to patch."""

import asyncio
import pkgutil
from itertools import islice

import pytest

from chaos.checker import Invariant
from chaos.plants import PLANTS
from chaos.relay import Relay
from chaos.script import jobs


@pytest.fixture
async def relayed():
    """A relay, a connection through it to an echo server, and a queue of what that server hears."""
    heard = asyncio.Queue()
    relay = Relay()

    async def echo(reader, writer):
        line = await reader.readline()
        heard.put_nowait(line)
        writer.write(line)
        writer.close()

    async with await asyncio.start_server(echo, "127.0.0.1", 0) as server:
        port = await relay.listen(lambda: [server.sockets[0].getsockname()[1]], bytes.upper)
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        yield relay, reader, writer, heard
        writer.close()
        relay.close()


async def test_what_is_sent_during_a_stall_arrives_after_it(relayed):
    relay, reader, writer, heard = relayed
    with relay.stalled():
        writer.write(b"hello\n")
        await asyncio.sleep(0.1)  # There is no condition to wait on: nothing is to happen.
        assert heard.empty()
    assert await reader.read() == b"HELLO\n"


async def test_one_way_a_request_arrives_and_its_reply_does_not(relayed):
    relay, reader, writer, heard = relayed
    with relay.one_way():
        writer.write(b"hello\n")
        assert await heard.get() == b"hello\n"
        assert await reader.read() == b""


async def test_a_connection_that_leads_nowhere_is_closed():
    relay = Relay()
    reader, writer = await asyncio.open_connection("127.0.0.1", await relay.listen(list))
    assert await asyncio.wait_for(reader.read(), 20) == b""
    writer.close()
    relay.close()


def test_the_seed_decides_the_script():
    first, again, other = (list(islice(jobs(seed), 50)) for seed in (1, 1, 2))
    assert first == again != other


def test_every_invariant_has_a_plant_whose_target_exists():
    assert all(callable(pkgutil.resolve_name(plant.target)) for plant in PLANTS.values())
    assert {each for plant in PLANTS.values() for each in plant.breaks} == set(Invariant)
