import uuid

import aiohttp
import pytest
from aiohttp import web
from playwright.async_api import expect

from channel_contracts.servers import free_port
from tests.support.consoles import link_for
from tests.support.machine import table

pytestmark = pytest.mark.browser


@pytest.fixture
async def proxy():
    """The port of a gateway to come, and the address, with a path, under which a proxy serves it."""
    port = free_port()

    async def relay(request):
        url = f"http://127.0.0.1:{port}{request.raw_path.removeprefix('/sayso')}"
        sent = {"data": await request.read() or None, "headers": request.headers, "allow_redirects": False}
        async with aiohttp.request(request.method, url, **sent) as reply:
            response = web.StreamResponse(status=reply.status, headers=reply.headers)
            await response.prepare(request)
            async for chunk in reply.content.iter_any():
                await response.write(chunk)
            return response

    app = web.Application()
    app.add_routes([web.route("*", "/sayso/{rest:.*}", relay)])
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.05)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield port, f"http://127.0.0.1:{runner.addresses[0][1]}/sayso"
    await runner.cleanup()


async def test_a_fleets_console_answers_under_a_proxys_path_and_offers_no_edits(machine, redis_url, proxy, sign_in):
    port, public = proxy
    redis = table("redis", {"url": redis_url, "namespace": uuid.uuid4().hex})
    machine.configure(redis, table("secrets", {"key": "k" * 32}), listen=port)
    made = await machine.cli("token", "create", "root", "--role", "admin", "--person", "ana", "--json")
    token = made.json["token"]
    await machine.serve("serve", "gateway", SAYSO_GATEWAY__PUBLIC_URL=public)
    await machine.http("POST", "/v1/asks", {"title": "Ship it?"})

    page = await sign_in(await link_for(machine, token))
    assert page.url == f"{public}/console/#/queue"
    await page.get_by_role("link", name="Ship it?").click()
    await page.get_by_role("button", name="Allow", exact=True).click()
    await expect(page.locator(".outcome")).to_contain_text("Allowed by ana")
    for name, edit in (("Messaging", "Add a channel"), ("Policy", "Add rule")):
        await page.get_by_role("link", name=name).click()
        await expect(page.get_by_role("heading", name=name)).to_be_visible()
        await expect(page.locator("main")).to_contain_text("Change the files you deploy")
        await expect(page.get_by_role("button", name=edit)).to_have_count(0)
