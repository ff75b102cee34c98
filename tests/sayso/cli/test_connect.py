import asyncio
import ssl
import stat
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from sayso.agents.hooks.command import install_forwarder
from tests.support.machine import Machine, payload

pytestmark = pytest.mark.slow


@pytest.fixture
async def laptop(tmp_path, redis_program):
    laptop = Machine(tmp_path / "laptop", redis_program)
    yield laptop
    await laptop.close()
    laptop.assert_no_traceback()


@pytest.fixture
async def team(machine):
    """A real gateway behind a proxy that ends TLS."""
    machine.configure(listen="127.0.0.1:0")
    port = (await (await machine.up()).says(r"http://127.0.0.1:(\d+)"))[1]
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(machine.folder / "ca.pem")

    async def pipe(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        back, forth = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, forth), pipe(back, writer))

    async with await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context) as proxy:
        yield SimpleNamespace(
            url=f"https://127.0.0.1:{proxy.sockets[0].getsockname()[1]}",
            ca_file=str(machine.folder / "ca.pem"),
            token=(await machine.admin("POST", "tokens", {"name": "laptop"}))["token"],
        )


@pytest.fixture
async def stranger():
    """Another web server, which notes the tokens that it is sent."""
    tokens = []

    async def handle(request):
        tokens.append(request.headers.get("Authorization"))
        return web.json_response({"detail": "Not found"}, status=404)

    async with RawTestServer(handle) as server:
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.port}", tokens=tokens)


async def test_a_connected_machine_uses_the_teams_gateway_until_it_forgets(machine, team, laptop, stranger):
    done = await laptop.cli("connect", team.url + "/", "--ca-file", "../ca.pem", "--json", stdin=team.token + "\n")
    assert done.code == 0
    assert done.json["url"] == team.url
    assert team.token not in done.out + done.err
    file = laptop.home.path / "connection"
    assert file.read_text().splitlines() == [team.url, team.token, f"{laptop.folder}/../ca.pem"]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    app = "import asyncio, sayso; assert asyncio.run(sayso.AsyncClient().ask('Go?')) and sayso.Client().ask('Go?')"
    for asker, asks in ((lambda: laptop.start("ask", "Go?"), 1), (lambda: laptop.spawn(sys.executable, "-c", app), 2)):
        process = await asker()
        for _ in range(asks):
            ask = await machine.pending()
            assert ask["caller"] == "laptop"
            await machine.answer(ask, "allow")
        assert (await process.done()).code == 0

    install_forwarder(laptop.home)
    hook = await laptop.hook(payload("git push -f"))
    await machine.answer(await machine.pending(), "allow")
    assert (await hook.done()).decision[0] == "allow"

    laptop.home.admin_token.write_text("the-laptops-own")
    assert "This is a caller token" in (await laptop.cli("queue")).err
    app = f"import sayso\ntry: sayso.Client({stranger.url!r}).get('x')\nexcept sayso.Denied: pass"
    await (await laptop.spawn(sys.executable, "-c", app)).done()
    await laptop.cli("queue", SAYSO_URL=stranger.url)
    assert stranger.tokens == [None, None]

    assert (await laptop.cli("connect", "--forget")).code == 0
    assert "Sayso is not running" in (await laptop.cli("ask", "Go?")).err


async def test_a_connection_that_does_not_work_replaces_nothing(team, laptop, stranger):
    file = laptop.home.path / "connection"
    file.write_text("earlier")
    trusted = (team.url, "--ca-file", team.ca_file)
    for words, token, code, said in (
        (trusted, "sayso_wrong", 2, "unknown or revoked"),
        (trusted, "", 2, "No token"),
        ((team.url,), team.token, 5, "--ca-file"),
        ((team.url, "--ca-file", "missing.pem"), team.token, 2, "missing.pem cannot be used"),
        ((stranger.url,), "sayso_any", 5, "not a Sayso gateway"),
        # With no token, these could not reach out even if their check were gone.
        (("http://sayso.invalid",), "", 2, "Use https"),
        (("https://me:secret@sayso.invalid",), "", 2, "no user, token"),
        (("sayso.invalid",), "", 2, "must look like"),
    ):
        done = await laptop.cli("connect", *words, SAYSO_TOKEN=token)
        assert done.code == code, done.err
        assert said in done.err, done.err
        assert file.read_text() == "earlier", done.err
    assert "sayso connect --forget" in (await laptop.cli("ask", "Go?")).err
